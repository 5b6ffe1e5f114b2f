package exec

import (
	"cmp"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
	"github.com/lodestone/lodestone/sparql/internal/protocol"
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

// LiteralsWithText implements plan.Catalog.
func (s *store) LiteralsWithText(text []byte, rows float64) ([]rdf.Term, bool) {
	if s.bulk == nil {
		return nil, false
	}
	literals, known, err := s.bulk.LiteralsWithText(text, int64(min(rows, index.Uncounted)))
	s.terms.machine.fail(err)
	for _, datatype := range []string{"boolean", "integer", "decimal", "date", "dateTime"} {
		term := rdf.AppendTyped(nil, text, rdf.XSD+datatype)
		if _, inline := index.Inline(term); inline {
			literals = append(literals, term)
		}
	}
	return literals, known
}

func objectRange(predicate index.ID, ids plan.IDRange) index.Range {
	return index.Range{First: index.Key{predicate, ids.First}, Last: index.Key{predicate, ids.Last, index.MaxID}}
}

// shardSizes is the catalog of a coordinator.
type shardSizes struct{ *machine }

// LiteralsWithText leaves that to each shard, when it plans its fragment.
func (shardSizes) LiteralsWithText([]byte, float64) ([]rdf.Term, bool) { return nil, false }

func (c shardSizes) Size(pattern algebra.Pattern, ranges []plan.IDRange) (total plan.Size, _ error) {
	var asking errgroup.Group
	replies := make([]protocol.Answer, len(c.shards))
	for i, shard := range c.shards {
		ask := func() (err error) {
			replies[i], err = c.askShard(c.ctx, shard, protocol.Question{Method: protocol.Size, Dataset: c.dataset, Pattern: pattern, Ranges: ranges}, nil)
			return err
		}
		if _, local := shard.Local(); !local {
			asking.Go(ask)
		} else if err := ask(); err != nil {
			return total, cmp.Or(err, asking.Wait())
		}
	}
	err := asking.Wait()
	for _, reply := range replies {
		total.Rows += reply.Size.Rows
		for i, count := range reply.Size.Distinct {
			if i == algebra.S {
				total.Distinct[i] += count
			} else {
				total.Distinct[i] = max(total.Distinct[i], count)
			}
		}
	}
	return total, err
}
