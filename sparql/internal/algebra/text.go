package algebra

import (
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// Slot returns a slot as a person would write it.
func (n Names) Slot(s Slot) string {
	switch {
	case s.Var != 0:
		return n.Of(s.Var)
	case s.Triple != nil:
		return "<<( " + n.Pattern(*s.Triple) + " )>>"
	}
	for _, prefix := range rdf.CommonPrefixes() {
		if local, ok := strings.CutPrefix(string(s.Term.Value()), prefix.Namespace); ok && s.Term.Kind() == rdf.KindIRI {
			return prefix.Name + ":" + local
		}
	}
	switch string(s.Term.Datatype()) {
	case rdf.XSD + "integer", rdf.XSD + "decimal", rdf.XSD + "boolean":
		return string(s.Term.Value())
	}
	if name, ok := strings.CutPrefix(string(s.Term.Datatype()), rdf.XSD); ok && !s.Term.IsString() {
		return strconv.Quote(string(s.Term.Value())) + "^^xsd:" + name
	}
	return s.Term.String()
}

// Pattern returns a pattern as a person would write it.
func (n Names) Pattern(p Pattern) string {
	text := n.Slot(p[S]) + " " + n.Slot(p[P]) + " " + n.Slot(p[O])
	if !p[G].IsZero() {
		text += " in " + n.Slot(p[G])
	}
	return text
}

// List returns variables with spaces between them.
func (n Names) List(vars []Var) string {
	names := make([]string, len(vars))
	for i, v := range vars {
		names[i] = n.Of(v)
	}
	return strings.Join(names, " ")
}

// Expr returns an expression as a person would write it.
func (n Names) Expr(e *Expr) string {
	switch {
	case e.Exists != nil:
		return "EXISTS {…}"
	case e.Func == "":
		return n.Slot(Slot{Var: e.Var, Term: e.Term})
	}
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = n.Expr(arg)
	}
	if len(args) > 1 && strings.ContainsAny(e.Func[:1], "|&=!<>+-*/") {
		return "(" + strings.Join(args, " "+e.Func+" ") + ")"
	}
	return e.Func + "(" + strings.Join(args, ", ") + ")"
}
