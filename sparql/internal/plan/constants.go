package plan

import (
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// foldConstants computes the calls whose arguments are constants, NOW among them. A
// comparison with NOW() - "P30D"^^xsd:duration can then narrow a scan, and go to the shards.
func (pl *Planner) foldConstants(n *algebra.Node) *algebra.Node {
	c := rewritten(n, pl.foldConstants, pl.foldConstants)
	c.Expr = pl.fold(c.Expr)
	if c.Op == algebra.Extend && c.Expr.Func == "RAND" && pl.Names[c.Var] == "" {
		// Nobody sees a sort key, and an integer, unlike a double, needs no term.
		c.Expr = algebra.Call("random integer")
	}
	for i, a := range c.Aggregates {
		c.Aggregates[i].Arg = pl.fold(a.Arg)
	}
	return c
}

func (pl *Planner) fold(e *algebra.Expr) *algebra.Expr {
	if e == nil || e.Func == "" {
		return e
	}
	f, _ := value.Lookup(e.Func)
	constant := f.Call != nil && (e.Func == "NOW" || !algebra.Call(e.Func).Volatile())
	args := make([]*algebra.Expr, len(e.Args))
	var values []value.Value
	for i, arg := range e.Args {
		args[i] = pl.fold(arg)
		constant = constant && len(args[i].Term) > 0
		if constant {
			values = append(values, value.Of(args[i].Term))
		}
	}
	if constant {
		const longest = 4096 // a longer term is left to the evaluator, which counts its memory
		if term := f.Call(pl.options.Calls, values).AppendTerm(nil); len(term) > 0 && len(term) <= longest {
			return &algebra.Expr{Term: term}
		}
	}
	return algebra.Call(e.Func, args...)
}
