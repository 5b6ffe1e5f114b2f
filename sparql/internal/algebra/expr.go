package algebra

import "github.com/lodestone/lodestone/rdf"

// An Expr is a variable, a term, an EXISTS, or a function applied to Args.
type Expr struct {
	Var    Var
	Term   rdf.Term
	Exists *Node
	// Func is an operator, a built-in function's name in upper case, or an IRI.
	Func string
	Args []*Expr
}

// Call returns the expression that applies a function.
func Call(function string, args ...*Expr) *Expr { return &Expr{Func: function, Args: args} }

// Expr returns the expression that reads the variable.
func (v Var) Expr() *Expr { return &Expr{Var: v} }

// Walk visits e and its arguments. It does not enter the pattern of an EXISTS.
func (e *Expr) Walk(visit func(*Expr)) {
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}

// MapExists returns a copy of e in which each EXISTS is replaced.
func (e *Expr) MapExists(replace func(pattern *Node) *Expr) *Expr {
	switch {
	case e == nil || !e.HasExists():
		return e
	case e.Exists != nil:
		return replace(e.Exists)
	}
	args := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.MapExists(replace)
	}
	return Call(e.Func, args...)
}

// HasExists reports whether e holds an EXISTS.
func (e *Expr) HasExists() bool {
	found := false
	e.Walk(func(e *Expr) { found = found || e.Exists != nil })
	return found
}

// Vars returns the variables that e reads outside any EXISTS.
func (e *Expr) Vars() VarSet {
	var vars VarSet
	e.Walk(func(e *Expr) { vars = vars.With(e.Var) })
	return vars
}

// Conjuncts returns the conditions that must all hold for e to hold.
func (e *Expr) Conjuncts() []*Expr {
	if e == nil {
		return nil
	}
	if e.Func != "&&" {
		return []*Expr{e}
	}
	var all []*Expr
	for _, arg := range e.Args {
		all = append(all, arg.Conjuncts()...)
	}
	return all
}

// Volatile reports whether e can give different values for one solution and dataset.
func (e *Expr) Volatile() bool {
	found := false
	e.Walk(func(e *Expr) {
		switch e.Func {
		case "NOW", "RAND", "random integer", "UUID", "STRUUID", "BNODE":
			found = true
		}
		found = found || e.Exists != nil && e.Exists.Volatile()
	})
	return found
}

// Volatile reports whether n can have different solutions over one dataset.
func (n *Node) Volatile() bool {
	for _, e := range n.Exprs() {
		if e.Volatile() {
			return true
		}
	}
	for _, input := range n.Inputs {
		if input.Volatile() {
			return true
		}
	}
	return n.Op == Service
}
