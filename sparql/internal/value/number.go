package value

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
)

const (
	// maxDigits bounds exact numbers, whose arithmetic is quadratic.
	maxDigits = 10_000
	// quotientDigits is how many digits a quotient keeps: after the point, and significant.
	quotientDigits = 18
)

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// An integerType is the bounds of a type derived from xsd:integer. The zero Value stands for no bound.
type integerType struct{ least, most Value }

var integerTypes = map[string]integerType{
	"long":               {NewInteger(math.MinInt64), NewInteger(math.MaxInt64)},
	"int":                {NewInteger(math.MinInt32), NewInteger(math.MaxInt32)},
	"short":              {NewInteger(math.MinInt16), NewInteger(math.MaxInt16)},
	"byte":               {NewInteger(math.MinInt8), NewInteger(math.MaxInt8)},
	"unsignedLong":       {NewInteger(0), exact(Integer, new(big.Int).SetUint64(math.MaxUint64), 0)},
	"unsignedInt":        {NewInteger(0), NewInteger(math.MaxUint32)},
	"unsignedShort":      {NewInteger(0), NewInteger(math.MaxUint16)},
	"unsignedByte":       {NewInteger(0), NewInteger(math.MaxUint8)},
	"nonNegativeInteger": {least: NewInteger(0)},
	"positiveInteger":    {least: NewInteger(1)},
	"nonPositiveInteger": {most: NewInteger(0)},
	"negativeInteger":    {most: NewInteger(-1)},
}

func (t integerType) check(v Value) Value {
	if v.kind != Integer || t.least.kind != Error && compareExact(v, t.least) < 0 || t.most.kind != Error && compareExact(v, t.most) > 0 {
		return Value{}
	}
	return v
}

func cutSign(lexical []byte) (rest []byte, negative bool) {
	if len(lexical) > 0 && (lexical[0] == '-' || lexical[0] == '+') {
		return lexical[1:], lexical[0] == '-'
	}
	return lexical, false
}

func allDigits(text []byte) bool {
	for _, c := range text {
		if c < '0' || c > '9' {
			return false
		}
	}
	return true
}

func parseExact(lexical []byte, kind Kind) Value {
	unsigned, negative := cutSign(lexical)
	whole, fraction, point := bytes.Cut(unsigned, []byte("."))
	count := len(whole) + len(fraction)
	if count == 0 || count > maxDigits || point && kind == Integer || !allDigits(whole) || !allDigits(fraction) {
		return Value{}
	}
	v := Value{kind: kind, small: int32(len(fraction))}
	if count < len(powersOfTen) {
		for _, c := range unsigned {
			if c != '.' {
				v.n = v.n*10 + int64(c-'0')
			}
		}
		if negative {
			v.n = -v.n
		}
		return v
	}
	digits, _ := new(big.Int).SetString(string(whole)+string(fraction), 10)
	if negative {
		digits.Neg(digits)
	}
	return exact(kind, digits, v.small)
}

func parseFloating(lexical []byte, kind Kind) Value {
	if unsigned, _ := cutSign(lexical); string(unsigned) != "INF" && string(lexical) != "NaN" {
		for _, c := range unsigned {
			if (c < '0' || c > '9') && c != '.' && c|0x20 != 'e' && c != '+' && c != '-' {
				return Value{}
			}
		}
	}
	f, err := strconv.ParseFloat(string(lexical), kind.bits())
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return Value{}
	}
	return floating(kind, f)
}

func (k Kind) bits() int {
	if k == Float {
		return 32
	}
	return 64
}

func floating(kind Kind, f float64) Value {
	if kind == Float {
		f = float64(float32(f))
	}
	return Value{kind: kind, n: int64(math.Float64bits(f))}
}

// exact returns the number digits / 10^places.
func exact(kind Kind, digits *big.Int, places int32) Value {
	switch {
	case places > maxDigits || digits.BitLen() > maxDigits*10/3:
		return Value{}
	case digits.IsInt64():
		return Value{kind: kind, n: digits.Int64(), small: places}
	default:
		return Value{kind: kind, wide: digits, small: places}
	}
}

