package sparqltest

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/results"
)

const rs = "http://www.w3.org/2001/sw/DataAccess/tests/result-set#"

// A comparison turns results into graphs, which are isomorphic if the results agree.
type comparison struct {
	ordered bool // the order of rows counts
	lax     bool // the number of duplicates does not
}

// orderedQuery reports whether the outermost query has an ORDER BY.
func orderedQuery(text string) bool {
	return strings.Contains(strings.ToUpper(text[strings.LastIndex(text, "}")+1:]), "ORDER BY")
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (c comparison) read(t *testing.T, text []byte, format results.Format) []rdf.Quad {
	switch format {
	case results.JSON, results.XML:
		return c.graph(must(results.Read(bytes.NewReader(text), format))(t))
	case results.CSV:
		return c.graph(fromCells(must(csv.NewReader(bytes.NewReader(text)).ReadAll())(t), func(cell string) rdf.Term {
			if label, ok := strings.CutPrefix(cell, "_:"); ok {
				return rdf.Blank(label)
			}
			return rdf.String(cell)
		}))
	case results.TSV:
		var cells [][]string
		for line := range strings.Lines(string(text)) {
			cells = append(cells, strings.Split(strings.TrimRight(line, "\r\n"), "\t"))
		}
		return c.graph(fromCells(cells, func(cell string) rdf.Term {
			return must(rdftest.Parse(rdf.Turtle, []byte("<a:s> <a:p> "+cell+" ."), rdf.ReadOptions{Strict: true}))(t)[0].Object
		}))
	}
	return must(rdftest.Parse(rdf.Syntax(format), text, rdf.ReadOptions{}))(t)
}

func fromCells(cells [][]string, term func(string) rdf.Term) *results.Document {
	document := &results.Document{Variables: cells[0]}
	for _, line := range cells[1:] {
		row := make([]rdf.Term, len(line))
		for i, cell := range line {
			if cell != "" {
				row[i] = term(cell)
			}
		}
		document.Rows = append(document.Rows, row)
	}
	return document
}

func (c comparison) expected(t *testing.T, suite rdftest.Suite, file string, format results.Format) []rdf.Quad {
	if slices.Contains([]string{".srx", ".srj", ".csv", ".tsv"}, path.Ext(file)) {
		return c.read(t, suite.Bytes(t, file), format)
	}
	quads := suite.Quads(t, file)
	if format != results.JSON {
		return quads
	}
	set := rdftest.NewGraph(quads).OfType(rs + "ResultSet")[0]
	document := &results.Document{}
	if answer := set.Get(rs + "boolean"); answer.Exists() {
		document.Boolean = new(answer.Text() == "true")
	}
	for _, variable := range set.All(rs + "resultVariable") {
		document.Variables = append(document.Variables, variable.Text())
	}
	solutions := slices.Clone(set.All(rs + "solution"))
	position := func(solution rdftest.Node) int {
		n, _ := strconv.Atoi(solution.Get(rs + "index").Text())
		return n
	}
	slices.SortStableFunc(solutions, func(a, b rdftest.Node) int { return position(a) - position(b) })
	for _, solution := range solutions {
		row := make([]rdf.Term, len(document.Variables))
		for _, binding := range solution.All(rs + "binding") {
			row[slices.Index(document.Variables, binding.Get(rs+"variable").Text())] = binding.Get(rs + "value").Term
		}
		document.Rows = append(document.Rows, row)
	}
	return c.graph(document)
}

func (c comparison) graph(document *results.Document) []rdf.Quad {
	var quads []rdf.Quad
	state := func(subject rdf.Term, property string, object rdf.Term) {
		quads = append(quads, rdf.Quad{Subject: subject, Predicate: rdf.IRI("a:" + property), Object: object})
	}
	set := rdf.IRI("a:result")
	if document.Boolean != nil {
		state(set, "boolean", rdf.String(fmt.Sprint(*document.Boolean)))
	}
	for _, name := range document.Variables {
		state(set, "variable", rdf.String(name))
	}
	seen := map[string]bool{}
	for i, terms := range document.Rows {
		key := NewRow(document.Variables, terms).String()
		if c.lax && seen[key] {
			continue
		}
		seen[key] = true
		row := rdf.Blank(fmt.Sprint("row-", i))
		if c.ordered {
			row = rdf.IRI(fmt.Sprint("a:row-", i))
		}
		state(set, "row", row)
		for k, term := range terms {
			if len(term) > 0 {
				state(row, "value-of-"+document.Variables[k], term)
			}
		}
	}
	return quads
}

// byValue gives each number one spelling. Its datatype stays.
func byValue(quads []rdf.Quad) []rdf.Quad {
	quads = slices.Clone(quads)
	for i, q := range quads {
		name := strings.TrimPrefix(string(q.Object.Datatype()), rdf.XSD)
		if n, err := strconv.ParseFloat(string(q.Object.Value()), 64); err == nil && slices.Contains([]string{"integer", "decimal", "float", "double"}, name) {
			quads[i].Object = rdf.Typed(fmt.Sprint(n), rdf.XSD+name)
		}
	}
	return quads
}
