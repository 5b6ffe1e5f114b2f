package ingest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/destination"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/rdf"
)

// Destinations are where a job's documents go besides the archive.
type Destinations struct {
	ByName map[string]destination.Destination
	// Key is equal for equal destinations.
	Key string
}

// A delivery is a document's statements as N-Triples.
type delivery struct {
	*spool.Buffer
	salt uint64 // keeps its blank nodes apart from those of any other body
	line []byte
}

func newDelivery(tempDir string, c *capturedb.Capture) *delivery {
	return &delivery{Buffer: spool.New(tempDir), salt: xxh3.HashString(c.Document + string(c.Digest))}
}

func (p *delivery) add(q rdf.Quad) error {
	p.line = rdf.Quad{Subject: p.relabel(q.Subject), Predicate: q.Predicate, Object: p.relabel(q.Object)}.AppendNQuads(p.line[:0])
	p.line = append(p.line, '\n')
	_, err := p.Write(p.line)
	return err
}

func (p *delivery) relabel(t rdf.Term) rdf.Term {
	switch t.Kind() {
	case rdf.KindBlank:
		return rdf.Blank(fmt.Sprintf("b%x", xxh3.Hash128Seed(t, p.salt).Bytes()))
	case rdf.KindTriple:
		subject, predicate, object := t.Triple()
		return rdf.Triple(p.relabel(subject), predicate, p.relabel(object))
	}
	return t
}

// Deliver sends the version that an item has to its destinations. If the document
// was known before, it is removed from those that it does not go to now.
func (it *Item) Deliver(ctx context.Context, to Destinations, known bool) (err error) {
	if it.delivery != nil {
		defer it.delivery.Release()
	}
	if !it.HasVersion() || it.Result.Outcome == outcome.Unchanged {
		return nil
	}
	for _, name := range it.destinations {
		if to.ByName[name] == nil {
			err = fmt.Errorf("the recipe chose the destination %q, which the job does not have", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(to.ByName)) {
		var triples *spool.Buffer
		if it.Result.Content != nil && (!it.routed || slices.Contains(it.destinations, name)) {
			triples = it.delivery.Buffer
		} else if !known {
			continue
		}
		if failure := to.ByName[name].Send(ctx, it.Capture.Document, triples); failure != nil {
			err = cmp.Or(err, fmt.Errorf("the destination %q: %w", name, failure))
		} else if triples != nil {
			it.Decide(capturedb.Decision{Operator: "send", Input: "the document", Output: name, Reason: "a destination of the job"})
		}
	}
	return err
}
