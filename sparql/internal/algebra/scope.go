package algebra

import (
	"slices"

	"github.com/lodestone/lodestone/rdf"
)

// A Scope says what a node does with variables.
type Scope struct {
	Certain   VarSet // every solution binds them
	Possible  VarSet // some solution may; the specification calls them in scope
	Mentioned VarSet // the node binds or reads them, other than privately in a subquery
}

// Scopes works out scopes, and remembers them.
type Scopes map[*Node]Scope

// Of returns a node's scope.
func (m Scopes) Of(n *Node) Scope {
	scope, known := m[n]
	if !known {
		scope = m.derive(n)
		scope.Mentioned = scope.Mentioned.Union(scope.Possible)
		for _, e := range n.Exprs() {
			scope.Mentioned = scope.Mentioned.Union(m.Mentioned(e))
		}
		m[n] = scope
	}
	return scope
}

// Mentioned returns the variables of an expression, those within EXISTS included.
func (m Scopes) Mentioned(e *Expr) VarSet {
	if e == nil {
		return nil
	}
	vars := e.Vars()
	e.Walk(func(e *Expr) {
		if e.Exists != nil {
			vars = vars.Union(m.Of(e.Exists).Mentioned)
		}
	})
	return vars
}

func (m Scopes) derive(n *Node) Scope {
	var s Scope
	for i, input := range n.Inputs {
		in := m.Of(input)
		s.Mentioned = s.Mentioned.Union(in.Mentioned)
		if i == 0 || n.Op != Minus {
			s.Possible = s.Possible.Union(in.Possible)
		}
		switch {
		case i == 0 || n.Op == Join || n.Op == Lateral:
			s.Certain = s.Certain.Union(in.Certain)
		case n.Op == Union:
			s.Certain = s.Certain.Intersect(in.Certain)
		}
	}
	switch n.Op {
	case Triple, Unpack, Graph, Graphs:
		return s.binding(n.Pattern.Vars())
	case Closure:
		return Scope{}.binding(n.Pattern.Vars())
	case PerGraph:
		return s.binding(SetOf(n.Var))
	case Extend:
		if len(n.Expr.Term) > 0 || s.Certain.Has(n.Expr.Var) {
			s.Certain = s.Certain.With(n.Var)
		}
		s.Possible = s.Possible.With(n.Var)
	case Values:
		s.Possible = SetOf(n.Vars...)
		for i, v := range n.Vars {
			if !slices.ContainsFunc(n.Rows, func(row []rdf.Term) bool { return len(row[i]) == 0 }) {
				s.Certain = s.Certain.With(v)
			}
		}
	case Service:
		s.Possible, s.Mentioned = SetOf(n.Vars...), n.Pattern.Vars()
		if !n.Remote.Silent {
			s.Certain = n.Remote.Certain
		}
	case Group:
		s.Possible = SetOf(n.Vars...)
		s.Certain = s.Certain.Intersect(s.Possible)
		for _, a := range n.Aggregates {
			s.Possible = s.Possible.With(a.Var)
		}
	case Project:
		vars := SetOf(n.Vars...)
		return Scope{Certain: s.Certain.Intersect(vars), Possible: vars}
	}
	return s
}

func (s Scope) binding(vars VarSet) Scope {
	s.Certain, s.Possible = s.Certain.Union(vars), s.Possible.Union(vars)
	return s
}
