package value

import (
	"bytes"
	"math"
	"strconv"
)

// collapsed returns a string without the white space that XSD ignores around a value.
func (v Value) collapsed() []byte { return bytes.Trim(v.text, " \t\r\n") }

func castString(v Value) Value {
	switch v.kind {
	case Error, Blank, Triple:
		return Value{}
	case Boolean, DateTime, Date, Time, Year, YearMonth, Month, MonthDay, Day, Duration:
		v.text = nil
	case Integer, Decimal:
		return NewString(bytes.TrimSuffix(v.canonical().Lexical(), []byte(".0")))
	case Float, Double:
		if size := math.Abs(v.Float()); size == 0 || floating(v.kind, 1e-6).Float() <= size && size < 1e6 {
			return NewString(strconv.AppendFloat(nil, v.Float(), 'f', -1, v.kind.bits()))
		}
		v.text = nil
	}
	return NewString(v.Lexical())
}

func castBoolean(v Value) Value {
	if v.kind == String {
		return parseBoolean(v.collapsed())
	}
	if truth, ok := v.Truth(); ok {
		return NewBoolean(truth)
	}
	return Value{}
}

func castFloating(v Value, kind Kind) Value {
	switch {
	case v.kind == String:
		return parseFloating(v.collapsed(), kind)
	case v.kind == Boolean:
		return floating(kind, float64(v.n))
	case v.IsNumeric():
		return floating(kind, v.Float())
	}
	return Value{}
}

func castDecimal(v Value) Value {
	switch v.kind {
	case String:
		return parseExact(v.collapsed(), Decimal).canonical()
	case Boolean, Integer, Decimal:
		v.kind = Decimal
		return v.canonical()
	case Float, Double:
		return parseExact(strconv.AppendFloat(nil, v.Float(), 'f', -1, v.kind.bits()), Decimal).canonical()
	}
	return Value{}
}

func castInteger(v Value) Value {
	switch v.kind {
	case String:
		return parseExact(v.collapsed(), Integer)
	case Boolean, Integer:
		return Value{kind: Integer, n: v.n, wide: v.wide}
	}
	switch v = castDecimal(v); {
	case v.kind == Error:
		return v
	case v.wide == nil && int(v.small) < len(powersOfTen):
		return NewInteger(v.n / powersOfTen[v.small])
	}
	digits := v.digits(v.small)
	return exact(Integer, digits.Quo(digits, bigPower(v.small)), 0)
}

func castDerivedInteger(name string) Function {
	return unary(func(v Value) Value {
		v = integerTypes[name].check(castInteger(v))
		if v.kind != Error {
			v.text, v.tag = v.Lexical(), []byte(xsd+name)
		}
		return v
	})
}

func castTime(kind Kind) Function {
	return unary(func(v Value) Value {
		switch {
		case v.kind == String:
			return parseTime(v.collapsed(), kind)
		case v.kind == kind || v.kind == DateTime || v.kind == Date && kind != Time:
			return v.showing(v.calendar(), kind)
		}
		return Value{}
	})
}
