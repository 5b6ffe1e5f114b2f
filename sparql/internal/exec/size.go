package exec

import (
	"math"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
)

// sampledSubjects is the most subjects of a graph that are listed to estimate its size.
const sampledSubjects = 1000

// Size implements plan.Catalog.
func (s *store) Size(pattern algebra.Pattern, ranges []plan.IDRange) (plan.Size, error) {
	if pattern[algebra.S].IsZero() {
		const guess = 1000 // listing the graphs could cost more than the query
		const triplesPerGraph = 32
		n, _, err := s.Count(index.SPO, index.Prefix())
		graphs := max(guess, float64(n%index.Uncounted/triplesPerGraph))
		return plan.Size{Rows: graphs, Distinct: [4]float64{algebra.G: graphs}}, err
	}
	size, err := s.unionSize(s.terms.id(pattern[algebra.S].Term), s.terms.id(pattern[algebra.P].Term), s.terms.id(pattern[algebra.O].Term), ranges)
	if graphs := s.graphsOf(pattern[algebra.G]); graphs != nil && err == nil && size.Rows > sampledSubjects {
		var subjects []index.ID
		var few bool
		subjects, few, err = s.subjectsOf(graphs, sampledSubjects)
		if few {
			size.Rows *= min(1, float64(len(subjects))/max(1, size.Distinct[algebra.S]))
		}
	}
	if times := float64(s.terms.machine.budget.Tuning.Subjects); times > 0 && pattern[algebra.S].Var != 0 {
		size.Rows, size.Distinct[algebra.S] = size.Rows*times, size.Distinct[algebra.S]*times
	}
	size.Distinct[algebra.G] = max(math.Sqrt(size.Rows), size.Distinct[algebra.S]/4)
	return size, err
}

func (s *store) unionSize(subject, predicate, object index.ID, ranges []plan.IDRange) (size plan.Size, err error) {
	count := func(order index.Order, within index.Range) {
		if err == nil {
			var n int64
			n, _, err = s.Count(order, within)
			size.Rows += float64(n)
		}
	}
	switch {
	case max(subject, predicate, object).Tag() == index.TagLocal:
	case subject != index.None && predicate == index.None:
		count(index.SPO, index.Prefix(subject))
	case subject != index.None && object == index.None:
		count(index.PSO, index.Prefix(predicate, subject))
	case subject != index.None:
		count(index.PSO, index.Prefix(predicate, subject, object))
	case object != index.None:
		predicates := []index.ID{predicate}
		if predicate == index.None {
			predicates, err = s.AppendPredicatesOf(nil, object)
		}
		for _, p := range predicates {
			count(index.POS, index.Prefix(p, object))
		}
	case ranges != nil:
		for _, ids := range ranges {
			count(index.POS, objectRange(predicate, ids))
		}
	case predicate != index.None:
		stats, err := s.Predicate(predicate)
		return plan.Size{Rows: float64(stats.Triples), Distinct: [4]float64{float64(stats.Subjects), 1, float64(stats.Objects)}}, err
	default:
		if n, _, err := s.Count(index.SPO, index.Prefix()); n == index.Uncounted || err != nil {
			const predicates = 100 // a guess, since listing them would read everything
			return plan.Size{Rows: float64(n), Distinct: [4]float64{float64(n), predicates, float64(n)}}, err
		}
		all, err := s.Predicates()
		for _, stats := range all {
			size.Rows += float64(stats.Triples)
			size.Distinct[algebra.S] = max(size.Distinct[algebra.S], float64(stats.Subjects))
			size.Distinct[algebra.O] += float64(stats.Objects)
		}
		size.Distinct[algebra.P] = float64(len(all))
		return size, err
	}
	size.Distinct = [4]float64{size.Rows, math.Sqrt(size.Rows), size.Rows}
	if err == nil && size.Rows > 0 && subject == index.None && predicate != index.None {
		// These subjects are some of the predicate's. Another pattern's may be the same
		// ones or any others, so the estimate lies between the two.
		var stats index.Statistics
		stats, err = s.Predicate(predicate)
		size.Distinct[algebra.S] = max(size.Rows, math.Sqrt(size.Rows*float64(stats.Subjects)))
	}
	return size, err
}

func objectRange(predicate index.ID, ids plan.IDRange) index.Range {
	return index.Range{First: index.Key{predicate, ids.First}, Last: index.Key{predicate, ids.Last, index.MaxID}}
}
