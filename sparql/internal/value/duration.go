package value

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"strconv"
)

// A Duration's months, seconds and nanoseconds never differ in sign. Its tag is one of these, or nil for xsd:duration.
var (
	dayTimeDuration   = []byte(xsd + "dayTimeDuration")
	yearMonthDuration = []byte(xsd + "yearMonthDuration")
)

// maxSeconds bounds durations, so that adding one to a time cannot overflow.
const maxSeconds = 1e18

var durationShape = regexp.MustCompile(
	`^(-)?P(?:(\d{1,9})Y)?(?:(\d{1,10})M)?(?:(\d{1,13})D)?(T(?:(\d{1,14})H)?(?:(\d{1,16})M)?(?:(\d{1,18})(\.\d+)?S)?)?$`)

// parseDuration reads a value of the duration type that has the given local name.
func parseDuration(text []byte, name string) Value {
	parts := durationShape.FindSubmatch(text)
	if parts == nil || bytes.HasSuffix(text, []byte("P")) || bytes.HasSuffix(text, []byte("T")) ||
		name == "dayTimeDuration" && (parts[2] != nil || parts[3] != nil) || name == "yearMonthDuration" && (parts[4] != nil || parts[5] != nil) {
		return Value{}
	}
	sign := int64(1 - 2*len(parts[1]))
	seconds := numberOf(parts[4])*secondsPerDay + numberOf(parts[6])*3600 + numberOf(parts[7])*60 + numberOf(parts[8])
	nanoseconds, _ := cutFraction(parts[9])
	return newDuration([]byte(xsd+name), sign*(numberOf(parts[2])*12+numberOf(parts[3])), sign*seconds, sign*int64(nanoseconds))
}

// newDuration returns the error if the months and the seconds go different ways, which XSD cannot write.
func newDuration(datatype []byte, months, seconds, nanoseconds int64) Value {
	seconds, nanoseconds = seconds+nanoseconds/1e9, nanoseconds%1e9
	if sign := int64(cmp.Compare(seconds, 0)); sign*nanoseconds < 0 {
		seconds, nanoseconds = seconds-sign, nanoseconds+sign*1e9
	}
	if max(months, -months) > math.MaxInt32 || max(seconds, -seconds) > maxSeconds || months*int64(cmp.Compare(cmp.Or(seconds, nanoseconds), 0)) < 0 {
		return Value{}
	}
	return Value{kind: Duration, large: int32(months), n: seconds, small: int32(nanoseconds), tag: datatype}
}

func (v Value) negated() Value { return newDuration(v.tag, -int64(v.large), -v.n, -int64(v.small)) }

// seconds returns a duration's seconds as a decimal.
func (v Value) seconds() Value {
	return Add(NewInteger(v.n), Value{kind: Decimal, n: int64(v.small), small: 9})
}

func (v Value) appendDuration(dst []byte) []byte {
	if v.large < 0 || v.n < 0 || v.small < 0 {
		return v.negated().appendDuration(append(dst, '-'))
	}
	part := func(n int64, unit byte) {
		if n > 0 {
			dst = append(strconv.AppendInt(dst, n, 10), unit)
		}
	}
	zero := v.large == 0 && v.n == 0 && v.small == 0
	if zero && bytes.Equal(v.tag, yearMonthDuration) {
		return append(dst, "P0M"...)
	}
	dst = append(dst, 'P')
	part(int64(v.large/12), 'Y')
	part(int64(v.large%12), 'M')
	part(v.n/secondsPerDay, 'D')
	if zero || v.n%secondsPerDay > 0 || v.small > 0 {
		dst = append(dst, 'T')
	}
	part(v.n%secondsPerDay/3600, 'H')
	part(v.n%3600/60, 'M')
	if zero || v.n%60 > 0 || v.small > 0 {
		dst = append(appendFraction(strconv.AppendInt(dst, v.n%60, 10), v.small), 'S')
	}
	return dst
}

// durationOrigins are the times from which XSD measures durations to compare them.
var durationOrigins = [...]calendar{{year: 1696, month: 9, day: 1}, {year: 1697, month: 2, day: 1}, {year: 1903, month: 3, day: 1}, {year: 1903, month: 7, day: 1}}

