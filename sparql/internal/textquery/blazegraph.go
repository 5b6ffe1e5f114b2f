package textquery

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

const bds = "http://www.bigdata.com/rdf/search#"

// literalOptions narrow the literals of a bds:search. Ranks count from 1, and the best literal has the relevance 1.
type literalOptions struct{ minRank, maxRank, minRelevance, maxRelevance float64 }

// blazegraph reads ?literal bds:search "words", and the other triples of the block that give it options.
func (r *rewriter) blazegraph(b *block, c *Call, call algebra.Pattern) (err error) {
	literal, words := call[algebra.S], call[algebra.O].Term
	if literal.Var == 0 || !words.IsString() {
		return errors.New(`bds:search needs a variable and a string, as in ?label bds:search "sea ice"`)
	}
	option := func(name string) algebra.Slot { return b.takeObject(literal, bds+name) }
	isSet := func(name string) bool { return string(option(name).Term.Value()) == "true" }
	exact := isSet("matchExact")
	syntax := fulltext.Syntax{AnyWord: !isSet("matchAllTerms") && !exact, Prefixes: isSet("prefixMatch")}
	if c.search.Query, err = syntax.Parse(string(words.Value())); err != nil {
		return fmt.Errorf("bds:search: %w", err)
	}
	text, o := algebra.Call("STR", literal.Var.Expr()), &c.literals
	if exact {
		b.conditions = append(b.conditions, algebra.Call("CONTAINS", text, &algebra.Expr{Term: rdf.String(string(words.Value()))}))
	}
	if pattern := option("matchRegex").Term; pattern != nil {
		b.conditions = append(b.conditions, algebra.Call("REGEX", text, &algebra.Expr{Term: pattern}))
	}
	*o = literalOptions{maxRank: math.MaxInt32, maxRelevance: 1}
	for name, bound := range map[string]*float64{"minRank": &o.minRank, "maxRank": &o.maxRank, "minRelevance": &o.minRelevance, "maxRelevance": &o.maxRelevance} {
		if given := option(name); !given.IsZero() {
			if *bound, err = strconv.ParseFloat(string(given.Term.Value()), 64); err != nil || math.IsNaN(*bound) {
				return fmt.Errorf("bds:%s takes a number", name)
			}
		}
	}
	relevance, rank := r.variable(b, option("relevance")), r.variable(b, option("rank"))
	unknown := b.take(func(n *algebra.Node) bool {
		return n.Op == algebra.Triple && n.Pattern[algebra.S].Equal(literal) && bytes.HasPrefix(n.Pattern[algebra.P].Term.Value(), []byte(bds))
	})
	if unknown != nil {
		return fmt.Errorf("bds:search does not have the option %s, or has it twice", unknown.Pattern[algebra.P].Term)
	}
	stated := &algebra.Node{Op: algebra.Triple, Pattern: algebra.Pattern{{Var: r.names.Add("")}, {Var: r.names.Add("")}, literal, call[algebra.G]}}
	b.conditions = append(b.conditions, &algebra.Expr{Exists: stated})
	return b.addValues(c, literal.Var, relevance, rank)
}

// rows returns a row for each wanted literal of some hits, and reports whether later hits could add none.
func (o literalOptions) rows(hits []fulltext.Hit) (rows [][]rdf.Term, complete bool) {
	rank := 0
	for i, hit := range hits {
		if i > 0 && hit.Literal.Equal(hits[i-1].Literal) {
			continue
		}
		rank++
		relevance := hit.Score / hits[0].Score
		if float64(rank) > o.maxRank || relevance < o.minRelevance {
			return rows, true
		}
		if float64(rank) >= o.minRank && relevance <= o.maxRelevance {
			rows = append(rows, []rdf.Term{hit.Literal, number(relevance, "double"), rdf.Typed(strconv.Itoa(rank), rdf.XSD+"int")})
		}
	}
	return rows, false
}
