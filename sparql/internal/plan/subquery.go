package plan

import (
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// fewRows is the largest limit for which a plan should start fast rather than end soon.
const fewRows = 1000

// subquery plans an operator that must start a pipeline.
func (p *builder) subquery(n *algebra.Node) {
	sub := p.isolated(n)
	if !p.possible.Empty() {
		step := &Step{Kind: HashJoin, Node: n, Seed: sub.fixed.List()}
		step.Keys, step.Checks = p.shared(n)
		p.planInside(n, sub)
		step.Subs = []Pipeline{sub.steps}
		p.joined(n)
		p.emit(step)
		return
	}
	p.planInside(n, sub)
	p.joined(n)
	p.steps, p.rows, p.single = append(p.steps, sub.steps...), sub.rows, false
}

// planInside plans a subquery in sub, with the waiting conditions that can be tested within it.
func (p *builder) planInside(n *algebra.Node, sub *builder) {
	var handed []*condition
	if commutes(n) {
		handed = sub.postpone(p.handOver(p.scopes.Of(n).Certain))
	}
	sub.modifiers(n, algebra.NoLimit)
	sub.testRemaining(handed)
}

// commutes reports whether a filter or a join, on variables that a subquery always binds, can go below its modifiers.
func commutes(n *algebra.Node) bool {
	switch n.Op {
	case algebra.Project, algebra.Distinct, algebra.Order:
		return commutes(n.Input())
	}
	return n.Op != algebra.Slice && n.Op != algebra.Values
}

// takesKeys reports whether n is a subquery that can be run for a few values of its variables at a time.
func takesKeys(n *algebra.Node) bool {
	if n.Op != algebra.Project && n.Op != algebra.Distinct && n.Op != algebra.Group {
		return false
	}
	sliced := false
	n.Walk(func(n *algebra.Node) { sliced = sliced || n.Op == algebra.Slice })
	return !sliced && commutes(n) && !n.Volatile()
}

// passKeysCost is the cost of running a subquery for the keys of some rows.
func passKeysCost(rows float64, subquery estimate) float64 {
	const toBuildOperators = 4
	return (rows*max(1, subquery.lookups) + toBuildOperators) * seekCost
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
			p.wantsFew = n.Limit <= fewRows // whatever the offset, so that all pages of a query get one plan
		}
		p.modifiers(n.Input(), limit)
		p.rows = max(0, p.rows-float64(n.Offset))
		if n.Limit != algebra.NoLimit {
			p.rows = min(p.rows, float64(n.Limit))
		}
		p.emit(&Step{Kind: Slice, Node: n})
	case algebra.Distinct:
		p.distinctRows(n, limit)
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

// distinctRows removes duplicates before a sort where it can, so that there is less to sort and a limit still bounds it.
func (p *builder) distinctRows(n *algebra.Node, limit int64) {
	columns, project := p.scopes.Of(n).Possible, n.Input()
	ordered := project.Op == algebra.Order || project.Op == algebra.Project && project.Input().Op == algebra.Order
	if ordered && project.Op == algebra.Project &&
		!slices.ContainsFunc(project.Input().Keys, func(key algebra.SortKey) bool { return !columns.Has(key.Var) }) {
		p.wantsFew = false
		p.modifiers(n.Over(project.Over(project.Input().Input())), algebra.NoLimit)
		p.emit(&Step{Kind: Order, Node: project.Input(), Limit: limit})
		return
	}
	p.modifiers(project, algebra.NoLimit)
	p.emit(&Step{Kind: Distinct, Keys: columns.List(), Ordered: ordered})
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
			if a.Func == "COUNT" && !a.Distinct && a.Arg != nil && p.certain.Has(a.Arg.Var) {
				grouping.Aggregates[i].Arg = nil // which counts as many, and reads nothing
			}
		}
	}
	p.rows = min(max(1, p.rows), p.estimate(n).rows)
	p.emit(&Step{Kind: Group, Node: &grouping, Seed: p.fixed.List()})
}

// countable reports whether a Group only counts one range of an index, in all
// or by predicate, which statistics can often answer.
func (p *builder) countable(n *algebra.Node) bool {
	input := n.Input()
	if input.Op != algebra.Triple || p.options.Dataset || p.options.Why || !p.fixed.Empty() || !p.single || len(p.pending) > 0 {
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