func orderDurationsFrom(origin calendar, a, b Value) int {
	start := Value{}.showing(origin, DateTime)
	return orderTimes(addToTime(start, a), addToTime(start, b))
}

// compareDurations is XSD's partial order, in which a month is neither more nor less than 30 days.
func compareDurations(a, b Value) Outcome {
	if a.large == b.large {
		return outcomeOf(orderTimes(a, b))
	}
	sign := orderDurationsFrom(durationOrigins[0], a, b)
	for _, origin := range durationOrigins[1:] {
		if sign == 0 || orderDurationsFrom(origin, a, b) != sign {
			return Incomparable
		}
	}
	return outcomeOf(sign)
}

// addToTime adds the months, staying within the month that they lead to, and then the seconds.
func addToTime(t, d Value) Value {
	if t.kind == Time && d.large != 0 || t.kind > YearMonth {
		return Value{}
	}
	c := t.calendar()
	months := int64(c.month-1) + int64(d.large)
	month := (months%12 + 12) % 12
	c.year, c.month = c.year+(months-month)/12, int(month)+1
	c.day = min(c.day, daysIn(c.year, c.month))
	moved, nanoseconds := t.showing(c, DateTime), int64(t.small)+int64(d.small)+1e9
	moved.n, moved.small = moved.n+d.n+nanoseconds/1e9-1, int32(nanoseconds%1e9)
	return t.showing(moved.calendar(), t.kind)
}

// addTimes is + for times and durations.
func addTimes(a, b Value) Value {
	switch {
	case a.isTime() && b.kind == Duration:
		return addToTime(a, b)
	case a.kind == Duration && b.isTime():
		return addToTime(b, a)
	case a.kind != Duration || b.kind != Duration:
		return Value{}
	case !bytes.Equal(a.tag, b.tag):
		a.tag = nil
	}
	return newDuration(a.tag, int64(a.large)+int64(b.large), a.n+b.n, int64(a.small)+int64(b.small))
}

// subtractTimes is - for times and durations. A time without a zone is taken to be in UTC.
func subtractTimes(a, b Value) Value {
	switch {
	case b.kind == Duration:
		return addTimes(a, b.negated())
	case a.isTime() && a.kind == b.kind && a.large == b.large:
		return newDuration(dayTimeDuration, 0, a.n-b.n, int64(a.small)-int64(b.small))
	}
	return Value{}
}

// scaleDuration multiplies or divides a duration by a number, to the nearest month and nanosecond.
func scaleDuration(d, factor Value, scale func(a, b Value) Value) Value {
	if !factor.IsNumeric() {
		return Value{}
	}
	factor = castDecimal(factor)
	total := scale(d.seconds(), factor)
	months, seconds := castInteger(round(scale(NewInteger(int64(d.large)), factor))), castInteger(total)
	if months.kind == Error || months.wide != nil || seconds.kind == Error || seconds.wide != nil {
		return Value{}
	}
	return newDuration(d.tag, months.n, seconds.n, castInteger(round(Multiply(Add(total, negate(seconds)), NewInteger(1e9)))).n)
}

// durationRatio divides two durations that have only months, or none.
func durationRatio(a, b Value) Value {
	switch {
	case a.large == 0 && b.large == 0:
		return Divide(a.seconds(), b.seconds())
	case a.n == 0 && a.small == 0 && b.n == 0 && b.small == 0:
		return Divide(NewInteger(int64(a.large)), NewInteger(int64(b.large)))
	}
	return Value{}
}

func castDuration(name string) Function {
	datatype := []byte(xsd + name)
	return unary(func(v Value) Value {
		switch {
		case v.kind == String:
			return parseDuration(v.collapsed(), name)
		case v.kind != Duration:
			return Value{}
		case name == "dayTimeDuration":
			v.large = 0
		case name == "yearMonthDuration":
			v.n, v.small = 0, 0
		}
		v.text, v.tag = nil, datatype
		return v
	})
}

func durationField(field func(Value) Value) Function {
	return unary(func(v Value) Value {
		if v.kind != Duration {
			return Value{}
		}
		return field(v)
	})
}
