package value

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	// widestZone is how far, in seconds, a time without a zone may be from UTC.
	widestZone = 14 * 60 * 60
	// eonYears is how many years a time's seconds reach, either way. The calendar repeats
	// every 400 years, so what is left of a larger year has the same leap day.
	eonYears      = 100_000_000_000
	maxYearDigits = 18
)

var timeKinds = map[string]Kind{
	"dateTime": DateTime, "date": Date, "time": Time, "gYear": Year, "gYearMonth": YearMonth, "gMonth": Month, "gMonthDay": MonthDay, "gDay": Day,
}

// timeLayouts has a letter for each field that a kind of time is written with. A zone may follow.
var timeLayouts = [...]string{
	DateTime: "Y-M-DTh:m:s", Date: "Y-M-D", Time: "h:m:s", Year: "Y", YearMonth: "Y-M", Month: "--M", MonthDay: "--M-D", Day: "---D",
}

// A calendar is what a calendar and a clock show.
type calendar struct {
	year                                         int64
	month, day, hour, minute, second, nanosecond int
}

// field returns the two-digit field that a letter of a layout stands for, or nil.
func (c *calendar) field(letter byte) *int {
	switch letter {
	case 'M':
		return &c.month
	case 'D':
		return &c.day
	case 'h':
		return &c.hour
	case 'm':
		return &c.minute
	case 's':
		return &c.second
	}
	return nil
}

// referenceDay supplies the fields that a kind lacks. Its year is a leap year, and its month has 31 days.
var referenceDay = calendar{year: 1972, month: 1, day: 1}

func (v Value) calendar() calendar {
	t := time.Unix(v.n+int64(v.zone)*60, 0).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return calendar{int64(year) + int64(v.large)*eonYears, int(month), day, hour, minute, second, int(v.small)}
}

// showing returns the time of a kind that shows c in v's zone. It drops the fields that the kind lacks.
func (v Value) showing(c calendar, kind Kind) Value {
	kept := referenceDay
	for _, letter := range []byte(timeLayouts[kind]) {
		if field := kept.field(letter); field != nil {
			*field = *c.field(letter)
		}
		switch letter {
		case 'Y':
			kept.year = c.year
		case 's':
			kept.nanosecond = c.nanosecond
		}
	}
	if kind == Time {
		kept.hour %= 24
	}
	t := time.Date(int(kept.year%eonYears), time.Month(kept.month), kept.day, kept.hour, kept.minute, kept.second, 0, time.UTC)
	return Value{kind: kind, zoned: v.zoned, zone: v.zone, n: t.Unix() - int64(v.zone)*60, small: int32(kept.nanosecond), large: int32(kept.year / eonYears)}
}

