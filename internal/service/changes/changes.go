// Package changes says what changed between two snapshots in the way that people think of it:
// by subject, with blank nodes nested under the resource that they describe.
package changes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// The values of api.SubjectChange.Change.
const (
	Created = "created"
	Changed = "changed"
	Removed = "removed"
)

// A Comparison is two snapshots of one store, and how to compare them.
type Comparison struct {
	Before, After *rdfstore.Snapshot
	// Document, unless it is empty, is the only one that is compared.
	// Earlier, if it is another, takes its place in Before, as when a vocabulary's IRI has come to redirect to a new release.
	Document, Earlier string
	// Keys are predicates. A blank node that has one is a subject, known by its value.
	Keys []string
	// Memory is about how many bytes the comparison of one document may hold.
	Memory int64
}

// Between returns the comparison of all documents, or of a source's, from one event time until a moment.
func Between(queries *query.Service, from time.Time, to api.Moment) (c Comparison, err error) {
	if c.After, err = queries.Snapshot(to); err != nil {
		return c, err
	}
	to.AsOf, to.Epoch = from, c.After.Epoch()
	c.Before, err = queries.Snapshot(to)
	return c, err
}

// Follow narrows the comparison to the documents that a name led to at its two times.
func (c *Comparison) Follow(name lineage.Name) {
	c.Earlier, c.Document = name.At(snapshot.AsOf(c.Before)).Document, cmp.Or(name.At(snapshot.AsOf(c.After)).Document, name.Document())
}

// A budget is the memory that is left to the comparison of one document.
type budget struct{ used, limit int64 }

func (b *budget) spend(bytes int) error {
	b.used += int64(bytes)
	if b.used > b.limit {
		return &sparql.MemoryError{Budget: b.limit}
	}
	return nil
}

// Each visits the changes of each document that has any, with IRIs shortened by some prefixes.
func (c Comparison) Each(ctx context.Context, visit func([]api.SubjectChange, summary.Prefixes) error) error {
	return c.each(ctx, true, func(found []api.SubjectChange, names *namer) error { return visit(found, names.prefixes) })
}

// each visits the changes of each document that has any, in the order of their names.
// If abbreviate is set, IRIs are shortened by prefixes, which the namer lists.
func (c Comparison) each(ctx context.Context, abbreviate bool, visit func([]api.SubjectChange, *namer) error) error {
	documents, err := c.changedDocuments(ctx)
	if err != nil {
		return err
	}
	for _, document := range documents {
		found, names, err := c.compare(ctx, document, abbreviate)
		if err != nil {
			return fmt.Errorf("comparing <%s>: %w", document, err)
		}
		if len(found) > 0 {
			if err := visit(found, names); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Comparison) changedDocuments(ctx context.Context) ([]string, error) {
	if c.Document != "" {
		return []string{c.Document}, nil
	}
	differing, err := c.Documents(ctx)
	names := make([]string, len(differing))
	for i, change := range differing {
		names[i] = cmp.Or(change.To.Document, change.From.Document)
	}
	return names, err
}

// Documents returns the two versions of each document that differs, in the order of their names. One of the two may be zero.
func (c Comparison) Documents(ctx context.Context) (differing []snapshot.Change, err error) {
	before, beforeErr := snapshot.CurrentVersions(ctx, c.Before, nil)
	after, afterErr := snapshot.CurrentVersions(ctx, c.After, nil)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return nil, err
	}
	all := make(map[string]snapshot.Change)
	for _, v := range before {
		all[v.Document] = snapshot.Change{From: v}
	}
	for _, v := range after {
		all[v.Document] = snapshot.Change{From: all[v.Document].From, To: v}
	}
	maps.DeleteFunc(all, func(_ string, change snapshot.Change) bool { return change.From.Digest == change.To.Digest })
	for _, name := range slices.Sorted(maps.Keys(all)) {
		differing = append(differing, all[name])
	}
	return differing, nil
}

// KindOf says whether a document was Created, Changed or Removed.
func KindOf(change snapshot.Change) string {
	switch {
	case change.From.Quads == 0:
		return Created
	case change.To.Quads == 0:
		return Removed
	}
	return Changed
}

func (c Comparison) compare(ctx context.Context, document string, abbreviate bool) ([]api.SubjectChange, *namer, error) {
	const subjectBytes = 64
	memory, touched := &budget{limit: c.Memory}, make(map[string]bool)
	touch := func(q rdf.Quad) error {
		if touched[string(q.Subject)] {
			return nil
		}
		touched[string(q.Subject)] = true
		return memory.spend(len(q.Subject) + subjectBytes)
	}
	earlier := cmp.Or(c.Earlier, document)
	var err error
	if earlier == document {
		err = c.After.Diff(ctx, c.Before, document, func(q rdf.Quad, _ bool) error { return touch(q) })
	} else {
		err = cmp.Or(snapshot.DocumentQuads(ctx, c.Before, earlier, touch), snapshot.DocumentQuads(ctx, c.After, document, touch))
	}
	if err != nil || len(touched) == 0 {
		return nil, nil, err
	}
	names := new(namer)
	before, after := newSide(c.Keys, names, memory), newSide(c.Keys, names, memory)
	err = cmp.Or(
		snapshot.DocumentQuads(ctx, c.Before, earlier, func(q rdf.Quad) error { return before.add(q, touched) }),
		snapshot.DocumentQuads(ctx, c.After, document, func(q rdf.Quad) error { return after.add(q, touched) }))
	if err != nil {
		return nil, nil, err
	}
	if abbreviate {
		names.prefixes = summary.PrefixesFor(slices.Concat(before.namespaces(), after.namespaces()))
	}
	var found []api.SubjectChange
	for _, subject := range pairSubjects(before, after, slices.Sorted(maps.Keys(touched))) {
		if change, differs := subject.compare(before, after); differs {
			change.Document = document
			found = append(found, change)
		}
	}
	return found, names, memory.spend(0)
}
