package value

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// widestZone is how far, in seconds, a time without a zone may be from UTC.
const widestZone = 14 * 60 * 60

var timeShape = regexp.MustCompile(
	`^(-?(?:[1-9]\d{4,8}|\d{4}))-(\d\d)-(\d\d)(?:T(\d\d):([0-5]\d):([0-5]\d)(?:\.(\d+))?)?(Z|[+-](?:(?:0\d|1[0-3]):[0-5]\d|14:00))?$`)

func parseTime(lexical []byte, kind Kind) Value {
	parts := timeShape.FindSubmatch(lexical)
	if parts == nil || (parts[4] == nil) != (kind == Date) {
		return Value{}
	}
	number := func(digits []byte) int {
		n, _ := strconv.Atoi(string(digits))
		return n
	}
	month, day := time.Month(number(parts[2])), number(parts[3])
	date := time.Date(number(parts[1]), month, day, 0, 0, 0, 0, time.UTC)
	v := Value{kind: kind, n: date.Unix()}
	if kind == DateTime {
		seconds := number(parts[4])*3600 + number(parts[5])*60 + number(parts[6])
		nanoseconds := []byte("000000000")
		copy(nanoseconds, parts[7])
		v.n, v.small = v.n+int64(seconds), int32(number(nanoseconds))
		if seconds > 24*3600 || seconds == 24*3600 && v.small > 0 {
			return Value{}
		}
	}
	if date.Month() != month || date.Day() != day {
		return Value{}
	}
	zone := parts[8]
	v.zoned = zone != nil
	if len(zone) > 1 {
		v.zone = int16(number(zone[1:3])*60 + number(zone[4:]))
		if zone[0] == '-' {
			v.zone = -v.zone
		}
		v.n -= int64(v.zone) * 60
	}
	return v
}

// NewDateTime returns an xsd:dateTime in UTC.
func NewDateTime(t time.Time) Value {
	return Value{kind: DateTime, n: t.Unix(), small: int32(t.Nanosecond()), zoned: true}
}

// Unix returns a time's seconds since 1970, taking one without a zone to be in UTC.
func (v Value) Unix() int64 { return v.n }

func (v Value) isTime() bool { return v.kind == DateTime || v.kind == Date }

// clock returns what a calendar and a clock in v's zone show.
func (v Value) clock() time.Time { return time.Unix(v.n+int64(v.zone)*60, int64(v.small)).UTC() }

func (v Value) appendTime(dst []byte) []byte {
	layout := "2006-01-02T15:04:05.999999999"
	if v.kind == Date {
		layout = time.DateOnly
	}
	return v.appendZone(v.clock().AppendFormat(dst, layout))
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

func orderTimes(a, b Value) int { return cmp.Or(cmp.Compare(a.n, b.n), cmp.Compare(a.small, b.small)) }

// compareTimes is XSD's partial order: a time without a zone compares with one
// that has a zone only if every zone would give the same outcome.
func compareTimes(a, b Value) Outcome {
	if a.zoned != b.zoned && max(a.n-b.n, b.n-a.n) <= widestZone {
		return Incomparable
	}
	return outcomeOf(orderTimes(a, b))
}

func timeField(field func(time.Time) int) Function {
	return unary(func(v Value) Value {
		if !v.isTime() {
			return Value{}
		}
		return NewInteger(int64(field(v.clock())))
	})
}

func seconds(v Value) Value {
	if !v.isTime() {
		return Value{}
	}
	return Value{kind: Decimal, n: int64(v.clock().Second())*1e9 + int64(v.small), small: 9}.canonical()
}

func timezone(v Value) Value {
	if !v.isTime() || !v.zoned {
		return Value{}
	}
	var text bytes.Buffer
	minutes := v.zone
	if minutes < 0 {
		text.WriteByte('-')
		minutes = -minutes
	}
	text.WriteString("PT")
	if minutes >= 60 {
		fmt.Fprintf(&text, "%dH", minutes/60)
	}
	if minutes%60 != 0 {
		fmt.Fprintf(&text, "%dM", minutes%60)
	}
	if minutes == 0 {
		text.WriteString("0S")
	}
	return Value{kind: Other, text: text.Bytes(), tag: []byte(xsd + "dayTimeDuration")}
}

func tz(v Value) Value {
	if !v.isTime() {
		return Value{}
	}
	return NewString(v.appendZone(nil))
}
