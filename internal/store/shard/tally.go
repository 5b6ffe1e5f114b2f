package shard

import (
	"context"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/rdf"
)

// A Tally counts the quads of one predicate that a step added and removed. For rdf:type there is one for each class.
type Tally struct {
	Step             int // its place among those that were asked about
	Predicate, Class string
	Added, Removed   int64
}

// Tallies implements Reader.
func (s *Source) Tallies(ctx context.Context, documents []string, steps []Step) (tallies []Tally, err error) {
	defer blockfile.Catch(&err, s)
	isA := s.view.terms.Lookup(rdf.IRI(rdf.NS + "type"))
	names := map[index.ID]string{index.None: ""}
	iriOf := func(id index.ID) string {
		if _, known := names[id]; !known {
			names[id] = ""
			if term, _ := s.view.terms.AppendTerm(nil, id); rdf.Term(term).Kind() == rdf.KindIRI {
				names[id] = string(rdf.Term(term).Value())
			}
		}
		return names[id]
	}
	places := make(map[[2]index.ID]int)
	for i, step := range steps {
		clear(places)
		either := func(span segment.Span) bool { return span.Holds(step.From) || span.Holds(step.To) }
		err := s.view.documentFacts(s.view.terms.Lookup(rdf.IRI(documents[i])), either, byStatement(ctx, func(c *statement) error {
			added := c.runs.Hold(step.To)
			if added == c.runs.Hold(step.From) {
				return nil
			}
			key := [2]index.ID{c.triple[1], index.None}
			if c.triple[1] == isA {
				key[1] = c.triple[2]
			}
			if _, known := places[key]; !known {
				places[key] = len(tallies)
				tallies = append(tallies, Tally{Step: i, Predicate: iriOf(key[0]), Class: iriOf(key[1])})
			}
			if added {
				tallies[places[key]].Added++
			} else {
				tallies[places[key]].Removed++
			}
			return nil
		}))
		if err != nil {
			return nil, err
		}
	}
	return tallies, ctx.Err()
}
