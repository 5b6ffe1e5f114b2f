// Package syntax parses SPARQL 1.2 queries, and so those of 1.1 and 1.0, straight
// into the algebra. It has a method for each production of the grammar.
package syntax

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// ErrUpdate is the error for a SPARQL Update request.
var ErrUpdate = errors.New("SPARQL Update is not supported: write a graph with PUT, POST or DELETE at /store instead")

// These bound the work of planning a query. The rows of VALUES and the members
// of an IN list count toward none of them.
const (
	maxNesting   = 200
	maxVariables = 2000
	maxOperators = 5000
)

type parser struct {
	text     string
	token    token // the next one
	consumed int   // where the last one ended

	query     *algebra.Query
	prefixes  map[string]string
	used      map[string]bool // the prefixes that names have had so far
	variables map[string]algebra.Var
	scopes    algebra.Scopes

	blanks     map[string]blankUse
	block      int // the number of the basic graph pattern being read
	blocks     int
	aggregates *[]algebra.Aggregate // nil where none is allowed

	depth, operators int
}

// A failure carries an error up the parser's stack, to Parse.
type failure struct{ err error }

// Parse parses a query. Its error is ErrUpdate or an *rdf.SyntaxError.
func Parse(text, base string) (query *algebra.Query, err error) {
	p := &parser{
		text:      strings.TrimPrefix(text, "\uFEFF"),
		query:     &algebra.Query{Base: base, Names: algebra.Names{""}},
		prefixes:  map[string]string{},
		used:      map[string]bool{},
		variables: map[string]algebra.Var{},
		scopes:    algebra.Scopes{},
		blanks:    map[string]blankUse{},
	}
	p.prefixes["text"], p.prefixes["bds"] = "http://jena.apache.org/text#", "http://www.bigdata.com/rdf/search#"
	for _, prefix := range rdf.CommonPrefixes() {
		p.prefixes[prefix.Name] = prefix.Namespace
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			query, err = nil, r.err
		default:
			panic(r)
		}
	}()
	for at, r := range p.text {
		if r == utf8.RuneError && !strings.HasPrefix(p.text[at:], "\uFFFD") {
			p.failAt(at, "the query is not in UTF-8")
		}
	}
	p.advance()
	p.wholeQuery()
	return p.query, nil
}

func (p *parser) failAt(offset int, format string, args ...any) {
	before := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(p.text[:offset])
	position := rdf.Position{
		Line:   1 + strings.Count(before, "\n"),
		Column: 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
	}
	panic(failure{&rdf.SyntaxError{Position: position, Reason: fmt.Sprintf(format, args...)}})
}

// expected fails because the next token is not what the grammar wants.
func (p *parser) expected(what string) {
	if p.token.kind == tokenEnd {
		p.failAt(p.token.start, "expected %s, but the query ends", what)
	}
	p.failAt(p.token.start, "expected %s, found %.40q", what, p.text[p.token.start:p.token.end])
}

// advance consumes the next token and returns it.
func (p *parser) advance() token {
	t := p.token
	p.consumed, p.token = t.end, p.scan(t.end)
	return t
}

// at reports whether the next token is one of the given keywords or symbols.
func (p *parser) at(texts ...string) bool {
	if p.token.kind != tokenSymbol && p.token.kind != tokenWord {
		return false
	}
	for _, text := range texts {
		if p.token.text == text {
			return true
		}
	}
	return false
}

func (p *parser) accept(text string) bool {
	if !p.at(text) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(`"` + text + `"`)
	}
}

// nest enters a production that can hold itself, and returns the function to defer for leaving it.
func (p *parser) nest() (leave func()) {
	p.depth++
	if p.depth > maxNesting {
		p.failAt(p.token.start, "the query nests more than %d deep", maxNesting)
	}
	return func() { p.depth-- }
}

// count notes one more pattern or operator.
func (p *parser) count() {
	p.operators++
	if p.operators > maxOperators {
		p.failAt(p.token.start, "the query has more than %d patterns and operators: put long lists in VALUES or IN", maxOperators)
	}
}

// newVariable makes a variable. One without a name is hidden from the results.
func (p *parser) newVariable(name string) algebra.Var {
	if len(p.query.Names) > maxVariables {
		p.failAt(p.token.start, "the query has more than %d variables and blank nodes", maxVariables)
	}
	return p.query.Names.Add(name)
}

func (p *parser) variable() algebra.Var {
	if p.token.kind != tokenVariable {
		p.expected("a variable")
	}
	name := p.token.text
	if p.variables[name] == 0 {
		p.variables[name] = p.newVariable(name)
	}
	p.advance()
	return p.variables[name]
}

// visible returns the variables in a node's scope that have names.
func (p *parser) visible(n *algebra.Node) []algebra.Var {
	var vars []algebra.Var
	for _, v := range p.scopes.Of(n).Possible.List() {
		if p.query.Names[v] != "" {
			vars = append(vars, v)
		}
	}
	return vars
}
