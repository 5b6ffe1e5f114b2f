// Package sparqltest tests package sparql against the real store: the W3C suites,
// random queries beside a slow and obvious evaluator, and the benchmark's queries.
package sparqltest

import (
	"context"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// A Row maps variables to terms, as N-Triples writes them.
type Row map[string]string

func (r Row) String() string {
	var parts []string
	for name, term := range r {
		parts = append(parts, name+"="+term)
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

// NewRow returns the row that has the given terms.
func NewRow(variables []string, terms []rdf.Term) Row {
	row := Row{}
	for i, term := range terms {
		if len(term) > 0 {
			row[variables[i]] = term.String()
		}
	}
	return row
}

// Run parses and plans a query.
func Run(ctx context.Context, dataset sparql.Dataset, text, base string, options sparql.Options) (*sparql.Result, error) {
	query, err := sparql.Parse(text, base)
	if err != nil {
		return nil, err
	}
	return query.Run(ctx, dataset, options)
}

// Lines reads a SELECT's rows, in order, as Row.String writes them.
func Lines(result *sparql.Result) ([]string, error) {
	var lines []string
	variables := result.Variables()
	for terms, err := range result.Rows() {
		if err != nil {
			return lines, err
		}
		lines = append(lines, NewRow(variables, terms).String())
	}
	return lines, nil
}
