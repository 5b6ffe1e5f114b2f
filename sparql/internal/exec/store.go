package exec

import (
	"math"
	"slices"

	"github.com/lodestone/lodestone/internal/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
)

// A store is a shard's source, seen through a query's dataset.
type store struct {
	index.Source
	terms *terms
	// defaults and named are ascending, and nil for all graphs.
	defaults, named []index.ID
}

func newStore(m *machine, source index.Source) *store {
	s := &store{Source: source, terms: m.terms}
	if m.dataset != nil {
		s.defaults, s.named = m.terms.sortedIDs(m.dataset.Default), m.terms.sortedIDs(m.dataset.Named)
	}
	return s
}

func (t *terms) sortedIDs(list []rdf.Term) []index.ID {
	ids := make([]index.ID, len(list))
	for i, term := range list {
		ids[i] = t.id(term)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// graphsOf returns the graphs that a pattern can match in, or nil for all.
func (s *store) graphsOf(graph algebra.Slot) []index.ID {
	switch {
	case graph.IsZero():
		return s.defaults
	case graph.Var != 0:
		return s.named
	}
	if id := s.terms.id(graph.Term); s.named == nil || slices.Contains(s.named, id) {
		return []index.ID{id}
	}
	return []index.ID{}
}

func (s *store) hasGraph(id index.ID) (bool, error) {
	if id.Tag() > index.TagBlank {
		return false, nil
	}
	subjects, all, err := s.Subjects(id, 1)
	return !all || len(subjects) > 0, err
}

// subjectsOf returns, in order, the subjects of some graphs, unless there are more than limit.
func (s *store) subjectsOf(graphs []index.ID, limit int) (subjects []index.ID, ok bool, err error) {
	for _, graph := range graphs {
		if graph.Tag() > index.TagBlank {
			continue
		}
		more, ok, err := s.Subjects(graph, limit-len(subjects))
		if !ok || err != nil {
			return nil, false, err
		}
		subjects = append(subjects, more...)
	}
	slices.Sort(subjects)
	return slices.Compact(subjects), true, nil
}

// sampledSubjects is the most subjects of a graph that are listed to estimate its size.
const sampledSubjects = 1000

// Size implements plan.Catalog.
func (s *store) Size(pattern algebra.Pattern, spans []plan.Span) (plan.Size, error) {
	if pattern[algebra.S].IsZero() {
		const guess = 1000 // listing the graphs could cost more than the query
		return plan.Size{Rows: guess, Distinct: [4]float64{algebra.G: guess}}, nil
	}
	size, err := s.unionSize(s.terms.id(pattern[algebra.S].Term), s.terms.id(pattern[algebra.P].Term), s.terms.id(pattern[algebra.O].Term), spans)
	if graphs := s.graphsOf(pattern[algebra.G]); graphs != nil && err == nil && size.Rows > sampledSubjects {
		var subjects []index.ID
		var few bool
		if subjects, few, err = s.subjectsOf(graphs, sampledSubjects); few {
			size.Rows *= min(1, float64(len(subjects))/max(1, size.Distinct[algebra.S]))
		}
	}
	size.Distinct[algebra.G] = max(math.Sqrt(size.Rows), size.Distinct[algebra.S]/4)
	return size, err
}

func (s *store) unionSize(subject, predicate, object index.ID, spans []plan.Span) (size plan.Size, err error) {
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
	case spans != nil:
		for _, span := range spans {
			count(index.POS, spanRange(predicate, span))
		}
	case predicate != index.None:
		stats, err := s.Predicate(predicate)
		return plan.Size{Rows: float64(stats.Triples), Distinct: [4]float64{float64(stats.Subjects), 1, float64(stats.Objects)}}, err
	default:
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

func spanRange(predicate index.ID, span plan.Span) index.Range {
	return index.Range{First: index.Key{predicate, span.First}, Last: index.Key{predicate, span.Last, index.MaxID}}
}

// count is the operator that counts a pattern's matches for each predicate,
// scanning only where the store cannot tell exactly.
type count struct{ outlet }

func (c *count) push(*batch) error {
	pattern := c.step.Node.Pattern
	object := c.terms.id(pattern[algebra.O].Term)
	var all []index.Statistics
	var err error
	if predicate := pattern[algebra.P]; predicate.Var != 0 {
		all, err = c.store.Predicates()
	} else if id := c.terms.id(predicate.Term); id.Tag() != index.TagLocal {
		all = make([]index.Statistics, 1)
		all[0], err = c.store.Predicate(id)
		all[0].Predicate = id
	}
	if err != nil {
		return err
	}
	out := c.newBatch()
	for _, stats := range all {
		n := stats.Triples
		if object != index.None {
			n, err = c.exactly(index.POS, index.Prefix(stats.Predicate, object))
		} else if !stats.Exact {
			n, err = c.exactly(index.PSO, index.Prefix(stats.Predicate))
		}
		if err != nil {
			return err
		}
		if total, _ := index.Integer(n); n > 0 {
			out.n, out.cols[c.step.Var] = out.n+1, append(out.cols[c.step.Var], total)
			if v := pattern[algebra.P].Var; v != 0 {
				out.cols[v] = append(out.cols[v], stats.Predicate)
			}
		}
	}
	return c.sendAll(out)
}

func (c *count) exactly(order index.Order, within index.Range) (int64, error) {
	n, exact, err := c.store.Count(order, within)
	if exact || err != nil {
		return n, err
	}
	cursor := c.store.Cursor(index.Scan{Order: order})
	cursor.Seek(within)
	var rows index.Batch
	n = 0
	for more := true; more && err == nil; n += int64(rows.Len()) {
		rows.Reset()
		if more, err = cursor.Next(&rows, batchRows); err == nil {
			err = c.check()
		}
	}
	return n, err
}
