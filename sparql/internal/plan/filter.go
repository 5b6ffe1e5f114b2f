package plan

import "github.com/lodestone/lodestone/sparql/internal/algebra"

// A condition is one conjunct of a filter, waiting for its variables. Once they
// are certain their values cannot change, so it may be tested at once.
type condition struct {
	expr  *algebra.Expr
	needs algebra.VarSet
	// last is set if each finished row must get a test of its own.
	last bool
	done bool
	// inEstimate is set if an estimate has allowed for the condition.
	inEstimate bool
	// boundOnce holds variables of an equality that stay unbound once their pattern has left them so.
	boundOnce algebra.VarSet
}

// conditions splits a filter that can see the given variables.
func (p *builder) conditions(e *algebra.Expr, visible algebra.VarSet) []*condition {
	var all []*condition
	for _, conjunct := range e.Conjuncts() {
		needs := p.scopes.Mentioned(conjunct).Intersect(visible.Union(p.fixed))
		all = append(all, &condition{expr: conjunct, needs: needs, last: conjunct.Volatile()})
	}
	return all
}

func cloneConditions(conditions []*condition) []*condition {
	clones := make([]*condition, len(conditions))
	for i, c := range conditions {
		clones[i] = &condition{expr: c.expr, needs: c.needs, boundOnce: c.boundOnce}
	}
	return clones
}

// postpone adds conditions to those that wait for their variables to be bound.
func (p *builder) postpone(conditions []*condition) []*condition {
	p.pending = append(p.pending, conditions...)
	return conditions
}

// testReady tests the waiting conditions that are ready, the cheap ones first.
func (p *builder) testReady() {
	for _, costly := range []bool{false, true} {
		for _, c := range p.pending {
			if !c.done && !c.last && !p.single && c.needs.Within(p.certain) && c.expr.HasExists() == costly {
				p.test(c)
			}
		}
	}
}

// testRemaining tests those of the conditions that still wait.
func (p *builder) testRemaining(conditions []*condition) {
	for _, c := range conditions {
		if !c.done {
			p.test(c)
		}
	}
}

// handOver removes the waiting conditions that need only the given variables,
// and returns copies for another pipeline to test.
func (p *builder) handOver(certain algebra.VarSet) []*condition {
	var handed []*condition
	for _, c := range p.pending {
		if reads := c.expr.Vars(); !c.done && !c.last && !reads.Empty() && reads.Within(certain) && !c.expr.HasExists() {
			c.done, handed = true, append(handed, c)
		}
	}
	return cloneConditions(handed)
}

func (p *builder) test(c *condition) {
	c.done = true
	var step *Step
	switch e := c.expr; {
	case e.Exists != nil:
		step = p.exists(e.Exists)
	case e.Func == "!" && e.Args[0].Exists != nil:
		step = p.exists(e.Args[0].Exists)
		step.Negated = true
	default:
		step = &Step{Kind: Filter, Expr: p.hoistExists(e)}
	}
	if !c.inEstimate {
		p.rows *= selectivity(c.expr)
	}
	p.emit(step)
}

func (p *builder) filter(n *algebra.Node) {
	input := n.Input()
	scope := p.scopes.Of(input)
	conditions := p.postpone(p.conditions(n.Expr, scope.Possible))
	noteBoundOnce(conditions, input, p.possible)
	for _, c := range conditions {
		if v, terms := p.listedTerms(c.expr, n.Input()); scope.Certain.Has(v) {
			input, c.done = algebra.NewJoin(tableOf(v, terms), input), true
		} else if keys := p.selectiveKeys(c.expr.Exists, n.Input()); keys != nil {
			input, c.done = algebra.NewJoin(keys, input), true
		}
	}
	p.add(input)
	p.testRemaining(conditions)
}

// selectiveKeys returns a subquery that input can be joined with in place of a test that a pattern
// exists, so that the join may start from it. It returns nil unless the pattern has far fewer solutions.
func (p *builder) selectiveKeys(pattern, input *algebra.Node) *algebra.Node {
	const farFewer = 8
	if pattern == nil || p.options.Why || !p.single {
		return nil
	}
	plain := true
	pattern.Walk(func(n *algebra.Node) {
		plain = plain && (n.Op == algebra.Triple || n.Op == algebra.Join || n.Op == algebra.Fragment)
	})
	vars, scope := p.scopes.Of(pattern).Mentioned, p.scopes.Of(input)
	keys := vars.Intersect(scope.Possible)
	if !plain || keys.Empty() || !keys.Within(scope.Certain) || vars.Meets(p.possible) || farFewer*p.estimate(pattern).work > p.estimate(input).rows {
		return nil
	}
	return algebra.Node{Op: algebra.Distinct}.Over(algebra.Node{Op: algebra.Project, Vars: keys.List()}.Over(pattern))
}

// hoistExists gives each EXISTS in e a step, and returns e with their results in their place.
func (p *builder) hoistExists(e *algebra.Expr) *algebra.Expr {
	return e.MapExists(func(pattern *algebra.Node) *algebra.Expr {
		step := p.exists(pattern)
		step.Var = p.Names.Add("")
		return p.emit(step).Var.Expr()
	})
}

// existsBranch starts the pipeline of an Exists, which is given the distinct values of keys.
func (p *builder) existsBranch(keys algebra.VarSet) *builder {
	sub := p.branch()
	sub.certain, sub.possible, sub.boundEarlier = p.certain.Intersect(keys), keys, p.boundEarlier.Intersect(keys)
	sub.single, sub.wantsFew = false, false
	if keys.Empty() {
		sub.rows, sub.wantsFew = 1, true
	}
	return sub
}

// exists plans a semi-join. The specification puts a row's values in place of
// the pattern's variables; giving the pattern many rows at once does the same,
// unless a part of it has to be evaluated apart.
func (p *builder) exists(pattern *algebra.Node) *Step {
	keys := p.scopes.Of(pattern).Mentioned.Intersect(p.possible)
	sub := p.existsBranch(keys)
	sub.fixed, sub.boundEarlier, sub.seeded = keys, nil, new(bool)
	sub.add(pattern)
	steps := sub.steps
	if *sub.seeded {
		steps = Pipeline{{Kind: Each, Keys: keys.List(), Subs: []Pipeline{steps}, FirstMatchOnly: true, Estimated: sub.rows}}
	}
	return &Step{Kind: Exists, Keys: keys.List(), Tag: p.Names.Add(""), Subs: []Pipeline{steps}}
}

func (p *builder) minus(n *algebra.Node) {
	p.add(n.Input())
	right := n.Inputs[1]
	a, b, graph := p.scopes.Of(n.Input()), p.scopes.Of(right), n.Pattern.Vars()
	keys := a.Possible.Intersect(b.Possible)
	if keys.Within(graph) {
		return
	}
	sub := p.existsBranch(keys)
	if !b.Mentioned.Meets(p.fixed) && a.Certain.Without(graph).Meets(b.Certain) {
		sub.add(right)
	} else {
		sub.hashJoin(right, p.isolated(right)).Overlap = keys.Without(graph).List()
	}
	p.rows *= 0.5
	p.emit(&Step{Kind: Exists, Negated: true, Keys: keys.List(), Tag: p.Names.Add(""), Subs: []Pipeline{sub.steps}})
}
