package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// join plans the operands of a join in the cheapest order found.
func (p *builder) join(n *algebra.Node) {
	var lifted []*condition
	var operands []*operand
	nodes := p.flatten(n, &lifted)
	p.postpone(lifted)
	p.resources = p.resources.Union(resourcesOf(n))
	for _, n := range nodes {
		operands = append(operands, p.operand(n))
	}
	order := p.order(operands)
	for i, choice := range order {
		n := choice.operand.node
		for _, alias := range choice.operand.aliases {
			if p.certain.Has(alias.Other.Var) && !p.possible.Has(alias.Own.Var) {
				p.copyVariable(alias.Own.Var, alias.Other.Var)
			}
		}
		switch {
		case choice.hashed && choice.operand.plain:
			p.hashJoinIfMany(n)
		case choice.hashed:
			p.hashJoin(n, p.isolated(n))
		case n.Op == algebra.Triple:
			p.match(choice, order[i+1:])
		case n.Op == algebra.Fragment:
			p.fragment(n)
		default:
			p.add(n)
		}
	}
	p.testRemaining(lifted)
}

// hashJoinIfMany plans a hash join that looks its first rows up instead, in case there are far fewer than expected.
func (p *builder) hashJoinIfMany(n *algebra.Node) {
	const rowsPerLookup = 8
	lookup := &Step{Kind: Match, Node: n}
	if n.Op == algebra.Fragment {
		lookup.Kind = Fragment
	}
	lookup.Keys, lookup.Checks = p.shared(n)
	waiting := slices.DeleteFunc(slices.Clone(p.pending), func(c *condition) bool { return c.done })
	join := p.hashJoin(n, p.newBuilder())
	lookups := int64(min(p.estimate(n).rows/rowsPerLookup, math.MaxInt32))
	if len(lookup.Keys) == 0 || lookups < BatchRows/rowsPerLookup || n.Op != algebra.Triple && n.Op != algebra.Fragment {
		return
	}
	steps := Pipeline{lookup}
	for _, c := range waiting {
		if c.done && !c.expr.HasExists() && c.expr.Vars().Within(p.scopes.Of(n).Certain) { // the other side has taken it over
			steps = append(steps, &Step{Kind: Filter, Expr: c.expr})
		}
	}
	join.Subs, join.Limit = append(join.Subs, steps), lookups
}

// flatten returns the operands of nested joins. A filter between them is lifted
// out if it reads only variables that its own pattern always binds.
func (p *builder) flatten(n *algebra.Node, lifted *[]*condition) []*algebra.Node {
	switch {
	case n.Op == algebra.Join:
		var nodes []*algebra.Node
		for _, input := range n.Inputs {
			nodes = append(nodes, p.flatten(input, lifted)...)
		}
		return nodes
	case n.Op == algebra.Filter && !n.Expr.Volatile() && p.scopes.Mentioned(n.Expr).Within(p.scopes.Of(n).Certain):
		*lifted = append(*lifted, p.conditions(n.Expr, p.scopes.Of(n).Certain)...)
		return p.flatten(n.Input(), lifted)
	}
	return []*algebra.Node{n}
}

func (p *builder) match(c *choice, later []*choice) {
	n := c.operand.node
	subject, predicate, object := n.Pattern[algebra.S].Var, n.Pattern[algebra.P].Var, n.Pattern[algebra.O].Var
	step := &Step{Kind: Match, Node: n}
	step.Keys, step.Checks = p.shared(n)
	step.Sorted = len(step.Keys) > 0 && p.sorted.Has(cmp.Or(subject, object)) && p.certain.Has(cmp.Or(subject, object))
	p.sorted = algebra.SetOf(c.sorted[0])
	if len(step.Keys) == 0 && subject != 0 && predicate == 0 && object != 0 {
		// A scan in the order of the next join's key lets that join merge, and one
		// in the order of filtered objects reads each one's text once.
		step.Ranges = c.operand.ranges
		step.ByObject = step.Ranges != nil || c.operand.filtered
		if len(later) > 0 && !step.ByObject {
			next := p.scopes.Of(later[0].operand.node).Certain
			step.ByObject = !later[0].hashed && next.Has(object) && !next.Has(subject)
		}
		p.sorted = algebra.SetOf(subject)
		if step.ByObject {
			p.sorted = algebra.SetOf(object)
		}
	}
	step.BlankSubjects = p.mustBeBlank(subject) != nil
	if n.Pattern[algebra.G].IsZero() {
		p.nodes = p.nodes.With(subject, object)
	}
	p.joined(n)
	if step.Ranges != nil {
		p.rows *= c.operand.scanned / max(1, c.operand.rows)
		for _, condition := range c.operand.ranged {
			condition.inEstimate = true
		}
	}
	p.emit(step)
	p.testReady()
}

// fragment sends the shards the waiting conditions that they can test.
func (p *builder) fragment(n *algebra.Node) {
	inner := n.Input()
	for _, c := range p.handOver(p.scopes.Of(n).Certain) {
		inner = algebra.Node{Op: algebra.Filter, Expr: c.expr}.Over(inner)
	}
	p.remote(Fragment, n.Over(inner))
	p.testReady()
}
