package plan

import (
	"slices"

	"github.com/lodestone/lodestone/rdf"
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
	case n.Op == algebra.Project && graph.Var != 0 && pl.variesWith(c.Input(), graph.Var):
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
	case name.Var != 0:
		n = pl.acrossGraphs(n, graph.Var)
	case !needsGraph(n, graph):
		n = algebra.NewJoin(namedGraphs(graph), n)
	}
	if graph.Var != name.Var {
		n = algebra.Node{Op: algebra.Extend, Var: name.Var, Expr: graph.Var.Expr()}.Over(n)
	}
	return n
}

func namedGraphs(graph algebra.Slot) *algebra.Node {
	return &algebra.Node{Op: algebra.Graphs, Pattern: algebra.Pattern{algebra.G: graph}}
}

// needsGraph reports whether n surely has no solution unless the graph exists.
func needsGraph(n *algebra.Node, graph algebra.Slot) bool {
	switch n.Op {
	case algebra.Triple, algebra.Closure:
		return n.Pattern[algebra.G].Equal(graph)
	case algebra.Unpack, algebra.Filter, algebra.Extend, algebra.LeftJoin, algebra.Minus:
		return needsGraph(n.Input(), graph)
	case algebra.Join:
		return slices.ContainsFunc(n.Inputs, func(n *algebra.Node) bool { return needsGraph(n, graph) })
	case algebra.Union:
		return !slices.ContainsFunc(n.Inputs, func(n *algebra.Node) bool { return !needsGraph(n, graph) })
	}
	return false
}

// variesWith reports whether n can have other solutions in each graph.
func (pl *Planner) variesWith(n *algebra.Node, graph algebra.Var) bool {
	return pl.scopes.Of(n).Mentioned.Has(graph) || n.Volatile()
}

// acrossGraphs returns a node that gives n's solutions in every named graph, with the graph
// as one more variable. Only what cannot be done for all graphs at once is repeated for each.
func (pl *Planner) acrossGraphs(n *algebra.Node, graph algebra.Var) *algebra.Node {
	if !pl.variesWith(n, graph) {
		return algebra.NewJoin(namedGraphs(algebra.Slot{Var: graph}), n)
	}
	c := n.Over(slices.Clone(n.Inputs)...)
	switch n.Op {
	case algebra.Triple, algebra.Closure:
		return n
	case algebra.Group:
		if len(n.Vars) == 0 {
			return pl.totalsByGraph(n, graph)
		}
		c.Vars = append(slices.Clone(n.Vars), graph)
	case algebra.Join, algebra.Union, algebra.LeftJoin, algebra.Minus, algebra.Unpack, algebra.Filter, algebra.Extend,
		algebra.Project, algebra.Distinct, algebra.Order:
	default:
		return algebra.Node{Op: algebra.PerGraph, Var: graph}.Over(n)
	}
	for i, input := range n.Inputs {
		if i == 0 && n.Op != algebra.Join || n.Op == algebra.Union || pl.variesWith(input, graph) {
			c.Inputs[i] = pl.acrossGraphs(input, graph)
		}
	}
	if n.Op == algebra.Join {
		return algebra.NewJoin(c.Inputs...)
	}
	return c
}

// totalsByGraph is acrossGraphs for a Group without keys, which has a row even in a graph where nothing matches.
func (pl *Planner) totalsByGraph(n *algebra.Node, graph algebra.Var) *algebra.Node {
	rows := pl.Names.Add("")
	group := &algebra.Node{Op: algebra.Group, Vars: []algebra.Var{graph}, Aggregates: []algebra.Aggregate{{Var: rows, Func: "COUNT"}}}
	group.Inputs = []*algebra.Node{pl.acrossGraphs(n.Input(), graph)}
	result := algebra.Node{Op: algebra.LeftJoin}.Over(namedGraphs(algebra.Slot{Var: graph}), group)
	for _, a := range n.Aggregates {
		ofNothing := rdf.Typed("0", rdf.XSD+"integer")
		switch a.Func {
		case "MIN", "MAX", "SAMPLE":
			group.Aggregates = append(group.Aggregates, a)
			continue
		case "GROUP_CONCAT":
			ofNothing = rdf.Typed("", rdf.XSD+"string")
		}
		total := pl.Names.Add("")
		either := algebra.Call("IF", algebra.Call("BOUND", rows.Expr()), total.Expr(), &algebra.Expr{Term: ofNothing})
		result, a.Var = algebra.Node{Op: algebra.Extend, Var: a.Var, Expr: either}.Over(result), total
		group.Aggregates = append(group.Aggregates, a)
	}
	return result
}
