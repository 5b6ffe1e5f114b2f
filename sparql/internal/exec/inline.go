package exec

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// An inlineExpr computes an expression for a whole batch from ids alone, which is many times faster
// than making values. It gives None for a row that needs more, and nil if all do. The column lasts until the next call.
type inlineExpr func(b *batch) []index.ID

func (m *machine) compileInline(e *algebra.Expr) inlineExpr {
	if compiled := m.tryInline(e); compiled != nil && e.Func != "" {
		return compiled
	}
	return func(*batch) []index.ID { return nil }
}

// tryInline returns nil if a part of the expression never works on inline ids.
func (m *machine) tryInline(e *algebra.Expr) inlineExpr {
	var out []index.ID
	if e.Var != 0 {
		return func(b *batch) []index.ID {
			if col := b.cols[e.Var]; len(col) > 0 {
				return col[:b.n]
			}
			return nil
		}
	}
	if _, ok := index.Inline(e.Term); ok || e.Term.Kind() == rdf.KindIRI {
		constant := m.terms.id(e.Term)
		return func(b *batch) []index.ID {
			for len(out) < b.n {
				out = append(out, constant)
			}
			return out[:b.n]
		}
	}
	apply := value.InlineFunction(e.Func, len(e.Args))
	if holds, ok := value.Comparisons[e.Func]; ok {
		equality := e.Func == "=" || e.Func == "!="
		apply = func(x, y index.ID) index.ID { return testInline(x, y, holds, equality) }
	}
	if apply == nil {
		return nil
	}
	first := m.tryInline(e.Args[0])
	second := first
	if len(e.Args) > 1 {
		second = m.tryInline(e.Args[1])
	}
	if first == nil || second == nil {
		return nil
	}
	return func(b *batch) []index.ID {
		xs := first(b)
		ys := xs
		if len(e.Args) > 1 {
			ys = second(b)
		}
		if xs == nil || ys == nil {
			return nil
		}
		out = resized(out, b.n)
		for row, x := range xs {
			out[row] = apply(x, ys[row])
		}
		return out
	}
}

func testInline(x, y index.ID, holds value.Outcome, equality bool) index.ID {
	if equality && min(x, y) != index.None && min(x, y).Tag() <= index.TagBlank && !isStreamed(max(x, y)) {
		return index.Boolean((x == y) == (holds == value.Same))
	}
	sign, ok := compareInline(x, y)
	if !ok {
		return index.None
	}
	return index.Boolean([...]value.Outcome{value.Less, value.Same, value.Greater}[sign+1]&holds != 0)
}
