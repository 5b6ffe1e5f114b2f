package value

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"math"
	"math/rand/v2"
	"time"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf"
)

const xsd = rdf.XSD

// maxText bounds the strings that functions build.
const maxText = 64 << 20

// A Fault is a mistake in a query, or a limit that it passes, which shows only when it is run.
type Fault string

func (f Fault) Error() string { return string(f) }

// Is makes every Fault an ErrBadQuery.
func (Fault) Is(target error) bool { return target == ErrBadQuery }

// ErrBadQuery matches every Fault.
var ErrBadQuery = errors.New("the query is at fault")

const errTooLong Fault = "an expression made a string of more than 64 MiB"

// A Context is what functions know of the query that calls them.
type Context struct {
	Base string
	Now  time.Time
	// Err is set by a function that must stop the query, not merely fail for one row.
	Err error

	patterns    map[patternKey]*pattern
	lastKey     patternKey
	lastPattern *pattern
}

// A Function is an operator, a built-in function or a cast.
type Function struct {
	MinArgs, MaxArgs int
	// Call is given no argument that is an error. It is nil for the forms that
	// the evaluator must handle, since they do not simply map values to a value.
	Call func(c *Context, args []Value) Value
}

// Lookup finds a function by its operator, its name in upper case or its IRI.
func Lookup(name string) (Function, bool) {
	f, ok := functions[name]
	if !ok {
		f, ok = extensions[name]
	}
	if !ok {
		local := string(xsdName([]byte(name)))
		if _, derived := integerTypes[local]; derived {
			return castDerivedInteger(local), true
		}
	}
	return f, ok
}

// Takes reports whether an operator or a function is known, and can have so many arguments.
func Takes(name string, args int) bool {
	if _, ok := Comparisons[name]; ok {
		return args == 2
	}
	switch name {
	case "!", "BOUND":
		return args == 1
	case "&&", "||", "IN":
		return args >= 1
	}
	f, known := Lookup(name)
	return known && f.MinArgs <= args && args <= f.MaxArgs
}

func nullary(f func(*Context) Value) Function {
	return Function{0, 0, func(c *Context, _ []Value) Value { return f(c) }}
}

func unary(f func(Value) Value) Function {
	return Function{1, 1, func(_ *Context, args []Value) Value { return f(args[0]) }}
}

func binary(f func(a, b Value) Value) Function {
	return Function{2, 2, func(_ *Context, args []Value) Value { return f(args[0], args[1]) }}
}

func test(f func(Value) bool) Function {
	return unary(func(v Value) Value { return NewBoolean(f(v)) })
}

func isKind(kind Kind) Function { return test(func(v Value) bool { return v.kind == kind }) }

