package shard

import (
	"context"
	"math/bits"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/dictionary"
	"github.com/lodestone/lodestone/internal/store/segment"
)

const (
	// fanIn segments of one tier make one of the next. Every scan pays for each
	// segment, so this is low, at the price of writing rows more often.
	fanIn = 4

	// Everything lighter than these is in the lowest tier.
	memoryFloor = 1 << 8
	fileFloor   = 1 << 15

	// memoryCeiling is the weight from which a segment in memory waits for the checkpoint, which merges them all.
	memoryCeiling = 1 << 15

	// maxWeight bounds a merge, whose memory grows with its spans and distinct objects.
	maxWeight = 1 << 27
)

// Effort says which merges are worth doing.
type Effort int

// The efforts.
const (
	Quick    Effort = iota // those of Usual that take a moment
	Usual                  // those that keep the number of files logarithmic
	Thorough               // all that leave fewer files or fewer hidden rows in the present's way
)

const quickWeight = 1 << 20

// A Merge is background work: PlanMerge chooses it, any goroutine may Run it,
// and Install makes the shard use its result.
type Merge struct {
	places  []blockfile.Place
	inputs  []segment.Current
	outputs []segment.Current
	touched map[index.ID]struct{} // the documents that commits have changed since it was planned

	terms       []*dictionary.File
	mergedTerms *dictionary.File

	err      error
	outdated bool // something has been erased since it was planned, which its result would bring back
}

func weight(c segment.Current) int { return c.Rows() + c.Versions() }

func totalWeight(segments []segment.Current) int {
	total := 0
	for _, c := range segments {
		total += weight(c)
	}
	return total
}

func (s *Shard) segmentsWhere(keep func(segment.Current) bool) []segment.Current {
	return slices.DeleteFunc(slices.Clone(s.segments), func(c segment.Current) bool { return !keep(c) })
}

// fullTier returns the segments of the lowest tier that has enough to merge, and all lighter ones.
func fullTier(segments []segment.Current, floor int) []segment.Current {
	slices.SortStableFunc(segments, func(a, b segment.Current) int { return weight(a) - weight(b) })
	tier := func(i int) int { return (bits.Len(uint(weight(segments[i])/floor)) + 1) / 2 }
	for first := 0; first+fanIn <= len(segments); first++ {
		if end := first + fanIn; tier(first) == tier(end-1) {
			for end < len(segments) && tier(end) == tier(first) {
				end++
			}
			return segments[:end]
		}
	}
	return nil
}

func (s *Shard) mergeInMemory() error {
	for {
		inputs := fullTier(s.segmentsWhere(func(c segment.Current) bool { return c.InMemory() && weight(c) < memoryCeiling }), memoryFloor)
		if inputs == nil {
			return nil
		}
		outputs, err := segment.Merge(context.Background(), inputs, blockfile.Place{})
		if err != nil {
			return err
		}
		s.replace(inputs, outputs)
	}
}

// PlanMerge returns a merge of files that no other merge is using, or nil.
func (s *Shard) PlanMerge(effort Effort) *Merge {
	m := &Merge{touched: make(map[index.ID]struct{})}
	m.terms = s.termsToMerge(effort)
	if m.terms != nil {
		m.places = []blockfile.Place{s.newFile(dictionarySuffix)}
	} else {
		m.inputs = s.segmentsToMerge(effort)
		if m.inputs == nil {
			return nil
		}
		m.places = s.placesFor(m.inputs)
	}
	s.merges = append(s.merges, m)
	return m
}

func (s *Shard) placesFor(inputs []segment.Current) []blockfile.Place {
	places := []blockfile.Place{s.newFile(segmentSuffix)}
	if slices.ContainsFunc(inputs, func(c segment.Current) bool { return c.Hidden.Rows > 0 }) {
		places = append(places, s.newFile(segmentSuffix))
	}
	return places
}

