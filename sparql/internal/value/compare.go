package value

import (
	"bytes"
	"cmp"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/rdf"
)

// An Outcome is the result of a comparison. Outcomes are bits, so that an
// operator is the set of those for which it holds.
type Outcome uint8

// The outcomes.
const (
	Incomparable Outcome = 0 // a type error
	Less         Outcome = 1 << iota
	Same
	Greater
	Unordered // one number is NaN
)

// Comparisons holds the outcomes for which each operator is true.
var Comparisons = map[string]Outcome{
	"<": Less, "<=": Less | Same, ">": Greater, ">=": Greater | Same, "=": Same, "!=": Less | Greater | Unordered,
}

func outcomeOf(sign int) Outcome { return [...]Outcome{Less, Same, Greater}[sign+1] }

// Compare compares two values as < and > do.
func Compare(a, b Value) Outcome {
	if a.IsNumeric() && b.IsNumeric() {
		kind := max(a.kind, b.kind)
		if kind < Float {
			return outcomeOf(compareExact(a, b))
		}
		x, y := a.promoted(kind), b.promoted(kind)
		if math.IsNaN(x) || math.IsNaN(y) {
			return Unordered
		}
		return outcomeOf(cmp.Compare(x, y))
	}
	if a.kind != b.kind {
		return Incomparable
	}
	switch a.kind {
	case String:
		return outcomeOf(bytes.Compare(a.text, b.text))
	case Boolean:
		return outcomeOf(cmp.Compare(a.n, b.n))
	case LangString:
		if sameLanguage(&a, &b) {
			return outcomeOf(bytes.Compare(a.text, b.text))
		}
	case Duration:
		return compareDurations(a, b)
	}
	if a.isTime() {
		return compareTimes(a, b)
	}
	return Incomparable
}

// Equal is the = operator. It is not ok if the values might be equal for all
// that is known of their datatypes.
func Equal(a, b Value) (equal, ok bool) {
	if outcome := Compare(a, b); outcome != Incomparable {
		return outcome == Same, true
	}
	switch {
	case a.kind == Error || b.kind == Error || a.isTime() && a.kind == b.kind:
		return false, false
	case a.kind == Triple && b.kind == Triple:
		s, p, o := rdf.Term(a.text).Triple()
		s2, p2, o2 := rdf.Term(b.text).Triple()
		if !s.Equal(s2) || !p.Equal(p2) {
			return false, true
		}
		return Equal(Of(o), Of(o2))
	case SameTerm(a, b):
		return true, true
	case !a.isLiteral() || !b.isLiteral() || a.kind == LangString || b.kind == LangString:
		return false, true
	}
	return false, a.kind != Other && b.kind != Other
}

// SameTerm reports whether two values are one term.
func SameTerm(a, b Value) bool {
	if a.kind != b.kind || !bytes.Equal(a.Lexical(), b.Lexical()) {
		return false
	}
	if a.kind == LangString {
		return a.direction == b.direction && bytes.EqualFold(a.tag, b.tag)
	}
	return !a.isLiteral() || bytes.Equal(a.datatype(), b.datatype())
}

// Order is the total order of ORDER BY. It agrees with < wherever that is true,
// and gives 0 for different spellings of one value.
func Order(a, b Value) int {
	if c := cmp.Compare(a.kind.rank(), b.kind.rank()); c != 0 {
		return c
	}
	switch a.kind {
	case Integer, Decimal, Float, Double:
		return orderNumbers(a, b)
	case Boolean, DateTime, Date, Time, Year, YearMonth, Month, MonthDay, Day:
		return orderTimes(a, b)
	case Duration:
		return cmp.Or(orderDurationsFrom(durationOrigins[0], a, b), cmp.Compare(a.large, b.large))
	case Triple:
		s, p, o := rdf.Term(a.text).Triple()
		s2, p2, o2 := rdf.Term(b.text).Triple()
		return cmp.Or(Order(Of(s), Of(s2)), Order(Of(p), Of(p2)), Order(Of(o), Of(o2)))
	}
	if c := bytes.Compare(a.text, b.text); c != 0 {
		return c
	}
	return cmp.Or(bytes.Compare(a.tag, b.tag), cmp.Compare(a.direction, b.direction))
}

// rank puts together the kinds whose values sort among each other.
func (k Kind) rank() Kind {
	switch k {
	case Decimal, Float, Double:
		return Integer
	case Date, Year, YearMonth:
		return DateTime
	case LangString:
		return String
	}
	return k
}

// orderNumbers compares without rounding, which would make the order intransitive.
func orderNumbers(a, b Value) int {
	if a.kind < Float && b.kind < Float {
		return compareExact(a, b)
	}
	x, y := a.Float(), b.Float()
	switch c := cmp.Compare(x, y); {
	case c != 0 || a.kind >= Float && b.kind >= Float:
		return c
	case math.IsInf(x, 0) && a.kind >= Float:
		return cmp.Compare(x, 0)
	case math.IsInf(y, 0):
		return cmp.Compare(0, y)
	}
	return a.rational().Cmp(b.rational())
}

// Hashes returns two numbers, neither 0, that are the same for values that are equal. An xsd:float equals
// all the numbers that round to it, so it has only the rough one, and 0 for the exact one.
func (v Value) Hashes() (rough, exact uint64) {
	switch {
	case v.IsNumeric():
		f := v.Float() + 0 // which has no negative zero
		rough, exact = uint64(math.Float32bits(float32(f)+0))<<1|1, math.Float64bits(f)|1
		if v.kind == Float {
			exact = 0
		}
		return rough, exact
	case v.kind == Triple:
		s, _, _ := rdf.Term(v.text).Triple()
		rough = xxh3.Hash(s)
	case v.kind == Boolean || v.kind == Duration || v.isTime():
		rough = (uint64(v.n) ^ uint64(v.small)<<32 ^ uint64(v.large)<<48) << 1
	default:
		rough = xxh3.Hash(v.text)
	}
	return rough | 1, rough | 1
}

// OrderOf is Order for values that are too many to copy.
func OrderOf(a, b *Value) int {
	if a.kind == b.kind && (a.kind == IRI || a.kind == String || a.kind == LangString) {
		if c := bytes.Compare(a.text, b.text); c != 0 {
			return c
		}
	}
	return Order(*a, *b)
}