// canonical returns a number as if it had been computed: a Decimal then has one
// digit after its point, or as many more as it needs.
func (v Value) canonical() Value {
	v.text, v.tag = nil, nil
	if v.kind != Decimal {
		return v
	}
	if v.small == 0 {
		if n, ok := v.scaled(1); ok {
			return Value{kind: Decimal, n: n, small: 1}
		}
		return exact(Decimal, v.digits(1), 1)
	}
	for v.wide != nil && v.small > 1 {
		shorter, last := new(big.Int).QuoRem(v.wide, big.NewInt(10), new(big.Int))
		if last.Sign() != 0 {
			return v
		}
		v = exact(Decimal, shorter, v.small-1)
	}
	for v.small > 1 && v.n%10 == 0 {
		v.n, v.small = v.n/10, v.small-1
	}
	return v
}

func bigPower(n int32) *big.Int {
	if int(n) < len(powersOfTen) {
		return big.NewInt(powersOfTen[n])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// digits returns v times 10^places, where places is no less than v's own.
func (v Value) digits(places int32) *big.Int {
	n := v.wide
	if n == nil {
		n = big.NewInt(v.n)
	}
	return new(big.Int).Mul(n, bigPower(places-v.small))
}

// scaled returns v times 10^places as an int64, if that is so small that the sum of two cannot overflow.
func (v Value) scaled(places int32) (int64, bool) {
	shift := int(places - v.small)
	if v.wide != nil || shift >= len(powersOfTen) {
		return 0, false
	}
	limit := powersOfTen[len(powersOfTen)-1-shift]
	return v.n * powersOfTen[shift], -limit < v.n && v.n < limit
}

func (v Value) sign() int {
	if v.wide != nil {
		return v.wide.Sign()
	}
	return cmp.Compare(v.n, 0)
}

// Float returns the float64 nearest to a number.
func (v Value) Float() float64 {
	switch {
	case v.kind >= Float:
		return math.Float64frombits(uint64(v.n))
	case v.wide == nil && int(v.small) < len(powersOfTen) && -1<<53 < v.n && v.n < 1<<53:
		return float64(v.n) / float64(powersOfTen[v.small])
	}
	f, _ := v.rational().Float64()
	return f
}

// rational returns a finite number exactly.
func (v Value) rational() *big.Rat {
	if v.kind >= Float {
		return new(big.Rat).SetFloat64(v.Float())
	}
	return new(big.Rat).SetFrac(v.digits(v.small), bigPower(v.small))
}

// promoted returns a number as a Float or a Double would hold it.
func (v Value) promoted(kind Kind) float64 { return floating(kind, v.Float()).Float() }

// roughly returns an Integer or a Decimal to within a few units in the last place of a float64, or an infinity.
func (v Value) roughly() float64 {
	digits := float64(v.n)
	if v.wide != nil {
		digits = 0
		for _, word := range slices.Backward(v.wide.Bits()) {
			digits = math.Ldexp(digits, bits.UintSize) + float64(word)
		}
		digits *= float64(v.wide.Sign())
	}
	return digits * math.Pow10(-int(v.small))
}

func compareExact(a, b Value) int {
	places := max(a.small, b.small)
	if x, ok := a.scaled(places); ok {
		if y, ok := b.scaled(places); ok {
			return cmp.Compare(x, y)
		}
	}
	// Most numbers are so far apart that their nearest floats decide.
	if x, y := a.roughly(), b.roughly(); math.Abs(x-y) > 1e-9*(math.Abs(x)+math.Abs(y)) && max(a.small, b.small) < 100 {
		return cmp.Compare(x, y)
	}
	return a.digits(places).Cmp(b.digits(places))
}

func (v Value) appendExact(dst []byte) []byte {
	var digits []byte
	if v.wide != nil {
		digits = v.wide.Append(nil, 10)
	} else {
		digits = strconv.AppendInt(make([]byte, 0, 24), v.n, 10)
	}
	digits, negative := cutSign(digits)
	if negative {
		dst = append(dst, '-')
	}
	point := len(digits) - int(v.small)
	switch {
	case v.small == 0:
		return append(dst, digits...)
	case point > 0:
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	default:
		return append(append(append(dst, "0."...), bytes.Repeat([]byte("0"), -point)...), digits...)
	}
}

// appendFloating appends XSD's canonical form, such as 1.0E-3.
func (v Value) appendFloating(dst []byte) []byte {
	switch f := v.Float(); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "INF"...)
	case math.IsInf(f, -1):
		return append(dst, "-INF"...)
	}
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(nil, v.Float(), 'E', -1, v.kind.bits()), []byte("E"))
	dst = append(dst, mantissa...)
	if !bytes.Contains(mantissa, []byte(".")) {
		dst = append(dst, ".0"...)
	}
	power, _ := strconv.ParseInt(string(exponent), 10, 32)
	return strconv.AppendInt(append(dst, 'E'), power, 10)
}
