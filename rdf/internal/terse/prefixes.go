package terse

import (
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// prefixes are those that a writer knows. Each is declared when it is first needed.
type prefixes struct {
	used, unused []rdf.Prefix
	declared     int // how many of used
}

// newPrefixes returns the common prefixes, after a caller's own, which take their names and namespaces.
func newPrefixes(own []rdf.Prefix) prefixes {
	var known []rdf.Prefix
	for _, prefix := range slices.Concat(own, rdf.CommonPrefixes()) {
		if !slices.ContainsFunc(known, func(k rdf.Prefix) bool { return k.Name == prefix.Name || k.Namespace == prefix.Namespace }) {
			known = append(known, prefix)
		}
	}
	return prefixes{unused: known}
}

// abbreviating returns the index of the first prefix that can stand for the start of an IRI, or -1.
func abbreviating(list []rdf.Prefix, iri []byte) int {
	for i := range list {
		if n := len(list[i].Namespace); len(iri) >= n && string(iri[:n]) == list[i].Namespace && scan.LabelLength(iri[n:]) == len(iri)-n {
			return i
		}
	}
	return -1
}

// useFor marks the prefixes that a triple will be written with.
func (p *prefixes) useFor(subject, predicate, object rdf.Term) {
	p.use(subject)
	if !predicate.Equal(rdfType.Term) {
		p.use(predicate)
	}
	p.use(object)
}

func (p *prefixes) use(t rdf.Term) {
	var iri []byte
	switch kind := t.Kind(); {
	case kind == rdf.KindIRI:
		iri = t.Value()
	case kind == rdf.KindTriple:
		p.useFor(t.Triple())
	case kind == rdf.KindLiteral && !t.IsString() && !isBare(t.Value(), t.Datatype()):
		iri = t.Datatype()
	}
	if i := abbreviating(p.unused, iri); i >= 0 && abbreviating(p.used, iri) < 0 {
		p.used = append(p.used, p.unused[i])
		p.unused = slices.Delete(p.unused, i, i+1)
	}
}

func (p *prefixes) allDeclared() bool { return p.declared == len(p.used) }

// declare appends the directives that are still owed.
func (p *prefixes) declare(b []byte) []byte {
	for _, prefix := range p.used[p.declared:] {
		b = fmt.Appendf(b, "@prefix %s: <%s> .\n", prefix.Name, prefix.Namespace)
	}
	p.declared = len(p.used)
	return b
}
