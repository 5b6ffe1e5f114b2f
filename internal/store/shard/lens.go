package shard

import (
	"sync"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
)

// A lens is a segment as one moment sees it.
type lens struct {
	segment.Current
	// For the past, a span's visibility is worked out when a row first needs it,
	// and kept in two bits: whether it is known, and whether it is visible.
	past     *past
	verdicts []atomic.Uint32
	// If the segment is all of one document, its content at the moment is all that is needed.
	sole segment.Content
}

// lensFor returns how the past sees a segment, unless it surely sees none of it.
func (p *past) lensFor(c segment.Current) (_ lens, seen bool, err error) {
	defer blockfile.Catch(&err, p)
	all, ofOne := c.Envelope()
	switch {
	case c.Rows() == 0 || ofOne && !all.Holds(p.contentOf(all.Document)):
		return lens{}, false, nil
	case ofOne && all.First == all.Last:
		return lens{Current: segment.Current{Segment: c.Segment}}, true, nil
	case ofOne:
		return lens{Current: c, past: p, sole: p.contentOf(all.Document)}, true, nil
	}
	return plainLens(c, p), true, nil
}

func plainLens(c segment.Current, p *past) lens {
	return lens{Current: c, past: p, verdicts: make([]atomic.Uint32, c.Spans()/spansPerWord+1)}
}

const spansPerWord = 16

// seesAll reports whether every row is known to be visible.
func (l *lens) seesAll() bool { return l.past == nil && l.Hidden.Rows == 0 }

func (l *lens) sees(span index.ID) bool {
	if l.past == nil {
		return !l.Hidden.Has(span)
	}
	return l.saw(span)
}

func (l *lens) saw(number index.ID) bool {
	const known, visible = 1, 2
	if l.sole != segment.NoContent {
		return l.Holds(number, l.sole)
	}
	word, shift := &l.verdicts[number/spansPerWord], number%spansPerWord*2
	verdict := word.Load() >> shift
	if verdict&known == 0 {
		verdict = known
		if span := l.Span(number); span.Holds(l.past.contentOf(span.Document)) {
			verdict |= visible
		}
		word.Or(verdict << shift)
	}
	return verdict&visible != 0
}

// unseen returns how many of some rows, by their spans, come before the first that is visible.
func (l *lens) unseen(spans []index.ID) (n int) {
	for n < len(spans) && !l.sees(spans[n]) {
		n++
	}
	return n
}

// visibleShare returns about what part of the rows is visible.
func (l *lens) visibleShare() float64 {
	if l.past != nil {
		return 1
	}
	return 1 - float64(l.Hidden.Rows)/float64(l.Rows())
}

// A past knows which content each document had at a moment.
type past struct {
	segments []segment.Current
	at       Moment

	mu       sync.Mutex
	contents map[index.ID]segment.Content
}

func (v *View) pastAt(at Moment) *past {
	return &past{segments: v.segments, at: at, contents: make(map[index.ID]segment.Content)}
}

func (p *past) contentOf(document index.ID) segment.Content {
	const maxRemembered = 1 << 16
	p.mu.Lock()
	defer p.mu.Unlock()
	content, known := p.contents[document]
	if !known {
		if len(p.contents) == maxRemembered {
			clear(p.contents)
		}
		version, _ := versionAt(p.segments, document, p.at)
		content, p.contents[document] = version.Content, version.Content
	}
	return content
}
