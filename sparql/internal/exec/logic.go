package exec

import (
	"cmp"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

func (m *machine) compileTest(e *algebra.Expr) test {
	if holds := m.compileLogic(e); holds != nil {
		return holds
	}
	compute := m.compile(e)
	return memoized(e, func(b *batch, row int) truth { return truthOf(compute(b, row).Truth()) })
}

var kindTests = map[string]rdf.Kind{
	"ISIRI": rdf.KindIRI, "ISURI": rdf.KindIRI, "ISBLANK": rdf.KindBlank, "ISLITERAL": rdf.KindLiteral, "ISTRIPLE": rdf.KindTriple,
}

// compileLogic compiles the operators that give a truth without making a value
// of it, and returns nil for others.
func (m *machine) compileLogic(e *algebra.Expr) test {
	if kind, ok := kindTests[e.Func]; ok && e.Args[0].Var != 0 {
		return func(b *batch, row int) truth {
			found := m.terms.kind(b.at(e.Args[0].Var, row))
			return truthOf(found == kind, found != rdf.KindNone)
		}
	}
	if holds, ok := value.Comparisons[e.Func]; ok {
		return m.compileComparison(e, holds)
	}
	switch e.Func {
	case "BOUND":
		return func(b *batch, row int) truth { return truthOf(b.at(e.Args[0].Var, row) != index.None, true) }
	case "!":
		operand := m.compileTest(e.Args[0])
		return func(b *batch, row int) truth { return [...]truth{yes: no, no: yes}[operand(b, row)] }
	case "&&":
		return m.compileConnective(e.Args, no, yes)
	case "||":
		return m.compileConnective(e.Args, yes, no)
	case "IN":
		return m.compileIn(e)
	}
	return nil
}

func (m *machine) compileConnective(args []*algebra.Expr, decisive, otherwise truth) test {
	operands := make([]test, len(args))
	for i, arg := range args {
		operands[i] = m.compileTest(arg)
	}
	return func(b *batch, row int) truth {
		result := otherwise
		for _, operand := range operands {
			switch operand(b, row) {
			case decisive:
				return decisive
			case unknown:
				result = unknown
			}
		}
		return result
	}
}

func (m *machine) compileIn(e *algebra.Expr) test {
	subject, members := e.Args[0], e.Args[1:]
	if len(members) > 0 && subject.Func == "" && !slices.ContainsFunc(members, func(e *algebra.Expr) bool { return e.Term.Kind() != rdf.KindIRI }) {
		listed, idOf := map[index.ID]bool{}, m.compilePassingID(subject)
		for _, member := range members {
			listed[m.terms.id(member.Term)] = true
		}
		return func(b *batch, row int) truth {
			id := idOf(b, row)
			if isStreamed(id) {
				return truthOf(listed[m.terms.find(m.terms.term(id), false)], true)
			}
			return truthOf(listed[id], id != index.None)
		}
	}
	compute, all := m.compile(subject), make([]expr, len(members))
	var others []expr
	listed := map[string]bool{}
	for i, member := range members {
		all[i] = m.compile(member)
		if hasOneSpelling(member.Term) {
			listed[string(member.Term)] = true
		} else {
			others = append(others, all[i])
		}
	}
	const worthLookingUp = 8
	var term rdf.Term
	return memoized(e, func(b *batch, row int) truth {
		result, sought, list := no, compute(b, row), all
		if len(listed) >= worthLookingUp {
			term = sought.AppendTerm(term[:0])
			if hasOneSpelling(term) {
				list = others
				if listed[string(term)] {
					return yes
				}
			}
		}
		for _, member := range list {
			if equal, ok := value.Equal(sought, member(b, row)); equal {
				return yes
			} else if !ok {
				result = unknown
			}
		}
		return result
	})
}

// hasOneSpelling reports whether a term is an IRI, a string or a canonical integer. Two such are equal only if they are the same.
func hasOneSpelling(term rdf.Term) bool {
	if len(term) == 0 {
		return false
	}
	id, inline := index.Inline(term)
	return inline && id.Tag() == index.TagInteger || term.Kind() == rdf.KindIRI || term.IsString()
}

func (m *machine) compileComparison(e *algebra.Expr, holds value.Outcome) test {
	left, right := m.compile(e.Args[0]), m.compile(e.Args[1])
	equality := e.Func == "=" || e.Func == "!="
	byValue := memoized(e, func(b *batch, row int) truth {
		if equality {
			equal, ok := value.Equal(left(b, row), right(b, row))
			return truthOf(equal == (holds == value.Same), ok)
		}
		outcome := value.Compare(left(b, row), right(b, row))
		return truthOf(outcome&holds != 0, outcome != value.Incomparable)
	})
	if e.Args[0].Func != "" || e.Args[1].Func != "" {
		return byValue
	}
	first, second := m.compilePassingID(e.Args[0]), m.compilePassingID(e.Args[1])
	return func(b *batch, row int) truth {
		x, y := first(b, row), second(b, row)
		if sign, ok := compareInline(x, y); ok {
			return truthOf([...]value.Outcome{value.Less, value.Same, value.Greater}[sign+1]&holds != 0, true)
		}
		if equality && x != index.None && y != index.None && min(x, y).Tag() <= index.TagBlank && !isStreamed(max(x, y)) {
			return truthOf((x == y) == (holds == value.Same), true)
		}
		return byValue(b, row)
	}
}

// compareInline compares the values of two ids, if that needs only the ids.
func compareInline(x, y index.ID) (sign int, ok bool) {
	switch {
	case x.Tag() == index.TagDecimal && y.Tag() == index.TagInteger:
		return compareWithInteger(x, y), true
	case x.Tag() == index.TagInteger && y.Tag() == index.TagDecimal:
		return -compareWithInteger(y, x), true
	case x.Tag() != y.Tag() || !x.IsInline():
		return 0, false
	case x.Tag() == index.TagDecimal:
		return cmp.Compare(x.Millionths(), y.Millionths()), true
	}
	return cmp.Compare(x, y), true
}

func compareWithInteger(decimal, integer index.ID) int {
	const beyondDecimals = 1e11
	return cmp.Compare(decimal.Millionths(), min(max(integer.Integer(), -beyondDecimals), beyondDecimals)*1e6)
}
