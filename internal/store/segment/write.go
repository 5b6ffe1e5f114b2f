package segment

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/table"
)

// Build writes a segment. Each row is a subject, predicate, object and the
// number of a span. It uses up rows, and scratch, which is at least as long.
func Build(place blockfile.Place, rows, scratch []table.Row, spans []Span, versions []Version) (*Segment, error) {
	w := newWriter(place)
	for _, span := range spans {
		w.addSpan(span)
	}
	table.Sort(rows, scratch)
	rows = slices.Compact(rows)

	// Each order comes from the one before by a stable sort on one column.
	w.begin(index.SPO)
	for i := range rows {
		row := &rows[i]
		w.add(row)
		row[0], row[1] = row[1], row[0]
	}
	w.end()
	table.SortBy(rows, scratch, 0)
	w.begin(index.PSO)
	for i := range rows {
		row := &rows[i]
		w.add(row)
		row[1], row[2] = row[2], row[1]
	}
	w.end()
	w.begin(index.POS)
	for len(rows) > 0 {
		same := rows[:table.RunLength(rows, 0)]
		table.SortBy(same, scratch, 1)
		for i := range same {
			w.add(&same[i])
		}
		rows = rows[len(same):]
	}
	w.end()

	w.writeIndexes()
	slices.SortFunc(versions, CompareVersions)
	for i := range versions {
		w.addVersion(&versions[i])
	}
	return w.finish()
}

// A writer is given a segment's rows in each order in turn, and derives the
// indexes and statistics from them.
type writer struct {
	out   *blockfile.Writer
	table table.Writer
	order index.Order
	last  table.Row

	spans            []spanTally
	predicates       []index.Statistics
	predicate        int // the place of the current one, in the POS order
	triples          int
	latest           int64
	lastCommit       uint64
	spanSubjects     table.Pairs
	objectPredicates table.Pairs
}

type spanTally struct {
	Span
	rows        uint32
	lastSubject index.ID
}

func newWriter(place blockfile.Place) *writer {
	return &writer{out: blockfile.Create(place, format), latest: math.MinInt64}
}

func (w *writer) addSpan(span Span) index.ID {
	w.spans = append(w.spans, spanTally{Span: span})
	return index.ID(len(w.spans) - 1)
}

func (w *writer) begin(order index.Order) {
	w.order, w.last, w.predicate = order, table.Row{}, -1
	w.table.Begin(w.out, len(table.Row{}))
}

func (w *writer) end() { w.table.End() }

func (w *writer) add(row *table.Row) {
	w.table.Add(row)
	newFirst := row[0] != w.last[0]
	newSecond := newFirst || row[1] != w.last[1]
	newTriple := newSecond || row[2] != w.last[2]
	w.last = *row
	switch w.order {
	case index.SPO:
		span := &w.spans[row[SpanColumn]]
		span.rows++
		if span.lastSubject != row[0] {
			span.lastSubject = row[0]
			w.spanSubjects.Add(row[SpanColumn], row[0])
		}
	case index.PSO:
		if newFirst {
			w.predicates = append(w.predicates, index.Statistics{Predicate: row[0]})
		}
		statistics := &w.predicates[len(w.predicates)-1]
		if newSecond {
			statistics.Subjects++
		}
		if newTriple {
			statistics.Triples++
			w.triples++
		}
	case index.POS:
		if newFirst {
			w.predicate++
		}
		if newSecond {
			w.predicates[w.predicate].Objects++
			w.objectPredicates.Add(row[1], row[0])
		}
	}
}

// writeIndexes writes all that lies between the rows and the versions.
func (w *writer) writeIndexes() {
	w.objectPredicates.WriteTable(&w.table, w.out)
	w.spanSubjects.WriteTable(&w.table, w.out)
	pairs := &w.objectPredicates // for its memory
	for i := range w.spans {
		pairs.Add(w.spans[i].Graph, index.ID(i))
	}
	pairs.WriteTable(&w.table, w.out)
	for i := range w.spans {
		pairs.Add(w.spans[i].Document, index.ID(i))
	}
	pairs.WriteTable(&w.table, w.out)

	for _, p := range w.predicates {
		for _, word := range [predicateWords]int64{int64(p.Predicate), p.Triples, p.Subjects, p.Objects} {
			w.out.Uint64(uint64(word))
		}
	}
	w.out.EndSection()
	for _, span := range w.spans {
		b, le := make([]byte, 0, spanSize), binary.LittleEndian
		b = le.AppendUint64(le.AppendUint64(b, uint64(span.Document)), uint64(span.Graph))
		w.out.Append(le.AppendUint32(le.AppendUint32(le.AppendUint32(b, uint32(span.First)), uint32(span.Last)), span.rows))
	}
	w.out.EndSection()
}

func (w *writer) addVersion(v *Version) {
	w.out.Append(v.append(make([]byte, 0, versionSize)))
	w.latest, w.lastCommit = max(w.latest, v.Time), max(w.lastCommit, v.Commit)
}

// envelope returns a span that covers all others, or has the document MaxID if they have several.
func (w *writer) envelope() Span {
	all := Span{Document: index.MaxID}
	for i, span := range w.spans {
		if i == 0 {
			all = span.Span
		} else if span.Document != all.Document {
			return Span{Document: index.MaxID}
		}
		all.First, all.Last = min(all.First, span.First), max(all.Last, span.Last)
	}
	return all
}

func (w *writer) finish() (*Segment, error) {
	w.out.EndSection()
	w.out.Uint64(uint64(w.triples))
	w.out.Uint64(uint64(w.latest))
	w.out.Uint64(w.lastCommit)
	all := w.envelope()
	w.out.Uint64(uint64(all.Document))
	w.out.Uint64(uint64(all.First)<<32 | uint64(all.Last))
	w.out.EndSection()
	file, err := w.out.Finish()
	if err != nil {
		return nil, err
	}
	return open(file)
}
