package plan

import (
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// An Equality is a condition that two expressions are equal, seen from one side of a join.
type Equality struct {
	// Own reads that side, and Other the rows that are joined with it.
	Own, Other *algebra.Expr
	// Open holds the variables that, if a row lacks them, something else may yet bind.
	Open []algebra.Var

	sameTerm bool
}

func isEquality(e *algebra.Expr) bool { return e.Func == "=" || e.Func == "SAMETERM" }

// equalities returns the waiting conditions that set something of n equal to something outside it.
func (p *builder) equalities(n *algebra.Node) (found []Equality) {
	inside := p.scopes.Of(n).Possible
	for _, c := range p.pending {
		if c.done || c.last || !isEquality(c.expr) || c.expr.HasExists() || !c.expr.Vars().Within(c.needs) {
			continue
		}
		for i, own := range c.expr.Args {
			if other := c.expr.Args[1-i]; !own.Vars().Empty() && own.Vars().Within(inside) && !other.Vars().Within(inside) {
				found = append(found, Equality{own, other, c.needs.Without(c.boundOnce).List(), c.expr.Func == "SAMETERM"})
			}
		}
	}
	return found
}

// isAlias reports whether an equality holds just when two variables have one term, and n always binds its own.
// Only literals and triple terms can be equal and yet differ.
func (p *builder) isAlias(e Equality, n *algebra.Node) bool {
	return (n.Op == algebra.Triple || n.Op == algebra.Fragment) && p.scopes.Of(n).Certain.Has(e.Own.Var) && e.Other.Var != 0 &&
		(e.sameTerm || p.resources.Has(e.Own.Var) || p.resources.Has(e.Other.Var))
}

// copyVariable binds one variable to the value of another, which is certain, so that an index can look it up.
func (p *builder) copyVariable(to, from algebra.Var) {
	p.emit(&Step{Kind: Extend, Var: to, Expr: from.Expr()})
	p.bind(algebra.Scope{Certain: algebra.SetOf(to), Possible: algebra.SetOf(to)})
}

// noteBoundOnce marks the variables of equalities that only one part of n can bind, apart from those that came earlier.
func noteBoundOnce(conditions []*condition, n *algebra.Node, earlier algebra.VarSet) {
	if !slices.ContainsFunc(conditions, func(c *condition) bool { return isEquality(c.expr) }) {
		return
	}
	seen, twice := earlier, earlier
	n.Walk(func(n *algebra.Node) {
		binds := n.Pattern.Vars().With(n.Var)
		if n.Op == algebra.Values || n.Op == algebra.Service {
			binds = binds.With(n.Vars...)
		}
		for _, a := range n.Aggregates {
			binds = binds.With(a.Var)
		}
		seen, twice = seen.Union(binds), twice.Union(seen.Intersect(binds))
	})
	for _, c := range conditions {
		c.boundOnce = c.needs.Without(twice)
	}
}

// listedTerms returns the one variable of a condition and all the terms that it
// allows that to be, if it names them. An index can then look them up.
func (p *builder) listedTerms(e *algebra.Expr, input *algebra.Node) (v algebra.Var, terms []rdf.Term) {
	if e.Func == "||" {
		for _, arg := range e.Args {
			other, more := p.listedTerms(arg, input)
			if other == 0 || v != 0 && other != v {
				return 0, nil
			}
			v, terms = other, append(terms, more...)
		}
		return v, terms
	}
	if !isEquality(e) && e.Func != "IN" {
		return 0, nil
	}
	subject, members := e.Args[0], e.Args[1:]
	if len(subject.Term) > 0 && e.Func != "IN" {
		subject, members = e.Args[1], e.Args[:1]
	}
	asText := subject.Func == "STR"
	if asText {
		subject = subject.Args[0]
	}
	if subject.Var == 0 {
		return 0, nil
	}
	for _, member := range members {
		switch term := member.Term; {
		case asText && term.IsString() && term.Language() == nil:
			literals, known := p.literalsWithText(term.Value(), subject.Var, input, len(members))
			if !known {
				return 0, nil
			}
			terms = append(append(terms, rdf.IRI(string(term.Value()))), literals...)
		case !asText && (term.Kind() == rdf.KindIRI || term.IsString() || len(term) > 0 && e.Func == "SAMETERM"):
			terms = append(terms, term)
		default:
			return 0, nil
		}
	}
	return subject.Var, terms
}

// literalsWithText returns the literals with one of so many texts that a variable can be in the solutions of n, if they are known.
func (p *builder) literalsWithText(text []byte, v algebra.Var, n *algebra.Node, texts int) (literals []rdf.Term, known bool) {
	if resourcesOf(n).Has(v) {
		return nil, true
	}
	if !matchedVars(n, algebra.O).Has(v) {
		return nil, false
	}
	return p.options.Catalog.LiteralsWithText(text, p.estimate(n).work/float64(texts))
}

func tableOf(v algebra.Var, terms []rdf.Term) *algebra.Node {
	table := &algebra.Node{Op: algebra.Values, Vars: []algebra.Var{v}}
	seen := map[string]bool{}
	for _, term := range terms {
		if !seen[string(term)] {
			seen[string(term)] = true
			table.Rows = append(table.Rows, []rdf.Term{term})
		}
	}
	return table
}

// resourcesOf returns variables that are IRIs or blank nodes in every solution of n.
func resourcesOf(n *algebra.Node) algebra.VarSet {
	return matchedVars(n, algebra.S, algebra.P, algebra.G)
}

// matchedVars returns variables that, in every solution of n, have a term from one of some positions of a stored quad.
func matchedVars(n *algebra.Node, positions ...int) (vars algebra.VarSet) {
	switch n.Op {
	case algebra.Triple, algebra.Graphs:
		for _, position := range positions {
			vars = vars.With(n.Pattern[position].Var)
		}
	case algebra.Join:
		for _, input := range n.Inputs {
			vars = vars.Union(matchedVars(input, positions...))
		}
	case algebra.Fragment, algebra.Filter, algebra.Extend, algebra.Unpack, algebra.LeftJoin, algebra.Minus:
		return matchedVars(n.Input(), positions...)
	}
	return vars
}
