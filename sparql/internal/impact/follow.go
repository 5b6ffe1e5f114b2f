package impact

import (
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// maxNodes bounds the patterns that are followed, since the query for their keys grows with the square of their size.
const maxNodes = 100

// canFollow reports whether every solution of a pattern that comes or goes does so for a triple that the pattern matches.
func canFollow(where *algebra.Node) bool {
	ok, nodes := true, 0
	where.Walk(func(n *algebra.Node) {
		nodes++
		switch n.Op {
		case algebra.Join, algebra.Union, algebra.LeftJoin, algebra.Minus, algebra.Filter, algebra.Extend, algebra.Values:
		case algebra.Triple:
			ok = ok && !slices.ContainsFunc(n.Pattern[:], func(s algebra.Slot) bool { return s.Triple != nil })
		case algebra.Closure:
			ok = ok && !n.MatchesEveryNode()
		case algebra.Graph:
			ok = ok && n.Input().NeedsTriple() && !algebra.Scopes{}.Of(n.Input()).Mentioned.Has(n.Pattern[algebra.G].Var)
			n.Input().Walk(func(inner *algebra.Node) { ok = ok && inner.Op != algebra.Graph })
		default:
			ok = false
		}
	})
	return ok && nodes <= maxNodes
}

// A loosened pattern has every solution of the original, cut down to the variables that it always binds, and maybe more.
// It has no OPTIONAL and no negation, so its solutions hold for as long as their own triples do.
type loosened struct {
	node  *algebra.Node
	bound algebra.VarSet
}

// loosen loosens a pattern that stands in a graph.
func loosen(n *algebra.Node, graph algebra.Slot) loosened {
	switch n.Op {
	case algebra.Triple, algebra.Closure:
		if graph.IsZero() {
			return loosened{n, n.Pattern.Vars()}
		}
		return loosened{algebra.Node{Op: algebra.Graph, Pattern: algebra.Pattern{algebra.G: graph}}.Over(n), n.Pattern.Vars().With(graph.Var)}
	case algebra.Values:
		return loosened{n, algebra.Scopes{}.Of(n).Certain}
	case algebra.Graph:
		return loosen(n.Input(), n.Pattern[algebra.G])
	case algebra.Join, algebra.Union:
		var inputs []*algebra.Node
		var bound algebra.VarSet
		for i, input := range n.Inputs {
			l := loosen(input, graph)
			inputs = append(inputs, l.node)
			if i == 0 || n.Op == algebra.Join {
				bound = bound.Union(l.bound)
			} else {
				bound = bound.Intersect(l.bound)
			}
		}
		return loosened{n.Over(inputs...), bound}
	}
	l := loosen(n.Input(), graph)
	if (n.Op == algebra.Filter || n.Op == algebra.Extend) && !n.Expr.HasExists() && n.Expr.Vars().Within(l.bound) {
		l.node = n.Over(l.node) // it may be all that joins two parts
	}
	return l
}

// A follower leads from changed quads to the solutions that they can bring or take away.
type follower struct {
	changed []rdf.Quad
	onPath  bool // a changed quad can be a step of a path
}

// follow returns a pattern that finds every solution of n that is there only before or only after the
// change, as loosen would give it, on one side or the other. It returns nil if there can be none.
func (f *follower) follow(n *algebra.Node, graph algebra.Slot) *algebra.Node {
	var ways []*algebra.Node
	switch n.Op {
	case algebra.Triple:
		return f.matches(n.Pattern, graph)
	case algebra.Closure:
		n.Walk(func(step *algebra.Node) {
			f.onPath = f.onPath || step.Op == algebra.Triple && f.matches(step.Pattern, graph) != nil
		})
	case algebra.Values:
	case algebra.Graph:
		return f.follow(n.Input(), n.Pattern[algebra.G])
	case algebra.Union:
		for _, input := range n.Inputs {
			ways = append(ways, f.follow(input, graph))
		}
	case algebra.Join:
		for i, input := range n.Inputs {
			others := n.Over(slices.Delete(slices.Clone(n.Inputs), i, i+1)...)
			if changed := f.follow(input, graph); changed != nil {
				ways = append(ways, algebra.NewJoin(changed, loosen(others, graph).node))
			}
		}
	default:
		ways = f.followConditions(n, graph)
	}
	ways = slices.DeleteFunc(ways, func(way *algebra.Node) bool { return way == nil })
	switch len(ways) {
	case 0:
		return nil
	case 1:
		return ways[0]
	}
	return algebra.Node{Op: algebra.Union}.Over(ways...)
}

// followConditions follows a change through an operator that keeps, drops or extends each solution of its
// first input. Such a solution can change itself, or can fit one that changed under OPTIONAL, MINUS or EXISTS.
func (f *follower) followConditions(n *algebra.Node, graph algebra.Slot) []*algebra.Node {
	conditions := slices.Clone(n.Inputs[1:])
	for _, e := range n.Exprs() {
		e.Walk(func(e *algebra.Expr) {
			if e.Exists != nil {
				conditions = append(conditions, e.Exists)
			}
		})
	}
	ways := []*algebra.Node{f.follow(n.Input(), graph)}
	for _, condition := range conditions {
		if changed := f.follow(condition, graph); changed != nil {
			own := loosen(n.Input(), graph)
			ways = append(ways, distinctOn(own.bound.List(), algebra.NewJoin(changed, own.node)))
		}
	}
	return ways
}

// matches returns the changed quads that match a pattern, as values of its variables, or nil if none does.
func (f *follower) matches(pattern algebra.Pattern, graph algebra.Slot) *algebra.Node {
	if !graph.IsUnion() {
		pattern[algebra.G] = graph
	}
	values := &algebra.Node{Op: algebra.Values, Vars: pattern.Vars().List()}
	for _, q := range f.changed {
		if row, ok := match(pattern, values.Vars, q); ok {
			values.Rows = append(values.Rows, row)
		}
	}
	if len(values.Rows) == 0 {
		return nil
	}
	return values
}

func match(pattern algebra.Pattern, vars []algebra.Var, q rdf.Quad) (row []rdf.Term, ok bool) {
	terms := [...]rdf.Term{q.Subject, q.Predicate, q.Object, q.Graph}
	for i, slot := range pattern {
		if len(slot.Term) > 0 && !slot.Term.Equal(terms[i]) {
			return nil, false
		}
	}
	for _, v := range vars {
		row = append(row, terms[slices.IndexFunc(pattern[:], func(s algebra.Slot) bool { return s.Var == v })])
	}
	return row, true
}
