package plan

import (
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A demand is what later steps need of the rows at some point of a pipeline.
type demand struct {
	live algebra.VarSet // the variables that they read
	// set says that they do not care how often a row comes. If they do, they may accept a weight in place of copies.
	set    bool
	weight algebra.Var
	// anyOrder says that they are no faster for sorted rows.
	anyOrder bool
}

func (d demand) reading(live algebra.VarSet) demand {
	d.live = live
	return d
}

// prune walks a pipeline backward, telling each step what is needed after it. It returns the variables that the pipeline reads.
func (pl *Planner) prune(steps Pipeline, d demand) algebra.VarSet {
	for _, s := range slices.Backward(steps) {
		s.Keep, s.IgnoreDuplicates, s.Weight = d.live.List(), d.set, d.weight
		s.AnyOrder = d.anyOrder
		d = pl.reads(s, d)
		switch s.Kind {
		case Group, Order:
			d.anyOrder = true
		case Filter, Extend, Project, Distinct:
			d.anyOrder = s.AnyOrder
		default:
			d.anyOrder = false
		}
		if s.Kind != Exists && s.Kind != HashJoin && s.Kind != Each && s.volatile() {
			d.set, d.weight = false, 0
		}
		s.Reads = d.live.List()
	}
	return d.live
}

func (pl *Planner) reads(s *Step, d demand) demand {
	live := d.live
	joined := live.With(s.Keys...).With(s.Checks...)
	switch s.Kind {
	case Match, HashJoin, Fragment, Service, Table:
		binds := pl.scopes.Of(s.Node).Possible.Without(algebra.SetOf(s.Keys...))
		s.FirstMatchOnly = d.set && !binds.Meets(live)
		if s.Kind == Match && !s.FirstMatchOnly && (d.set || d.weight != 0) && !binds.Within(joined) {
			s.mergeRows(live)
		}
		for _, e := range s.Equalities {
			joined = joined.Union(e.Own.Vars()).Union(e.Other.Vars())
		}
		if s.Kind == HashJoin {
			pl.prune(s.Subs[0], demand{joined.Intersect(pl.scopes.Of(s.Node).Possible).With(d.weight), d.set, d.weight, true})
		}
		if len(s.Subs) > 1 {
			joined = joined.Union(pl.prune(s.Subs[1], d))
		}
		if s.Kind == Service {
			joined = joined.Union(s.Node.Pattern.Vars())
		}
		return d.reading(joined)
	case Graphs, Unpack:
		return d.reading(live.Union(s.Node.Pattern.Vars()).With(s.Node.Var))
	case Closure, Reach:
		for i, sub := range s.Subs {
			pl.prune(sub, demand{live: algebra.SetOf(s.Tag, s.Keys[1-i], s.Node.Pattern[algebra.G].Var), set: true})
		}
		return d.reading(live.Union(s.Node.Pattern.Vars()))
	case Filter, Extend:
		return d.reading(live.Union(s.Expr.Vars()).With(s.Var))
	case Union, Optional:
		read := live
		for _, sub := range s.Subs {
			read = read.Union(pl.prune(sub, d.reading(live.With(s.Tag))))
		}
		return d.reading(read)
	case Exists:
		pl.prune(s.Subs[0], demand{live: algebra.SetOf(s.Tag), set: true, anyOrder: true})
		return d.reading(joined)
	case Each:
		pl.prune(s.Subs[0], demand{live: joined, set: d.set})
		return d.reading(joined)
	case Group:
		return pl.readsToGroup(s)
	case Order:
		for _, key := range s.Node.Keys {
			live = live.With(key.Var)
		}
		return demand{live: live, set: d.set}
	case Project:
		return d.reading(live.Intersect(algebra.SetOf(s.Keys...).With(d.weight)))
	case Distinct:
		return demand{live: joined, set: !pl.options.Why}
	default:
		return demand{live: live}
	}
}

// readsToGroup is reads for a Group. Its Weight becomes that of the rows that it is given.
func (pl *Planner) readsToGroup(s *Step) demand {
	d, weighs := demand{live: algebra.SetOf(s.Node.Vars...), set: !pl.options.Why}, !pl.options.Why
	for _, a := range s.Node.Aggregates {
		d.live = d.live.Union(pl.scopes.Mentioned(a.Arg)).With(a.Star...)
		volatile := a.Arg != nil && a.Arg.Volatile()
		d.set = d.set && !volatile && (a.Distinct || a.Func == "MIN" || a.Func == "MAX" || a.Func == "SAMPLE")
		weighs = weighs && !volatile && (a.Distinct || a.Func != "GROUP_CONCAT")
	}
	if weighs && !d.set {
		d.weight = pl.Names.Add("")
	}
	s.Weight, d.live = d.weight, d.live.With(d.weight)
	return d
}

// mergeRows has a Match merge rows that agree in the live variables. It merges only neighbours, so a scan takes the order that suits.
func (s *Step) mergeRows(live algebra.VarSet) {
	s.MergesRows = true
	subject, predicate, object := s.Node.Pattern[algebra.S].Var, s.Node.Pattern[algebra.P].Var, s.Node.Pattern[algebra.O].Var
	if len(s.Keys)+len(s.Checks) > 0 || subject == 0 || object == 0 || live.Has(subject) || s.BlankSubjects {
		return
	}
	s.ByObject = s.ByObject || live.Has(object)
	s.ByPredicate = predicate != 0 && (live.Has(predicate) || live.Has(object))
}

// volatile reports whether a step can treat equal rows differently.
func (s *Step) volatile() bool {
	return s.Expr != nil && s.Expr.Volatile() || slices.ContainsFunc(slices.Concat(s.Subs...), (*Step).volatile)
}

// markStreamed walks a pipeline backward, setting Step.Streamed. It is given the
// variables that may be streamed at its end, and returns those that may be at its start.
func markStreamed(steps Pipeline, streamed, all algebra.VarSet) algebra.VarSet {
	for _, s := range slices.Backward(steps) {
		s.Streamed = streamed
		switch s.Kind {
		case Slice, Filter:
		case Project:
			streamed = streamed.Union(all.Without(algebra.SetOf(s.Keys...)))
		case Extend:
			streamed = streamed.Without(algebra.SetOf(s.Var))
		case Match, HashJoin, Fragment, Exists:
			streamed = streamed.Without(algebra.SetOf(s.Keys...).With(s.Checks...))
			s.Streamed = streamed
		case Union, Optional:
			for _, sub := range s.Subs {
				streamed = streamed.Intersect(markStreamed(sub, s.Streamed, all))
			}
			continue
		case Order: // which gives lasting ids to the rows that it keeps
			streamed = all
		case Group:
			streamed = all.Without(algebra.SetOf(s.Node.Vars...))
			for _, a := range s.Node.Aggregates {
				streamed = streamed.Without(algebra.SetOf(a.Star...))
			}
		default:
			streamed = nil
		}
		for _, sub := range s.Subs {
			markStreamed(sub, nil, all)
		}
	}
	return streamed
}

// dropDuplicatesEarly returns a pruned pipeline with a Distinct wherever duplicates that nobody
// counts would otherwise multiply, as they do at each hop of a chain under COUNT(DISTINCT).
func dropDuplicatesEarly(steps Pipeline) (result Pipeline) {
	const fanOut = 2
	for i, s := range steps {
		result = append(result, s)
		if s.Kind != Match && s.Kind != HashJoin && s.Kind != Fragment || !s.IgnoreDuplicates || s.FirstMatchOnly || i == len(steps)-1 {
			continue
		}
		next, forgets := steps[i+1], !algebra.SetOf(s.Keys...).Within(algebra.SetOf(s.Keep...))
		if forgets && s.Estimated >= BatchRows && len(next.Keys) > 0 && !next.FirstMatchOnly && next.Estimated > fanOut*s.Estimated {
			keys := boundBefore(steps[i+1:], algebra.SetOf(s.Keep...)).List()
			result = append(result, &Step{Kind: Distinct, Keys: keys, Keep: keys, Reads: keys, Estimated: s.Estimated})
		}
	}
	return result
}

// boundBefore returns the variables without those that the joins at the start of a pipeline are the first to bind.
func boundBefore(steps Pipeline, vars algebra.VarSet) algebra.VarSet {
	for _, s := range steps {
		if s.Kind != Match && s.Kind != HashJoin && s.Kind != Fragment {
			break
		}
		vars = vars.Without(algebra.Scopes{}.Of(s.Node).Possible.Without(algebra.SetOf(s.Keys...).With(s.Checks...)))
	}
	return vars
}
