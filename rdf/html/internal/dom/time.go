package dom

import (
	"regexp"

	"github.com/lodestone/lodestone/rdf"
)

const (
	year  = `-?\d{4,}`
	date  = year + `-\d\d-\d\d`
	clock = `\d\d:\d\d:\d\d(?:\.\d+)?`
	zone  = `(?:Z|[+-]\d\d:\d\d)?`
)

var timeTypes = []struct {
	name string
	form *regexp.Regexp
}{
	{"date", regexp.MustCompile(`^` + date + zone + `$`)},
	{"dateTime", regexp.MustCompile(`^` + date + `T` + clock + zone + `$`)},
	{"time", regexp.MustCompile(`^` + clock + zone + `$`)},
	{"gYear", regexp.MustCompile(`^` + year + `$`)},
	{"gYearMonth", regexp.MustCompile(`^` + year + `-\d\d$`)},
	{"duration", regexp.MustCompile(`^-?P(?:(?:\d+[YMD])+|(?:\d+[YMD])*T(?:\d+[HM]|\d+(?:\.\d+)?S)+)$`)},
}

// Time returns the value of a time element, with the XSD type that its form shows, if any.
func (p *Page) Time(text, language string) rdf.Term {
	for _, t := range timeTypes {
		if t.form.MatchString(text) {
			return p.Terms.Typed(text, rdf.XSD+t.name)
		}
	}
	return p.String(text, language)
}
