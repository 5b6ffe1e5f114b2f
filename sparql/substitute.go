package sparql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// Substitute returns the query with some variables, named without question marks, bound
// to terms from the start, in subqueries and filters too. SHACL calls this pre-binding.
// CheckSubstitution says whether that has a meaning for the query.
func (q *Query) Substitute(terms map[string]rdf.Term) *Query {
	s := substitution{}
	for v, name := range q.parsed.Names {
		if term := terms[name]; name != "" && len(term) > 0 {
			s[algebra.Var(v)] = term
		}
	}
	bound, parsed := *q, *q.parsed
	parsed.Root = s.node(parsed.Root)
	parsed.Template = slices.Clone(parsed.Template)
	for i, pattern := range parsed.Template {
		parsed.Template[i] = s.pattern(pattern)
	}
	parsed.Resources = slices.Clone(parsed.Resources)
	for i, slot := range parsed.Resources {
		parsed.Resources[i] = s.slot(slot)
	}
	bound.parsed = &parsed
	return &bound
}

// CheckSubstitution returns an error if the query has a part in which the named variables
// cannot be substituted, by the rules of SHACL (appendix A).
func (q *Query) CheckSubstitution(names ...string) (err error) {
	var vars []algebra.Var
	for v, name := range q.parsed.Names {
		if name != "" && slices.Contains(names, name) {
			vars = append(vars, algebra.Var(v))
		}
	}
	outermost := q.Form() == Select
	q.parsed.Root.Walk(func(n *algebra.Node) {
		switch n.Op {
		case algebra.Minus:
			err = errors.New("MINUS is not allowed: use FILTER NOT EXISTS")
		case algebra.Service:
			err = errors.New("SERVICE is not allowed")
		case algebra.Values:
			err = errors.New("VALUES is not allowed")
		case algebra.Extend:
			if slices.Contains(vars, n.Var) {
				err = fmt.Errorf("%s is already bound, so AS cannot assign it", q.parsed.Names.Of(n.Var))
			}
		case algebra.Project:
			for _, v := range vars {
				if !outermost && !slices.Contains(n.Vars, v) {
					err = fmt.Errorf("a subquery must return %s", q.parsed.Names.Of(v))
				}
			}
			outermost = false
		}
	})
	return err
}

type substitution map[algebra.Var]rdf.Term

func (s substitution) node(n *algebra.Node) *algebra.Node {
	inputs := make([]*algebra.Node, len(n.Inputs))
	for i, input := range n.Inputs {
		inputs[i] = s.node(input)
	}
	n = n.Over(inputs...)
	n.Pattern, n.Expr, n.Aggregates = s.pattern(n.Pattern), s.expr(n.Expr), slices.Clone(n.Aggregates)
	for i := range n.Aggregates {
		n.Aggregates[i].Arg = s.expr(n.Aggregates[i].Arg)
	}
	if n.Op == algebra.Project || n.Op == algebra.Group {
		for _, v := range n.Vars {
			if term, bound := s[v]; bound {
				inputs[0] = extend(inputs[0], v, term)
			}
		}
	}
	return n
}

// extend binds a variable in every solution of n, below any ordering of them.
func extend(n *algebra.Node, v algebra.Var, term rdf.Term) *algebra.Node {
	if n.Op == algebra.Order {
		return n.Over(extend(n.Input(), v, term))
	}
	return algebra.Node{Op: algebra.Extend, Var: v, Expr: &algebra.Expr{Term: term}}.Over(n)
}

func (s substitution) pattern(p algebra.Pattern) algebra.Pattern {
	for i, slot := range p {
		p[i] = s.slot(slot)
	}
	return p
}

func (s substitution) slot(slot algebra.Slot) algebra.Slot {
	if term, bound := s[slot.Var]; bound {
		return algebra.Slot{Term: term}
	}
	if slot.Triple != nil {
		inner := s.pattern(*slot.Triple)
		slot.Triple = &inner
	}
	return slot
}

func (s substitution) expr(e *algebra.Expr) *algebra.Expr {
	switch {
	case e == nil:
		return nil
	case s[e.Var] != nil:
		return &algebra.Expr{Term: s[e.Var]}
	case e.Func == "BOUND" && s[e.Args[0].Var] != nil:
		return &algebra.Expr{Term: rdf.Typed("true", rdf.XSD+"boolean")}
	case e.Exists != nil:
		return &algebra.Expr{Exists: s.node(e.Exists)}
	}
	copied := *e
	copied.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		copied.Args[i] = s.expr(arg)
	}
	return &copied
}
