package shard

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/table"
)

// A triple may be in several segments, so a scan walks them side by side, which is slow where they alternate
// often, and their counts do not simply add up. But only a subject that two segments have can have such a
// triple, and those are often few. Once they have been looked at, most segments can be read one at a time.

// An overlap lists the predicates that may have a triple in more than one of a source's segments. A nil one has them all.
type overlap struct {
	all        bool
	predicates map[index.ID]bool
}

// has reports whether a predicate overlaps or, for None, whether any does.
func (o *overlap) has(predicate index.ID) bool {
	return o == nil || o.all || o.predicates[predicate] || predicate == index.None && len(o.predicates) > 0
}

// overlapFor returns the overlap if it is known, or takes less time to find than a scan of so many rows.
func (s *Source) overlapFor(rows int64) *overlap {
	if known := s.overlap.Load(); known != nil || rows == 0 {
		return known
	}
	subjects := 0
	for i := range s.segmentViews {
		subjects += s.segmentViews[i].SubjectsBySpan().Rows()
	}
	if int64(subjects) > 2*rows {
		return nil
	}
	s.findingOverlap.Lock()
	defer s.findingOverlap.Unlock()
	if s.overlap.Load() == nil {
		s.overlap.Store(s.findOverlap(subjects/8 + 16))
	}
	return s.overlap.Load()
}

// findOverlap gives up if more than so many subjects are shared, or if they have too many rows.
func (s *Source) findOverlap(most int) *overlap {
	const rowsPerSubject = 64
	shared, few := s.sharedSubjects(most)
	if !few {
		return &overlap{all: true}
	}
	var tables []*table.Table
	for i := range s.segmentViews {
		tables = append(tables, s.segmentViews[i].Table(index.SPO))
	}
	found, union, left := &overlap{predicates: map[index.ID]bool{}}, table.NewUnion(tables), most*rowsPerSubject
	defer union.Release()
	for _, subject := range shared {
		var last index.Key
		lastTable := -1
		union.Seek(index.Prefix(subject))
		for from, rows, n := union.Next(table.GroupRows); n > 0; from, rows, n = union.Next(table.GroupRows) {
			if from != lastTable && rows.Key() == last {
				found.predicates[last[1]] = true
			}
			last, lastTable, left = index.Key{subject, rows.Column(1)[n-1], rows.Column(2)[n-1]}, from, left-n
			if left < 0 {
				return &overlap{all: true}
			}
		}
	}
	return found
}

// sharedSubjects returns, in order, the subjects that more than one segment has, unless they are more than most.
func (s *Source) sharedSubjects(most int) (shared []index.ID, few bool) {
	words := int(s.view.terms.Terms()/64) + 1
	earlier, own := make([]uint64, words), make([]uint64, words) // a bit for each term's number
	for i := range s.segmentViews {
		pairs := table.NewUnion([]*table.Table{s.segmentViews[i].SubjectsBySpan()})
		pairs.Seek(index.Prefix())
		for _, rows, n := pairs.Next(table.GroupRows); n > 0; _, rows, n = pairs.Next(table.GroupRows) {
			for _, subject := range rows.Column(1)[:n] {
				word, bit := subject.Payload()/64, uint64(1)<<(subject%64)
				if subject.IsInline() || len(shared) > most {
					return nil, false
				}
				if earlier[word]&^own[word]&bit != 0 {
					shared = append(shared, subject)
				}
				own[word] |= bit
			}
		}
		pairs.Release()
		for word, bits := range own {
			earlier[word], own[word] = earlier[word]|bits, 0
		}
	}
	slices.Sort(shared)
	return slices.Compact(shared), true
}
