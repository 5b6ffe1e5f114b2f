package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// copied holds the triples of the predicates that have been asked about. Shapes step from
// node to node, which between shards would cost a round trip for each step.
type copied struct {
	ctx     context.Context
	dataset sparql.Dataset
	options sparql.Options

	terms     numbering
	pairs     map[cursorKey][]pair // sorted
	pairCount int64
	all       []Node // every predicate, once that is needed
}

type pair struct{ from, to Node }

func newCopied(ctx context.Context, dataset sparql.Dataset, options sparql.Options) *copied {
	return &copied{ctx: ctx, dataset: dataset, options: options, pairs: make(map[cursorKey][]pair)}
}

func (c *copied) intern(term rdf.Term) Node {
	if id, ok := index.Inline(term); ok {
		return id
	}
	return index.NewID(index.DictionaryTag(term), c.terms.number(term))
}

func (c *copied) node(term rdf.Term) (Node, error) { return c.intern(term), nil }

func (c *copied) appendTerm(dst []byte, n Node) ([]byte, error) {
	if n.IsInline() {
		return index.AppendInline(dst, n), nil
	}
	return c.terms.appendTerm(dst, n), nil
}

// each visits the rows of a query, in which ?p is the predicate if one is given.
func (c *copied) each(text string, predicate rdf.Term, visit func(row []rdf.Term)) error {
	const pairBytes = 16
	query, err := sparql.Parse(text, "")
	if err != nil {
		return err
	}
	result, err := query.Substitute(map[string]rdf.Term{"p": predicate}).Run(c.ctx, c.dataset, c.options)
	if err != nil {
		return err
	}
	for row, err := range result.Rows() {
		if err != nil {
			return err
		}
		visit(row)
		if c.terms.bytes+c.pairCount*pairBytes > c.options.Memory {
			return &sparql.MemoryError{Budget: c.options.Memory}
		}
	}
	return nil
}

func (c *copied) pairsOf(order index.Order, predicate Node) ([]pair, error) {
	pairs, known := c.pairs[cursorKey{order, predicate}]
	if known {
		return pairs, nil
	}
	text := "SELECT ?s ?o { ?s ?p ?o }"
	if order == index.POS {
		text = "SELECT ?o ?s { ?s ?p ?o }"
	}
	err := c.each(text, c.terms.appendTerm(nil, predicate), func(row []rdf.Term) {
		pairs = append(pairs, pair{c.intern(row[0]), c.intern(row[1])})
		c.pairCount++
	})
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	c.pairs[cursorKey{order, predicate}] = pairs
	return pairs, err
}

func (c *copied) appendNeighbours(dst []Node, order index.Order, predicate, from Node) ([]Node, error) {
	pairs, err := c.pairsOf(order, predicate)
	i, _ := slices.BinarySearchFunc(pairs, from, func(p pair, n Node) int { return cmp.Compare(p.from, n) })
	for ; i < len(pairs) && pairs[i].from == from; i++ {
		dst = append(dst, pairs[i].to)
	}
	return dst, err
}

func (c *copied) ends(order index.Order, predicate Node) ([]Node, error) {
	pairs, err := c.pairsOf(order, predicate)
	nodes := make([]Node, len(pairs))
	for i, p := range pairs {
		nodes[i] = p.from
	}
	return slices.Compact(nodes), err
}

func (c *copied) predicates(subject Node) (found []Node, err error) {
	if c.all == nil {
		c.all = []Node{}
		err = c.each("SELECT DISTINCT ?p { ?s ?p ?o }", nil, func(row []rdf.Term) { c.all = append(c.all, c.intern(row[0])) })
		c.all = Set(c.all)
	}
	var values []Node
	for i := 0; err == nil && i < len(c.all); i++ {
		values, err = c.appendNeighbours(values[:0], index.PSO, c.all[i], subject)
		if len(values) > 0 {
			found = append(found, c.all[i])
		}
	}
	return found, err
}
