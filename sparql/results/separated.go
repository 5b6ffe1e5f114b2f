package results

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

type tsvEncoder struct{}

func (tsvEncoder) boolean(dst []byte, answer bool) []byte { return fmt.Appendf(dst, "%t\n", answer) }

func (tsvEncoder) head(dst []byte, variables []string) []byte {
	if len(variables) > 0 {
		dst = append(dst, "?"+strings.Join(variables, "\t?")...)
	}
	return append(dst, '\n')
}

func (tsvEncoder) row(dst []byte, terms []rdf.Term) ([]byte, error) {
	for i, term := range terms {
		if i > 0 {
			dst = append(dst, '\t')
		}
		if isBareLiteral(term) {
			dst = append(dst, term.Value()...)
		} else if len(term) > 0 {
			dst = term.AppendNTriples(dst)
		}
	}
	return append(dst, '\n'), nil
}

func (tsvEncoder) tail(dst []byte) []byte { return dst }

// isBareLiteral reports whether Turtle reads a literal's lexical form, alone, as that literal.
func isBareLiteral(term rdf.Term) bool {
	if term.Kind() != rdf.KindLiteral || term.IsString() {
		return false
	}
	text := term.Value()
	whole, fraction, point := bytes.Cut(trimSign(text), []byte("."))
	switch string(term.Datatype()) {
	case rdf.XSD + "integer":
		return !point && isDigits(whole)
	case rdf.XSD + "decimal":
		return isDigits(whole) && isDigits(fraction)
	case rdf.XSD + "boolean":
		return string(text) == "true" || string(text) == "false"
	}
	return false
}

func trimSign(text []byte) []byte {
	if len(text) > 0 && (text[0] == '+' || text[0] == '-') {
		return text[1:]
	}
	return text
}

func isDigits(text []byte) bool { return len(text) > 0 && len(bytes.TrimLeft(text, "0123456789")) == 0 }

var csvEscaping = newEscaping(map[byte]string{'"': `""`})

type csvEncoder struct {
	safe bool
	cell []byte
}

func (*csvEncoder) boolean(dst []byte, answer bool) []byte { return fmt.Appendf(dst, "%t\r\n", answer) }

func (*csvEncoder) head(dst []byte, variables []string) []byte {
	return append(dst, strings.Join(variables, ",")+"\r\n"...)
}

func (e *csvEncoder) row(dst []byte, terms []rdf.Term) ([]byte, error) {
	for i, term := range terms {
		if i > 0 {
			dst = append(dst, ',')
		}
		text := term.Value()
		if kind := term.Kind(); kind == rdf.KindBlank || kind == rdf.KindTriple {
			e.cell = term.AppendNTriples(e.cell[:0])
			text = e.cell
		} else if e.safe && isFormula(term) {
			e.cell = append(append(e.cell[:0], '\''), text...)
			text = e.cell
		}
		// Readers skip an empty line, and some spreadsheets split at a semicolon or a tab.
		if bytes.ContainsAny(text, "\",\r\n") || len(text) == 0 && len(terms) == 1 || e.safe && bytes.ContainsAny(text, ";\t") {
			dst = append(csvEscaping.append(append(dst, '"'), text), '"')
		} else {
			dst = append(dst, text...)
		}
	}
	return append(dst, "\r\n"...), nil
}

func (*csvEncoder) tail(dst []byte) []byte { return dst }

// isFormula reports whether a spreadsheet might run a term's text. A signed number is safe.
func isFormula(term rdf.Term) bool {
	text := term.Value()
	if len(text) > 0 && (text[0] == '\t' || text[0] == '\r') {
		return true
	}
	text = bytes.TrimLeft(text, " \t\r\n")
	if len(text) == 0 || strings.IndexByte("=+-@", text[0]) < 0 {
		return false
	}
	mantissa, exponent := trimSign(text), []byte("0")
	if i := bytes.IndexAny(mantissa, "eE"); i >= 0 {
		mantissa, exponent = mantissa[:i], trimSign(mantissa[i+1:])
	}
	whole, fraction, point := bytes.Cut(mantissa, []byte("."))
	return term.IsString() || !isDigits(whole) || point && !isDigits(fraction) || !isDigits(exponent)
}
