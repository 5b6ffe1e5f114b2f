package plan

import (
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// prune walks a pipeline backward, telling each step which variables are read
// after it and whether duplicates matter. It returns those that the pipeline reads.
func (pl *Planner) prune(steps Pipeline, live algebra.VarSet, set bool) algebra.VarSet {
	for _, s := range slices.Backward(steps) {
		s.Keep, s.IgnoreDuplicates = live.List(), set
		live, set = pl.reads(s, live, set)
		s.Reads = live.List()
	}
	return live
}

func (pl *Planner) reads(s *Step, live algebra.VarSet, set bool) (algebra.VarSet, bool) {
	joined := live.With(s.Keys...).With(s.Checks...)
	switch s.Kind {
	case Match, HashJoin, Fragment, Service, Table:
		binds := pl.scopes.Of(s.Node).Possible.Without(algebra.SetOf(s.Keys...))
		s.FirstMatchOnly = set && !binds.Meets(live)
		for _, e := range s.Equalities {
			joined = joined.Union(e.Own.Vars()).Union(e.Other.Vars())
		}
		if s.Kind == HashJoin {
			pl.prune(s.Subs[0], joined.Intersect(pl.scopes.Of(s.Node).Possible), set)
		}
		if s.Kind == Service {
			joined = joined.Union(s.Node.Pattern.Vars())
		}
		return joined, set
	case Graphs, Unpack:
		return live.Union(s.Node.Pattern.Vars()).With(s.Node.Var), set
	case Closure, Reach:
		for i, sub := range s.Subs {
			pl.prune(sub, algebra.SetOf(s.Tag, s.Keys[1-i], s.Node.Pattern[algebra.G].Var), true)
		}
		return live.Union(s.Node.Pattern.Vars()), set
	case Filter, Extend:
		return live.Union(s.Expr.Vars()).With(s.Var), set && !s.Expr.Volatile()
	case Union, Optional:
		read := live
		for _, sub := range s.Subs {
			read = read.Union(pl.prune(sub, live.With(s.Tag), set))
		}
		return read, set && !s.volatile()
	case Exists:
		pl.prune(s.Subs[0], algebra.SetOf(s.Tag), true)
		return joined, set
	case Each:
		pl.prune(s.Subs[0], joined, set)
		return joined, set
	case Group:
		read, set := algebra.SetOf(s.Node.Vars...), !pl.options.Why
		for _, a := range s.Node.Aggregates {
			read = read.Union(pl.scopes.Mentioned(a.Arg)).With(a.Star...)
			set = set && (a.Distinct || a.Func == "MIN" || a.Func == "MAX" || a.Func == "SAMPLE")
		}
		return read, set
	case Order:
		for _, key := range s.Node.Keys {
			live = live.With(key.Var)
		}
		return live, set
	case Project:
		return live.Intersect(algebra.SetOf(s.Keys...)), set
	case Distinct:
		return joined, !pl.options.Why
	default:
		return live, false
	}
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
