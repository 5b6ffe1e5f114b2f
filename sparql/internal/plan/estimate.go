package plan

import (
	"maps"
	"math"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A Catalog knows about how large the data is.
type Catalog interface {
	// Size estimates the matches of a pattern, whose object lies in one of the
	// ranges if there are any.
	Size(pattern algebra.Pattern, ranges []IDRange) (Size, error)
	// LiteralsWithText returns every literal with some text that the data may have, unless reading so many rows is quicker.
	LiteralsWithText(text []byte, rows float64) (literals []rdf.Term, known bool)
}

// Size is how many quads match a pattern, and how many values each position is drawn from.
type Size struct {
	Rows     float64
	Distinct [4]float64
}

// An estimate describes a node's solutions.
type estimate struct {
	rows float64
	// distinct is how many values each variable is drawn from. A join that
	// leaves few rows does not lower it: they are a sample of the same values.
	distinct map[algebra.Var]float64
	// work is the cost of evaluating the node alone; lookups is how many seeks
	// it takes to join one row with it.
	work, lookups float64
}

// maxRows keeps the estimates of long cross products finite.
const maxRows = 1e30

// join estimates the join with f, where e binds the given variables.
func (e estimate) join(f estimate, bound algebra.VarSet) estimate {
	joined := estimate{rows: e.rows * f.rows, distinct: maps.Clone(e.distinct), work: e.work + f.work, lookups: e.lookups + f.lookups}
	if joined.distinct == nil {
		joined.distinct = map[algebra.Var]float64{}
	}
	for v, count := range f.distinct {
		if known, ok := e.distinct[v]; ok || bound.Has(v) {
			joined.rows /= max(known, count, 1)
			if ok {
				count = min(count, known)
			}
		}
		joined.distinct[v] = count
	}
	joined.rows = clampRows(joined.rows)
	return joined
}

// clampRows keeps an estimate from vanishing, which would make all that follows it look free.
func clampRows(rows float64) float64 {
	if rows == 0 {
		return 0
	}
	return min(max(rows, 0.5), maxRows)
}

func (pl *Planner) size(pattern algebra.Pattern, ranges []IDRange) Size {
	size, err := pl.options.Catalog.Size(pattern, ranges)
	if pl.err == nil {
		pl.err = err
	}
	return size
}

func (pl *Planner) estimate(n *algebra.Node) estimate {
	e, known := pl.estimates[n]
	if !known {
		e = pl.derive(n)
		pl.estimates[n] = e
	}
	return e
}

func (pl *Planner) derive(n *algebra.Node) estimate {
	switch n.Op {
	case algebra.Triple, algebra.Graphs:
		size := pl.size(n.Pattern, nil)
		e := estimate{rows: size.Rows, distinct: map[algebra.Var]float64{}, work: size.Rows, lookups: 1}
		for i, slot := range n.Pattern {
			if slot.Var != 0 {
				e.distinct[slot.Var] = max(1, size.Distinct[i])
			}
		}
		return e
	case algebra.Join:
		e, least := estimate{rows: 1}, math.Inf(1)
		for _, input := range n.Inputs {
			e, least = e.join(pl.estimate(input), nil), min(least, pl.estimate(input).rows)
		}
		e.work = min(e.work, least*e.lookups*seekCost+e.rows)
		if len(n.Inputs) == 0 {
			e.work = 0
		}
		return e
	case algebra.Union:
		e := estimate{distinct: map[algebra.Var]float64{}}
		for _, input := range n.Inputs {
			branch := pl.estimate(input)
			e.rows, e.work, e.lookups = e.rows+branch.rows, e.work+branch.work, e.lookups+branch.lookups
			for _, v := range pl.scopes.Of(n).Certain.List() {
				e.distinct[v] += branch.distinct[v]
			}
		}
		return e
	case algebra.Values:
		return pl.withDistinctCounts(n, estimate{rows: float64(len(n.Rows)), work: float64(len(n.Rows))})
	case algebra.Service:
		// Nothing is known of an endpoint, so it is best asked last, about few values.
		return pl.withDistinctCounts(n, estimate{rows: 1e9, work: 1e12, lookups: 100})
	case algebra.Closure:
		return pl.deriveClosure(n)
	}
	e := pl.estimate(n.Input())
	switch n.Op {
	case algebra.Filter:
		e.rows = clampRows(e.rows * selectivity(n.Expr))
	case algebra.LeftJoin, algebra.Minus:
		right := pl.estimate(n.Inputs[1])
		e.work, e.lookups = e.work+min(right.work, e.rows*right.lookups*seekCost), e.lookups+right.lookups
	case algebra.Group:
		groups := 1.0
		for _, v := range n.Vars {
			groups *= max(e.distinct[v], math.Sqrt(e.rows))
		}
		e.rows = min(groups, max(1, e.rows))
	case algebra.Slice:
		if n.Limit != algebra.NoLimit {
			e.rows = min(e.rows, float64(n.Limit))
		}
	case algebra.Fragment:
		e.work += e.rows * shippingCost
	}
	return pl.withDistinctCounts(n, e)
}

// withDistinctCounts gives e a count of values for just the variables that n is certain
// to bind, supposing that those it knows nothing of differ in each row.
func (pl *Planner) withDistinctCounts(n *algebra.Node, e estimate) estimate {
	known := e.distinct
	e.distinct = map[algebra.Var]float64{}
	for _, v := range pl.scopes.Of(n).Certain.List() {
		e.distinct[v] = known[v]
		if known[v] == 0 {
			e.distinct[v] = max(1, e.rows)
		}
	}
	return e
}

// pathLength is a guess at how many steps a repeated path takes.
const pathLength = 4

func (pl *Planner) deriveClosure(n *algebra.Node) estimate {
	step := pl.estimate(n.Input())
	e := estimate{rows: step.rows*pathLength + 1, lookups: step.lookups * pathLength, distinct: map[algebra.Var]float64{}}
	subject, object := n.Pattern[algebra.S].Var, n.Pattern[algebra.O].Var
	if subject == 0 || object == 0 {
		e.rows = math.Sqrt(e.rows)
	} else {
		e.distinct[subject], e.distinct[object] = step.distinct[n.Path.From], step.distinct[n.Path.To]
	}
	e.work = e.rows * seekCost
	if n.Path.Zero && subject != 0 && object != 0 {
		anything := algebra.Slot{Var: subject}
		e.work += pl.size(algebra.Pattern{anything, anything, anything}, nil).Rows * seekCost
	}
	return pl.withDistinctCounts(n, e)
}

// selectivity guesses the share of rows that pass a condition.
func selectivity(e *algebra.Expr) float64 {
	switch e.Func {
	case "=", "SAMETERM", "IN", "REGEX", "CONTAINS", "STRSTARTS", "STRENDS":
		return 0.1
	case "!=", "!":
		return 0.8
	}
	return 0.4
}
