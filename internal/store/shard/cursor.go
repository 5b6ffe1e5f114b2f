package shard

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/table"
)

// Cursor implements index.Source.
func (s *Source) Cursor(scan index.Scan) index.Cursor {
	c := &cursor{source: s, scan: scan}
	if scan.Quads {
		return &quadCursor{cursor: c}
	}
	return c
}

// A cursor yields the visible rows of all segments. Unless its scan is for
// quads, it yields each triple once.
type cursor struct {
	source *Source
	scan   index.Scan

	union        *table.Union
	segmentViews []*segmentView // of the union's tables
	// The union leaves out the segments that lack this predicate, if it is not None.
	predicate index.ID

	within    index.Range
	pending   bool // the union has yet to seek, which is left to Next since it may fail
	overlap   *overlap
	each      *eachSeek
	seeksEach bool
	tallies   bool // some segment is read in stretches
	shown     []uint8
	last      index.Key // the triple that was yielded last
}

func (c *cursor) Seek(within index.Range) { c.within, c.pending, c.seeksEach = within, true, false }

// predicateOf returns the predicate that all keys of a range have, or None.
func predicateOf(order index.Order, within index.Range) index.ID {
	if order != index.SPO && within.First[0] == within.Last[0] {
		return within.First[0]
	}
	return index.None
}

func (c *cursor) openFor(predicate index.ID) {
	if c.union == nil {
		c.open(predicate)
	} else if c.predicate != predicate && c.predicate != index.None {
		c.open(index.None)
	}
}

func (c *cursor) seek() {
	predicate := predicateOf(c.scan.Order, c.within)
	c.openFor(predicate)
	apart := c.scan.Repeats || len(c.segmentViews) == 1 || !c.overlap.has(predicate)
	// Only a union of rows can pass over the many copies of a triple at once.
	c.union.Apart, c.tallies = apart && c.scan.AnyOrder, false
	for i, l := range c.segmentViews {
		tally := 0
		if apart && !c.scan.Quads && c.scan.Graphs == nil && l.allVisible() && (c.scan.Repeats || !l.RepeatsTriples()) {
			tally, c.tallies = c.scan.Tally, c.scan.Tally > 0
		}
		c.union.Cursor(i).SetTally(tally)
		c.union.Apart = c.union.Apart && (tally > 0 || c.scan.Quads || l.Triples() > l.Rows()/2)
	}
	c.union.Seek(c.within)
	c.pending, c.last = false, index.Key{}
}

func (c *cursor) open(predicate index.ID) {
	var tables []*table.Table
	c.predicate, c.segmentViews = predicate, nil
	for i := range c.source.segmentViews {
		l := &c.source.segmentViews[i]
		if (predicate == index.None || l.mayHave(c.scan.Order, &c.within)) && l.mayHaveGraphs(c.scan.Graphs) {
			tables, c.segmentViews = append(tables, l.Table(c.scan.Order)), append(c.segmentViews, l)
		}
	}
	if len(tables) == len(c.source.segmentViews) {
		c.predicate = index.None
	}
	c.union = table.NewUnion(tables)
	if !c.scan.Repeats && len(tables) > 1 {
		c.overlap = c.source.overlapFor(c.scan.Rows)
	}
	for i, l := range c.segmentViews {
		l.settleFor(c.scan.Rows)
		if !l.allVisible() && len(tables) > 1 { // hidden rows would cut the other tables' runs short
			if c.union.Unwanted == nil {
				c.union.Unwanted = make([]func([]index.ID) int, len(tables))
			}
			c.union.Unwanted[i] = l.countHidden
		}
	}
}

func (l *segmentView) mayHaveGraphs(graphs []index.ID) bool {
	const worthLookingUp = 8
	return graphs == nil || len(graphs) > worthLookingUp || slices.ContainsFunc(graphs, func(graph index.ID) bool {
		return slices.ContainsFunc(l.AppendGraphSpans(nil, graph), l.isVisible)
	})
}

