package quads

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/expand"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

// RepairDirection names the loss of a base direction.
const RepairDirection = "direction-dropped"

func (e *Emitter) literal(it *expand.Item) rdf.Term {
	e.at = it.At
	switch v := it.Value; {
	case it.Datatype == "@json":
		return e.terms.Typed(string(v.AppendCanonical(nil)), rdf.NS+"JSON")
	case v.Kind == tree.Bool:
		return e.terms.Typed(v.Text, cmp.Or(it.Datatype, rdf.XSD+"boolean"))
	case v.Kind == tree.Number:
		if digits, ok := integer(v.Text, e.opts.Strict); ok && it.Datatype != rdf.XSD+"double" {
			return e.terms.Typed(digits, cmp.Or(it.Datatype, rdf.XSD+"integer"))
		}
		if !e.opts.Strict && it.Datatype == rdf.XSD+"decimal" { // the specification's form has an exponent, which no decimal may
			return e.terms.Typed(decimal(v.Text), it.Datatype)
		}
		return e.terms.Typed(double(v.Text), cmp.Or(it.Datatype, rdf.XSD+"double"))
	case it.Datatype != "":
		return e.terms.Typed(v.Text, it.Datatype)
	case it.Direction != rdf.NoDirection && it.Language == "":
		e.problem(RepairDirection, "RDF holds a base direction only with a language")
	case it.Direction != rdf.NoDirection && e.opts.Strict:
		e.problem(RepairDirection, "JSON-LD 1.1 leaves a base direction out of RDF")
	default:
		return e.terms.String(v.Text, it.Language, it.Direction)
	}
	return e.terms.String(it.Value.Text, it.Language, rdf.NoDirection)
}

// integer returns the digits of a JSON number that is an integer. They never pass
// through a double if they are written out. From 10^21 the specification asks for
// a double, which only strict mode obeys at the cost of digits.
func integer(number string, strict bool) (string, bool) {
	if !strings.ContainsAny(number, "eE") {
		whole, fraction, _ := strings.Cut(number, ".")
		if whole == "-0" {
			whole = "0"
		}
		return whole, strings.Trim(fraction, "0") == "" && (!strict || len(strings.TrimPrefix(whole, "-")) <= 21)
	}
	f, _ := strconv.ParseFloat(number, 64) // out of range, it is infinite
	if f == 0 {
		return "0", true
	}
	return strconv.FormatFloat(f, 'f', -1, 64), f == math.Trunc(f) && math.Abs(f) < 1e21
}

// decimal returns a JSON number with no exponent. Digits that are written out stay as they are.
func decimal(number string) string {
	f, err := strconv.ParseFloat(number, 64)
	if err != nil || !strings.ContainsAny(number, "eE") {
		return number
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// double returns the canonical xsd:double for a JSON number.
func double(number string) string {
	f, err := strconv.ParseFloat(number, 64)
	if err != nil { // out of range
		return number
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'E', -1, 64), "E")
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	power, _ := strconv.Atoi(exponent) // FormatFloat wrote it
	return mantissa + "E" + strconv.Itoa(power)
}
