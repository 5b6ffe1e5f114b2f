package value

import (
	"bytes"
	"math"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// The namespaces of XPath's functions, and of Jena's.
const (
	fn        = "http://www.w3.org/2005/xpath-functions#"
	xpathMath = "http://www.w3.org/2005/xpath-functions/math#"
	afn       = "http://jena.apache.org/ARQ/function#"
	oldAfn    = "http://jena.hpl.hp.com/ARQ/function#"
)

// extensions holds the functions that SPARQL lacks, and other names for those that it has.
var extensions = listExtensions()

func listExtensions() map[string]Function {
	all := map[string]Function{
		fn + "concat": {0, math.MaxInt, concatAny}, fn + "round": {1, 2, roundTo(round)}, fn + "round-half-to-even": {1, 2, roundTo(roundToEven)},
		fn + "boolean": truthTest(true), fn + "not": truthTest(false), fn + "normalize-unicode": {1, 2, normalizeUnicode},
		fn + "normalize-space": onText(normalizeSpace), fn + "dateTime": binary(joinDateAndTime),
		fn + "adjust-dateTime-to-timezone": {1, 2, adjust}, fn + "adjust-date-to-timezone": {1, 2, adjust}, fn + "adjust-time-to-timezone": {1, 2, adjust},

		fn + "years-from-duration":   durationField(func(v Value) Value { return NewInteger(int64(v.large / 12)) }),
		fn + "months-from-duration":  durationField(func(v Value) Value { return NewInteger(int64(v.large % 12)) }),
		fn + "days-from-duration":    durationField(func(v Value) Value { return NewInteger(v.n / secondsPerDay) }),
		fn + "hours-from-duration":   durationField(func(v Value) Value { return NewInteger(v.n % secondsPerDay / 3600) }),
		fn + "minutes-from-duration": durationField(func(v Value) Value { return NewInteger(v.n % 3600 / 60) }),
		fn + "seconds-from-duration": durationField(func(v Value) Value { return Value{n: v.n % 60, small: v.small}.seconds() }),

		xpathMath + "pi":  nullary(func(*Context) Value { return floating(Double, math.Pi) }),
		xpathMath + "pow": onDoubles(math.Pow), xpathMath + "atan2": onDoubles(math.Atan2),
	}
	for name, builtIn := range map[string]string{
		"string": xsd + "string", "string-length": "STRLEN", "substring": "SUBSTR", "upper-case": "UCASE", "lower-case": "LCASE",
		"starts-with": "STRSTARTS", "ends-with": "STRENDS", "contains": "CONTAINS", "substring-before": "STRBEFORE", "substring-after": "STRAFTER",
		"encode-for-uri": "ENCODE_FOR_URI", "matches": "REGEX", "replace": "REPLACE", "abs": "ABS", "ceiling": "CEIL", "floor": "FLOOR",
	} {
		all[fn+name] = functions[builtIn]
	}
	for _, field := range []string{"year", "month", "day", "hours", "minutes", "seconds", "timezone"} {
		for _, kind := range []string{"dateTime", "date", "time"} {
			all[fn+field+"-from-"+kind] = functions[strings.ToUpper(field)]
		}
	}
	for name, f := range map[string]func(float64) float64{
		"sqrt": math.Sqrt, "exp": math.Exp, "exp10": func(x float64) float64 { return math.Pow(10, x) }, "log": math.Log, "log10": math.Log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
	} {
		all[xpathMath+name] = onDouble(f)
	}
	for _, namespace := range []string{afn, oldAfn} {
		all[namespace+"localname"], all[namespace+"namespace"] = iriPart(true), iriPart(false)
		all[namespace+"sqrt"], all[namespace+"pi"] = all[xpathMath+"sqrt"], all[xpathMath+"pi"]
	}
	return all
}

func onDouble(f func(float64) float64) Function {
	return unary(func(v Value) Value {
		if !v.IsNumeric() {
			return Value{}
		}
		return floating(Double, f(v.Float()))
	})
}

func onDoubles(f func(x, y float64) float64) Function {
	return binary(func(a, b Value) Value {
		if !a.IsNumeric() || !b.IsNumeric() {
			return Value{}
		}
		return floating(Double, f(a.Float(), b.Float()))
	})
}

func truthTest(wanted bool) Function {
	return unary(func(v Value) Value {
		if truth, ok := v.Truth(); ok {
			return NewBoolean(truth == wanted)
		}
		return Value{}
	})
}

// iriPart splits an IRI after its last #, / or colon.
func iriPart(wantLocal bool) Function {
	return unary(func(v Value) Value {
		switch at := bytes.LastIndexAny(v.text, "#/:") + 1; {
		case v.kind != IRI:
			return Value{}
		case wantLocal:
			return NewString(v.text[at:])
		default:
			return NewString(v.text[:at])
		}
	})
}

// concatAny is fn:concat, which unlike CONCAT takes any literal or IRI.
func concatAny(c *Context, args []Value) Value {
	texts := make([]Value, len(args))
	for i, arg := range args {
		texts[i] = Str(arg)
	}
	return concat(c, texts)
}

func normalizeSpace(v Value) Value {
	return v.withText(bytes.Join(bytes.FieldsFunc(v.text, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }), []byte(" ")))
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func normalizeUnicode(_ *Context, args []Value) Value {
	form, known := norm.NFC, true
	if len(args) == 2 {
		form, known = normalForms[strings.ToUpper(string(args[1].collapsed()))]
	}
	if !known || !args[0].isText() {
		return Value{}
	}
	return args[0].withText(form.Bytes(args[0].text))
}

func joinDateAndTime(date, clock Value) Value {
	if date.kind != Date || clock.kind != Time || date.zoned && clock.zoned && date.zone != clock.zone {
		return Value{}
	}
	c, day := clock.calendar(), date.calendar()
	c.year, c.month, c.day = day.year, day.month, day.day
	if clock.zoned {
		return clock.showing(c, DateTime)
	}
	return date.showing(c, DateTime)
}

// roundTo makes a function that rounds to the decimal places of its second argument.
func roundTo(toWhole func(Value) Value) func(*Context, []Value) Value {
	return func(_ *Context, args []Value) Value {
		v := args[0]
		if len(args) == 1 || !v.IsNumeric() || math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return toWhole(v)
		}
		places := args[1]
		if places.kind != Integer || places.wide != nil || max(places.n, -places.n) > maxDigits {
			return Value{}
		}
		unit, scale := Value{kind: Decimal, n: 1, small: int32(max(places.n, -places.n))}, exact(Decimal, bigPower(int32(max(places.n, -places.n))), 0)
		if places.n < 0 {
			unit, scale = scale, unit
		}
		switch rounded := Multiply(toWhole(Multiply(castDecimal(v), scale)), unit); v.kind {
		case Integer:
			return castInteger(rounded)
		case Decimal:
			return rounded
		default:
			return castFloating(rounded, v.kind)
		}
	}
}

func roundToEven(v Value) Value {
	nearest, two := round(v), NewInteger(2)
	half := Divide(nearest, two)
	if Compare(Multiply(Add(nearest, negate(v)), two), NewInteger(1)) == Same && Compare(floor(half), half) != Same {
		return Add(nearest, NewInteger(-1))
	}
	return nearest
}
