// Package graph is the validator's view of a dataset: one graph, whose nodes are ids.
package graph

import (
	"context"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// A Node stands for a term. Two nodes are equal exactly when their terms are.
type Node = index.ID

// triples is a way to reach a dataset. Its lists are ascending, and have no repeats.
type triples interface {
	node(term rdf.Term) (Node, error)
	appendTerm(dst []byte, n Node) ([]byte, error)
	// appendNeighbours appends the objects of a subject or, in the order POS, the subjects of an object.
	appendNeighbours(dst []Node, order index.Order, predicate, from Node) ([]Node, error)
	// ends returns all subjects of a predicate or, in the order POS, all its objects.
	ends(order index.Order, predicate Node) ([]Node, error)
	predicates(subject Node) ([]Node, error)
}

// A Graph belongs to one goroutine. After a failure its answers are empty, and Err says why.
type Graph struct {
	triples triples
	err     error
}

// Open returns the default graph of a dataset. One shard in this process is read where it lies.
// Of any other dataset, the triples of each predicate that is asked about are copied, within the options' memory.
func Open(ctx context.Context, dataset sparql.Dataset, options sparql.Options) (*Graph, error) {
	if shards := dataset.Shards(); len(shards) == 1 {
		if source, local := shards[0].Local(); local {
			t, err := newLocal(source, options)
			return &Graph{triples: t}, err
		}
	}
	return &Graph{triples: newCopied(ctx, dataset, options)}, nil
}

// Err returns the first failure.
func (g *Graph) Err() error { return g.err }

// Fail records a failure, unless it is nil or there has been one.
func (g *Graph) Fail(err error) {
	if g.err == nil {
		g.err = err
	}
}

func (g *Graph) list(nodes []Node, err error) []Node {
	if err != nil {
		g.Fail(err)
		return nil
	}
	return nodes
}

// Node returns the node of a term, which the graph need not have.
func (g *Graph) Node(term rdf.Term) Node {
	n, err := g.triples.node(term)
	g.Fail(err)
	return n
}

// AppendTerm appends the term of a node.
func (g *Graph) AppendTerm(dst []byte, n Node) rdf.Term {
	dst, err := g.triples.appendTerm(dst, n)
	g.Fail(err)
	return dst
}

// Kind returns the kind of a node's term.
func (g *Graph) Kind(n Node) rdf.Kind {
	switch n.Tag() {
	case index.TagIRI:
		return rdf.KindIRI
	case index.TagBlank:
		return rdf.KindBlank
	case index.TagTriple:
		return rdf.KindTriple
	case index.TagLocal:
		return g.AppendTerm(nil, n).Kind()
	}
	return rdf.KindLiteral
}

// AppendObjects appends a subject's values of a predicate, in ascending order.
func (g *Graph) AppendObjects(dst []Node, subject, predicate Node) []Node {
	return g.list(g.triples.appendNeighbours(dst, index.PSO, predicate, subject))
}

// AppendSubjects appends the nodes that have an object as a value of a predicate, in ascending order.
func (g *Graph) AppendSubjects(dst []Node, predicate, object Node) []Node {
	return g.list(g.triples.appendNeighbours(dst, index.POS, predicate, object))
}

// SubjectsOf returns all subjects of a predicate.
func (g *Graph) SubjectsOf(predicate Node) []Node {
	return g.list(g.triples.ends(index.PSO, predicate))
}

// ObjectsOf returns all objects of a predicate.
func (g *Graph) ObjectsOf(predicate Node) []Node { return g.list(g.triples.ends(index.POS, predicate)) }

// Predicates returns the predicates that a subject has.
func (g *Graph) Predicates(subject Node) []Node { return g.list(g.triples.predicates(subject)) }

// Set sorts nodes, and drops the repeats.
func Set(nodes []Node) []Node {
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// Has reports whether a Set has a node.
func Has(set []Node, n Node) bool {
	_, found := slices.BinarySearch(set, n)
	return found
}

// A numbering gives terms numbers of its own, from 1.
type numbering struct {
	numbers map[string]uint64
	terms   []string
	bytes   int64 // about how much memory they take
}

func (t *numbering) number(term rdf.Term) uint64 {
	const termBytes = 72
	n := t.numbers[string(term)]
	if n == 0 {
		if t.numbers == nil {
			t.numbers = make(map[string]uint64)
		}
		text := string(term)
		t.terms, t.bytes = append(t.terms, text), t.bytes+int64(len(text))+termBytes
		n = uint64(len(t.terms))
		t.numbers[text] = n
	}
	return n
}

func (t *numbering) appendTerm(dst []byte, n Node) []byte {
	return append(dst, t.terms[n.Payload()-1]...)
}
