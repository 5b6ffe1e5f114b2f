package plan

import (
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// fewRows is the largest limit for which a plan should start fast rather than end soon.
const fewRows = 1000

// subquery plans an operator that must start a pipeline. The waiting
// conditions stay outside it.
func (p *builder) subquery(n *algebra.Node) {
	sub := p.isolated(n)
	if !p.possible.Empty() {
		step := &Step{Kind: HashJoin, Node: n, Seed: sub.fixed.List()}
		step.Keys, step.Checks = p.shared(n)
		sub.modifiers(n, algebra.NoLimit)
		step.Subs = []Pipeline{sub.steps}
		p.joined(n)
		p.emit(step)
		return
	}
	sub.modifiers(n, algebra.NoLimit)
	p.joined(n)
	p.steps, p.rows, p.single = append(p.steps, sub.steps...), sub.rows, false
}

// modifiers plans solution modifiers and what is below them, in an empty
// pipeline. Only the first limit rows are needed.
func (p *builder) modifiers(n *algebra.Node, limit int64) {
	switch n.Op {
	case algebra.Values:
		p.joined(n)
		p.emit(&Step{Kind: Table, Node: n})
	case algebra.Slice:
		limit = n.Limit
		if limit != algebra.NoLimit {
			limit += n.Offset
			p.wantsFew = limit <= fewRows
		}
		p.modifiers(n.Input(), limit)
		p.rows = max(0, p.rows-float64(n.Offset))
		if n.Limit != algebra.NoLimit {
			p.rows = min(p.rows, float64(n.Limit))
		}
		p.emit(&Step{Kind: Slice, Node: n})
	case algebra.Distinct:
		p.modifiers(n.Input(), algebra.NoLimit)
		p.emit(&Step{Kind: Distinct, Keys: p.scopes.Of(n).Possible.List()})
	case algebra.Project:
		p.modifiers(n.Input(), limit)
		p.emit(&Step{Kind: Project, Keys: n.Vars})
	case algebra.Order:
		p.wantsFew = false
		p.add(n.Input())
		p.emit(&Step{Kind: Order, Node: n, Limit: limit})
	case algebra.Group:
		p.wantsFew = false
		p.group(n)
	default:
		p.add(n)
	}
}

func (p *builder) group(n *algebra.Node) {
	grouping := *n
	grouping.Aggregates = slices.Clone(n.Aggregates)
	if p.countable(n) {
		count := p.Names.Add("")
		p.rows = max(1, p.estimate(n.Input()).distinct[n.Input().Pattern[algebra.P].Var])
		p.emit(&Step{Kind: Count, Node: n.Input(), Var: count})
		for i, a := range n.Aggregates {
			grouping.Aggregates[i] = algebra.Aggregate{Var: a.Var, Func: "SUM", Arg: count.Expr()}
		}
	} else {
		p.add(n.Input())
		for i, a := range n.Aggregates {
			grouping.Aggregates[i].Arg = p.hoistExists(a.Arg)
		}
	}
	p.rows = min(max(1, p.rows), p.estimate(n).rows)
	p.emit(&Step{Kind: Group, Node: &grouping, Seed: p.fixed.List()})
}

// countable reports whether a Group only counts one range of an index, in all
// or by predicate, which statistics can often answer.
func (p *builder) countable(n *algebra.Node) bool {
	input := n.Input()
	if input.Op != algebra.Triple || p.options.Dataset || p.options.Why || !p.fixed.Empty() {
		return false
	}
	subject, predicate, object := input.Pattern[algebra.S].Var, input.Pattern[algebra.P].Var, input.Pattern[algebra.O].Var
	vars := input.Pattern.Vars()
	if !input.Pattern[algebra.G].IsZero() || subject == 0 || subject == predicate || subject == object ||
		predicate != 0 && predicate == object || !algebra.SetOf(n.Vars...).Within(algebra.SetOf(predicate)) {
		return false
	}
	return !slices.ContainsFunc(n.Aggregates, func(a algebra.Aggregate) bool {
		return a.Func != "COUNT" || a.Distinct || a.Arg != nil && !vars.Has(a.Arg.Var)
	})
}
