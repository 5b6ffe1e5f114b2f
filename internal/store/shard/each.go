package shard

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/table"
)

// An eachSeek is the state of a cursor after SeekEach. Each segment first says where it has each key, which
// takes only the keys' own column. Only a key that several have, and might have one triple for, needs the union.
type eachSeek struct {
	prefix, keys []index.ID
	set          table.KeySet
	onlyOne      bool // a key has one row at most, or that is enough
	apart        bool // a key's rows in different segments can be read one after the other

	matches []table.Match
	links   []matchLink // by match
	firsts  []int32     // by key: its first match, plus one
	readers []matchReader

	key   int   // the one being yielded
	match int32 // of that key, plus one; 0 before it is begun
	// inUnion is set while the union yields the key's rows.
	inUnion bool
	last    index.ID // the third id of the key's last row
}

type matchLink struct{ segment, next int32 }

// A matchReader reads the rows of one segment's matches.
type matchReader struct {
	view          *segmentView
	shown         bool // the scan wants all its rows
	tallied       bool // their number is all that it wants
	thirds, spans table.ColumnReader
}

// SeekEach implements index.KeyCursor.
func (c *cursor) SeekEach(prefix, keys []index.ID) bool {
	const fewKeys = 4
	if c.scan.Quads || c.scan.Order == index.SPO || len(prefix) == 0 || len(keys) < fewKeys {
		return false
	}
	// Unlike a subject, an object is usually in all segments.
	if c.scan.Order == index.POS && len(prefix) == 1 && len(c.source.segmentViews) > 1 && !c.scan.Repeats && c.source.overlap.Load().has(prefix[0]) {
		return false
	}
	if c.each == nil {
		c.each = new(eachSeek)
	}
	c.each.prefix, c.each.keys = prefix, keys
	c.within, c.pending, c.seeksEach = index.Prefix(prefix...), true, true
	return true
}

func (c *cursor) findMatches() {
	e := c.each
	c.openFor(e.prefix[0])
	e.set.Set(e.keys)
	e.onlyOne = len(e.prefix) == 2 || c.scan.Tally == 2 && c.scan.Repeats
	e.apart = e.onlyOne || c.scan.Repeats || !c.overlap.has(e.prefix[0])
	e.matches, e.links = slices.Grow(e.matches[:0], len(e.keys)), slices.Grow(e.links[:0], len(e.keys))
	e.firsts = slices.Grow(e.firsts[:0], len(e.keys))[:len(e.keys)]
	clear(e.firsts)
	if len(e.readers) != len(c.segmentViews) {
		e.readers = make([]matchReader, len(c.segmentViews))
	}
	for i, l := range c.segmentViews {
		t, r := l.Table(c.scan.Order), &e.readers[i]
		if r.view != l {
			r.view, r.thirds, r.spans = l, table.ColumnReader{Table: t, Column: 2}, table.ColumnReader{Table: t, Column: segment.SpanColumn}
		}
		r.shown, r.tallied = c.scan.Graphs == nil && l.allVisible(), c.scan.Tally == 2 && !l.RepeatsTriples()
		from := len(e.matches)
		e.matches = c.union.Cursor(i).AppendMatches(e.matches, e.prefix, &e.set)
		for at, match := range e.matches[from:] {
			e.links = append(e.links, matchLink{int32(i), e.firsts[match.Key]})
			e.firsts[match.Key] = int32(from + at + 1)
		}
	}
	e.key, e.match, e.inUnion, c.pending = 0, 0, false, false
}

// fillEach is fill after SeekEach.
func (c *cursor) fillEach(b *index.Batch, limit int) (more bool) {
	if c.pending {
		c.findMatches()
	}
	e := c.each
	for e.key < len(e.keys) && b.Len() < limit {
		if !e.inUnion {
			c.appendMatches(b, limit)
			continue
		}
		e.inUnion = c.fill(b, limit)
		for len(b.Owners) < b.Len() {
			b.Owners = append(b.Owners, int32(e.key))
		}
		if !e.inUnion {
			e.key++
		}
	}
	return e.key < len(e.keys)
}

// appendMatches appends rows until it has enough, or comes to a key that needs the union.
func (c *cursor) appendMatches(b *index.Batch, limit int) {
	e, start := c.each, b.Len()
	if c.scan.Tally == 2 {
		b.FillCounts()
	}
	thirds, owners, counts := b.Keys[2], b.Owners, b.Counts
	for e.key < len(e.keys) && len(thirds) < limit {
		if e.match == 0 {
			e.match, e.last = e.firsts[e.key], index.None
			if e.match != 0 && e.links[e.match-1].next != 0 && !e.apart {
				c.within, c.pending, e.inUnion, e.match = index.Prefix(e.prefix[0], e.keys[e.key]), true, true, 0
				break
			}
		}
		if e.match != 0 {
			match, link := &e.matches[e.match-1], e.links[e.match-1]
			reader, count := &e.readers[link.segment], int64(1)
			switch {
			case reader.shown && e.onlyOne:
				thirds, match.Rows = append(thirds, e.keys[e.key]), 0
			case reader.shown && reader.tallied:
				thirds, count, match.Rows = append(thirds, index.None), int64(match.Rows), 0
			default:
				thirds = c.appendThirds(thirds, limit, match, reader)
			}
			if match.Rows == 0 {
				e.match = link.next
			}
			for len(owners) < len(thirds) {
				owners = append(owners, int32(e.key))
				if c.scan.Tally == 2 {
					counts = append(counts, count)
				}
				if e.onlyOne {
					e.match = 0
				}
			}
		}
		if e.match == 0 {
			e.key++
		}
	}
	firsts, seconds := slices.Grow(b.Keys[0], len(thirds)-start)[:len(thirds)], slices.Grow(b.Keys[1], len(thirds)-start)[:len(thirds)]
	for row := start; row < len(thirds); row++ {
		firsts[row], seconds[row] = e.prefix[0], e.keys[owners[row]]
		if len(e.prefix) == 2 {
			seconds[row] = e.prefix[1]
		}
	}
	b.Keys, b.Owners, b.Counts = [3][]index.ID{firsts, seconds, thirds}, owners, counts
}

// appendThirds appends the third ids of some of a match's rows, and takes those rows from it.
func (c *cursor) appendThirds(thirds []index.ID, limit int, match *table.Match, reader *matchReader) []index.ID {
	e, row := c.each, int(match.Row)
	read := reader.thirds.From(row)
	read = read[:min(len(read), int(match.Rows), limit-len(thirds))]
	match.Row, match.Rows = match.Row+uint32(len(read)), match.Rows-uint32(len(read))
	for i, third := range read {
		if third != e.last && (reader.shown || c.shows(reader.view, reader.spans.From(row + i)[0])) {
			thirds, e.last = append(thirds, third), third
			if e.onlyOne {
				break
			}
		}
	}
	return thirds
}

// shows reports whether a span is visible, and in a graph that the scan wants.
func (c *cursor) shows(l *segmentView, span index.ID) bool {
	wanted := l.isVisible(span)
	if wanted && c.scan.Graphs != nil {
		_, wanted = slices.BinarySearch(c.scan.Graphs, l.Graph(span))
	}
	return wanted
}