func daysIn(year int64, month int) int {
	return time.Date(int(year%400), time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

// cutDigits splits text after its leading digits.
func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return text[:n], text[n:]
}

func numberOf(digits []byte) (n int64) {
	for _, c := range digits {
		n = n*10 + int64(c-'0')
	}
	return n
}

// cutFraction reads the nanoseconds of a point and digits, if text starts with them.
func cutFraction(text []byte) (nanoseconds int, rest []byte) {
	after, point := bytes.CutPrefix(text, []byte("."))
	digits, after := cutDigits(after)
	if !point || len(digits) == 0 {
		return 0, text
	}
	digits = digits[:min(len(digits), 9)]
	return int(numberOf(digits) * powersOfTen[9-len(digits)]), after
}

func parseTime(text []byte, kind Kind) Value {
	c := referenceDay
	for _, letter := range []byte(timeLayouts[kind]) {
		switch field := c.field(letter); {
		case letter == 'Y':
			unsigned, negative := bytes.CutPrefix(text, []byte("-"))
			digits, rest := cutDigits(unsigned)
			if len(digits) < 4 || len(digits) > maxYearDigits || len(digits) > 4 && digits[0] == '0' {
				return Value{}
			}
			c.year, text = numberOf(digits), rest
			if negative {
				c.year = -c.year
			}
		case field != nil && len(text) >= 2 && allDigits(text[:2]):
			*field, text = int(numberOf(text[:2])), text[2:]
			if letter == 's' {
				c.nanosecond, text = cutFraction(text)
			}
		case field == nil && len(text) > 0 && text[0] == letter:
			text = text[1:]
		default:
			return Value{}
		}
	}
	zone, ok := parseZone(text)
	if !ok || c.month < 1 || c.month > 12 || c.day < 1 || c.day > 28 && c.day > daysIn(c.year, c.month) ||
		c.hour > 24 || c.minute > 59 || c.second > 59 || c.hour == 24 && c.minute+c.second+c.nanosecond > 0 {
		return Value{}
	}
	return zone.showing(c, kind)
}

// parseZone returns a Value that has only a zone, or for no text, none.
func parseZone(text []byte) (zone Value, ok bool) {
	if len(text) == 0 || string(text) == "Z" {
		return Value{zoned: len(text) > 0}, true
	}
	rest, negative := cutSign(text)
	if len(text) != 6 || len(rest) != 5 || rest[2] != ':' || !allDigits(rest[:2]) || !allDigits(rest[3:]) {
		return Value{}, false
	}
	minutes := numberOf(rest[:2])*60 + numberOf(rest[3:])
	zone = Value{zoned: true, zone: int16(minutes)}
	if negative {
		zone.zone = -zone.zone
	}
	return zone, numberOf(rest[3:]) < 60 && minutes*60 <= widestZone
}

// NewDateTime returns an xsd:dateTime in UTC.
func NewDateTime(t time.Time) Value {
	return Value{kind: DateTime, n: t.Unix(), small: int32(t.Nanosecond()), zoned: true}
}

// Unix returns a time's seconds since 1970, or the nearest number that there is. One without a zone is taken to be in UTC.
func (v Value) Unix() int64 {
	if v.large != 0 {
		return int64(cmp.Compare(v.large, 0)) * math.MaxInt64
	}
	return v.n
}

func (v Value) isTime() bool { return DateTime <= v.kind && v.kind <= Day }

func (v Value) appendTime(dst []byte) []byte {
	c := v.calendar()
	for _, letter := range []byte(timeLayouts[v.kind]) {
		switch field := c.field(letter); {
		case letter == 'Y' && c.year < 0:
			dst = fmt.Appendf(dst, "-%04d", -c.year)
		case letter == 'Y':
			dst = fmt.Appendf(dst, "%04d", c.year)
		case field == nil:
			dst = append(dst, letter)
		default:
			dst = append(dst, '0'+byte(*field/10), '0'+byte(*field%10))
		}
	}
	return v.appendZone(appendFraction(dst, v.small))
}

func appendFraction(dst []byte, nanoseconds int32) []byte {
	if nanoseconds == 0 {
		return dst
	}
	return bytes.TrimRight(fmt.Appendf(dst, ".%09d", nanoseconds), "0")
}

func (v Value) appendZone(dst []byte) []byte {
	switch {
	case !v.zoned:
		return dst
	case v.zone == 0:
		return append(dst, 'Z')
	case v.zone < 0:
		return fmt.Appendf(dst, "-%02d:%02d", -v.zone/60, -v.zone%60)
	default:
		return fmt.Appendf(dst, "+%02d:%02d", v.zone/60, v.zone%60)
	}
}

func orderTimes(a, b Value) int {
	return cmp.Or(cmp.Compare(a.large, b.large), cmp.Compare(a.n, b.n), cmp.Compare(a.small, b.small))
}

// compareTimes is XSD's partial order: a time without a zone compares with one
// that has a zone only if every zone would give the same outcome.
func compareTimes(a, b Value) Outcome {
	if a.zoned != b.zoned && a.large == b.large && max(a.n-b.n, b.n-a.n) <= widestZone {
		return Incomparable
	}
	return outcomeOf(orderTimes(a, b))
}

// has reports whether v is a time with the field that a letter of a layout stands for. A date has those of its midnight.
func (v Value) has(letter byte) bool {
	return v.kind == DateTime || v.kind == Date || v.isTime() && bytes.IndexByte([]byte(timeLayouts[v.kind]), letter) >= 0
}

func timeField(letter byte) Function {
	return unary(func(v Value) Value {
		if !v.has(letter) {
			return Value{}
		}
		switch c := v.calendar(); letter {
		case 'Y':
			return NewInteger(c.year)
		case 's':
			return Value{kind: Decimal, n: int64(c.second)*1e9 + int64(v.small), small: 9}.canonical()
		default:
			return NewInteger(int64(*c.field(letter)))
		}
	})
}

func timezone(v Value) Value {
	if !v.isTime() || !v.zoned {
		return Value{}
	}
	return newDuration(dayTimeDuration, 0, int64(v.zone)*60, 0)
}

func tz(v Value) Value {
	if !v.isTime() {
		return Value{}
	}
	return NewString(v.appendZone(nil))
}

// adjust moves a time to a zone, by default UTC. A time that has none is put in it, and an empty string takes the zone away.
func adjust(_ *Context, args []Value) Value {
	v, zone := args[0], Value{zoned: true}
	if !v.isTime() {
		return Value{}
	}
	if len(args) == 2 {
		switch offset := args[1]; {
		case offset.kind == String && len(offset.text) == 0:
			zone.zoned = false
		case offset.kind != Duration || offset.large != 0 || offset.small != 0 || offset.n%60 != 0 || max(offset.n, -offset.n) > widestZone:
			return Value{}
		default:
			zone.zone = int16(offset.n / 60)
		}
	}
	if v.zoned && zone.zoned {
		v.zone = zone.zone
	}
	return zone.showing(v.calendar(), v.kind)
}
