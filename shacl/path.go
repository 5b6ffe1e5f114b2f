package shacl

import (
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/shacl/internal/graph"
)

// A pathKind is, but for the first two, the name of the property that makes such a path.
type pathKind string

const (
	predicatePath   pathKind = "predicate"
	sequencePath    pathKind = "sequence"
	alternativePath pathKind = "alternativePath"
	inversePath     pathKind = "inversePath"
	zeroOrMorePath  pathKind = "zeroOrMorePath"
	oneOrMorePath   pathKind = "oneOrMorePath"
	zeroOrOnePath   pathKind = "zeroOrOnePath"
)

// maxPathSteps bounds the size of a path, which also stops one that contains itself.
const maxPathSteps = 1000

// A path is a SHACL property path (section 2.3.1).
type path struct {
	kind      pathKind
	iri       rdf.Term
	predicate constant
	parts     []*path
}

func (c *compiler) path(s *shape, term rdf.Term, steps *int) *path {
	*steps++
	switch {
	case *steps > maxPathSteps:
		c.fail(s, "its sh:path contains itself, or has more than %d steps", maxPathSteps)
		return &path{kind: sequencePath}
	case term.Kind() == rdf.KindIRI && !term.Is(rdfNil):
		return &path{kind: predicatePath, iri: term, predicate: c.constant(term)}
	}
	p, parts := &path{kind: sequencePath}, []rdf.Term(nil)
	if len(c.graph.values(term, rdfFirst)) > 0 {
		parts = c.list(s, "path", term)
	} else {
		for _, kind := range []pathKind{alternativePath, inversePath, zeroOrMorePath, oneOrMorePath, zeroOrOnePath} {
			for _, part := range c.graph.values(term, NS+string(kind)) {
				p.kind, parts = kind, append(parts, part)
			}
		}
		if len(parts) != 1 {
			c.fail(s, "its sh:path must be an IRI, a list, or a node with one property such as sh:inversePath, and %s is not", short(term))
			return &path{kind: sequencePath}
		}
		if p.kind == alternativePath {
			parts = c.list(s, "alternativePath", parts[0])
		}
	}
	if len(parts) < 2 && (p.kind == sequencePath || p.kind == alternativePath) {
		c.fail(s, "a list in its sh:path must have at least two members")
	}
	for _, part := range parts {
		p.parts = append(p.parts, c.path(s, part, steps))
	}
	return p
}

// text writes the path as SPARQL does, with name for its IRIs.
func (p *path) text(name func(rdf.Term) string) string {
	parts := make([]string, len(p.parts))
	for i, part := range p.parts {
		parts[i] = part.text(name)
		if part.kind != predicatePath {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	switch p.kind {
	case predicatePath:
		return name(p.iri)
	case sequencePath:
		return strings.Join(parts, "/")
	case alternativePath:
		return strings.Join(parts, "|")
	case inversePath:
		return "^" + parts[0]
	case zeroOrMorePath:
		return parts[0] + "*"
	case oneOrMorePath:
		return parts[0] + "+"
	}
	return parts[0] + "?"
}

// follow returns the set of nodes that a path leads to from a node or, backwards, that it leads from.
func (v *validator) follow(p *path, from node, backwards bool) (to []node) {
	switch p.kind {
	case predicatePath:
		if backwards {
			return v.graph.AppendSubjects(nil, v.node(p.predicate), from)
		}
		return v.graph.AppendObjects(nil, from, v.node(p.predicate))
	case inversePath:
		return v.follow(p.parts[0], from, !backwards)
	case sequencePath:
		to = []node{from}
		for i, part := range p.parts {
			if backwards {
				part = p.parts[len(p.parts)-1-i]
			}
			to = v.followAll(part, to, backwards)
		}
	case alternativePath:
		for _, part := range p.parts {
			to = append(to, v.follow(part, from, backwards)...)
		}
	case zeroOrOnePath:
		to = append(v.follow(p.parts[0], from, backwards), from)
	case zeroOrMorePath:
		to = v.closure(p.parts[0], []node{from}, backwards)
	case oneOrMorePath:
		to = v.closure(p.parts[0], v.follow(p.parts[0], from, backwards), backwards)
	}
	return graph.Set(to)
}

func (v *validator) followAll(p *path, from []node, backwards bool) (to []node) {
	for _, n := range from {
		if v.stopped() {
			break
		}
		to = append(to, v.follow(p, n, backwards)...)
	}
	return graph.Set(to)
}

// closure returns some nodes and all that repeating a path leads to from them.
func (v *validator) closure(p *path, frontier []node, backwards bool) (all []node) {
	seen := make(map[node]bool)
	for len(frontier) > 0 {
		for _, n := range frontier {
			seen[n] = true
		}
		all = append(all, frontier...)
		frontier = slices.DeleteFunc(v.followAll(p, frontier, backwards), func(n node) bool { return seen[n] })
	}
	return graph.Set(all)
}
