package sparql

import "github.com/lodestone/lodestone/rdf"

// Graphs returns the query's FROM and FROM NAMED, or nil if it has neither.
func (q *Query) Graphs() *Graphs {
	dataset := q.parsed.Dataset
	if dataset == nil {
		return nil
	}
	return &Graphs{Default: graphNames(dataset.Default), Named: graphNames(dataset.Named)}
}

func graphNames(terms []rdf.Term) []string {
	names := make([]string, len(terms))
	for i, term := range terms {
		names[i] = string(term.Value())
	}
	return names
}
