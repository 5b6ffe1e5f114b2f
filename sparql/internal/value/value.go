// Package value gives terms their meaning: XSD's numbers and times, and SPARQL's
// operators, functions, casts and ordering. It knows nothing of rows or storage.
package value

import (
	"math/big"
	"strconv"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// Kind is the sort of thing that a Value is.
type Kind uint8

// The kinds. Those of literals run from Integer to Other, and the numeric ones
// are in the order of type promotion.
const (
	Error Kind = iota // an unbound variable, or an expression that failed
	Blank
	IRI
	Integer
	Decimal
	Float
	Double
	Boolean
	DateTime
	Date
	Time
	Year
	YearMonth
	Month
	MonthDay
	Day
	Duration
	String
	LangString
	Other // a literal of an unknown datatype, or an ill-formed one
	Triple
)

// A Value is a term, parsed as far as operators need. The zero Value is the error.
// It shares the memory of the term that it was made from.
type Value struct {
	kind      Kind
	direction rdf.Direction
	zoned     bool  // a time has a zone
	zone      int16 // in minutes east of UTC
	// small is the digits after a Decimal's point, or the nanoseconds of a time or a Duration.
	small int32
	// large is a Duration's months, or a time's whole multiples of eonYears, which n leaves out.
	large int32
	// n is the digits of an Integer or a Decimal, the bits of a Float or a
	// Double as a float64, a time's seconds since 1970, a Duration's seconds, or 1 for true.
	n int64
	// wide holds the digits when n cannot.
	wide *big.Int
	// text is the lexical form, or a Triple's whole term. It is nil for a
	// number, a time or a boolean that was computed or inline.
	text []byte
	// tag is a LangString's language, or a datatype as it was written.
	tag []byte
}

// Of returns the value of a term.
func Of(term rdf.Term) Value {
	switch term.Kind() {
	case rdf.KindNone:
		return Value{}
	case rdf.KindIRI:
		return Value{kind: IRI, text: term.Value()}
	case rdf.KindBlank:
		return Value{kind: Blank, text: term.Value()}
	case rdf.KindTriple:
		return Value{kind: Triple, text: term}
	}
	if !term.IsString() {
		return typed(term.Value(), term.Datatype())
	}
	if language := term.Language(); language != nil {
		return Value{kind: LangString, text: term.Value(), tag: language, direction: term.Direction()}
	}
	return NewString(term.Value())
}

// xsdName returns the local name of an XSD datatype, and nil for any other.
func xsdName(datatype []byte) []byte {
	if len(datatype) > len(rdf.XSD) && string(datatype[:len(rdf.XSD)]) == rdf.XSD {
		return datatype[len(rdf.XSD):]
	}
	return nil
}

func typed(lexical, datatype []byte) Value {
	var v Value
	switch name := xsdName(datatype); string(name) {
	case "string":
		return NewString(lexical)
	case "integer":
		v = parseExact(lexical, Integer)
	case "decimal":
		v = parseExact(lexical, Decimal)
	case "double":
		v = parseFloating(lexical, Double)
	case "float":
		v = parseFloating(lexical, Float)
	case "boolean":
		v = parseBoolean(lexical)
	case "dateTime":
		v = parseTime(lexical, DateTime)
	case "dateTimeStamp":
		if t := parseTime(lexical, DateTime); t.zoned {
			v = t
		}
	case "duration", "dayTimeDuration", "yearMonthDuration":
		v = parseDuration(lexical, string(name))
	default:
		if kind, ok := timeKinds[string(name)]; ok {
			v = parseTime(lexical, kind)
		} else if bounds, ok := integerTypes[string(name)]; ok {
			v = bounds.check(parseExact(lexical, Integer))
		}
	}
	if v.kind == Error {
		v.kind = Other
	}
	v.text, v.tag = lexical, datatype
	return v
}

func parseBoolean(lexical []byte) Value {
	switch string(lexical) {
	case "true", "1":
		return NewBoolean(true)
	case "false", "0":
		return NewBoolean(false)
	}
	return Value{}
}

// OfInline returns the value that an inline id holds.
func OfInline(id index.ID) Value {
	switch id.Tag() {
	case index.TagBoolean:
		return NewBoolean(id.Boolean())
	case index.TagInteger:
		return NewInteger(id.Integer())
	case index.TagDecimal:
		first, _ := index.Decimals(id.Millionths())
		places := int32(id - first)
		return Value{kind: Decimal, n: id.Millionths() / powersOfTen[6-places], small: places}
	case index.TagDate:
		return Value{kind: Date, n: id.Unix()}
	default:
		return Value{kind: DateTime, n: id.Unix(), zoned: true}
	}
}

// NewBoolean returns true or false.
func NewBoolean(b bool) Value {
	if b {
		return Value{kind: Boolean, n: 1}
	}
	return Value{kind: Boolean}
}

// NewInteger returns an xsd:integer.
func NewInteger(n int64) Value { return Value{kind: Integer, n: n} }

// NewString returns an xsd:string.
func NewString(text []byte) Value { return Value{kind: String, text: text} }

// Kind returns the sort of thing that v is.
func (v Value) Kind() Kind { return v.kind }

// IsNumeric reports whether v is a well-formed number.
func (v Value) IsNumeric() bool { return Integer <= v.kind && v.kind <= Double }

func (v Value) isLiteral() bool { return Integer <= v.kind && v.kind <= Other }
func (v Value) isText() bool    { return v.kind == String || v.kind == LangString }

// Size returns about how many bytes v holds on to.
func (v Value) Size() int { return 80 + len(v.text) + len(v.tag) }

// Clone returns a value that shares no term's memory.
func (v Value) Clone() Value {
	if v.text == nil {
		return v
	}
	return Of(v.AppendTerm(nil))
}

// Inline returns the id of a computed integer or boolean, without making its term.
func (v Value) Inline() (index.ID, bool) {
	switch {
	case v.text != nil || v.wide != nil:
	case v.kind == Integer:
		return index.Integer(v.n)
	case v.kind == Boolean:
		return index.Boolean(v.n != 0), true
	}
	return index.None, false
}

// Lexical returns a literal's lexical form, an IRI's text or a blank node's label.
func (v Value) Lexical() []byte {
	if v.text != nil {
		return v.text
	}
	switch v.kind {
	case Integer, Decimal:
		return v.appendExact(nil)
	case Float, Double:
		return v.appendFloating(nil)
	case Boolean:
		return strconv.AppendBool(nil, v.n != 0)
	case Duration:
		return v.appendDuration(nil)
	}
	if v.isTime() {
		return v.appendTime(nil)
	}
	return nil
}

var datatypes = [...][]byte{
	Integer: []byte(rdf.XSD + "integer"), Decimal: []byte(rdf.XSD + "decimal"),
	Float: []byte(rdf.XSD + "float"), Double: []byte(rdf.XSD + "double"),
	Boolean: []byte(rdf.XSD + "boolean"), DateTime: []byte(rdf.XSD + "dateTime"),
	Date: []byte(rdf.XSD + "date"), String: []byte(rdf.XSD + "string"),
	Time: []byte(xsd + "time"), Year: []byte(xsd + "gYear"), YearMonth: []byte(xsd + "gYearMonth"),
	Month: []byte(xsd + "gMonth"), MonthDay: []byte(xsd + "gMonthDay"), Day: []byte(xsd + "gDay"), Duration: []byte(xsd + "duration"),
	LangString: []byte(rdf.NS + "langString"), Other: nil,
}

// datatype returns a literal's datatype IRI.
func (v Value) datatype() []byte {
	switch {
	case v.direction != rdf.NoDirection:
		return []byte(rdf.NS + "dirLangString")
	case v.tag != nil && v.kind != LangString:
		return v.tag
	default:
		return datatypes[v.kind]
	}
}

// AppendTerm appends the term that v is; for the error, nothing.
func (v Value) AppendTerm(dst []byte) []byte {
	switch v.kind {
	case Error:
		return dst
	case Blank:
		return rdf.AppendBlank(dst, v.text)
	case IRI:
		return rdf.AppendIRI(dst, v.text)
	case Triple:
		return append(dst, v.text...)
	case LangString:
		return rdf.AppendLangString(dst, v.text, v.tag, v.direction)
	default:
		return rdf.AppendTyped(dst, v.Lexical(), v.datatype())
	}
}

// Truth returns v's effective boolean value, if it has one.
func (v Value) Truth() (truth, ok bool) {
	switch v.kind {
	case Boolean:
		return v.n != 0, true
	case String:
		return len(v.text) > 0, true
	case Integer, Decimal:
		return v.sign() != 0, true
	case Float, Double:
		f := v.Float()
		return f < 0 || f > 0, true
	}
	return false, false
}

// Describe says, for a person, what sort of thing v is.
func (v Value) Describe() string {
	switch v.kind {
	case Error:
		return "no value"
	case Blank:
		return "a blank node"
	case IRI:
		return "an IRI"
	case Triple:
		return "a triple term"
	case String:
		return "a string"
	case LangString:
		return "a string in @" + string(v.tag)
	}
	name := xsdName(v.datatype())
	switch _, castable := Lookup(string(v.datatype())); {
	case name == nil:
		return "a <" + string(v.datatype()) + ">"
	case v.kind == Other && castable:
		return "an ill-formed xsd:" + string(name)
	}
	return "an xsd:" + string(name)
}
