package shard

import (
	"slices"
	"sync"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/segment"
)

// hiddenSpans has, for each segment of a view, the spans that a past moment does not show.
type hiddenSpans map[*segment.Segment]*segment.Hidden

// settledMoments remembers the hidden spans of a few past moments, so that further scans cost what those of the present do.
type settledMoments struct {
	mu      sync.Mutex
	moments map[Moment]hiddenSpans
}

func (s *settledMoments) get(at Moment) hiddenSpans {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.moments[at]
}

func (s *settledMoments) put(at Moment, hidden hiddenSpans) {
	const most = 8
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.moments == nil || len(s.moments) == most {
		s.moments = map[Moment]hiddenSpans{}
	}
	s.moments[at] = hidden
}

// moment returns the moment in a form that is equal for all epochs beyond the view's.
func (p *pastContents) moment() Moment {
	at := p.at
	at.Epoch = min(at.Epoch, p.view.epoch)
	return at
}

// settleIfWorthwhile counts a span that was judged alone. It returns the hidden spans of all
// segments once that has cost about as much as one pass over all versions would, and until then nil.
func (p *pastContents) settleIfWorthwhile() hiddenSpans {
	const step, versionsPerSpan = 64, 16
	p.mu.Lock()
	defer p.mu.Unlock()
	p.judged++
	if p.hidden != nil || p.at.Only != nil || p.judged%step != 0 {
		return p.hidden
	}
	versions := 0
	for _, c := range p.view.segments {
		versions += c.Versions()
	}
	if p.judged*versionsPerSpan >= versions {
		p.hidden = p.settle()
		p.view.settled.put(p.moment(), p.hidden)
	}
	return p.hidden
}

func (p *pastContents) settle() hiddenSpans {
	var documents []index.ID // ascending
	var contents []segment.Content
	_ = p.view.histories(p.at.Epoch, func(versions []segment.Version) error { // which fails only if this does
		for _, version := range slices.Backward(versions) {
			if version.Time <= p.at.Time {
				documents, contents = append(documents, version.Document), append(contents, version.Content)
				break
			}
		}
		return nil
	})
	all := hiddenSpans{}
	for _, c := range p.view.segments {
		var hidden []index.ID
		for number := range index.ID(c.Spans()) {
			span := c.Span(number)
			if i, found := slices.BinarySearch(documents, span.Document); !found || !span.Holds(contents[i]) {
				hidden = append(hidden, number)
			}
		}
		all[c.Segment] = new(segment.Current{Segment: c.Segment}.Flip(hidden).Hidden)
	}
	return all
}
