package value

import (
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
)

// InlineFunction returns a shortcut for a call with one or two arguments, or nil if there is none. The shortcut
// gives the id of what the function would, or None if it cannot tell from the ids. A lone argument is passed twice.
func InlineFunction(name string, args int) func(x, y index.ID) index.ID {
	switch args {
	case 1:
		return inlineUnary[name]
	case 2:
		return inlineBinary[name]
	}
	return nil
}

var inlineUnary = map[string]func(x, _ index.ID) index.ID{
	"ABS": func(x, _ index.ID) index.ID { return ifIntegers(x, x, max(x.Integer(), -x.Integer())) },
	"-":   func(x, _ index.ID) index.ID { return ifIntegers(x, x, -x.Integer()) },
	"+":   sameInteger, "CEIL": sameInteger, "FLOOR": sameInteger, "ROUND": sameInteger,
	xsd + "integer": func(x, _ index.ID) index.ID {
		if x.Tag() == index.TagDecimal {
			return integerID(x.Millionths() / 1e6)
		}
		return sameInteger(x, x)
	},
	"ISIRI": hasTag(index.TagIRI, index.TagIRI), "ISURI": hasTag(index.TagIRI, index.TagIRI),
	"ISBLANK": hasTag(index.TagBlank, index.TagBlank), "ISLITERAL": hasTag(index.TagString, index.TagInstant),
	"YEAR":  inlineField(time.Time.Year),
	"MONTH": inlineField(func(t time.Time) int { return int(t.Month()) }),
	"DAY":   inlineField(time.Time.Day), "HOURS": inlineField(time.Time.Hour), "MINUTES": inlineField(time.Time.Minute),
}

var inlineBinary = map[string]func(x, y index.ID) index.ID{
	"+": func(x, y index.ID) index.ID { return ifIntegers(x, y, x.Integer()+y.Integer()) },
	"-": func(x, y index.ID) index.ID { return ifIntegers(x, y, x.Integer()-y.Integer()) },
	"*": func(x, y index.ID) index.ID {
		a, b := x.Integer(), y.Integer()
		if max(a, -a, b, -b) >= 1<<31 {
			return index.None
		}
		return ifIntegers(x, y, a*b)
	},
}

// integerID returns None for an integer that does not fit inline.
func integerID(n int64) index.ID {
	id, _ := index.Integer(n)
	return id
}

// ifIntegers returns the id of a result that holds only if both arguments are integers.
func ifIntegers(x, y index.ID, result int64) index.ID {
	if x.Tag() != index.TagInteger || y.Tag() != index.TagInteger {
		return index.None
	}
	return integerID(result)
}

func sameInteger(x, _ index.ID) index.ID { return ifIntegers(x, x, x.Integer()) }

func inlineField(field func(time.Time) int) func(x, _ index.ID) index.ID {
	return func(x, _ index.ID) index.ID {
		if x.Tag() != index.TagDate && x.Tag() != index.TagInstant {
			return index.None
		}
		return integerID(int64(field(x.Time())))
	}
}

func hasTag(first, last index.Tag) func(x, _ index.ID) index.ID {
	return func(x, _ index.ID) index.ID {
		if x == index.None || x.Tag() == index.TagLocal {
			return index.None
		}
		return index.Boolean(first <= x.Tag() && x.Tag() <= last)
	}
}
