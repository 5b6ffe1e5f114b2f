package shard

import (
	"sync"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
)

// A segmentView is a segment together with which of its spans one moment shows.
type segmentView struct {
	segment.Current
	// For the past, a span's visibility is worked out when a row first needs it,
	// and kept in two bits: whether it is known, and whether it is visible.
	pastContents *pastContents
	visibility   []atomic.Uint32
	// settled has the hidden spans, once a scan has needed so many that all were worked out.
	settled *atomic.Pointer[segment.Hidden]
	// If the segment is all of one document, its content at the moment is all that is needed.
	soleContent segment.Content
}

// viewOf returns the view of a segment at a past moment. It is not seen if that shows none of its rows.
func (p *pastContents) viewOf(c segment.Current) (_ segmentView, seen bool, err error) {
	defer blockfile.Catch(&err, p)
	all, ofOne := c.CoveringSpan()
	switch {
	case c.Rows() == 0 || ofOne && !all.Holds(p.contentOf(all.Document)):
		return segmentView{}, false, nil
	case ofOne && all.First == all.Last:
		return segmentView{Current: segment.Current{Segment: c.Segment}}, true, nil
	case ofOne:
		return segmentView{Current: c, pastContents: p, soleContent: p.contentOf(all.Document), settled: new(atomic.Pointer[segment.Hidden])}, true, nil
	}
	if hidden := p.view.settled.get(p.moment())[c.Segment]; hidden != nil {
		c.Hidden = *hidden
		return segmentView{Current: c}, !c.AllHidden(), nil
	}
	return lazyView(c, p), true, nil
}

// lazyView returns a view that works out the visibility of each span when a row first needs it.
func lazyView(c segment.Current, p *pastContents) segmentView {
	return segmentView{Current: c, pastContents: p, visibility: make([]atomic.Uint32, c.Spans()/spansPerWord+1), settled: new(atomic.Pointer[segment.Hidden])}
}

const spansPerWord = 16

// allVisible reports whether every row is known to be visible.
func (l *segmentView) allVisible() bool {
	if l.settled != nil {
		hidden := l.settled.Load()
		return hidden != nil && hidden.Rows == 0
	}
	return l.pastContents == nil && l.Hidden.Rows == 0
}

func (l *segmentView) isVisible(span index.ID) bool {
	if l.pastContents == nil {
		return !l.Hidden.Has(span)
	}
	return l.wasVisible(span)
}

func (l *segmentView) wasVisible(number index.ID) bool {
	const known, visible = 1, 2
	if hidden := l.settled.Load(); hidden != nil {
		return !hidden.Has(number)
	}
	if l.soleContent != segment.NoContent {
		return l.Holds(number, l.soleContent)
	}
	word, shift := &l.visibility[number/spansPerWord], number%spansPerWord*2
	state := word.Load() >> shift
	if state&known == 0 {
		state = known
		if span := l.Span(number); span.Holds(l.pastContents.contentOf(span.Document)) {
			state |= visible
		}
		word.Or(state << shift)
		if all := l.pastContents.settleIfWorthwhile(); all != nil {
			l.settled.Store(all[l.Segment])
		}
	}
	return state&visible != 0
}

// hiddenSpans returns nil unless they have all been worked out.
func (l *segmentView) hiddenSpans() *segment.Hidden {
	if l.pastContents == nil {
		return &l.Hidden
	}
	return l.settled.Load()
}

// settleFor works out all the hidden spans now, if that takes less than judging them for so many rows.
func (l *segmentView) settleFor(rows int64) {
	const spansPerRow = 4
	if l.soleContent != segment.NoContent && l.hiddenSpans() == nil && rows*spansPerRow >= int64(l.Spans()) {
		l.settled.Store(new(l.HiddenBut(l.soleContent)))
	}
}

// countHidden counts the hidden rows before the first visible one, given their spans.
func (l *segmentView) countHidden(spans []index.ID) (n int) {
	if hidden := l.hiddenSpans(); hidden != nil {
		for n < len(spans) && hidden.Has(spans[n]) {
			n++
		}
		return n
	}
	for n < len(spans) && !l.isVisible(spans[n]) {
		n++
	}
	return n
}

// visibleShare returns about what part of the rows is visible.
func (l *segmentView) visibleShare() float64 {
	if l.pastContents != nil {
		return 1
	}
	return 1 - float64(l.Hidden.Rows)/float64(l.Rows())
}

// A pastContents finds, and remembers, which content each document had at a moment.
type pastContents struct {
	view *View
	at   Moment

	mu       sync.Mutex
	contents map[index.ID]segment.Content
	judged   int // spans, one at a time
	hidden   hiddenSpans
}

func (v *View) pastAt(at Moment) *pastContents {
	return &pastContents{view: v, at: at, contents: make(map[index.ID]segment.Content)}
}

func (p *pastContents) contentOf(document index.ID) segment.Content {
	const maxRemembered = 1 << 16
	p.mu.Lock()
	defer p.mu.Unlock()
	content, known := p.contents[document]
	if !known {
		if len(p.contents) == maxRemembered {
			clear(p.contents)
		}
		if p.view.shows(p.at, document) {
			version, _ := versionAt(p.view.segments, document, p.at)
			content = version.Content
		}
		p.contents[document] = content
	}
	return content
}
