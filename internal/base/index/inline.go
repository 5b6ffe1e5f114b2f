package index

import (
	"bytes"
	"strconv"
	"time"

	"github.com/lodestone/lodestone/rdf"
)

const (
	integerDigits = 17
	integerBias   = 1 << 59

	// A decimal's payload is its value in millionths, biased, and then 3 bits
	// that say how many digits followed the point, so "1.50" comes back whole.
	decimalDigits = 10
	decimalPlaces = 6
	decimalBias   = 1 << 56

	secondsBias   = 62167219200 // from the start of year 0 to 1970
	secondsPerDay = 24 * 60 * 60
)

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

// Inline returns the id that holds a literal's value, if AppendInline would
// give back exactly that literal.
func Inline(term rdf.Term) (ID, bool) {
	if term.Kind() != rdf.KindLiteral || term.IsString() {
		return None, false
	}
	lexical := term.Value()
	switch string(term.Datatype()) {
	case rdf.XSD + "integer":
		if n, places, ok := parseNumber(lexical, integerDigits); ok && places == 0 {
			return Integer(n)
		}
	case rdf.XSD + "decimal":
		if n, places, ok := parseNumber(lexical, decimalDigits); ok {
			millionths := n * powersOfTen[decimalPlaces-places]
			return NewID(TagDecimal, uint64(millionths+decimalBias)<<3|uint64(places)), true
		}
	case rdf.XSD + "boolean":
		if s := string(lexical); s == "true" || s == "false" {
			return Boolean(s == "true"), true
		}
	case rdf.XSD + "date":
		if seconds, ok := parseTime(lexical, "0000-00-00"); ok {
			return NewID(TagDate, seconds/secondsPerDay), true
		}
	case rdf.XSD + "dateTime":
		if seconds, ok := parseTime(lexical, "0000-00-00T00:00:00Z"); ok {
			return NewID(TagInstant, seconds), true
		}
	}
	return None, false
}

// Boolean returns the id of true or false.
func Boolean(b bool) ID {
	if b {
		return NewID(TagBoolean, 1)
	}
	return NewID(TagBoolean, 0)
}

// Integer returns the id of an xsd:integer, if it fits inline.
func Integer(n int64) (ID, bool) {
	if n <= -1e17 || n >= 1e17 {
		return None, false
	}
	return NewID(TagInteger, uint64(n+integerBias)), true
}

// Decimals returns the lowest and the highest id of the inline decimals whose
// value is so many millionths, which must be below 10^16 in size.
func Decimals(millionths int64) (first, last ID) {
	first = NewID(TagDecimal, uint64(millionths+decimalBias)<<3)
	return first, first + decimalPlaces
}

// Boolean returns the value of an id with TagBoolean.
func (id ID) Boolean() bool { return id.Payload() != 0 }

// Integer returns the value of an id with TagInteger.
func (id ID) Integer() int64 { return int64(id.Payload()) - integerBias }

// Millionths returns the value of an id with TagDecimal, times a million.
func (id ID) Millionths() int64 { return int64(id.Payload()>>3) - decimalBias }

// Time returns the value of an id with TagInstant, or the start in UTC of one with TagDate.
func (id ID) Time() time.Time { return time.Unix(id.Unix(), 0).UTC() }

// Unix returns Time in seconds since 1970.
func (id ID) Unix() int64 {
	seconds := int64(id.Payload())
	if id.Tag() == TagDate {
		seconds *= secondsPerDay
	}
	return seconds - secondsBias
}

// AppendInline appends the term that an inline id stands for.
func AppendInline(dst []byte, id ID) []byte {
	// A literal ends with its lexical form, so that can be appended to an empty one.
	switch id.Tag() {
	case TagBoolean:
		return strconv.AppendBool(rdf.AppendTyped(dst, "", rdf.XSD+"boolean"), id.Boolean())
	case TagInteger:
		return strconv.AppendInt(rdf.AppendTyped(dst, "", rdf.XSD+"integer"), id.Integer(), 10)
	case TagDecimal:
		return appendDecimal(rdf.AppendTyped(dst, "", rdf.XSD+"decimal"), id.Millionths(), int(id&7))
	case TagDate:
		return id.Time().AppendFormat(rdf.AppendTyped(dst, "", rdf.XSD+"date"), time.DateOnly)
	default:
		return id.Time().AppendFormat(rdf.AppendTyped(dst, "", rdf.XSD+"dateTime"), time.RFC3339)
	}
}

func appendDecimal(dst []byte, millionths int64, places int) []byte {
	if millionths < 0 {
		dst, millionths = append(dst, '-'), -millionths
	}
	dst = strconv.AppendInt(dst, millionths/1e6, 10)
	if places > 0 {
		dst = append(dst, '.')
	}
	for i := 1; i <= min(places, decimalPlaces); i++ {
		dst = append(dst, '0'+byte(millionths/powersOfTen[decimalPlaces-i]%10))
	}
	return dst
}

// parseNumber reads a number that has no plus sign, no needless leading zero and
// no bare point. It returns all its digits as one integer, and how many of them
// followed the point.
func parseNumber(lexical []byte, wholeDigits int) (n int64, places int, ok bool) {
	digits, negative := bytes.CutPrefix(lexical, []byte("-"))
	whole, fraction, point := bytes.Cut(digits, []byte("."))
	if len(whole) == 0 || len(whole) > wholeDigits || len(whole) > 1 && whole[0] == '0' ||
		point && len(fraction) == 0 || len(fraction) > decimalPlaces {
		return 0, 0, false
	}
	for _, part := range [...][]byte{whole, fraction} {
		for _, c := range part {
			if c < '0' || c > '9' {
				return 0, 0, false
			}
			n = n*10 + int64(c-'0')
		}
	}
	if negative {
		return -n, len(fraction), n != 0
	}
	return n, len(fraction), true
}

// parseTime reads a valid time of the given shape, in which 0 stands for a
// digit, and returns it in seconds from the start of year 0.
func parseTime(lexical []byte, shape string) (seconds uint64, ok bool) {
	if len(lexical) != len(shape) {
		return 0, false
	}
	var fields [7]int
	field := 0
	for i, c := range lexical {
		switch {
		case shape[i] == '0' && '0' <= c && c <= '9':
			fields[field] = fields[field]*10 + int(c-'0')
		case shape[i] == c:
			field++
		default:
			return 0, false
		}
	}
	month, day, hour, minute, second := time.Month(fields[1]), fields[2], fields[3], fields[4], fields[5]
	t := time.Date(fields[0], month, day, hour, minute, second, 0, time.UTC)
	if _, m, d := t.Date(); m != month || d != day || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	return uint64(t.Unix() + secondsBias), true
}
