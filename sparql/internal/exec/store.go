package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A store is a shard's source, limited to the graphs of a query's dataset.
type store struct {
	index.Source
	bulk  index.BulkSource // nil unless the source is one
	terms *terms
	// defaults and named are ascending, and nil for all graphs.
	defaults, named []index.ID
}

func newStore(m *machine, source index.Source) *store {
	s := &store{Source: source, terms: m.terms, bulk: m.terms.bulk}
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
	case graph.Var != 0 || graph.IsUnion():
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

func (s *store) countHarder(order index.Order, within index.Range) (n int64, exact bool, err error) {
	if s.bulk != nil {
		return s.bulk.CountHarder(order, within)
	}
	return s.Count(order, within)
}
