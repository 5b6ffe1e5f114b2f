package shard

import (
	"cmp"
	"context"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/rdf"
)

// A statement is one quad as one document has it, with the contents that hold it.
type statement struct {
	triple          index.Key
	graph, document index.ID
	runs            Runs
}

// byStatement returns a visitor that groups each triple's spans by graph and document.
func byStatement(ctx context.Context, visit func(*statement) error) factVisitor {
	var c statement
	seen := 0
	return func(triple index.Key, spans []segment.Span) error {
		seen++
		if seen%scanRows == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		slices.SortFunc(spans, func(a, b segment.Span) int {
			return cmp.Or(cmp.Compare(a.Graph, b.Graph), cmp.Compare(a.Document, b.Document), cmp.Compare(a.First, b.First))
		})
		for len(spans) > 0 {
			c = statement{triple, spans[0].Graph, spans[0].Document, c.runs[:0]}
			for ; len(spans) > 0 && spans[0].Graph == c.graph && spans[0].Document == c.document; spans = spans[1:] {
				if last := len(c.runs) - 1; last >= 0 && spans[0].First <= c.runs[last].Last+1 {
					c.runs[last].Last = max(c.runs[last].Last, spans[0].Last)
				} else {
					c.runs = append(c.runs, Run{spans[0].First, spans[0].Last})
				}
			}
			if err := visit(&c); err != nil {
				return err
			}
		}
		return nil
	}
}

// Facts implements Reader.
func (s *Source) Facts(ctx context.Context, pattern rdf.Quad, visit func(Fact) error) (err error) {
	defer blockfile.Catch(&err, s)
	var want [4]index.ID
	for i, term := range [...]rdf.Term{pattern.Subject, pattern.Predicate, pattern.Object, pattern.Graph} {
		if len(term) > 0 {
			want[i] = s.view.terms.Lookup(term)
			if want[i] == index.None {
				return nil
			}
		}
	}
	order, ranges := s.rangesFor(want[0], want[1], want[2])
	text, document, name := termFetcher{source: s}, index.None, ""
	walk := newFactWalk(s.view.segments, order, nil, byStatement(ctx, func(c *statement) error {
		k := c.triple
		triple := [...]index.Key{index.SPO: k, index.PSO: {k[1], k[0], k[2]}, index.POS: {k[2], k[0], k[1]}}[order]
		if want[2] != index.None && triple[2] != want[2] || want[3] != index.None && c.graph != want[3] {
			return nil
		}
		if c.document != document {
			document, name = c.document, s.documentName(c.document)
		}
		q, err := text.quad(triple, c.graph)
		if err != nil {
			return err
		}
		return visit(Fact{q, name, c.runs})
	}))
	defer walk.union.Release()
	for _, within := range ranges {
		if err := walk.walk(within); err != nil {
			return err
		}
	}
	return nil
}

// rangesFor returns ranges that cover a triple pattern. Only the object may still need a check.
func (s *Source) rangesFor(subject, predicate, object index.ID) (index.Order, []index.Range) {
	switch {
	case subject != index.None && predicate != index.None && object != index.None:
		return index.SPO, []index.Range{index.Prefix(subject, predicate, object)}
	case subject != index.None && predicate != index.None:
		return index.SPO, []index.Range{index.Prefix(subject, predicate)}
	case subject != index.None:
		return index.SPO, []index.Range{index.Prefix(subject)}
	case predicate != index.None && object != index.None:
		return index.POS, []index.Range{index.Prefix(predicate, object)}
	case predicate != index.None:
		return index.PSO, []index.Range{index.Prefix(predicate)}
	case object == index.None:
		return index.SPO, []index.Range{index.Prefix()}
	}
	var predicates []index.ID
	for _, c := range s.view.segments {
		predicates = c.AppendPredicatesOf(predicates, object)
	}
	var ranges []index.Range
	for _, predicate := range sortedSet(predicates) {
		ranges = append(ranges, index.Prefix(predicate, object))
	}
	return index.POS, ranges
}

// Diff implements Reader. Its cost grows with the documents that changed, not with the archive's quads.
func (s *Source) Diff(ctx context.Context, from Moment, document string, emit func(rdf.Quad, bool) error) (err error) {
	defer blockfile.Catch(&err, s)
	before, after, text := s.view.pastAt(from), s.view.pastAt(s.at), termFetcher{source: s}

	// In the whole archive a quad changes only if no other document has it at the
	// other moment, and it is reported for the first of those that changed.
	var finder *spanFinder
	counts := func(changed *statement, has, lacks *pastContents) bool {
		return !slices.ContainsFunc(finder.find(changed.triple, changed.graph), func(span segment.Span) bool {
			return span.Document != changed.document && (span.Holds(lacks.contentOf(span.Document)) ||
				span.Document < changed.document && span.Holds(has.contentOf(span.Document)))
		})
	}

	diff := func(id index.ID) error {
		old, next := before.contentOf(id), after.contentOf(id)
		if old == next {
			return ctx.Err()
		}
		either := func(span segment.Span) bool { return span.Holds(old) || span.Holds(next) }
		return s.view.documentFacts(id, either, byStatement(ctx, func(c *statement) error {
			added := c.runs.Hold(next)
			if added == c.runs.Hold(old) {
				return nil
			}
			has, lacks := before, after
			if added {
				has, lacks = after, before
			}
			if document == "" && !counts(c, has, lacks) {
				return nil
			}
			q, err := text.quad(c.triple, c.graph)
			if err != nil {
				return err
			}
			return emit(q, added)
		}))
	}
	if document != "" {
		return diff(s.view.terms.Lookup(rdf.IRI(document)))
	}
	finder = s.view.newSpanFinder()
	return s.view.histories(max(from.Epoch, s.at.Epoch), func(versions []segment.Version) error { return diff(versions[0].Document) })
}

// Additions implements Reader, in one pass over the document's rows.
func (s *Source) Additions(ctx context.Context, document string, steps []Step) (added []int64, err error) {
	defer blockfile.Catch(&err, s)
	// Most steps go to the next content, and add just the quads whose runs start there.
	starts, others := make(map[segment.Content]int64), make(map[Step]*int64)
	for _, step := range steps {
		if step.To != step.From+1 {
			others[step] = new(int64)
		}
	}
	all := func(segment.Span) bool { return true }
	err = s.view.documentFacts(s.view.terms.Lookup(rdf.IRI(document)), all, byStatement(ctx, func(c *statement) error {
		for _, run := range c.runs {
			starts[run.First]++
		}
		for step, n := range others {
			if c.runs.Hold(step.To) && !c.runs.Hold(step.From) {
				*n++
			}
		}
		return nil
	}))
	for _, step := range steps {
		if n := others[step]; n != nil {
			added = append(added, *n)
		} else {
			added = append(added, starts[step.To])
		}
	}
	return added, err
}
