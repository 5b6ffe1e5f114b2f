// Package xsd judges literals as the query engine does: their order, whether their
// lexical forms suit their datatypes, and XPath's regular expressions.
package xsd

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b by SPARQL's operators.
// It is not ok if they have no order, as a number and a string have none.
func Compare(a, b rdf.Term) (sign int, ok bool) {
	switch value.Compare(value.Of(a), value.Of(b)) {
	case value.Less:
		return -1, true
	case value.Same:
		return 0, true
	case value.Greater:
		return 1, true
	}
	return 0, false
}

// computed holds the datatypes whose values the engine parses.
var computed = map[string]bool{
	"integer": true, "decimal": true, "double": true, "float": true, "boolean": true, "dateTime": true, "dateTimeStamp": true, "date": true,
	"long": true, "int": true, "short": true, "byte": true, "unsignedLong": true, "unsignedInt": true, "unsignedShort": true, "unsignedByte": true,
	"nonNegativeInteger": true, "positiveInteger": true, "nonPositiveInteger": true, "negativeInteger": true,
}

const (
	year    = `-?([1-9]\d{3,}|0\d{3})`
	month   = `(0[1-9]|1[0-2])`
	day     = `(0[1-9]|[12]\d|3[01])`
	zone    = `(Z|[+-]((0\d|1[0-3]):[0-5]\d|14:00))?`
	clock   = `T(\d+H(\d+M)?(\d+(\.\d+)?S)?|\d+M(\d+(\.\d+)?S)?|\d+(\.\d+)?S)`
	months  = `(\d+Y(\d+M)?|\d+M)`
	dayTime = `(\d+D(` + clock + `)?|` + clock + `)`
)

// lexicalSpaces holds the forms of other datatypes (XML Schema 1.1, part 2, section 3).
var lexicalSpaces = map[string]*regexp.Regexp{
	"gYear":             whole(year + zone),
	"gYearMonth":        whole(year + "-" + month + zone),
	"gMonth":            whole("--" + month + zone),
	"gMonthDay":         whole("--" + month + "-" + day + zone),
	"gDay":              whole("---" + day + zone),
	"time":              whole(`(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?|24:00:00(\.0+)?)` + zone),
	"duration":          whole(`-?P(` + months + dayTime + `?|` + dayTime + `)`),
	"yearMonthDuration": whole(`-?P` + months),
	"dayTimeDuration":   whole(`-?P` + dayTime),
	"hexBinary":         whole(`([0-9a-fA-F]{2})*`),
	"language":          whole(`[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*`),
}

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }

// WellFormed reports whether a literal's lexical form is one of its datatype's. That of an unknown datatype always is.
func WellFormed(literal rdf.Term) bool {
	name, ok := bytes.CutPrefix(literal.Datatype(), []byte(rdf.XSD))
	if !ok {
		return true
	}
	if space := lexicalSpaces[string(name)]; space != nil {
		return space.Match(literal.Value())
	}
	return !computed[string(name)] || value.Of(literal).Kind() != value.Other
}

// A Matcher matches XPath's regular expressions, and remembers those that it has compiled.
// The zero Matcher is ready for one goroutine to use.
type Matcher struct{ context value.Context }

var regex, _ = value.Lookup("REGEX")

// Matches is SPARQL's REGEX. It fails if the pattern or its flags are not valid.
func (m *Matcher) Matches(text, pattern, flags []byte) (bool, error) {
	m.context.Err = nil
	matches, ok := regex.Call(&m.context, []value.Value{value.NewString(text), value.NewString(pattern), value.NewString(flags)}).Truth()
	if !ok {
		return false, cmp.Or(m.context.Err, errInvalidPattern)
	}
	return matches, nil
}

var errInvalidPattern = errors.New("the regular expression or its flags are not valid")