func (s *Shard) segmentsToMerge(effort Effort) []segment.Current {
	free := s.segmentsWhere(func(c segment.Current) bool {
		return !c.InMemory() && !slices.ContainsFunc(s.merges, func(m *Merge) bool { return includes(m.inputs, c) })
	})
	small := slices.DeleteFunc(slices.Clone(free), func(c segment.Current) bool { return weight(c) > maxWeight/fanIn })
	inputs := fullTier(small, fileFloor)
	if effort == Thorough && !isCompact(small) {
		inputs = small
	}
	for totalWeight(inputs) > maxWeight {
		inputs = inputs[:len(inputs)-1]
	}
	for i := 0; inputs == nil && i < len(free); i++ {
		if c := free[i]; c.Hidden.Rows > 0 && !c.AllHidden() && (effort == Thorough || c.Hidden.Rows > max(c.Rows()/2, fileFloor)) {
			inputs = free[i : i+1]
		}
	}
	if effort == Quick && totalWeight(inputs) > quickWeight {
		return nil
	}
	return inputs
}

// isCompact reports whether segments are what one merge leaves: at most one
// without hidden rows, and one with nothing else.
func isCompact(segments []segment.Current) bool {
	if len(segments) != 2 {
		return len(segments) < 2
	}
	present, pastContents := segments[0], segments[1]
	if present.Hidden.Rows > 0 {
		present, pastContents = pastContents, present
	}
	return present.Hidden.Rows == 0 && pastContents.Hidden.Rows > 0 && pastContents.AllHidden() && pastContents.Versions() == 0
}

// termsToMerge returns the last few dictionary files, once they outweigh the first of them.
func (s *Shard) termsToMerge(effort Effort) []*dictionary.File {
	if slices.ContainsFunc(s.merges, func(m *Merge) bool { return m.terms != nil }) {
		return nil
	}
	var chosen []*dictionary.File
	files, later := s.terms.Files(), 0
	for i := len(files) - 1; i >= 0; i-- {
		terms := files[i].Terms()
		if later+terms > dictionary.MaxFileTerms || effort == Quick && later+terms > quickWeight {
			break
		}
		if effort == Thorough && later > 0 || len(files)-i >= fanIn && 2*terms <= later {
			chosen = files[i:]
		}
		later += terms
	}
	return chosen
}

// Run writes the merged files.
func (m *Merge) Run(ctx context.Context) {
	if m.terms != nil {
		m.mergedTerms, m.err = dictionary.Merge(ctx, m.places[0], m.terms)
	} else {
		m.outputs, m.err = segment.Merge(ctx, m.inputs, m.places...)
	}
}

// Install ends a merge that has run, and returns its error. A merge that failed
// leaves the shard as it was. The next checkpoint makes the change durable.
func (s *Shard) Install(m *Merge) (err error) {
	defer blockfile.Catch(&err, s)
	s.merges = slices.DeleteFunc(s.merges, func(other *Merge) bool { return other == m })
	if m.err != nil || m.outdated {
		for _, place := range m.places {
			s.obsolete = append(s.obsolete, place.Name)
		}
		return m.err
	}
	s.dirty = true
	if m.terms != nil {
		s.terms.Replace(m.mergedTerms)
		for _, file := range m.terms {
			s.obsolete = append(s.obsolete, file.Name())
		}
		return nil
	}
	flips := make([][]index.ID, len(m.outputs))
	for document := range m.touched {
		current, _ := versionAt(s.segments, document, Present)
		for i, output := range m.outputs {
			flips[i] = appendFlips(flips[i], output, document, current.Content)
		}
	}
	for i, spans := range flips {
		m.outputs[i] = m.outputs[i].Flip(spans)
	}
	s.replace(m.inputs, m.outputs)
	return nil
}

func (s *Shard) replace(inputs, outputs []segment.Current) {
	s.segments = append(s.segmentsWhere(func(c segment.Current) bool { return !includes(inputs, c) }), outputs...)
	for _, input := range inputs {
		if !input.InMemory() {
			s.obsolete = append(s.obsolete, input.Name())
		}
	}
}

func includes(segments []segment.Current, c segment.Current) bool {
	return slices.ContainsFunc(segments, func(other segment.Current) bool { return other.Segment == c.Segment })
}