var functions = map[string]Function{
	"IF": {3, 3, nil}, "COALESCE": {0, math.MaxInt, nil}, "BNODE": {0, 1, nil},

	"+": {1, 2, plus}, "-": {1, 2, minus}, "*": binary(times), "/": binary(dividedBy),
	"ABS": unary(abs), "CEIL": unary(ceil), "FLOOR": unary(floor), "ROUND": unary(round),
	"RAND":           nullary(func(*Context) Value { return floating(Double, rand.Float64()) }),
	"random integer": nullary(func(*Context) Value { return NewInteger(rand.Int64N(1e17)) }),

	"SAMETERM": binary(func(a, b Value) Value { return NewBoolean(SameTerm(a, b)) }),
	"ISIRI":    isKind(IRI), "ISURI": isKind(IRI), "ISBLANK": isKind(Blank), "ISTRIPLE": isKind(Triple),
	"ISLITERAL": test(Value.isLiteral), "ISNUMERIC": test(Value.IsNumeric), "HASLANG": isKind(LangString),
	"HASLANGDIR": test(func(v Value) bool { return v.direction != rdf.NoDirection }),

	"STR": unary(Str), "LANG": unary(lang), "LANGDIR": unary(langDir), "DATATYPE": unary(datatype),
	"IRI": {1, 1, iri}, "URI": {1, 1, iri}, "STRDT": binary(strDT), "STRLANG": {2, 2, strLang}, "STRLANGDIR": {3, 3, strLang},
	"UUID":    nullary(func(*Context) Value { return Value{kind: IRI, text: appendUUID([]byte("urn:uuid:"))} }),
	"STRUUID": nullary(func(*Context) Value { return NewString(appendUUID(nil)) }),
	"TRIPLE":  {3, 3, triple}, "SUBJECT": triplePart(0), "PREDICATE": triplePart(1), "OBJECT": triplePart(2),

	"STRLEN":         onText(func(v Value) Value { return NewInteger(int64(utf8.RuneCount(v.text))) }),
	"UCASE":          onText(func(v Value) Value { return v.withText(upperCase(v.text)) }),
	"LCASE":          onText(func(v Value) Value { return v.withText(lowerCase(v.text)) }),
	"ENCODE_FOR_URI": onText(encodeForURI),
	"STRSTARTS":      textTest(bytes.HasPrefix), "STRENDS": textTest(bytes.HasSuffix), "CONTAINS": textTest(bytes.Contains),
	"STRBEFORE": textPart(true), "STRAFTER": textPart(false), "SUBSTR": {2, 3, substr}, "CONCAT": {0, math.MaxInt, concat},
	"LANGMATCHES": binary(langMatches), "REGEX": {2, 3, matches}, "REPLACE": {3, 4, replace},
	"MD5": digest(md5.New), "SHA1": digest(sha1.New), "SHA256": digest(sha256.New),
	"SHA384": digest(sha512.New384), "SHA512": digest(sha512.New),

	"NOW":  nullary(func(c *Context) Value { return NewDateTime(c.Now) }),
	"YEAR": timeField('Y'), "MONTH": timeField('M'), "DAY": timeField('D'),
	"HOURS": timeField('h'), "MINUTES": timeField('m'), "SECONDS": timeField('s'),
	"ADJUST": {2, 2, adjust}, "TIMEZONE": unary(timezone), "TZ": unary(tz),

	xsd + "string": unary(castString), xsd + "boolean": unary(castBoolean),
	xsd + "integer": unary(castInteger), xsd + "decimal": unary(castDecimal),
	xsd + "float":    unary(func(v Value) Value { return castFloating(v, Float) }),
	xsd + "double":   unary(func(v Value) Value { return castFloating(v, Double) }),
	xsd + "dateTime": castTime(DateTime), xsd + "date": castTime(Date), xsd + "time": castTime(Time),
	xsd + "gYear": castTime(Year), xsd + "gYearMonth": castTime(YearMonth),
	xsd + "gMonth": castTime(Month), xsd + "gMonthDay": castTime(MonthDay), xsd + "gDay": castTime(Day),
	xsd + "duration": castDuration("duration"), xsd + "dayTimeDuration": castDuration("dayTimeDuration"),
	xsd + "yearMonthDuration": castDuration("yearMonthDuration"),
}

func plus(_ *Context, args []Value) Value {
	switch {
	case len(args) == 2 && !args[0].IsNumeric():
		return addTimes(args[0], args[1])
	case len(args) == 2:
		return Add(args[0], args[1])
	case args[0].IsNumeric():
		return args[0].canonical()
	}
	return Value{}
}

func minus(_ *Context, args []Value) Value {
	switch {
	case len(args) == 2 && !args[0].IsNumeric():
		return subtractTimes(args[0], args[1])
	case len(args) == 2:
		return Add(args[0], negate(args[1]))
	case args[0].kind == Duration:
		return args[0].negated()
	}
	return negate(args[0])
}

func times(a, b Value) Value {
	switch {
	case a.kind == Duration:
		return scaleDuration(a, b, Multiply)
	case b.kind == Duration:
		return scaleDuration(b, a, Multiply)
	}
	return Multiply(a, b)
}

func dividedBy(a, b Value) Value {
	switch {
	case a.kind == Duration && b.kind == Duration:
		return durationRatio(a, b)
	case a.kind == Duration:
		return scaleDuration(a, b, Divide)
	}
	return Divide(a, b)
}
