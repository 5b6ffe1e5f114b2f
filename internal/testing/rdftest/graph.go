package rdftest

import (
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// A Graph is a set of triples to walk, such as a manifest or a result set.
type Graph struct {
	quads     []rdf.Quad
	bySubject map[string][]rdf.Quad
}

// NewGraph indexes quads, whatever graphs they are in.
func NewGraph(quads []rdf.Quad) *Graph {
	g := &Graph{quads: quads, bySubject: map[string][]rdf.Quad{}}
	for _, q := range quads {
		g.bySubject[string(q.Subject)] = append(g.bySubject[string(q.Subject)], q)
	}
	return g
}

// Node returns the node of a term.
func (g *Graph) Node(t rdf.Term) Node { return Node{t, g} }

// OfType returns the nodes that have the given rdf:type.
func (g *Graph) OfType(class string) []Node {
	var nodes []Node
	for _, q := range g.quads {
		if q.Predicate.Is(rdf.NS+"type") && q.Object.Is(class) {
			nodes = append(nodes, g.Node(q.Subject))
		}
	}
	return nodes
}

// A Node is a term in a graph. The zero Node stands for an absent value, and
// has no properties, so that calls may be chained.
type Node struct {
	Term  rdf.Term
	graph *Graph
}

// Exists reports whether n is a value at all.
func (n Node) Exists() bool { return len(n.Term) > 0 }

// Text returns n's IRI, label or lexical form.
func (n Node) Text() string { return string(n.Term.Value()) }

// Name returns the last part of n's IRI, after any "#" or "/".
func (n Node) Name() string { return n.Text()[strings.LastIndexAny(n.Text(), "#/")+1:] }

// Type returns the Name of n's first rdf:type, such as "TestTurtleEval".
func (n Node) Type() string { return n.Get(rdf.NS + "type").Name() }

// All returns the values of a property, in the order of the document.
func (n Node) All(property string) []Node {
	if n.graph == nil {
		return nil
	}
	var values []Node
	for _, q := range n.graph.bySubject[string(n.Term)] {
		if q.Predicate.Is(property) {
			values = append(values, n.graph.Node(q.Object))
		}
	}
	return values
}

// Get returns the first value of a property.
func (n Node) Get(property string) Node {
	if values := n.All(property); len(values) > 0 {
		return values[0]
	}
	return Node{}
}

// Items returns the members of an RDF list, or n alone if it is not a list.
func (n Node) Items() []Node {
	var items []Node
	for n.Exists() && !n.Term.Is(rdf.NS+"nil") {
		first := n.Get(rdf.NS + "first")
		if !first.Exists() {
			return append(items, n)
		}
		items, n = append(items, first), n.Get(rdf.NS+"rest")
	}
	return items
}
