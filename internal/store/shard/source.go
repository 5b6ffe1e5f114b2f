package shard

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/rdf"
)

// A Source is a view at one moment. It implements index.Source and Reader.
type Source struct {
	view         *View
	at           Moment
	segmentViews []segmentView // of the segments that may have visible rows
	predicates   func() ([]index.Statistics, error)
	graphs       func() ([]index.ID, error)

	overlap        atomic.Pointer[overlap]
	findingOverlap sync.Mutex
}

// At returns what the view shows at a moment.
func (v *View) At(at Moment) *Source {
	s := &Source{view: v, at: at}
	s.predicates, s.graphs = sync.OnceValues(s.listPredicates), sync.OnceValues(s.listGraphs)
	if !v.IsPresent(at) {
		s.addPastSegments(v.pastAt(at))
		return s
	}
	for _, c := range v.segments {
		if !c.AllHidden() {
			s.segmentViews = append(s.segmentViews, segmentView{Current: c})
		}
	}
	return s
}

// addPastSegments adds the segments that may have visible rows at a past moment.
func (s *Source) addPastSegments(then *pastContents) {
	for _, c := range s.view.segments {
		l, seen, err := then.viewOf(c)
		if err != nil { // the first read through this view will meet the damage, and report it
			l, seen = lazyView(c, then), true
		}
		if seen {
			s.segmentViews = append(s.segmentViews, l)
		}
	}
}

// Do implements index.Shard.
func (s *Source) Do(ctx context.Context, request index.Request) error { return request.Run(ctx, s) }

// Local implements index.Shard.
func (s *Source) Local() (index.Source, bool) { return s, true }

// Lookup implements index.Source.
func (s *Source) Lookup(term rdf.Term) (id index.ID, err error) {
	defer blockfile.Catch(&err, s)
	return s.view.terms.Lookup(term), nil
}

// AppendTerm implements index.Source.
func (s *Source) AppendTerm(dst []byte, id index.ID) (_ []byte, err error) {
	defer blockfile.Catch(&err, s)
	dst, ok := s.view.terms.AppendTerm(dst, id)
	if !ok {
		return dst, fmt.Errorf("the shard has no term with id %#x", id)
	}
	return dst, nil
}

// Count implements index.Source.
func (s *Source) Count(order index.Order, within index.Range) (n int64, exact bool, err error) {
	defer blockfile.Catch(&err, s)
	exact = true
	for i := range s.segmentViews {
		l := &s.segmentViews[i]
		if !l.mayHave(order, &within) {
			continue
		}
		if rows := l.Table(order).Count(within); rows > 0 {
			exact = n == 0 && l.allVisible() && !l.RepeatsTriples()
			n += int64(rows)
		}
	}
	return n, exact, nil
}

// mayHave rules out, cheaply, a range whose predicate the segment lacks.
func (l *segmentView) mayHave(order index.Order, within *index.Range) bool {
	if order == index.SPO || within.First[0] != within.Last[0] {
		return true
	}
	_, found := l.FindPredicate(within.First[0])
	return found
}

// Predicate implements index.Source.
func (s *Source) Predicate(id index.ID) (total index.Statistics, err error) {
	defer blockfile.Catch(&err, s)
	total = index.Statistics{Predicate: id, Exact: true}
	for i := range s.segmentViews {
		if place, found := s.segmentViews[i].FindPredicate(id); found {
			addStatistics(&total, s.segmentViews[i].statistics(place))
		}
	}
	return total, nil
}

func (l *segmentView) statistics(place int) index.Statistics {
	s, share := l.Statistics(place), l.visibleShare()
	for _, n := range [...]*int64{&s.Triples, &s.Subjects, &s.Objects} {
		*n = int64(math.Ceil(float64(*n) * share))
	}
	s.Exact = l.allVisible()
	return s
}

// addStatistics adds a segment's statistics to a total. It assumes that segments share no subjects,
// and that they share objects about as often as objects repeat within one.
func addStatistics(total *index.Statistics, s index.Statistics) {
	total.Exact = total.Triples == 0 && s.Exact
	fresh := math.Sqrt(float64(s.Objects) / float64(s.Triples))
	total.Objects = max(total.Objects, s.Objects) + int64(fresh*float64(min(total.Objects, s.Objects)))
	total.Triples += s.Triples
	total.Subjects += s.Subjects
}

// Predicates implements index.Source.
func (s *Source) Predicates() ([]index.Statistics, error) { return s.predicates() }

func (s *Source) listPredicates() (list []index.Statistics, err error) {
	defer blockfile.Catch(&err, s)
	var all []index.Statistics
	for i := range s.segmentViews {
		for place := range s.segmentViews[i].Predicates() {
			all = append(all, s.segmentViews[i].statistics(place))
		}
	}
	slices.SortStableFunc(all, func(a, b index.Statistics) int { return cmp.Compare(a.Predicate, b.Predicate) })
	for _, next := range all {
		if len(list) == 0 || list[len(list)-1].Predicate != next.Predicate {
			list = append(list, index.Statistics{Predicate: next.Predicate})
		}
		addStatistics(&list[len(list)-1], next)
	}
	return list, nil
}

// AppendPredicatesOf implements index.Source.
func (s *Source) AppendPredicatesOf(dst []index.ID, object index.ID) (_ []index.ID, err error) {
	defer blockfile.Catch(&err, s)
	start := len(dst)
	for i := range s.segmentViews {
		dst = s.segmentViews[i].AppendPredicatesOf(dst, object)
	}
	return dst[:start+len(sortedSet(dst[start:]))], nil
}

// Graphs implements index.Source.
func (s *Source) Graphs() ([]index.ID, error) { return s.graphs() }

func (s *Source) listGraphs() (graphs []index.ID, err error) {
	defer blockfile.Catch(&err, s)
	for i := range s.segmentViews {
		l := &s.segmentViews[i]
		for span := range index.ID(l.Spans()) {
			if l.isVisible(span) {
				graphs = append(graphs, l.Graph(span))
			}
		}
	}
	return sortedSet(graphs), nil
}

// Subjects implements index.Source.
func (s *Source) Subjects(graph index.ID, limit int) (subjects []index.ID, ok bool, err error) {
	defer blockfile.Catch(&err, s)
	for i := range s.segmentViews {
		l := &s.segmentViews[i]
		for _, span := range l.AppendGraphSpans(nil, graph) {
			if !l.isVisible(span) {
				continue
			}
			if l.SpanRows(span) > limit && l.CountSubjects(span) > limit {
				return nil, false, nil
			}
			subjects = l.AppendSubjects(subjects, span)
			if len(subjects)/2 > limit {
				subjects = sortedSet(subjects)
				if len(subjects) > limit {
					return nil, false, nil
				}
			}
		}
	}
	subjects = sortedSet(subjects)
	if len(subjects) > limit {
		return nil, false, nil
	}
	return subjects, true, nil
}
