package shard

import (
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/rdf"
)

// Divide implements index.BulkSource.
func (s *Source) Divide(order index.Order, within index.Range, rows int) (cuts []index.Key, err error) {
	defer blockfile.Catch(&err, s)
	const samplesPerPart = 4
	var samples []index.Key
	for i := range s.segmentViews {
		samples = s.segmentViews[i].Table(order).AppendSamples(samples, within, rows/samplesPerPart)
	}
	slices.SortFunc(samples, func(a, b index.Key) int { return slices.Compare(a[:], b[:]) })
	for i := samplesPerPart - 1; i < len(samples); i += samplesPerPart {
		cuts = append(cuts, samples[i])
	}
	return slices.Compact(cuts), nil
}

// CountHarder implements index.BulkSource.
func (s *Source) CountHarder(order index.Order, within index.Range) (n int64, exact bool, err error) {
	defer blockfile.Catch(&err, s)
	n, exact, err = s.Count(order, within)
	if exact || err != nil {
		return n, exact, err
	}
	for i := range s.segmentViews {
		if l := &s.segmentViews[i]; l.mayHave(order, &within) && (!l.allVisible() || l.RepeatsTriples()) {
			return n, false, nil
		}
	}
	return n, !s.overlapFor(n).has(predicateOf(order, within)), nil
}

// AppendTerms implements index.BulkSource.
func (s *Source) AppendTerms(text []byte, ends []int, ids []index.ID, limit int) (_ []byte, _ []int, err error) {
	defer blockfile.Catch(&err, s)
	before := len(ends)
	text, ends = s.view.terms.AppendTerms(text, ends, ids, limit)
	if len(ends) == before {
		return text, ends, fmt.Errorf("the shard has no term with id %#x", ids[0])
	}
	return text, ends, nil
}

// AppendIDs implements index.BulkSource.
func (s *Source) AppendIDs(ids []index.ID, terms []rdf.Term) (_ []index.ID, err error) {
	defer blockfile.Catch(&err, s)
	return s.view.terms.LookupAll(ids, terms), nil
}

// LiteralsWithText implements index.BulkSource.
func (s *Source) LiteralsWithText(text []byte, effort int64) (literals []rdf.Term, known bool, err error) {
	defer blockfile.Catch(&err, s)
	literals, known = s.view.terms.LiteralsWithText(text, effort)
	return literals, known, nil
}
