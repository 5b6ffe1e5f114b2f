package plan

import (
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// rewritten returns a copy of n with its inputs and the patterns of its EXISTS rewritten.
func rewritten(n *algebra.Node, input, exists func(*algebra.Node) *algebra.Node) *algebra.Node {
	c := n.Over(slices.Clone(n.Inputs)...)
	for i := range c.Inputs {
		c.Inputs[i] = input(c.Inputs[i])
	}
	replace := func(pattern *algebra.Node) *algebra.Expr { return &algebra.Expr{Exists: exists(pattern)} }
	c.Expr, c.Aggregates = n.Expr.MapExists(replace), slices.Clone(n.Aggregates)
	for i, a := range c.Aggregates {
		c.Aggregates[i].Arg = a.Arg.MapExists(replace)
	}
	if c.Op == algebra.Join {
		return algebra.NewJoin(c.Inputs...)
	}
	return c
}

// placeGraphs does away with GRAPH, by writing the graph into each pattern below it.
func (pl *Planner) placeGraphs(n *algebra.Node, graph algebra.Slot) *algebra.Node {
	if n.Op == algebra.Graph {
		return pl.inGraph(n.Input(), n.Pattern[algebra.G])
	}
	place := func(n *algebra.Node) *algebra.Node { return pl.placeGraphs(n, graph) }
	c := rewritten(n, place, place)
	switch {
	case graph.IsZero():
	case n.Op == algebra.Triple || n.Op == algebra.Closure || n.Op == algebra.Minus:
		c.Pattern[algebra.G] = graph
	case n.Op == algebra.Project && graph.Var != 0:
		c.Vars = append(slices.Clone(n.Vars), graph.Var)
	}
	return c
}

func (pl *Planner) inGraph(inner *algebra.Node, name algebra.Slot) *algebra.Node {
	// The pattern must not see the graph's variable bound, so if it could tell,
	// a hidden variable stands in until the end.
	graph, opaque := name, false
	inner.Walk(func(n *algebra.Node) { opaque = opaque || n.Op == algebra.Project })
	if name.Var != 0 && (opaque || pl.scopes.Of(inner).Mentioned.Has(name.Var)) {
		graph = algebra.Slot{Var: pl.Names.Add("")}
	}
	n := pl.placeGraphs(inner, graph)
	switch {
	case pl.bindsGraph(n, graph):
	case name.Var == 0:
		n = algebra.NewJoin(&algebra.Node{Op: algebra.Graphs, Pattern: algebra.Pattern{algebra.G: graph}}, n)
	default:
		n = algebra.Node{Op: algebra.PerGraph, Var: graph.Var}.Over(n)
	}
	if graph.Var != name.Var {
		n = algebra.Node{Op: algebra.Extend, Var: name.Var, Expr: graph.Var.Expr()}.Over(n)
	}
	return n
}

// bindsGraph reports whether n can be evaluated for all graphs at once, the graph
// being one more variable: each part that reads the graph also binds it.
func (pl *Planner) bindsGraph(n *algebra.Node, graph algebra.Slot) bool {
	switch n.Op {
	case algebra.Triple, algebra.Closure:
		return n.Pattern[algebra.G].Equal(graph)
	case algebra.Unpack, algebra.Filter, algebra.Extend:
		return pl.bindsGraph(n.Input(), graph)
	case algebra.Join, algebra.Union, algebra.LeftJoin, algebra.Minus:
		found := false
		for i, input := range n.Inputs {
			if pl.bindsGraph(input, graph) {
				found = true
			} else if n.Op == algebra.Union || n.Op != algebra.Join && i == 0 || pl.scopes.Of(input).Mentioned.Has(graph.Var) {
				return false
			}
		}
		return found
	}
	return false
}
