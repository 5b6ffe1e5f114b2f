// Package report lays out figures for people: as tables, and as a page with charts.
package report

import (
	_ "embed" // for the page's template
	"html/template"
	"io"
	"strconv"

	"github.com/lodestone/lodestone/internal/base/units"
)

// A Page is a whole report.
type Page struct {
	Title    string
	Facts    []Fact
	Stopped  string // why the figures are incomplete, if they are
	Sections []Section
}

// A Fact is a circumstance of the measurement.
type Fact struct{ Name, Value string }

// A Section is a table, what follows from it, and its charts.
type Section struct {
	Title    string
	Headings []string
	Rows     [][]string
	Notes    []string
	Charts   []Chart
}

// Row adds a row.
func (s *Section) Row(cells ...string) { s.Rows = append(s.Rows, cells) }

//go:embed page.html
var pageSource string

// WriteHTML writes one file that needs no other, and runs no script.
func (p Page) WriteHTML(w io.Writer) error {
	page, err := template.New("").Parse(pageSource)
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}

// Figure writes a measurement to about three digits, and 0 as a dash: not measured.
func Figure(value float64) string {
	switch {
	case value == 0:
		return "-"
	case value >= 99.95:
		return units.Number(int64(value + 0.5))
	case value >= 9.995:
		return strconv.FormatFloat(value, 'f', 1, 64)
	case value >= 0.1:
		return strconv.FormatFloat(value, 'f', 2, 64)
	default:
		return strconv.FormatFloat(value, 'f', 3, 64)
	}
}

// Ratio writes how many times b goes into a.
func Ratio(a, b float64) string {
	if a == 0 || b == 0 {
		return "-"
	}
	return Figure(a/b) + "x"
}
