package pages

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

type resourcePage struct {
	frame
	Name, AsOf string
	// Document links to the document that its IRI led to at the time, if it led to one.
	Document string
	// Query lists its statements, and Uses those that have it as their predicate, if any do.
	Query, Uses                  string
	Outgoing, Incoming           []property
	OutgoingPager, IncomingPager pager
}

// A property is the statements of one predicate, by their other end.
type property struct {
	Predicate term
	Values    []value
}

type value struct {
	Term term
	// Sources are the first few documents that make the statement, and then those that did.
	// If More make it, AllSources is a query for them, provided that a query can name the statement.
	Sources    []stating
	More       bool
	AllSources string
}

// A stating is a document that makes or made a statement, and the last time in which it did.
type stating struct {
	Name, Href string
	rdfstore.Interval
}

// Ended reports whether no document makes the statement any more.
func (v value) Ended() bool { return !v.Sources[0].Until.IsZero() }

// A claim is a statement about a resource or of a link to it, and who makes it.
type claim struct {
	rdf.Quad
	other rdf.Term
	value
}

// claims returns a page of the statements that match a pattern, which has a subject or an object. It also
// returns how many distinct statements, of any time, come before the next page, or 0 if there is no next.
func (n *namer) claims(ctx context.Context, at *rdfstore.Snapshot, pattern rdf.Quad, skip int64, size int) (found []claim, next int64, err error) {
	seen := make(map[xxh3.Uint128]bool)
	var key []byte
	visit := func(f shard.Fact) error {
		c := claim{Quad: rdf.Quad{Subject: f.Quad.Subject, Predicate: f.Quad.Predicate, Object: f.Quad.Object}}
		key = c.AppendNQuads(key[:0])
		before := int64(len(seen))
		seen[xxh3.Hash128(key)] = true
		if int64(len(seen)) == before || before < skip {
			return nil
		}
		c.Quad = c.Clone()
		if err := n.findSources(ctx, at, &c); err != nil || len(c.Sources) == 0 {
			return err
		}
		if len(found) == size {
			next = before
			return errStop
		}
		c.other = c.Subject
		if len(pattern.Subject) > 0 {
			c.other = c.Object
		}
		found = append(found, c)
		return nil
	}
	for _, part := range snapshot.Readers(at) {
		if err := part.Facts(ctx, pattern, visit); err != nil {
			return found, next, ignoreStop(err)
		}
	}
	return found, 0, nil
}

// findSources looks among all the documents that have ever made a statement, until it has enough that still do.
func (n *namer) findSources(ctx context.Context, at *rdfstore.Snapshot, c *claim) error {
	const shown = 3
	var holding, ended []stating
	err := at.Facts(ctx, c.Quad, func(f rdfstore.Fact) error {
		list := &ended
		if f.Holds() {
			list = &holding
		}
		s := stating{brief(f.Document), link("/document", "iri", f.Document, "as-of", n.asOf), f.Intervals[len(f.Intervals)-1]}
		if len(*list) <= shown && !slices.ContainsFunc(*list, func(other stating) bool { return other.Href == s.Href }) {
			*list = append(*list, s)
		}
		if len(holding) > shown {
			return errStop
		}
		return nil
	})
	c.More = len(holding) > shown
	if c.More && c.Subject.Kind() != rdf.KindBlank && c.Object.Kind() != rdf.KindBlank {
		c.AllSources = link("/query", "as-of", n.asOf, "query", "SELECT ?graph\nWHERE {\n  GRAPH ?graph { "+c.String()+" }\n}")
	}
	c.Sources = slices.Concat(holding, ended)[:min(shown, len(holding)+len(ended))]
	return ignoreStop(err)
}

// resourceOf is the inverse of nameOf.
func resourceOf(name string) rdf.Term {
	if label, blank := strings.CutPrefix(name, "_:"); blank {
		return rdf.Blank(label)
	}
	return rdf.IRI(name)
}

func (s *Site) resource(w http.ResponseWriter, r *http.Request) error {
	page := &resourcePage{frame: s.frame("browse", ""), Name: r.FormValue("iri"), AsOf: formField(r, "as-of")}
	if page.Name == "" {
		return api.Errorf(http.StatusBadRequest, "name a resource with ?iri=IRI")
	}
	at, r, err := s.snapshot(r)
	if err != nil {
		return err
	}
	names := s.namer(formField(r, "as-of"))
	err = s.Queries.Limit(r.Context(), query.Limits{}, func(ctx context.Context) error {
		if err := page.fill(r.WithContext(ctx), at, names); err != nil || resourceOf(page.Name).Kind() == rdf.KindBlank {
			return err
		}
		page.Query = names.fillQuery("SELECT ?property ?value\nWHERE {\n  %s ?property ?value .\n}", page.Name)
		if errors.Is(at.Facts(ctx, rdf.Quad{Predicate: rdf.IRI(page.Name)}, func(rdfstore.Fact) error { return errStop }), errStop) {
			page.Uses = names.usesQuery(page.Name)
		}
		name, err := lineage.New(s.Archive, at).Name(ctx, page.Name)
		if err == nil {
			page.Document = link("/document", "iri", name.IRI, "as-of", names.asOf)
		}
		return catalog.IgnoreNotFound(err)
	})
	if err != nil {
		return err
	}
	return render(w, http.StatusOK, "resource", page)
}

func (p *resourcePage) fill(r *http.Request, at *rdfstore.Snapshot, names *namer) error {
	const outgoingSize, incomingSize = 60, 25
	ctx, resource, out, in := r.Context(), resourceOf(p.Name), cursorFor(r, "out"), cursorFor(r, "in")
	outgoing, next, err := names.claims(ctx, at, rdf.Quad{Subject: resource}, out.start(), outgoingSize)
	if err != nil {
		return err
	}
	p.OutgoingPager = out.pager(next, "")
	incoming, next, err := names.claims(ctx, at, rdf.Quad{Object: resource}, in.start(), incomingSize)
	if err != nil {
		return err
	}
	p.IncomingPager = in.pager(next, "#links")
	linked := []rdf.Term{resource}
	for _, c := range slices.Concat(outgoing, incoming) {
		linked = append(linked, c.other)
	}
	if err := names.loadLabels(ctx, at, linked); err != nil {
		return err
	}
	p.Title, p.Outgoing, p.Incoming = names.term(resource).Text, names.properties(outgoing), names.properties(incoming)
	return nil
}

// properties groups claims by predicate, names and types first.
func (n *namer) properties(found []claim) (properties []property) {
	order := func(c claim) int {
		switch {
		case slices.ContainsFunc(fulltext.LabelPredicates, c.Predicate.Is):
			return 0
		case c.Predicate.Is(rdf.NS + "type"):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(found, func(a, b claim) int { return cmp.Or(order(a)-order(b), slices.Compare(a.Predicate, b.Predicate)) })
	for i, c := range found {
		if i == 0 || !c.Predicate.Equal(found[i-1].Predicate) {
			properties = append(properties, property{Predicate: (&namer{prefixes: n.prefixes, asOf: n.asOf}).term(c.Predicate)})
		}
		p := &properties[len(properties)-1]
		c.Term = n.term(c.other)
		p.Values = append(p.Values, c.value)
	}
	return properties
}
