package shacl

import (
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

const (
	rdfType        = rdf.NS + "type"
	rdfFirst       = rdf.NS + "first"
	rdfRest        = rdf.NS + "rest"
	rdfNil         = rdf.NS + "nil"
	rdfsClass      = "http://www.w3.org/2000/01/rdf-schema#Class"
	rdfsSubClassOf = "http://www.w3.org/2000/01/rdf-schema#subClassOf"
	owlClass       = "http://www.w3.org/2002/07/owl#Class"
	owlImports     = "http://www.w3.org/2002/07/owl#imports"
)

// A shapesGraph is the triples that shapes are read from. Its lists are in the order of the file.
type shapesGraph struct {
	nodes   []rdf.Term // the subjects
	objects map[string]map[string][]rdf.Term
	parents map[edge][]rdf.Term
}

type edge struct{ predicate, object string }

func newShapesGraph(quads []rdf.Quad) *shapesGraph {
	g := &shapesGraph{objects: map[string]map[string][]rdf.Term{}, parents: map[edge][]rdf.Term{}}
	seen := make(map[[3]string]bool)
	for _, q := range quads {
		q = q.Clone()
		s, p, o := string(q.Subject), string(q.Predicate.Value()), string(q.Object)
		if seen[[3]string{s, p, o}] {
			continue
		}
		seen[[3]string{s, p, o}] = true
		if g.objects[s] == nil {
			g.nodes, g.objects[s] = append(g.nodes, q.Subject), map[string][]rdf.Term{}
		}
		g.objects[s][p] = append(g.objects[s][p], q.Object)
		g.parents[edge{p, o}] = append(g.parents[edge{p, o}], q.Subject)
	}
	return g
}

func (g *shapesGraph) values(subject rdf.Term, predicate string) []rdf.Term {
	return g.objects[string(subject)][predicate]
}

func (g *shapesGraph) subjects(predicate string, object rdf.Term) []rdf.Term {
	return g.parents[edge{predicate, string(object)}]
}

// reach returns some nodes and all that repeating a predicate leads to from them.
func (g *shapesGraph) reach(from []rdf.Term, predicate string) (all []rdf.Term) {
	seen := make(map[string]bool)
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[string(n)] {
			seen[string(n)], all, queue = true, append(all, n), append(queue, g.values(n, predicate)...)
		}
	}
	return all
}

// isA reports whether a node is an instance of one of some classes, or of a subclass.
func (g *shapesGraph) isA(n rdf.Term, classes ...string) bool {
	return slices.ContainsFunc(g.reach(g.values(n, rdfType), rdfsSubClassOf), func(class rdf.Term) bool { return slices.ContainsFunc(classes, class.Is) })
}

// list returns the members of a list. It is not ok if that forks, loops or lacks its end.
func (g *shapesGraph) list(head rdf.Term) (members []rdf.Term, ok bool) {
	for !head.Is(rdfNil) {
		first, rest := g.values(head, rdfFirst), g.values(head, rdfRest)
		if len(first) != 1 || len(rest) != 1 || len(members) > len(g.nodes) {
			return nil, false
		}
		members, head = append(members, first[0]), rest[0]
	}
	return members, true
}

var prefixes = append(rdf.CommonPrefixes(), rdf.Prefix{Name: "sh", Namespace: NS})

// short writes a term for a message.
func short(term rdf.Term) string {
	if term.Kind() == rdf.KindLiteral && !term.IsString() {
		return string(term.Value())
	}
	for _, prefix := range prefixes {
		if local, ok := strings.CutPrefix(string(term.Value()), prefix.Namespace); ok && term.Kind() == rdf.KindIRI {
			return prefix.Name + ":" + local
		}
	}
	return term.String()
}

func shortList(terms []rdf.Term) string {
	const shown = 8
	var names []string
	for _, term := range terms[:min(shown, len(terms))] {
		names = append(names, short(term))
	}
	if len(terms) > shown {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}