func (c *cursor) Next(b *index.Batch, limit int) (more bool, err error) {
	defer blockfile.Catch(&err, c)
	if c.seeksEach {
		return c.fillEach(b, limit), nil
	}
	return c.fill(b, limit), nil
}

func (c *cursor) fill(b *index.Batch, limit int) (more bool) {
	if c.pending {
		c.seek()
	}
	for copies := 0; c.union != nil && b.Len() < limit; {
		segment, rows, n := c.union.Next(limit - b.Len())
		if n == 0 {
			return false
		}
		if n == 1 && !c.scan.Quads && rows.Key() == c.last { // where several segments have a triple, its copies come one by one
			copies++
			if copies > len(c.segmentViews)+worthSeeking {
				c.skipCopies()
			}
			continue
		}
		copies = 0
		l := c.segmentViews[segment]
		if rows.Tallies() {
			b.FillCounts()
			b.Counts = rows.AppendCounts(b.Counts, n)
			for i := range b.Keys {
				b.Keys[i] = append(b.Keys[i], rows.Column(i)[:n]...)
			}
			continue
		}
		if c.scan.Quads || c.scan.Graphs != nil || !l.allVisible() || l.RepeatsTriples() {
			before := b.Len()
			if hidden := l.hiddenSpans(); hidden != nil && hidden.Rows > 0 && !c.scan.Quads && c.scan.Graphs == nil {
				c.appendShown(b, hidden, rows, n)
			} else {
				c.appendChecked(b, l, rows, n)
			}
			if n >= worthSeeking && b.Len() == before && !c.scan.Quads && rows.Key() == c.last {
				c.skipCopies()
			}
			continue
		}
		first, second, third := rows.Column(0)[:n], rows.Column(1)[:n], rows.Column(2)[:n]
		if third[0] == c.last[2] && second[0] == c.last[1] && first[0] == c.last[0] { // another segment had it too
			first, second, third = first[1:], second[1:], third[1:]
			if n == 1 {
				continue
			}
		}
		n = len(first)
		if n == 1 {
			b.Keys[0], b.Keys[1], b.Keys[2] = append(b.Keys[0], first[0]), append(b.Keys[1], second[0]), append(b.Keys[2], third[0])
		} else {
			b.Keys[0], b.Keys[1], b.Keys[2] = append(b.Keys[0], first...), append(b.Keys[1], second...), append(b.Keys[2], third...)
		}
		c.last = index.Key{first[n-1], second[n-1], third[n-1]}
	}
	return c.union != nil
}

// worthSeeking is how many copies of a triple take as long to read as to seek past.
const worthSeeking = 32

// skipCopies passes over the other copies of the triple that was yielded last, if the union yields rows in order.
func (c *cursor) skipCopies() {
	if !c.union.Apart && !c.tallies {
		c.union.Seek(index.Range{First: index.After(c.last), Last: c.within.Last})
	}
}

// appendShown is appendChecked for a scan of all graphs, when the hidden spans are known.
func (c *cursor) appendShown(b *index.Batch, hidden *segment.Hidden, rows *table.Cursor, n int) {
	c.shown = hidden.AppendShown(c.shown[:0], rows.Column(segment.SpanColumn)[:n])
	at, last := b.Len(), c.last
	for i := range b.Keys {
		b.Keys[i] = slices.Grow(b.Keys[i], len(c.shown))[:at+len(c.shown)]
	}
	firsts, seconds, thirds, keys := rows.Column(0), rows.Column(1), rows.Column(2), b.Keys
	for _, i := range c.shown {
		if thirds[i] != last[2] || seconds[i] != last[1] || firsts[i] != last[0] {
			last[0], last[1], last[2] = firsts[i], seconds[i], thirds[i]
			keys[0][at], keys[1][at], keys[2][at] = last[0], last[1], last[2]
			at++
		}
	}
	c.last, b.Keys = last, [3][]index.ID{keys[0][:at], keys[1][:at], keys[2][:at]}
}

