package syntax

import (
	"math"
	"slices"
	"strconv"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A selection is a SELECT clause. The other forms have an empty one.
type selection struct {
	distinct   bool
	star       int // where the * is, if there is one
	columns    []column
	aggregates []algebra.Aggregate
}

type column struct {
	v      algebra.Var
	expr   *algebra.Expr // nil for a bare variable
	offset int
}

func (p *parser) selectClause() *selection {
	s := &selection{distinct: p.accept("DISTINCT") || p.accept("REDUCED")}
	if p.at("*") {
		s.star = p.advance().start
		return s
	}
	for p.token.kind == tokenVariable || p.at("(") {
		c := column{offset: p.token.start}
		if p.accept("(") {
			c.expr = p.withAggregates(s, p.expression)
			p.expect("AS")
			c.v = p.variable()
			p.expect(")")
		} else {
			c.v = p.variable()
		}
		s.columns = append(s.columns, c)
	}
	if len(s.columns) == 0 {
		p.expected(`"*", a variable or (expression AS ?variable)`)
	}
	return s
}

func (p *parser) withAggregates(s *selection, read func() *algebra.Expr) *algebra.Expr {
	p.aggregates = &s.aggregates
	e := read()
	p.aggregates = nil
	return e
}

// solutions reads what follows the WHERE clause, and applies it and the
// selection in the order of the specification's sections 18.2.4 and 18.2.5.
func (p *parser) solutions(s *selection, n *algebra.Node) (*algebra.Node, []algebra.Var) {
	n, keys, grouped := p.groupClause(n)
	var having []*algebra.Expr
	if p.accept("HAVING") {
		for len(having) == 0 || p.atConstraint() {
			having = append(having, p.withAggregates(s, p.constraint))
		}
	}
	order, descending := p.orderClause(s)
	before := p.text[:p.consumed]
	slice := p.limitOffsetClauses()
	after := p.text[p.token.start:]

	if grouped || len(s.aggregates) > 0 {
		n = p.grouping(s, n, keys, slices.Concat(having, order))
		grouped = true
	}
	for _, condition := range having {
		n = algebra.Node{Op: algebra.Filter, Expr: condition}.Over(n)
	}
	if p.accept("VALUES") {
		n = algebra.NewJoin(n, p.dataBlock())
	}
	n, columns := p.projection(s, n, grouped)
	if len(order) > 0 {
		sorted := algebra.Node{Op: algebra.Order}
		for i, e := range order {
			key := algebra.SortKey{Var: e.Var, Descending: descending[i]}
			if key.Var == 0 {
				key.Var = p.newVariable("")
				n = extend(n, key.Var, e)
			}
			sorted.Keys = append(sorted.Keys, key)
		}
		n = sorted.Over(n)
	}
	if s.star != 0 || len(columns) > 0 {
		n = algebra.Node{Op: algebra.Project, Vars: columns}.Over(n)
	}
	if s.distinct {
		n = algebra.Node{Op: algebra.Distinct}.Over(n)
	}
	// The outermost query comes here last.
	p.query.Sliced, p.query.Unsliced = slice.Offset > 0 || slice.Limit != algebra.NoLimit, [2]string{before, after}
	if p.query.Sliced {
		n = slice.Over(n)
	}
	return n, columns
}

func extend(n *algebra.Node, v algebra.Var, e *algebra.Expr) *algebra.Node {
	return algebra.Node{Op: algebra.Extend, Var: v, Expr: e}.Over(n)
}

func (p *parser) groupClause(n *algebra.Node) (_ *algebra.Node, keys []algebra.Var, found bool) {
	if !p.accept("GROUP") {
		return n, nil, false
	}
	p.expect("BY")
	for len(keys) == 0 || p.token.kind == tokenVariable || p.atConstraint() {
		var e *algebra.Expr
		var key algebra.Var
		switch {
		case p.token.kind == tokenVariable:
			e = p.variable().Expr()
		case p.accept("("):
			e = p.expression()
			if p.accept("AS") {
				offset := p.token.start
				key = p.variable()
				if key != e.Var {
					p.mustBeNew(key, p.scopes.Of(n).Possible, offset)
				}
			}
			p.expect(")")
		default:
			e = p.constraint()
		}
		if key == 0 {
			key = e.Var
			if key == 0 {
				key = p.newVariable("")
			}
		}
		if key != e.Var {
			n = extend(n, key, e)
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return n, keys, true
}

func (p *parser) mustBeNew(v algebra.Var, inScope algebra.VarSet, offset int) {
	if inScope.Has(v) {
		p.failAt(offset, "%s is already in use here: AS needs a new variable", p.query.Names.Of(v))
	}
}

// grouping builds the Group. A variable that HAVING or ORDER BY reads, and
// that is no key, stands for a sample of its values.
func (p *parser) grouping(s *selection, n *algebra.Node, keys []algebra.Var, conditions []*algebra.Expr) *algebra.Node {
	if s.star != 0 {
		p.failAt(s.star, "SELECT * cannot go with GROUP BY or an aggregate: name the variables")
	}
	for i, a := range s.aggregates {
		if a.Arg == nil && a.Distinct {
			s.aggregates[i].Star = p.visible(n)
		}
	}
	var read algebra.VarSet
	for _, e := range conditions {
		read = read.Union(e.Vars())
	}
	taken := algebra.SetOf(keys...)
	for _, c := range s.columns {
		taken = taken.With(c.v)
	}
	for _, v := range read.Intersect(p.scopes.Of(n).Possible).Without(taken).List() {
		s.aggregates = append(s.aggregates, algebra.Aggregate{Var: v, Func: "SAMPLE", Arg: v.Expr()})
	}
	return algebra.Node{Op: algebra.Group, Vars: keys, Aggregates: s.aggregates}.Over(n)
}

func (p *parser) projection(s *selection, n *algebra.Node, grouped bool) (*algebra.Node, []algebra.Var) {
	if s.star != 0 {
		return n, p.visible(n)
	}
	var columns []algebra.Var
	for _, c := range s.columns {
		inScope, read := p.scopes.Of(n).Possible, algebra.SetOf(c.v)
		if c.expr != nil {
			p.mustBeNew(c.v, inScope.With(columns...), c.offset)
			n, read = extend(n, c.v, c.expr), c.expr.Vars()
		}
		if stray := read.Without(inScope); grouped && !stray.Empty() {
			p.failAt(c.offset, "%s is not grouped: add it to GROUP BY, or use an aggregate such as SAMPLE", p.query.Names.Of(stray.List()[0]))
		}
		if !slices.Contains(columns, c.v) {
			columns = append(columns, c.v)
		}
	}
	return n, columns
}

func (p *parser) orderClause(s *selection) (order []*algebra.Expr, descending []bool) {
	if !p.accept("ORDER") {
		return nil, nil
	}
	p.expect("BY")
	for len(order) == 0 || p.token.kind == tokenVariable || p.at("ASC", "DESC") || p.atConstraint() {
		p.count()
		descending = append(descending, p.at("DESC"))
		switch {
		case p.accept("ASC") || p.accept("DESC"):
			order = append(order, p.withAggregates(s, p.bracketed))
		case p.token.kind == tokenVariable:
			order = append(order, p.variable().Expr())
		default:
			order = append(order, p.withAggregates(s, p.constraint))
		}
	}
	return order, descending
}

func (p *parser) limitOffsetClauses() algebra.Node {
	slice := algebra.Node{Op: algebra.Slice, Limit: algebra.NoLimit}
	offset := p.accept("OFFSET")
	if offset {
		slice.Offset = p.rowCount()
	}
	if p.accept("LIMIT") {
		slice.Limit = p.rowCount()
	}
	if !offset && p.accept("OFFSET") {
		slice.Offset = p.rowCount()
	}
	return slice
}

func (p *parser) rowCount() int64 {
	if p.token.kind != tokenInteger || signLength(p.token.text) > 0 {
		p.expected("a whole number")
	}
	// A number too large to parse comes back as the largest; no result is that long.
	n, _ := strconv.ParseInt(p.advance().text, 10, 64)
	return min(n, math.MaxInt64/8)
}

func (p *parser) dataBlock() *algebra.Node {
	n := &algebra.Node{Op: algebra.Values}
	bracketed := p.accept("(")
	for bracketed && !p.accept(")") || !bracketed && len(n.Vars) == 0 {
		offset := p.token.start
		v := p.variable()
		if slices.Contains(n.Vars, v) {
			p.failAt(offset, "%s is listed twice", p.query.Names.Of(v))
		}
		n.Vars = append(n.Vars, v)
	}
	p.expect("{")
	for !p.accept("}") {
		if bracketed {
			p.expect("(")
		}
		row := make([]rdf.Term, len(n.Vars))
		for i := range row {
			if !p.accept("UNDEF") {
				row[i] = p.dataValue()
			}
		}
		if bracketed {
			p.expect(")")
		}
		n.Rows = append(n.Rows, row)
	}
	return n
}

func (p *parser) dataValue() rdf.Term {
	if !p.accept("<<(") {
		return p.constant("an IRI, a literal or UNDEF")
	}
	defer p.nest()()
	subject := p.iri()
	predicate := p.predicateIRI()
	object := p.dataValue()
	p.expect(")>>")
	return rdf.Triple(subject, predicate, object)
}
