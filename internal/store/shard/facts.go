package shard

import (
	"cmp"
	"slices"
	"sort"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/table"
)

// A factVisitor is given a triple and the spans of its rows, whether or not the
// present shows them. It may reorder the spans, and must not keep them.
type factVisitor func(triple index.Key, spans []segment.Span) error

// facts visits the triples of a range, in order.
func (v *View) facts(order index.Order, within index.Range, visit factVisitor) error {
	return newFactWalk(v.segments, order, nil, visit).walk(within)
}

// documentFacts visits, in the order SPO, the triples of those of a document's
// spans that keep accepts.
func (v *View) documentFacts(document index.ID, keep func(segment.Span) bool, visit factVisitor) error {
	found := v.findSpans(document, keep)
	w := newFactWalk(found.segments, index.SPO, func(span segment.Span) bool { return span.Document == document && keep(span) }, visit)
	defer w.union.Release()
	const scanAboveOneIn = 8 // as a share of the rows
	if found.rows*scanAboveOneIn > totalWeight(found.segments) {
		return w.walk(index.Prefix())
	}
	var subjects []index.ID
	for i, s := range found.segments {
		for _, span := range found.spans[i] {
			subjects = s.AppendSubjects(subjects, span)
		}
	}
	const maxSorted = 1 << 16 // rows in memory
	if found.rows <= maxSorted {
		return found.visitSubjects(sortedSet(subjects), visit)
	}
	for _, subject := range sortedSet(subjects) {
		if err := w.walk(index.Prefix(subject)); err != nil {
			return err
		}
	}
	return nil
}

// visitSubjects visits the triples of the spans, at a cost that does not grow with what other documents say of their subjects.
func (found foundSpans) visitSubjects(subjects []index.ID, visit factVisitor) error {
	readers := make([]segment.SubjectReader, len(found.segments))
	for i, s := range found.segments {
		readers[i] = s.ReadSubjects(found.spans[i])
		defer readers[i].Release()
	}
	type fact struct {
		triple index.Key
		span   segment.Span
	}
	var rows []table.Row
	var facts []fact
	var spans []segment.Span
	for _, subject := range subjects {
		facts = facts[:0]
		for i, reader := range readers {
			rows = reader.AppendRows(rows[:0], subject)
			for _, row := range rows {
				facts = append(facts, fact{index.Key(row[:3]), found.segments[i].Span(row[segment.SpanColumn])})
			}
		}
		slices.SortFunc(facts, func(a, b fact) int { return slices.Compare(a.triple[:], b.triple[:]) })
		for i, f := range facts {
			if spans = append(spans, f.span); i+1 < len(facts) && facts[i+1].triple == f.triple {
				continue
			}
			if err := visit(f.triple, spans); err != nil {
				return err
			}
			spans = spans[:0]
		}
	}
	return nil
}

// CountQuads returns the number of distinct quads in the view, visible or not.
func (v *View) CountQuads() (n int64, err error) {
	defer blockfile.Catch(&err, v)
	if len(v.segments) == 1 {
		return int64(v.segments[0].Rows()), nil
	}
	var graphs []index.ID
	err = v.facts(index.SPO, index.Prefix(), func(_ index.Key, spans []segment.Span) error {
		n++
		if len(spans) > 1 {
			graphs = graphs[:0]
			for _, span := range spans {
				graphs = append(graphs, span.Graph)
			}
			n += int64(len(sortedSet(graphs))) - 1
		}
		return nil
	})
	return n, err
}

type foundSpans struct {
	segments []segment.Current
	spans    [][]index.ID
	rows     int
}

func (v *View) findSpans(document index.ID, keep func(segment.Span) bool) (found foundSpans) {
	for _, s := range v.segments {
		spans := slices.DeleteFunc(s.AppendDocumentSpans(nil, document), func(number index.ID) bool {
			span := s.Span(number)
			return span.First == segment.NoContent || !keep(span)
		})
		for _, span := range spans {
			found.rows += s.SpanRows(span)
		}
		if len(spans) > 0 {
			found.segments, found.spans = append(found.segments, s), append(found.spans, spans)
		}
	}
	return found
}

type factWalk struct {
	segments []segment.Current
	union    *table.Union
	keep     func(segment.Span) bool // nil keeps all
	visit    factVisitor
	triple   index.Key
	spans    []segment.Span
}

func newFactWalk(segments []segment.Current, order index.Order, keep func(segment.Span) bool, visit factVisitor) *factWalk {
	tables := make([]*table.Table, len(segments))
	for i, s := range segments {
		tables[i] = s.Table(order)
	}
	return &factWalk{segments: segments, union: table.NewUnion(tables), keep: keep, visit: visit}
}

func (w *factWalk) walk(within index.Range) error {
	w.union.Seek(within)
	for i, c, n := w.union.Next(table.GroupRows); n > 0; i, c, n = w.union.Next(table.GroupRows) {
		number, span, kept := index.MaxID, segment.Span{}, false
		firsts, seconds, thirds := c.Column(0), c.Column(1), c.Column(2)
		for row, next := range c.Column(segment.SpanColumn)[:n] {
			if next != number {
				number, span = next, w.segments[i].Span(next)
				kept = span.First != segment.NoContent && (w.keep == nil || w.keep(span))
			}
			if !kept {
				continue
			}
			if thirds[row] != w.triple[2] || seconds[row] != w.triple[1] || firsts[row] != w.triple[0] {
				if err := w.flush(); err != nil {
					return err
				}
				w.triple = index.Key{firsts[row], seconds[row], thirds[row]}
			}
			w.spans = append(w.spans, span)
		}
	}
	return w.flush()
}

func (w *factWalk) flush() error {
	spans := w.spans
	w.spans = w.spans[:0]
	if len(spans) == 0 {
		return nil
	}
	return w.visit(w.triple, spans)
}

// A spanFinder finds the spans that have a quad. It remembers those of triples that many documents state.
type spanFinder struct {
	walk       *factWalk
	found      []segment.Span // in the order of their graphs
	remembered map[index.Key][]segment.Span
	size       int
}

func (v *View) newSpanFinder() *spanFinder {
	f := &spanFinder{remembered: make(map[index.Key][]segment.Span)}
	f.walk = newFactWalk(v.segments, index.SPO, nil, func(triple index.Key, spans []segment.Span) error {
		const rememberFrom, maxRemembered = 16, 1 << 20
		slices.SortFunc(spans, func(a, b segment.Span) int {
			return cmp.Or(cmp.Compare(a.Graph, b.Graph), cmp.Compare(a.Document, b.Document))
		})
		if f.found = spans; len(spans) < rememberFrom {
			return nil
		}
		if f.size += len(spans); f.size > maxRemembered {
			clear(f.remembered)
			f.size = len(spans)
		}
		f.remembered[triple] = slices.Clone(spans)
		return nil
	})
	return f
}

// find returns spans that are valid until the next call.
func (f *spanFinder) find(triple index.Key, graph index.ID) []segment.Span {
	spans, known := f.remembered[triple]
	if !known {
		f.found = nil
		_ = f.walk.walk(index.Prefix(triple[:]...)) // only its visitor could fail
		spans = f.found
	}
	upTo := func(graph index.ID) int {
		return sort.Search(len(spans), func(i int) bool { return spans[i].Graph >= graph })
	}
	return spans[upTo(graph):upTo(graph+1)]
}
