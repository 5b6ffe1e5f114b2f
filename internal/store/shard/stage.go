package shard

import (
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/hugepage"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/table"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// A staging holds an attempt's rows until a record shows or discards them.
// Its spans have a slot in place of a document.
type staging struct {
	lastPartAt time.Time   // when its last part came, or the shard was opened
	parts      map[int]int // how many have come, by the shard that they were sent to
	slots      int
	rows       []table.Row
	spans      []segment.Span
	numbers    map[segment.Span]index.ID
	segments   []*segment.Segment // the rows that checkpoints wrote out
}

// Stage takes in a part that was sent to some place, or its own share of one for
// a shard of another division. A part that came before is ignored.
func (s *Shard) Stage(to Place, part *wire.Part) (err error) {
	defer blockfile.Catch(&err, s)
	if slices.Contains(s.aborted, part.Attempt) {
		return nil
	}
	attempt := s.staged[part.Attempt]
	if attempt == nil {
		attempt = &staging{parts: make(map[int]int)}
		s.staged[part.Attempt] = attempt
	}
	s.dirty, attempt.lastPartAt = true, time.Now()
	if part.Number != attempt.parts[to.Shard] { // a repeat; or one was lost, and they will be sent again
		return nil
	}
	attempt.parts[to.Shard]++
	for _, section := range part.Sections {
		attempt.slots = max(attempt.slots, section.Slot+1)
		terms, quads, err := s.decoder.Decode(section.Quads)
		if err != nil {
			return fmt.Errorf("part %d of attempt %s: %w", part.Number, part.Attempt, err)
		}
		if to != s.place {
			terms, quads = s.place.keepOwnQuads(terms, quads)
		}
		s.ids = s.terms.AddAll(s.ids[:0], terms)
		attempt.addRows(section.Slot, s.ids, quads)
	}
	return nil
}

func (a *staging) addRows(slot int, ids []index.ID, quads [][4]uint32) {
	a.rows = hugepage.Grow(a.rows, len(quads))
	graph, span := index.None, index.None
	for _, quad := range quads {
		if ids[quad[3]] != graph {
			graph, span = ids[quad[3]], a.spanFor(slot, ids[quad[3]])
		}
		a.rows = append(a.rows, table.Row{ids[quad[0]], ids[quad[1]], ids[quad[2]], span})
	}
}

func (a *staging) spanFor(slot int, graph index.ID) index.ID {
	span := segment.Span{Document: index.ID(slot), Graph: graph}
	number, known := a.numbers[span]
	if !known {
		if a.numbers == nil {
			a.numbers = make(map[segment.Span]index.ID)
		}
		number = index.ID(len(a.spans))
		a.numbers[span], a.spans = number, append(a.spans, span)
	}
	return number
}

// Attempts returns the attempts that have staged parts and no record yet, and have been idle so long.
func (s *Shard) Attempts(idle time.Duration) (names []wire.Attempt) {
	for name, attempt := range s.staged {
		if time.Since(attempt.lastPartAt) >= idle {
			names = append(names, name)
		}
	}
	return names
}

// Staged returns a view of what checkpoints have written of an attempt that has one slot.
func (s *Shard) Staged(name wire.Attempt) *View {
	v := new(View)
	if attempt := s.staged[name]; attempt != nil {
		for _, staged := range attempt.segments {
			v.segments = append(v.segments, segment.Current{Segment: staged.WithOwners([]segment.Owner{{Content: 1}})})
		}
	}
	return v
}

// flushStaged writes out the rows that attempts have in memory.
func (s *Shard) flushStaged() error {
	for _, attempt := range s.staged {
		if len(attempt.rows) == 0 {
			continue
		}
		built, err := segment.Build(s.newFile(segmentSuffix), attempt.rows, s.scratchFor(len(attempt.rows)), attempt.spans, nil)
		if err != nil {
			return err
		}
		attempt.segments = append(attempt.segments, built)
		attempt.rows, attempt.spans, attempt.numbers = attempt.rows[:0], nil, nil
	}
	return nil
}

// appendOwned appends the rows in memory that a commit wants, and their spans.
func (a *staging) appendOwned(rows []table.Row, spans []segment.Span, owners []segment.Owner) ([]table.Row, []segment.Span) {
	const unwanted = index.MaxID
	numbers := make([]index.ID, len(a.spans))
	for i, span := range a.spans {
		numbers[i] = unwanted
		if owner := owners[span.Document]; owner.Content != segment.NoContent {
			numbers[i] = index.ID(len(spans))
			spans = append(spans, segment.Span{Document: owner.Document, Graph: span.Graph, First: owner.Content, Last: owner.Content})
		}
	}
	if rows == nil {
		rows = a.rows[:0]
	}
	for _, row := range a.rows {
		row[segment.SpanColumn] = numbers[row[segment.SpanColumn]]
		if row[segment.SpanColumn] != unwanted {
			rows = append(rows, row)
		}
	}
	return rows, spans
}
