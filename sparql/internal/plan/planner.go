package plan

import (
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// Options describe where and how a plan will run.
type Options struct {
	Catalog Catalog
	// Sharded plans for a coordinator, which reaches triples only by fragments.
	Sharded bool
	// Dataset is set if only some graphs are to be read.
	Dataset bool
	// Why is set if each row must know all the triples that it came from.
	Why bool
	// NoRanges has every row reach its filter, even if its id shows that it cannot pass.
	NoRanges bool
	// Calls is what functions of constants are computed with.
	Calls *value.Context
}

// A Planner plans the parts of one query.
type Planner struct {
	// Names grows by the variables that plans need.
	Names algebra.Names

	options   Options
	scopes    algebra.Scopes
	estimates map[*algebra.Node]estimate
	err       error // the first from the catalog
}

// New returns a planner for a query with the given variables.
func New(names algebra.Names, options Options) *Planner {
	return &Planner{Names: slices.Clone(names), options: options, scopes: algebra.Scopes{}, estimates: map[*algebra.Node]estimate{}}
}

// Input describes the rows that a pipeline will be given. The zero Input is one empty row.
type Input struct {
	Vars []algebra.Var // bound in every row
	Rows int
}

// Output describes what is wanted of a pipeline.
type Output struct {
	Vars []algebra.Var
	// IgnoreDuplicates allows a row to come more or fewer times than it should, though at least once.
	IgnoreDuplicates bool
	// Weight, unless 0, allows one row to stand for several, as Step.Weight says.
	Weight algebra.Var
	// Streamed says that each row is turned into text as it comes.
	Streamed bool
}

// Plan returns the pipeline that joins its input with a node.
func (pl *Planner) Plan(n *algebra.Node, in Input, out Output) (Pipeline, error) {
	n = pl.placeGraphs(pl.foldConstants(n), algebra.Slot{})
	p := pl.newBuilder()
	if len(in.Vars) > 0 {
		vars := algebra.SetOf(in.Vars...)
		p.state = state{rows: float64(in.Rows), certain: vars, possible: vars, boundEarlier: vars}
	}
	p.add(pl.distribute(n, false))
	pl.prune(p.steps, demand{algebra.SetOf(out.Vars...).With(out.Weight), out.IgnoreDuplicates && !pl.options.Why, out.Weight, true})
	p.steps = dropDuplicatesEarly(p.steps)
	var all, streamed algebra.VarSet
	for v := range slices.Backward(pl.Names) {
		all = all.With(algebra.Var(v))
	}
	if out.Streamed && !pl.options.Why {
		streamed = all
	}
	markStreamed(p.steps, streamed, all)
	return p.steps, pl.err
}

// A state is what is known of the rows at some point of a pipeline.
type state struct {
	rows              float64
	certain, possible algebra.VarSet
	// fixed holds the variables that stand for constants: those that EXISTS
	// takes from the row outside, and the graph under a PerGraph.
	fixed algebra.VarSet
	// boundEarlier holds the possible variables that earlier steps may have bound, rather than being fixed.
	boundEarlier algebra.VarSet
	// nodes holds variables whose values are subjects or objects of the default graph.
	nodes algebra.VarSet
	// resources holds variables that are IRIs or blank nodes in every row that gets through.
	resources algebra.VarSet
	sorted    algebra.VarSet
	distinct  map[algebra.Var]float64
	// single is set until the first step of a pipeline that runs once, for one row.
	single bool
	// wantsFew is set if only the first few rows are wanted.
	wantsFew bool
	// seeded is set to true when a step needs the fixed variables as a seed.
	seeded *bool
}

// A builder is a pipeline in the making.
type builder struct {
	*Planner
	state
	steps   Pipeline
	pending []*condition
}

func (pl *Planner) newBuilder() *builder {
	return &builder{Planner: pl, state: state{rows: 1, single: true, seeded: new(bool)}}
}

// branch starts a pipeline that is given p's rows.
func (p *builder) branch() *builder { return &builder{Planner: p.Planner, state: p.state} }

// isolated starts a pipeline that does not see p's rows, only the fixed variables that n mentions.
func (p *builder) isolated(n *algebra.Node) *builder {
	sub := p.newBuilder()
	sub.fixed = p.fixed.Intersect(p.scopes.Of(n).Mentioned)
	if !sub.fixed.Empty() {
		*p.seeded = true
		sub.possible, sub.certain = sub.fixed, sub.fixed.Intersect(p.certain).Without(p.boundEarlier)
	}
	return sub
}

func (p *builder) emit(s *Step) *Step {
	s.Estimated, p.single = p.rows, false
	p.steps = append(p.steps, s)
	return s
}

// bind notes that the rows have been joined with something of the given scope.
func (p *builder) bind(scope algebra.Scope) {
	p.boundEarlier = p.boundEarlier.Union(scope.Possible.Without(p.certain))
	p.certain, p.possible = p.certain.Union(scope.Certain), p.possible.Union(scope.Possible)
}

// joined updates the state for a join with n.
func (p *builder) joined(n *algebra.Node) {
	e := estimate{rows: p.rows, distinct: p.distinct}.join(p.estimate(n), p.certain)
	p.rows, p.distinct = e.rows, e.distinct
	p.bind(p.scopes.Of(n))
}

// mustBeUnbound returns the variables that must be unbound in the rows that n's steps are given.
// If one were bound, they would not compute a join, so n needs a pipeline of its own.
// It is not ok if n always needs one, as a subquery does.
func (pl *Planner) mustBeUnbound(n *algebra.Node) (vars algebra.VarSet, ok bool) {
	switch n.Op {
	case algebra.Filter, algebra.Extend, algebra.LeftJoin, algebra.Minus, algebra.Lateral:
		vars = pl.scopes.Mentioned(n.Expr)
		if len(n.Inputs) > 1 {
			vars = vars.Union(pl.scopes.Of(n.Inputs[1]).Mentioned)
		}
		return vars.Without(pl.scopes.Of(n.Input()).Certain), n.Expr == nil || !n.Expr.Volatile()
	case algebra.Group, algebra.Order, algebra.Project, algebra.Distinct, algebra.Slice, algebra.Values:
		return nil, false
	}
	return nil, true
}

// add appends the steps that join the rows with n.
func (p *builder) add(n *algebra.Node) {
	if mustBeUnbound, ok := p.mustBeUnbound(n); !p.single && (!ok || mustBeUnbound.Meets(p.boundEarlier)) {
		p.hashJoin(n, p.isolated(n))
		return
	}
	switch n.Op {
	case algebra.Join, algebra.Triple, algebra.Fragment:
		p.join(n)
	case algebra.Filter:
		p.filter(n)
	case algebra.Extend:
		p.extend(n)
	case algebra.Unpack:
		p.add(n.Input())
		p.emit(&Step{Kind: Unpack, Node: n})
		p.bind(p.scopes.Of(n))
	case algebra.Union:
		p.union(n)
	case algebra.LeftJoin:
		p.optional(n)
	case algebra.Minus:
		p.minus(n)
	case algebra.Lateral:
		p.lateral(n)
	case algebra.Closure:
		p.closure(n)
	case algebra.Graphs:
		p.joined(n)
		p.emit(&Step{Kind: Graphs, Node: n})
	case algebra.PerGraph:
		p.perGraph(n)
	case algebra.Service:
		p.remote(Service, n)
	default:
		p.subquery(n)
	}
	p.testReady()
}

func (p *builder) extend(n *algebra.Node) {
	input, source := p.scopes.Of(n.Input()), n.Expr.Var
	switch {
	case p.certain.Has(n.Var) && input.Certain.Has(source) && !p.possible.Has(source):
		p.copyVariable(source, n.Var)
	case !p.single && p.rows > 1 && p.possible.Has(n.Var) && !input.Certain.Meets(p.certain) && !p.scopes.Of(n).Mentioned.Without(algebra.SetOf(n.Var)).Meets(p.fixed):
		// The computed value is all that joins the two sides.
		p.hashJoin(n, p.newBuilder())
		return
	}
	p.add(n.Input())
	e := p.hoistExists(n.Expr)
	p.emit(&Step{Kind: Extend, Var: n.Var, Expr: e})
	p.bind(p.scopes.Of(n))
}

// shared splits the variables that the rows share with n into those that both
// always bind, and the rest.
func (p *builder) shared(n *algebra.Node) (keys, checks []algebra.Var) {
	scope := p.scopes.Of(n)
	certain := scope.Certain.Intersect(p.certain)
	return certain.List(), scope.Possible.Intersect(p.possible).Without(certain).List()
}

// hashJoin plans n in the empty pipeline sub, and joins the rows with its result.
func (p *builder) hashJoin(n *algebra.Node, sub *builder) *Step {
	step := &Step{Kind: HashJoin, Node: n, Seed: sub.fixed.List()}
	step.Keys, step.Checks = p.shared(n)
	for _, e := range p.equalities(n) {
		if e.Other.Vars().Within(p.possible) && !slices.Contains(step.Keys, e.Own.Var) {
			step.Equalities = append(step.Equalities, e)
		}
	}
	e := p.estimate(n)
	step.PassKeys = len(step.Keys) > 0 && sub.fixed.Empty() && takesKeys(n) && passKeysCost(p.rows, e) < e.work
	if step.PassKeys {
		keys := algebra.SetOf(step.Keys...)
		sub.state = state{rows: p.rows, certain: keys, possible: keys, boundEarlier: keys, distinct: map[algebra.Var]float64{}, seeded: sub.seeded}
		for _, v := range step.Keys {
			sub.distinct[v] = p.distinct[v]
		}
		p.planInside(n, sub)
	} else {
		handed := sub.postpone(p.handOver(p.scopes.Of(n).Certain))
		sub.add(n)
		sub.testRemaining(handed)
	}
	step.Subs = []Pipeline{sub.steps}
	p.joined(n)
	p.emit(step)
	p.testReady()
	return step
}

func (p *builder) remote(kind Kind, n *algebra.Node) {
	step := &Step{Kind: kind, Node: n}
	step.Keys, step.Checks = p.shared(n)
	if kind == Service && n.Remote.Silent {
		step.Keys, step.Checks = nil, slices.Concat(step.Keys, step.Checks)
	}
	p.joined(n)
	p.sorted = nil
	p.emit(step)
}

func (p *builder) union(n *algebra.Node) {
	step := &Step{Kind: Union}
	handed := p.handOver(p.certain.Union(p.scopes.Of(n).Certain))
	rows, sorted := 0.0, p.scopes.Of(n).Certain
	for _, input := range n.Inputs {
		sub := p.branch()
		conditions := sub.postpone(cloneConditions(handed))
		sub.add(input)
		sub.testRemaining(conditions)
		step.Subs, rows, sorted = append(step.Subs, sub.steps), rows+sub.rows, sorted.Intersect(sub.sorted)
	}
	p.joined(n)
	p.rows, p.sorted = rows, sorted // a batch has the rows of one branch
	p.emit(step)
}

func (p *builder) optional(n *algebra.Node) {
	earlier := p.possible
	p.add(n.Input())
	sub := p.branch()
	sub.single = false
	conditions := sub.postpone(p.conditions(n.Expr, p.scopes.Of(n).Possible))
	noteBoundOnce(conditions, n, earlier)
	sub.add(n.Inputs[1])
	sub.testRemaining(conditions)
	p.bind(algebra.Scope{Possible: p.scopes.Of(n).Possible})
	p.rows, p.sorted = max(p.rows, sub.rows), nil
	p.emit(&Step{Kind: Optional, Tag: p.Names.Add(""), Subs: []Pipeline{sub.steps}})
}

func (p *builder) perGraph(n *algebra.Node) {
	p.add(namedGraphs(algebra.Slot{Var: n.Var}))
	sub := p.isolated(n)
	sub.fixed, sub.certain, sub.possible = sub.fixed.With(n.Var), sub.certain.With(n.Var), sub.possible.With(n.Var)
	step := &Step{Kind: Each, Keys: sub.fixed.List(), Checks: p.scopes.Of(n).Possible.Intersect(p.possible).List()}
	sub.add(n.Input())
	step.Subs = []Pipeline{sub.steps}
	p.bind(p.scopes.Of(n))
	p.rows *= sub.rows
	p.emit(step)
}

func (p *builder) lateral(n *algebra.Node) {
	p.add(n.Input())
	right := n.Inputs[1]
	sub := p.newBuilder()
	sub.fixed = p.scopes.Of(right).Mentioned.Intersect(p.possible)
	sub.possible, sub.certain = sub.fixed, sub.fixed.Intersect(p.certain)
	step := &Step{Kind: Each, Keys: sub.fixed.List(), Checks: p.scopes.Of(right).Possible.Intersect(p.possible).List()}
	sub.add(right)
	step.Subs = []Pipeline{sub.steps}
	p.bind(p.scopes.Of(n))
	p.rows, p.sorted = clampRows(p.rows*sub.rows), nil
	p.emit(step)
}
