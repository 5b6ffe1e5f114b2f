package plan

import "github.com/lodestone/lodestone/sparql/internal/algebra"

// fewSearches is how many rows are each given a search of their own, rather than share one from the path's constant end.
const fewSearches = 64

// closure plans a repeated path. It needs one end to start from.
func (p *builder) closure(n *algebra.Node) {
	subject, object, graph := n.Pattern[algebra.S], n.Pattern[algebra.O], n.Pattern[algebra.G]
	if (subject.Var == 0 || object.Var == 0) && graph.Var == 0 && n.Pattern.Vars().Meets(p.possible) && !p.single && p.rows > fewSearches {
		p.hashJoin(n, p.newBuilder())
		return
	}
	if n.Path.Zero && !graph.IsZero() && !n.Path.Nested {
		p.add(p.distribute(&algebra.Node{Op: algebra.Graphs, Pattern: algebra.Pattern{algebra.G: graph}}, true))
	}
	switch {
	case p.certain.Has(subject.Var) || subject.Var == 0 && !p.certain.Has(object.Var):
		p.walk(n, false, false)
	case p.certain.Has(object.Var) || object.Var == 0:
		p.walk(n, true, false)
	case p.possible.Has(subject.Var) || p.possible.Has(object.Var):
		v := subject.Var
		if !p.possible.Has(v) {
			v = object.Var
		}
		p.split(algebra.Call("BOUND", v.Expr()), func(bound *builder) {
			bound.certain = bound.certain.With(v)
			bound.closure(n)
		}, func(unbound *builder) {
			gone := algebra.SetOf(v)
			unbound.possible, unbound.fixed = unbound.possible.Without(gone), unbound.fixed.Without(gone)
			unbound.closure(n)
		})
		p.joined(n)
	default:
		p.starts(n)
		p.walk(n, false, true)
	}
}

// split sends the rows for which a condition holds one way, and the rest another.
func (p *builder) split(condition *algebra.Expr, then, otherwise func(*builder)) {
	yes, no := p.branch(), p.branch()
	yes.emit(&Step{Kind: Filter, Expr: condition})
	no.emit(&Step{Kind: Filter, Expr: algebra.Call("!", condition)})
	then(yes)
	otherwise(no)
	p.emit(&Step{Kind: Union, Subs: []Pipeline{yes.steps, no.steps}})
}

// starts binds the subject of a closure to each node that a match can start from.
func (p *builder) starts(n *algebra.Node) {
	subject, graph := n.Pattern[algebra.S], n.Pattern[algebra.G]
	source := algebra.Node{Op: algebra.Extend, Var: subject.Var, Expr: n.Path.From.Expr()}.Over(n.Input())
	if n.Path.Zero {
		source = p.nodeOf(subject, graph)
	}
	vars := algebra.SetOf(subject.Var, graph.Var).List()
	source = algebra.Node{Op: algebra.Distinct}.Over(algebra.Node{Op: algebra.Project, Vars: vars}.Over(source))
	sub := p.isolated(source)
	step := &Step{Kind: HashJoin, Node: source, Seed: sub.fixed.List()}
	step.Keys, step.Checks = p.shared(source)
	sub.modifiers(source, algebra.NoLimit)
	sub.emit(&Step{Kind: Project, Keys: vars, DropLineage: true})
	step.Subs = []Pipeline{sub.steps}
	p.joined(source)
	p.emit(step)
}

// nodeOf returns the pattern that matches a subject or an object of a graph.
func (p *builder) nodeOf(node, graph algebra.Slot) *algebra.Node {
	predicate, other := algebra.Slot{Var: p.Names.Add("")}, algebra.Slot{Var: p.Names.Add("")}
	return p.distribute(algebra.Node{Op: algebra.Union}.Over(
		&algebra.Node{Op: algebra.Triple, Pattern: algebra.Pattern{node, predicate, other, graph}},
		&algebra.Node{Op: algebra.Triple, Pattern: algebra.Pattern{other, predicate, node, graph}},
	), true)
}

// walk plans the search from the bound end of a closure. If listed, that end
// is known to be a node of the graph.
func (p *builder) walk(n *algebra.Node, backward, listed bool) {
	start, end, graph := n.Pattern[algebra.S], n.Pattern[algebra.O], n.Pattern[algebra.G]
	from, to := n.Path.From, n.Path.To
	if backward {
		start, end, from, to = end, start, to, from
	}
	listed = listed || graph.IsZero() && p.nodes.Has(start.Var)
	bothEnds := n.Pattern.Vars().Within(p.certain) && n.Path.Many && !p.options.Why
	p.joined(n)
	step := &Step{Kind: Closure, Node: n, Ends: [2]algebra.Slot{start, end}, Keys: []algebra.Var{from, to}, Subs: []Pipeline{p.hop(n, from)}}
	if bothEnds {
		step.Kind, step.Subs = Reach, append(step.Subs, p.hop(n, to))
	}
	step.Tag, p.sorted = p.Names.Add(""), nil
	p.emit(step)

	// Between two variables, the empty path leads only from a node of the graph to itself.
	constant := func(s algebra.Slot) bool { return s.Var == 0 || p.fixed.Has(s.Var) }
	if n.Path.Zero && !n.Path.Nested && !constant(start) && !constant(end) && (!listed || p.options.Why) {
		p.split(algebra.Call("SAMETERM", start.Var.Expr(), end.Var.Expr()), func(same *builder) {
			same.emit(same.exists(same.nodeOf(start, graph)))
		}, func(*builder) {})
	}
}

// hop plans one step of a closure, from either of its input's ends.
func (p *builder) hop(n *algebra.Node, from algebra.Var) Pipeline {
	sub := p.newBuilder()
	sub.single, sub.rows = false, p.rows
	sub.certain, sub.possible = algebra.SetOf(from), algebra.SetOf(from, n.Pattern[algebra.G].Var)
	if n.Path.Zero {
		sub.certain = sub.possible
	}
	sub.boundEarlier = sub.possible
	sub.add(n.Input())
	return sub.steps
}
