package plan

import (
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// distribute wraps in fragments the largest parts of n that each shard can
// evaluate alone. A subject's triples are all on one shard, so those are the
// parts whose patterns share a subject. Where variables are fixed, fragments
// are plain: only patterns, for which fixing a variable is the same as joining.
func (pl *Planner) distribute(n *algebra.Node, plain bool) *algebra.Node {
	if !pl.options.Sharded {
		return n
	}
	if subject, ok := localSubject(n, plain); ok {
		return fragment(n, subject)
	}
	switch {
	case n.Op == algebra.Join:
		return pl.distributeJoin(n, plain)
	case n.Op == algebra.Group && !plain:
		if split := pl.partialGroups(n); split != nil {
			return split
		}
	case n.Op == algebra.Slice && !plain && n.Limit != algebra.NoLimit:
		if split := partialTops(n); split != nil {
			return split
		}
	}
	return rewritten(n,
		func(input *algebra.Node) *algebra.Node {
			return pl.distribute(input, plain || n.Op == algebra.PerGraph || n.Op == algebra.Lateral && input == n.Inputs[1])
		},
		func(pattern *algebra.Node) *algebra.Node { return pl.distribute(pattern, true) })
}

func fragment(n *algebra.Node, subject algebra.Slot) *algebra.Node {
	return algebra.Node{Op: algebra.Fragment, Pattern: algebra.Pattern{subject}}.Over(n)
}

func (pl *Planner) distributeJoin(n *algebra.Node, plain bool) *algebra.Node {
	var stars, rest []*algebra.Node
	for _, input := range n.Inputs {
		subject, ok := localSubject(input, plain)
		i := slices.IndexFunc(stars, func(star *algebra.Node) bool { return star.Pattern[algebra.S].Equal(subject) })
		switch {
		case !ok:
			rest = append(rest, pl.distribute(input, plain))
		case i < 0:
			stars = append(stars, fragment(input, subject))
		default:
			stars[i] = fragment(algebra.NewJoin(stars[i].Input(), input), subject)
		}
	}
	return algebra.NewJoin(append(stars, rest...)...)
}

// localSubject returns the subject that all of n's patterns have, if each of
// n's solutions rests on a triple with that subject and on no other's.
func localSubject(n *algebra.Node, plain bool) (subject algebra.Slot, ok bool) {
	switch n.Op {
	case algebra.Triple:
		return n.Pattern[algebra.S], true
	case algebra.Join, algebra.Union, algebra.Unpack:
	case algebra.LeftJoin, algebra.Minus, algebra.Filter, algebra.Extend:
		if plain {
			return subject, false
		}
	default:
		return subject, false
	}
	for i, input := range n.Inputs {
		other, ok := localSubject(input, plain)
		if !ok || i > 0 && !other.Equal(subject) {
			return subject, false
		}
		subject = other
	}
	return subject, len(n.Inputs) > 0 && localExprs(n, subject)
}

func localExprs(n *algebra.Node, subject algebra.Slot) bool {
	local := true
	for _, e := range n.Exprs() {
		local = local && !e.Volatile()
		e.Walk(func(e *algebra.Expr) {
			if e.Exists != nil && local {
				other, ok := localSubject(e.Exists, false)
				local = ok && other.Equal(subject)
			}
		})
	}
	return local
}

// partialGroups has each shard aggregate its own rows, and the coordinator
// combine the results. It returns nil if that cannot be done.
func (pl *Planner) partialGroups(n *algebra.Node) *algebra.Node {
	subject, ok := localSubject(n.Input(), false)
	switch {
	case !ok || !localExprs(n, subject):
		return nil
	case subject.Var == 0 || slices.Contains(n.Vars, subject.Var):
		return fragment(n, subject)
	}
	partial, final := n.Over(n.Input()), n.Over()
	partial.Aggregates, final.Aggregates = nil, nil
	split := func(a algebra.Aggregate, first, second string) {
		part := pl.Names.Add("")
		final.Aggregates = append(final.Aggregates, algebra.Aggregate{Var: a.Var, Func: second, Arg: part.Expr()})
		a.Var, a.Func = part, first
		partial.Aggregates = append(partial.Aggregates, a)
	}
	result := final
	for _, a := range n.Aggregates {
		switch {
		case a.Func == "MIN" || a.Func == "MAX" || a.Func == "SAMPLE":
			split(a, a.Func, a.Func)
		case a.Func == "GROUP_CONCAT" || a.Distinct && (a.Arg == nil || a.Arg.Var != subject.Var):
			return nil
		case a.Func == "AVG":
			sum, count := a, a
			sum.Var, count.Var = pl.Names.Add(""), pl.Names.Add("")
			split(sum, "SUM", "SUM")
			split(count, "COUNT", "SUM")
			zero := &algebra.Expr{Term: rdf.Typed("0", rdf.XSD+"integer")}
			mean := algebra.Call("IF", algebra.Call("=", count.Var.Expr(), zero),
				sum.Var.Expr(), algebra.Call("/", sum.Var.Expr(), count.Var.Expr()))
			result = algebra.Node{Op: algebra.Extend, Var: a.Var, Expr: mean}.Over(result)
		default:
			split(a, a.Func, "SUM")
		}
	}
	final.Inputs = []*algebra.Node{fragment(partial, subject)}
	return result
}

// partialTops has each shard send only the rows that could be among the first
// of an order. It returns nil if that cannot be done.
func partialTops(slice *algebra.Node) *algebra.Node {
	project := slice.Input()
	if project.Op != algebra.Project || project.Input().Op != algebra.Order {
		return nil
	}
	order := project.Input()
	subject, ok := localSubject(order.Input(), false)
	if !ok {
		return nil
	}
	top := algebra.Node{Op: algebra.Slice, Limit: slice.Offset + slice.Limit}.Over(order)
	return slice.Over(project.Over(order.Over(fragment(top, subject))))
}
