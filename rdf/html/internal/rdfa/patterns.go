package rdfa

import (
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/lenient"
)

// copiesPerStatement bounds what patterns may grow to, beyond a million statements.
const copiesPerStatement = 32

// copyPatterns emits statements with each rdfa:copy replaced by the properties of
// the pattern that it names (HTML+RDFa, section 3.5).
func copyPatterns(all []rdf.Quad, emit rdf.Handler) error {
	declaresPattern := func(q rdf.Quad) bool { return q.Predicate.Equal(lenient.RDFType) && q.Object.Is(ns+"Pattern") }
	patterns, used := map[string][]rdf.Quad{}, map[string]bool{}
	for _, q := range all {
		if declaresPattern(q) {
			patterns[string(q.Subject)] = nil
		}
	}
	isCopy := func(q rdf.Quad) bool {
		_, known := patterns[string(q.Object)]
		return known && q.Predicate.Is(ns+"copy")
	}
	for _, q := range all {
		if properties, ok := patterns[string(q.Subject)]; ok && !declaresPattern(q) {
			patterns[string(q.Subject)] = append(properties, q)
		}
		if isCopy(q) {
			used[string(q.Object)] = true
		}
	}
	budget := 1<<20 + copiesPerStatement*len(all)
	copied := map[string]bool{}
	for _, q := range all {
		if used[string(q.Subject)] {
			continue
		}
		clear(copied)
		for pending := []rdf.Quad{q}; len(pending) > 0; pending = pending[1:] {
			budget--
			if budget < 0 {
				return &rdf.SyntaxError{Reason: "rdfa:copy repeats statements more often than the limit allows"}
			}
			if next := pending[0]; !isCopy(next) {
				if err := emit(rdf.Quad{Subject: q.Subject, Predicate: next.Predicate, Object: next.Object}); err != nil {
					return err
				}
			} else if !copied[string(next.Object)] {
				copied[string(next.Object)] = true
				pending = append(pending, patterns[string(next.Object)]...)
			}
		}
	}
	return nil
}
