package results

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/lodestone/lodestone/rdf"
)

const (
	// measuredRows is how many rows are held back to choose the columns' widths.
	measuredRows = 200
	// widestColumn is the most that a column is padded to. A longer cell is written whole.
	widestColumn = 72
)

// tableEncoder aligns terms, written much as in Turtle, in columns.
type tableEncoder struct {
	prefixes []rdf.Prefix
	held     [][]string // the heading first; nil once it has been written
	widths   []int
	rows     int
	scratch  []byte
}

func (*tableEncoder) boolean(dst []byte, answer bool) []byte { return fmt.Appendf(dst, "%t\n", answer) }

func (e *tableEncoder) head(dst []byte, variables []string) []byte {
	e.prefixes, e.held, e.widths = rdf.CommonPrefixes(), [][]string{variables}, make([]int, len(variables))
	return dst
}

func (e *tableEncoder) row(dst []byte, terms []rdf.Term) ([]byte, error) {
	cells := make([]string, len(terms))
	for i, term := range terms {
		e.scratch = e.appendTerm(e.scratch[:0], term)
		cells[i] = escapeControls(e.scratch)
	}
	e.rows++
	if e.held == nil {
		return e.line(dst, cells), nil
	}
	e.held = append(e.held, cells)
	if e.rows == measuredRows {
		dst = e.release(dst)
	}
	return dst, nil
}

func (e *tableEncoder) tail(dst []byte) []byte {
	if e.held != nil {
		dst = e.release(dst)
	}
	if e.rows == 1 {
		return append(dst, "(1 row)\n"...)
	}
	return fmt.Appendf(dst, "(%d rows)\n", e.rows)
}

func (e *tableEncoder) release(dst []byte) []byte {
	rules := make([]string, len(e.widths))
	for i := range e.widths {
		for _, cells := range e.held {
			e.widths[i] = min(max(e.widths[i], displayWidth(cells[i])), widestColumn)
		}
		rules[i] = strings.Repeat("-", e.widths[i])
	}
	dst = e.line(e.line(dst, e.held[0]), rules)
	for _, cells := range e.held[1:] {
		dst = e.line(dst, cells)
	}
	e.held = nil
	return dst
}

func (e *tableEncoder) line(dst []byte, cells []string) []byte {
	padding := 0
	for i, cell := range cells {
		if cell != "" {
			dst, padding = append(append(dst, strings.Repeat(" ", padding)...), cell...), 0
		}
		padding += max(0, e.widths[i]-displayWidth(cell)) + 2
	}
	return append(dst, '\n')
}

func (e *tableEncoder) appendTerm(dst []byte, term rdf.Term) []byte {
	switch {
	case len(term) == 0 || isBareLiteral(term):
		return append(dst, term.Value()...)
	case term.Kind() == rdf.KindIRI:
		for _, prefix := range e.prefixes {
			local, ok := bytes.CutPrefix(term.Value(), []byte(prefix.Namespace))
			if ok && !bytes.ContainsFunc(local, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }) {
				return append(append(append(dst, prefix.Name...), ':'), local...)
			}
		}
	case term.Kind() == rdf.KindLiteral && !term.IsString():
		dst = rdf.String(string(term.Value())).AppendNTriples(dst)
		return e.appendTerm(append(dst, "^^"...), rdf.AppendIRI(nil, term.Datatype()))
	}
	return term.AppendNTriples(dst)
}

// escapeControls escapes the characters that could steer a terminal or reorder a line.
func escapeControls(text []byte) string {
	var out strings.Builder
	for _, r := range string(text) {
		if unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04X`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// displayWidth returns how many columns of a terminal some text takes.
func displayWidth(text string) int {
	columns := 0
	for _, r := range text {
		if r < utf8.RuneSelf {
			columns++
		} else if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns += 2
		} else if !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
			columns++
		}
	}
	return columns
}
