package value

import (
	"math"
	"math/big"
	"math/bits"
)

// Add returns a + b.
func Add(a, b Value) Value {
	kind := max(a.kind, b.kind)
	switch {
	case !a.IsNumeric() || !b.IsNumeric():
		return Value{}
	case kind >= Float:
		return floating(kind, a.promoted(kind)+b.promoted(kind))
	}
	places := max(a.small, b.small)
	if x, ok := a.scaled(places); ok {
		if y, ok := b.scaled(places); ok {
			return Value{kind: kind, n: x + y, small: places}.canonical()
		}
	}
	sum := a.digits(places)
	return exact(kind, sum.Add(sum, b.digits(places)), places).canonical()
}

func negate(v Value) Value {
	switch {
	case !v.IsNumeric():
		return Value{}
	case v.kind >= Float:
		return floating(v.kind, -v.Float())
	case v.wide == nil && v.n != math.MinInt64:
		return Value{kind: v.kind, n: -v.n, small: v.small}.canonical()
	}
	digits := v.digits(v.small)
	return exact(v.kind, digits.Neg(digits), v.small).canonical()
}

// Multiply returns a * b.
func Multiply(a, b Value) Value {
	kind := max(a.kind, b.kind)
	short := func(v Value) bool { return v.wide == nil && -1<<31 < v.n && v.n < 1<<31 && v.small < maxDigits/2 }
	switch {
	case !a.IsNumeric() || !b.IsNumeric():
		return Value{}
	case kind >= Float:
		return floating(kind, a.promoted(kind)*b.promoted(kind))
	case short(a) && short(b):
		return Value{kind: kind, n: a.n * b.n, small: a.small + b.small}.canonical()
	}
	product := a.digits(a.small)
	return exact(kind, product.Mul(product, b.digits(b.small)), a.small+b.small).canonical()
}

// Divide returns a / b.
func Divide(a, b Value) Value {
	kind := max(a.kind, b.kind)
	switch {
	case !a.IsNumeric() || !b.IsNumeric():
		return Value{}
	case kind >= Float:
		return floating(kind, a.promoted(kind)/b.promoted(kind))
	case b.sign() == 0:
		return Value{}
	}
	a, b = a.canonical(), b.canonical()
	common := max(a.small, b.small)
	if x, ok := a.scaled(common); ok && a.small <= quotientDigits {
		if y, ok := b.scaled(common); ok {
			return divideSmall(x, y)
		}
	}
	x, y := a.digits(common), b.digits(common)
	leadingZeros := int32(max(0, len(new(big.Int).Abs(y).String())-len(new(big.Int).Abs(x).String())-1))
	places := max(quotientDigits+leadingZeros, a.small)
	return exact(Decimal, x.Quo(x.Mul(x, bigPower(places)), y), places).canonical()
}

// divideSmall is Divide for integers below 10^18 in size, by long division.
func divideSmall(x, y int64) Value {
	negative := x < 0 != (y < 0)
	x, y = max(x, -x), max(y, -y)
	zeros := int32(max(0, digitCount(y)-digitCount(x)-1))
	// The quotient's digits are high and then 18 more in low.
	upper, lower := bits.Mul64(uint64(x), uint64(powersOfTen[zeros]))
	high, rest := bits.Div64(upper, lower, uint64(y))
	upper, lower = bits.Mul64(rest, 1e18)
	low, _ := bits.Div64(upper, lower, uint64(y))
	places, lowDigits := quotientDigits+zeros, quotientDigits
	for _, n := range [...]int{16, 8, 4, 2, 1} {
		if unit := uint64(powersOfTen[n]); n <= lowDigits && places > int32(n) && low%unit == 0 {
			low, lowDigits, places = low/unit, lowDigits-n, places-int32(n)
		}
	}
	upper, lower = bits.Mul64(high, uint64(powersOfTen[lowDigits]))
	lower, carry := bits.Add64(lower, low, 0)
	v := Value{kind: Decimal, n: int64(lower), small: places}
	upper += carry
	if upper != 0 || v.n < 0 {
		v.n, v.wide = 0, new(big.Int).SetUint64(upper)
		v.wide.Lsh(v.wide, 64).Or(v.wide, new(big.Int).SetUint64(lower))
	}
	switch {
	case negative && v.wide != nil:
		v.wide.Neg(v.wide)
	case negative:
		v.n = -v.n
	}
	if v.wide != nil {
		return v
	}
	return v.canonical()
}

func digitCount(n int64) (count int) {
	for count = 1; count < len(powersOfTen) && n >= powersOfTen[count]; {
		count++
	}
	return count
}

func abs(v Value) Value {
	switch {
	case !v.IsNumeric():
		return Value{}
	case v.kind >= Float:
		return floating(v.kind, math.Abs(v.Float()))
	case v.sign() < 0:
		return negate(v)
	}
	return v.canonical()
}

func floor(v Value) Value {
	switch {
	case !v.IsNumeric():
		return Value{}
	case v.kind >= Float:
		return floating(v.kind, math.Floor(v.Float()))
	case v.wide == nil && int(v.small) < len(powersOfTen):
		unit := powersOfTen[v.small]
		whole := v.n / unit
		if v.n%unit < 0 {
			whole--
		}
		return Value{kind: v.kind, n: whole}.canonical()
	}
	digits := v.digits(v.small)
	return exact(v.kind, digits.Div(digits, bigPower(v.small)), 0).canonical()
}

func ceil(v Value) Value { return negate(floor(negate(v))) }

// round takes a half toward positive infinity, as fn:round does.
func round(v Value) Value {
	if v.kind == Decimal {
		return floor(Add(v, Value{kind: Decimal, n: 5, small: 1}))
	}
	if below := floor(v); v.kind < Float || !v.IsNumeric() || v.Float()-below.Float() < 0.5 {
		return below
	}
	return ceil(v)
}
