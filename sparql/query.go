// Package sparql answers SPARQL 1.1 and 1.2 queries over a Dataset. Parse a
// query once, Run it as often as needed, and read each Result or give it to
// package results. docs/sparql.md describes the language and its limits.
package sparql

import (
	"bytes"
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/syntax"
	"github.com/lodestone/lodestone/sparql/internal/textquery"
)

// ErrUpdate is the error that Parse gives for a SPARQL Update request.
var ErrUpdate = syntax.ErrUpdate

// Form is the kind of answer that a query asks for.
type Form string

// The query forms.
const (
	Select    Form = "SELECT"
	Ask       Form = "ASK"
	Construct Form = "CONSTRUCT"
	Describe  Form = "DESCRIBE"
)

// A Query is a parsed query. Goroutines may share it.
type Query struct {
	parsed   *algebra.Query
	searches []*textquery.Call
}

// Parse parses a query, resolving relative IRIs against base, which may be empty.
// The prefixes of rdf.CommonPrefixes need no declaration. The error is
// ErrUpdate or an *rdf.SyntaxError.
func Parse(text, base string) (*Query, error) {
	parsed, err := syntax.Parse(text, base)
	if err != nil {
		return nil, err
	}
	parsed.Dataset = parsed.Dataset.ResolveUnion()
	searches, err := textquery.Rewrite(parsed)
	if err != nil {
		return nil, err
	}
	return &Query{parsed, searches}, nil
}

// Form returns the query's form.
func (q *Query) Form() Form {
	return [...]Form{algebra.Select: Select, algebra.Ask: Ask, algebra.Construct: Construct, algebra.Describe: Describe}[q.parsed.Form]
}

// Volatile reports whether the answer can change while the data does not: the
// query uses NOW, RAND, UUID, STRUUID, BNODE or SERVICE.
func (q *Query) Volatile() bool { return q.parsed.Root.Volatile() }

// Predicates returns the predicates whose triples the answer depends on. If
// all is true, a change to any triple could alter it.
func (q *Query) Predicates() (iris []rdf.Term, all bool) {
	all = q.parsed.Form == algebra.Describe
	q.parsed.Root.Walk(func(n *algebra.Node) {
		switch n.Op {
		case algebra.Triple:
			iris, all = append(iris, n.Pattern[algebra.P].Term.Clone()), all || n.Pattern[algebra.P].Var != 0
		case algebra.Closure:
			all = all || n.MatchesEveryNode()
		case algebra.Graph:
			all = all || !n.Input().NeedsTriple()
		}
	})
	if all {
		return nil, true
	}
	slices.SortFunc(iris, func(a, b rdf.Term) int { return bytes.Compare(a, b) })
	return slices.CompactFunc(iris, rdf.Term.Equal), false
}
