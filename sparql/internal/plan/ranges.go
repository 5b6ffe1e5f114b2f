package plan

import (
	"math"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// An IDRange is the ids from First to Last, both included. It means the same on every shard.
type IDRange struct{ First, Last index.ID }

// asComparison reads a condition as "variable, comparison, constant", whichever way round it was written.
func asComparison(e *algebra.Expr) (v algebra.Var, holds value.Outcome, constant rdf.Term) {
	holds, ok := value.Comparisons[e.Func]
	switch {
	case ok && e.Args[0].Var != 0 && len(e.Args[1].Term) > 0:
		return e.Args[0].Var, holds, e.Args[1].Term
	case ok && e.Args[1].Var != 0 && len(e.Args[0].Term) > 0:
		if ends := holds & (value.Less | value.Greater); ends == value.Less || ends == value.Greater {
			holds ^= value.Less | value.Greater
		}
		return e.Args[1].Var, holds, e.Args[0].Term
	}
	return 0, 0, nil
}

// rangesOf returns id ranges that hold every value of v that can pass the waiting
// conditions, and the conditions that they come from. The ranges are a little
// wide, and take in all typed literals that are not inline: the conditions are
// still tested.
func (p *builder) rangesOf(v algebra.Var) (ranges []IDRange, used []*condition) {
	if c := p.mustBeBlank(v); c != nil {
		return []IDRange{{index.TagBlank.First(), index.TagBlank.Last()}}, []*condition{c}
	}
	low, high, kind := math.Inf(-1), math.Inf(1), value.Error
	for _, c := range p.pending {
		variable, holds, constant := asComparison(c.expr)
		if c.done || p.options.NoRanges || variable != v || v == 0 || holds&value.Unordered != 0 {
			continue
		}
		limit := value.Of(constant)
		at, slack, class := float64(limit.Unix()), 2*24*60*60.0, limit.Kind()
		if limit.IsNumeric() {
			// A comparison with an xsd:float rounds to 24 bits.
			at, class = limit.Float(), value.Decimal
			slack = math.Abs(at)*1e-6 + 1e-6
		}
		if class != value.Decimal && class != value.Date && class != value.DateTime ||
			kind != value.Error && kind != class || math.IsNaN(at) || math.IsInf(at, 0) {
			continue
		}
		if holds&value.Less == 0 {
			low = max(low, at-slack)
		}
		if holds&value.Greater == 0 {
			high = min(high, at+slack)
		}
		kind, used = class, append(used, c)
	}
	if kind == value.Error {
		return nil, nil
	}
	ranges = []IDRange{{index.TagTyped.First(), index.TagTyped.Last()}}
	switch {
	case low > high:
	case kind == value.Decimal:
		least, _ := index.Integer(clamp(math.Floor(low), 1e17-1))
		most, _ := index.Integer(clamp(math.Ceil(high), 1e17-1))
		first, _ := index.Decimals(clamp(math.Floor(low*1e6), 1e16-1))
		_, last := index.Decimals(clamp(math.Ceil(high*1e6), 1e16-1))
		ranges = append(ranges, IDRange{least, most}, IDRange{first, last})
	case kind == value.Date:
		ranges = append(ranges, timeRange(index.TagDate, low, high))
	default:
		ranges = append(ranges, timeRange(index.TagInstant, low, high))
	}
	return ranges, used
}

// mustBeBlank returns the waiting condition that v is a blank node, if there is one.
func (p *builder) mustBeBlank(v algebra.Var) *condition {
	for _, c := range p.pending {
		if !c.done && v != 0 && c.expr.Func == "ISBLANK" && c.expr.Args[0].Var == v && c.needs.Has(v) {
			return c
		}
	}
	return nil
}

func clamp(f float64, size int64) int64 {
	return min(max(int64(min(max(f, -1e18), 1e18)), -size), size)
}

func timeRange(tag index.Tag, low, high float64) IDRange {
	origin := tag.First().Time().Unix()
	unit := (tag.First() + 1).Time().Unix() - origin
	id := func(seconds float64) index.ID {
		return index.NewID(tag, uint64(max(0, clamp(seconds, 1e15)-origin)/unit))
	}
	return IDRange{id(low), id(high)}
}
