// Package textquery gives SPARQL its text search: Jena's text:query and Blazegraph's bds:search.
//
// After parsing, each call becomes a VALUES with no rows, joined to the triples that its hits must be. Before
// planning, the search fills in the rows. So the planner knows their number, and whatever asks which triples a query
// reads, such as the cache, watches and lineage, sees ordinary patterns.
package textquery

import (
	"errors"
	"slices"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A Call is one search in a query.
type Call struct {
	// marker is the Var of the VALUES that the call fills.
	marker algebra.Var
	search fulltext.Search
	graph  algebra.Slot // of the GRAPH that it is in, if any
	// columns gives a row of text:query. For bds:search it is nil, and literals says what is wanted.
	columns  func(fulltext.Hit) []rdf.Term
	literals literalOptions
}

type rewriter struct {
	names *algebra.Names
	calls []*Call
	err   error
}

// Rewrite replaces the searches of a query that has just been parsed, and returns them.
func Rewrite(q *algebra.Query) ([]*Call, error) {
	r := rewriter{names: &q.Names}
	q.Root = r.node(q.Root, algebra.Slot{})
	if r.err != nil {
		return nil, &rdf.SyntaxError{Reason: r.err.Error()}
	}
	return r.calls, nil
}

func isCall(n *algebra.Node) bool {
	predicate := n.Pattern[algebra.P].Term
	return n.Op == algebra.Triple && (predicate.Is(jenaQuery) || predicate.Is(bds+"search"))
}

func (r *rewriter) node(n *algebra.Node, graph algebra.Slot) *algebra.Node {
	if isCall(n) {
		n = &algebra.Node{Op: algebra.Join, Inputs: []*algebra.Node{n}}
	} else if n.Op == algebra.Graph {
		graph = n.Pattern[algebra.G]
	}
	for _, e := range n.Exprs() {
		e.Walk(func(e *algebra.Expr) {
			if e.Exists != nil {
				e.Exists = r.node(e.Exists, graph)
			}
		})
	}
	for i, input := range n.Inputs {
		if n.Op != algebra.Join || !isCall(input) {
			n.Inputs[i] = r.node(input, graph)
		}
	}
	if n.Op != algebra.Join || !slices.ContainsFunc(n.Inputs, isCall) {
		return n
	}
	b := &block{nodes: n.Inputs}
	for r.err == nil {
		triple := b.take(isCall)
		if triple == nil {
			break
		}
		c := &Call{marker: r.names.Add(""), graph: graph}
		if triple.Pattern[algebra.P].Term.Is(jenaQuery) {
			r.err = r.jena(b, c, triple.Pattern)
		} else {
			r.err = r.blazegraph(b, c, triple.Pattern)
		}
		r.calls = append(r.calls, c)
	}
	n = algebra.NewJoin(b.nodes...)
	for _, condition := range b.conditions {
		n = algebra.Node{Op: algebra.Filter, Expr: condition}.Over(n)
	}
	return n
}

// A block is the operands of a join, and the conditions that its calls add.
type block struct {
	nodes      []*algebra.Node
	conditions []*algebra.Expr
}

// take removes and returns the first node that is wanted, or nil.
func (b *block) take(wanted func(*algebra.Node) bool) *algebra.Node {
	i := slices.IndexFunc(b.nodes, wanted)
	if i < 0 {
		return nil
	}
	n := b.nodes[i]
	b.nodes = slices.Delete(b.nodes, i, i+1)
	return n
}

// takeObject removes the triple with a subject and a predicate, and returns its object, or the zero Slot.
func (b *block) takeObject(subject algebra.Slot, predicate string) algebra.Slot {
	n := b.take(func(n *algebra.Node) bool {
		return n.Op == algebra.Triple && n.Pattern[algebra.S].Equal(subject) && n.Pattern[algebra.P].Term.Is(predicate)
	})
	if n == nil {
		return algebra.Slot{}
	}
	return n.Pattern[algebra.O]
}

// takeList removes the triples of a list, and returns its members. Anything else is a list of one.
func (b *block) takeList(head algebra.Slot) (members []algebra.Slot) {
	for cell := head; cell.Var != 0; cell = b.takeObject(cell, rdf.NS+"rest") {
		member := b.takeObject(cell, rdf.NS+"first")
		if member.IsZero() {
			break
		}
		members = append(members, member)
	}
	if members == nil {
		return []algebra.Slot{head}
	}
	return members
}

// variable returns a slot's variable. For any other slot it makes one, which must equal the slot's term if it has one.
func (r *rewriter) variable(b *block, slot algebra.Slot) algebra.Var {
	if slot.Var != 0 {
		return slot.Var
	}
	v := r.names.Add("")
	if len(slot.Term) > 0 {
		b.conditions = append(b.conditions, algebra.Call("SAMETERM", v.Expr(), &algebra.Expr{Term: slot.Term}))
	}
	return v
}

func (b *block) addValues(c *Call, vars ...algebra.Var) error {
	if len(algebra.SetOf(vars...).List()) < len(vars) {
		return errors.New("a text search needs a different variable for each thing that it gives")
	}
	b.nodes = append(b.nodes, &algebra.Node{Op: algebra.Values, Var: c.marker, Vars: vars})
	return nil
}
