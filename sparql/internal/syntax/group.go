package syntax

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// group reads a GroupGraphPattern.
func (p *parser) group() *algebra.Node {
	n, condition := p.groupAndFilters()
	if condition == nil {
		return n
	}
	return algebra.Node{Op: algebra.Filter, Expr: condition}.Over(n)
}

// groupAndFilters keeps a group's own filters apart, since under OPTIONAL they
// are the condition of the join.
func (p *parser) groupAndFilters() (*algebra.Node, *algebra.Expr) {
	defer p.nest()()
	defer func(block int, aggregates *[]algebra.Aggregate) {
		p.block, p.aggregates = block, aggregates
	}(p.block, p.aggregates)
	p.aggregates = nil
	p.expect("{")
	if p.accept("SELECT") {
		s := p.selectClause()
		n, _ := p.solutions(s, p.whereClause())
		p.expect("}")
		return n, nil
	}
	var b block
	var filters []*algebra.Expr
	p.startBlock()
	for !p.accept("}") {
		p.count()
		switch {
		case p.accept("FILTER"):
			filters = append(filters, p.constraint())
		case p.atKeywordPattern():
			b.nodes = p.keywordPattern(b.nodes)
			p.startBlock()
		case p.token.kind == tokenEnd:
			p.expected(`"}"`)
		default:
			p.triplesSameSubject(&b)
			if !p.at(".", "}", "FILTER") && !p.atKeywordPattern() {
				p.expected(`".", ";", "," or "}"`)
			}
		}
		p.accept(".")
	}
	switch n := algebra.NewJoin(b.nodes...); len(filters) {
	case 0:
		return n, nil
	case 1:
		return n, filters[0]
	default:
		return n, algebra.Call("&&", filters...)
	}
}

func (p *parser) startBlock() {
	p.blocks++
	p.block = p.blocks
}

func (p *parser) atKeywordPattern() bool {
	return p.at("{", "OPTIONAL", "MINUS", "BIND", "VALUES", "GRAPH", "SERVICE", "LATERAL")
}

// keywordPattern reads a GraphPatternNotTriples other than a filter. It takes
// and returns the operands of the group's join so far.
func (p *parser) keywordPattern(before []*algebra.Node) []*algebra.Node {
	switch {
	case p.accept("OPTIONAL"):
		right, condition := p.groupAndFilters()
		return []*algebra.Node{algebra.Node{Op: algebra.LeftJoin, Expr: condition}.Over(algebra.NewJoin(before...), right)}
	case p.accept("MINUS"):
		return []*algebra.Node{algebra.Node{Op: algebra.Minus}.Over(algebra.NewJoin(before...), p.group())}
	case p.accept("LATERAL"):
		return []*algebra.Node{algebra.Node{Op: algebra.Lateral}.Over(algebra.NewJoin(before...), p.group())}
	case p.accept("BIND"):
		left := algebra.NewJoin(before...)
		p.expect("(")
		e := p.expression()
		p.expect("AS")
		offset := p.token.start
		v := p.variable()
		p.mustBeNew(v, p.scopes.Of(left).Possible, offset)
		p.expect(")")
		return []*algebra.Node{extend(left, v, e)}
	case p.accept("VALUES"):
		return append(before, p.dataBlock())
	case p.accept("GRAPH"):
		graph := algebra.Node{Op: algebra.Graph, Pattern: algebra.Pattern{algebra.G: p.varOrIRI()}}
		return append(before, graph.Over(p.group()))
	case p.accept("SERVICE"):
		return append(before, p.service())
	}
	branches := []*algebra.Node{p.group()}
	for p.accept("UNION") {
		p.count()
		branches = append(branches, p.group())
	}
	if len(branches) == 1 {
		return append(before, branches[0])
	}
	return append(before, algebra.Node{Op: algebra.Union}.Over(branches...))
}

func (p *parser) service() *algebra.Node {
	remote := &algebra.Remote{Silent: p.accept("SILENT")}
	endpoint := p.varOrIRI()
	start := p.token.start
	inner := p.group()
	vars := p.visible(inner)
	remote.Group = p.text[start:p.consumed]
	remote.Certain = p.scopes.Of(inner).Certain.Intersect(algebra.SetOf(vars...))

	var prologue strings.Builder
	if p.query.Base != "" {
		fmt.Fprintf(&prologue, "BASE <%s>\n", p.query.Base)
	}
	for _, name := range slices.Sorted(maps.Keys(p.used)) {
		fmt.Fprintf(&prologue, "PREFIX %s: <%s>\n", name, p.prefixes[name])
	}
	remote.Prologue = prologue.String()
	return &algebra.Node{Op: algebra.Service, Pattern: algebra.Pattern{endpoint}, Vars: vars, Remote: remote}
}
