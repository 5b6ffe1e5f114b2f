package textquery

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

const jenaQuery = "http://jena.apache.org/text#query"

// jena reads (?s ?score ?literal) text:query (predicate... "words" limit "lang:en"), where all but ?s and the words may be left out.
func (r *rewriter) jena(b *block, c *Call, call algebra.Pattern) (err error) {
	var out [3]algebra.Slot
	if given := b.takeList(call[algebra.S]); copy(out[:], given) < len(given) {
		return errors.New("text:query gives at most (?subject ?score ?literal): use GRAPH for the graph")
	}
	subject, score, literal := r.variable(b, out[0]), r.variable(b, out[1]), r.variable(b, out[2])
	s, args, predicate := &c.search, b.takeList(call[algebra.O]), algebra.Slot{}
	for ; len(args) > 1 && args[0].Term.Kind() == rdf.KindIRI; args = args[1:] {
		predicate, s.Predicates = args[0], append(s.Predicates, string(args[0].Term.Value()))
	}
	// The search runs before the rest of the query, so what variables narrow it to is applied afterwards, and a limit cannot be.
	narrowedLater := out[0].Var == 0
	if len(args) > 1 && args[0].Var != 0 {
		predicate, args, narrowedLater = args[0], args[1:], true
	} else if len(s.Predicates) != 1 {
		predicate = algebra.Slot{Var: r.names.Add("")}
	}
	words := args[0].Term
	if !words.IsString() {
		return errors.New(`text:query needs its words as a string, as in ?s text:query (rdfs:label "sea ice")`)
	}
	if s.Query, err = (fulltext.Syntax{AnyWord: true}).Parse(string(words.Value())); err != nil {
		return fmt.Errorf("text:query: %w", err)
	}
	s.Language = string(words.Language())
	for _, arg := range args[1:] {
		text := string(arg.Term.Value())
		if limit, err := strconv.Atoi(text); err == nil && !arg.Term.IsString() {
			s.Limit = limit
		} else if language, ok := strings.CutPrefix(text, "lang:"); ok {
			s.Language = strings.TrimSuffix(language, "*")
		} else if arg.Var != 0 {
			b.conditions, narrowedLater = append(b.conditions, inLanguage(literal, arg.Var)), true
		} else {
			return fmt.Errorf(`after its words, text:query takes a limit and "lang:TAG", not %s`, arg.Term)
		}
	}
	if s.Limit <= 0 || narrowedLater {
		s.Limit = math.MaxInt32
	}
	vars := []algebra.Var{subject, literal, score}
	if predicate.Var != 0 {
		vars = append(vars, predicate.Var)
	}
	c.columns = func(h fulltext.Hit) []rdf.Term {
		return []rdf.Term{h.Subject, h.Literal, number(h.Score, "float"), h.Predicate}[:len(vars)]
	}
	b.nodes = append(b.nodes, &algebra.Node{Op: algebra.Triple, Pattern: algebra.Pattern{{Var: subject}, predicate, {Var: literal}, call[algebra.G]}})
	return b.addValues(c, vars...)
}

// inLanguage is the condition that a literal has the language that a variable gives as "lang:en", if that is bound.
func inLanguage(literal, given algebra.Var) *algebra.Expr {
	text := func(s string) *algebra.Expr { return &algebra.Expr{Term: rdf.String(s)} }
	tag := algebra.Call("REPLACE", algebra.Call("COALESCE", given.Expr(), text("")), text(`^lang:|\*$`), text(""))
	return algebra.Call("||", algebra.Call("=", tag, text("")), algebra.Call("LANGMATCHES", algebra.Call("LANG", literal.Expr()), tag))
}

func number(n float64, datatype string) rdf.Term {
	return rdf.Typed(strconv.FormatFloat(n, 'f', -1, 32), rdf.XSD+datatype)
}