// appendChecked appends those of n rows that are visible, in a wanted graph, and no repeat.
func (c *cursor) appendChecked(b *index.Batch, l *segmentView, rows *table.Cursor, n int) {
	var spans []index.ID
	needsGraph := c.scan.Quads || c.scan.Graphs != nil
	if needsGraph || !l.allVisible() {
		spans = rows.Column(segment.SpanColumn)
	}
	span, graph, wanted := index.MaxID, index.None, true
	seconds, thirds := rows.Column(1), rows.Column(2)
	for i, first := range rows.Column(0)[:n] {
		if spans != nil && spans[i] != span {
			span = spans[i]
			wanted = l.isVisible(span)
			if wanted && needsGraph {
				graph = l.Graph(span)
				if c.scan.Graphs != nil {
					_, wanted = slices.BinarySearch(c.scan.Graphs, graph)
				}
			}
		}
		switch {
		case !wanted:
			continue
		case c.scan.Quads:
			b.Graphs = append(b.Graphs, graph)
		case thirds[i] == c.last[2] && seconds[i] == c.last[1] && first == c.last[0]:
			continue
		}
		c.last = index.Key{first, seconds[i], thirds[i]}
		b.Keys[0], b.Keys[1], b.Keys[2] = append(b.Keys[0], first), append(b.Keys[1], seconds[i]), append(b.Keys[2], thirds[i])
	}
}

// A quadCursor puts the graphs of each triple in order, and drops those that
// repeat because several documents feed one graph.
type quadCursor struct {
	*cursor
	rows index.Batch // whole triples, but for the last if more is set
	at   int
	// ready is the end of the rows that are known to be in order, and to have no repeat.
	ready int
	more  bool
}

func (q *quadCursor) Seek(within index.Range) {
	q.cursor.Seek(within)
	q.rows.Reset()
	q.at, q.ready, q.more = 0, 0, true
}

func (q *quadCursor) Next(b *index.Batch, limit int) (more bool, err error) {
	defer blockfile.Catch(&err, q)
	keys := &q.rows.Keys
	for b.Len() < limit {
		if q.at == q.ready {
			q.ready += q.unrepeated(limit - b.Len())
		}
		if n := min(q.ready-q.at, limit-b.Len()); n > 0 {
			for i, column := range keys {
				b.Keys[i] = append(b.Keys[i], column[q.at:q.at+n]...)
			}
			b.Graphs, q.at = append(b.Graphs, q.rows.Graphs[q.at:q.at+n]...), q.at+n
			continue
		}
		end := min(q.at+1, q.rows.Len())
		for end < q.rows.Len() && keys[2][end] == keys[2][q.at] && keys[1][end] == keys[1][q.at] && keys[0][end] == keys[0][q.at] {
			end++
		}
		if end == q.rows.Len() && q.more {
			q.refill(limit - b.Len())
			continue
		}
		if end == q.at {
			return false, nil
		}
		if end-q.at > 1 { // move the distinct graphs to the end of the triple's rows
			graphs := sortedSet(q.rows.Graphs[q.at:end])
			q.at = end - len(graphs)
			copy(q.rows.Graphs[q.at:], graphs)
		}
		q.ready = end
	}
	return true, nil
}

// unrepeated returns how many of the next rows, up to limit, are each followed by a row of another triple.
func (q *quadCursor) unrepeated(limit int) (n int) {
	first, second, third := q.rows.Keys[0][q.at:], q.rows.Keys[1][q.at:], q.rows.Keys[2][q.at:]
	for n < min(limit, len(third)-1) && (third[n] != third[n+1] || second[n] != second[n+1] || first[n] != first[n+1]) {
		n++
	}
	return n
}

// refill drops the rows that were yielded and reads at least as many as are wanted or held.
func (q *quadCursor) refill(wanted int) {
	for i, column := range q.rows.Keys {
		q.rows.Keys[i] = column[:copy(column, column[q.at:])]
	}
	q.rows.Graphs, q.at, q.ready = q.rows.Graphs[:copy(q.rows.Graphs, q.rows.Graphs[q.at:])], 0, 0
	q.more = q.fill(&q.rows, 2*q.rows.Len()+min(wanted, 4096)+1)
}
