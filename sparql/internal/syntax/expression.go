package syntax

import (
	"fmt"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

func (p *parser) atAggregate() bool {
	return p.at("COUNT", "SUM", "MIN", "MAX", "AVG", "SAMPLE", "GROUP_CONCAT")
}

func (p *parser) atBuiltIn() bool {
	_, known := value.Lookup(p.token.text)
	return known && p.token.kind == tokenWord || p.atAggregate() || p.at("EXISTS", "NOT", "BOUND")
}

func (p *parser) atConstraint() bool { return p.at("(") || p.atIRI() || p.atBuiltIn() }

func (p *parser) constraint() *algebra.Expr {
	switch {
	case p.atIRI():
		return p.functionCall(p.iri())
	case p.atBuiltIn():
		return p.builtIn()
	case !p.at("("):
		p.expected("an expression in brackets, or a function call")
	}
	return p.bracketed()
}

func (p *parser) bracketed() *algebra.Expr {
	p.expect("(")
	e := p.expression()
	p.expect(")")
	return e
}

func (p *parser) expression() *algebra.Expr {
	defer p.nest()()
	return p.logical("||", func() *algebra.Expr { return p.logical("&&", p.relational) })
}

func (p *parser) call(function string, args ...*algebra.Expr) *algebra.Expr {
	p.count()
	return algebra.Call(function, args...)
}

func (p *parser) logical(op string, operand func() *algebra.Expr) *algebra.Expr {
	args := []*algebra.Expr{operand()}
	for p.accept(op) {
		args = append(args, operand())
	}
	if len(args) == 1 {
		return args[0]
	}
	return p.call(op, args...)
}

func (p *parser) relational() *algebra.Expr {
	left := p.additive()
	switch {
	case p.at("=", "!=", "<", ">", "<=", ">="):
		op := p.advance().text
		return p.call(op, left, p.additive())
	case p.at("IN", "NOT"):
		negated := p.accept("NOT")
		p.expect("IN")
		in := p.call("IN", append([]*algebra.Expr{left}, p.expressionList(false)...)...)
		if negated {
			return p.call("!", in)
		}
		return in
	}
	return left
}

func (p *parser) additive() *algebra.Expr {
	e := p.multiplicative()
	for {
		switch {
		case p.at("+", "-"):
			op := p.advance().text
			e = p.call(op, e, p.multiplicative())
		case p.token.kind >= tokenInteger && signLength(p.token.text) > 0:
			// In "?x -1" the sign was read as part of the number.
			e = p.call("+", e, p.multiplicative())
		default:
			return e
		}
	}
}

func (p *parser) multiplicative() *algebra.Expr {
	e := p.unary()
	for p.at("*", "/") {
		op := p.advance().text
		e = p.call(op, e, p.unary())
	}
	return e
}

func (p *parser) unary() *algebra.Expr {
	switch {
	case p.accept("!"):
		defer p.nest()()
		return p.call("!", p.unary())
	case p.at("+", "-"):
		op := p.advance().text
		return p.call(op, p.primary())
	}
	return p.primary()
}

func (p *parser) primary() *algebra.Expr {
	switch {
	case p.at("("):
		return p.bracketed()
	case p.atBuiltIn():
		return p.builtIn()
	case p.atIRI():
		iri := p.iri()
		if p.at("(") {
			return p.functionCall(iri)
		}
		return &algebra.Expr{Term: iri}
	}
	return p.operand()
}

// operand reads a variable, a constant or a triple term.
func (p *parser) operand() *algebra.Expr {
	switch {
	case p.token.kind == tokenVariable:
		return p.variable().Expr()
	case p.accept("<<("):
		defer p.nest()()
		subject := p.varOrIRI()
		predicate := p.verb()
		object := p.operand()
		p.expect(")>>")
		return p.call("TRIPLE",
			&algebra.Expr{Var: subject.Var, Term: subject.Term}, &algebra.Expr{Var: predicate.Var, Term: predicate.Term}, object)
	}
	return &algebra.Expr{Term: p.constant("an expression")}
}

func (p *parser) expressionList(allowDistinct bool) []*algebra.Expr {
	var list []*algebra.Expr
	p.expect("(")
	if p.accept(")") {
		return nil
	}
	if allowDistinct {
		p.accept("DISTINCT")
	}
	for more := true; more; more = p.accept(",") {
		list = append(list, p.expression())
	}
	if !p.accept(")") {
		p.expected(`"," or ")"`)
	}
	return list
}

func (p *parser) functionCall(iri rdf.Term) *algebra.Expr {
	return p.call(string(iri.Value()), p.expressionList(true)...)
}

func (p *parser) builtIn() *algebra.Expr {
	switch {
	case p.atAggregate():
		return p.aggregate()
	case p.accept("NOT"):
		p.expect("EXISTS")
		return p.call("!", &algebra.Expr{Exists: p.group()})
	case p.accept("EXISTS"):
		p.count()
		return &algebra.Expr{Exists: p.group()}
	case p.accept("BOUND"):
		p.expect("(")
		v := p.variable()
		p.expect(")")
		return p.call("BOUND", v.Expr())
	}
	name := p.advance()
	args := p.expressionList(false)
	if f, _ := value.Lookup(name.text); len(args) < f.MinArgs || len(args) > f.MaxArgs {
		wanted := fmt.Sprint(f.MinArgs)
		if f.MaxArgs > f.MinArgs {
			wanted += fmt.Sprint(" or ", f.MaxArgs)
		}
		p.failAt(name.start, "expected %s argument(s) for %s, found %d", wanted, name.text, len(args))
	}
	return p.call(name.text, args...)
}

// aggregate adds an aggregate to those of the query, and returns the variable for its value.
func (p *parser) aggregate() *algebra.Expr {
	list := p.aggregates
	if list == nil {
		p.failAt(p.token.start, "%s can stand only in SELECT, HAVING or ORDER BY, and not within another aggregate", p.token.text)
	}
	p.aggregates = nil
	a := algebra.Aggregate{Var: p.newVariable(""), Func: p.advance().text, Separator: " "}
	p.expect("(")
	a.Distinct = p.accept("DISTINCT")
	if a.Func != "COUNT" || !p.accept("*") {
		a.Arg = p.expression()
	}
	if a.Func == "GROUP_CONCAT" && p.accept(";") {
		p.expect("SEPARATOR")
		p.expect("=")
		if p.token.kind != tokenString {
			p.expected("a string")
		}
		a.Separator = p.advance().text
	}
	p.expect(")")
	*list, p.aggregates = append(*list, a), list
	return a.Var.Expr()
}
