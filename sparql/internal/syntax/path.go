package syntax

import (
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A path is a predicate, or one of the operators | / ^ ? * + ! with its operands.
type path struct {
	predicate algebra.Slot
	op        string
	parts     []*path
}

func (p *parser) path() *path {
	defer p.nest()()
	return p.pathList("|", func() *path { return p.pathList("/", p.pathElement) })
}

func (p *parser) pathList(op string, operand func() *path) *path {
	parts := []*path{operand()}
	for p.accept(op) {
		parts = append(parts, operand())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return &path{op: op, parts: parts}
}

func (p *parser) pathElement() *path {
	inverse := p.accept("^")
	var route *path
	switch {
	case p.accept("("):
		route = p.path()
		p.expect(")")
	case p.accept("!"):
		route = p.negatedSet()
	default:
		route = &path{predicate: algebra.Slot{Term: p.predicateIRI()}}
	}
	if p.at("?", "*", "+") {
		route = &path{op: p.advance().text, parts: []*path{route}}
	}
	if inverse {
		route = &path{op: "^", parts: []*path{route}}
	}
	return route
}

func (p *parser) negatedSet() *path {
	forward, backward := &path{op: "!"}, &path{op: "!"}
	bracketed := p.accept("(")
	for more := !bracketed || !p.at(")"); more; more = bracketed && p.accept("|") {
		set := forward
		if p.accept("^") {
			set = backward
		}
		set.parts = append(set.parts, &path{predicate: algebra.Slot{Term: p.predicateIRI()}})
	}
	if bracketed {
		p.expect(")")
	}
	inverse := &path{op: "^", parts: []*path{backward}}
	switch {
	case len(backward.parts) == 0:
		return forward
	case len(forward.parts) == 0:
		return inverse
	default:
		return &path{op: "|", parts: []*path{forward, inverse}}
	}
}

// addPath translates a path into joins, unions and closures.
func (p *parser) addPath(b *block, from algebra.Slot, route *path, to algebra.Slot, nested bool) {
	translate := func(from algebra.Slot, route *path, to algebra.Slot, nested bool) *algebra.Node {
		var inner block
		p.addPath(&inner, from, route, to, nested)
		return algebra.NewJoin(inner.nodes...)
	}
	switch route.op {
	case "":
		p.addTriple(b, from, route.predicate, to)
	case "^":
		p.addPath(b, to, route.parts[0], from, nested)
	case "/":
		last := len(route.parts) - 1
		for _, part := range route.parts[:last] {
			middle := p.anonymous()
			p.addPath(b, from, part, middle, nested)
			from = middle
		}
		p.addPath(b, from, route.parts[last], to, nested)
	case "|":
		union := &algebra.Node{Op: algebra.Union}
		for _, part := range route.parts {
			union.Inputs = append(union.Inputs, translate(from, part, to, nested))
		}
		b.nodes = append(b.nodes, union)
	case "!":
		predicate := p.anonymous()
		listed := algebra.Call("IN", predicate.Var.Expr())
		for _, part := range route.parts {
			listed.Args = append(listed.Args, &algebra.Expr{Term: part.predicate.Term})
		}
		filter := algebra.Node{Op: algebra.Filter, Expr: algebra.Call("!", listed)}
		b.nodes = append(b.nodes, filter.Over(translate(from, &path{predicate: predicate}, to, nested)))
	default:
		start, end := p.anonymous(), p.anonymous()
		closure := algebra.Node{
			Op: algebra.Closure, Pattern: algebra.Pattern{algebra.S: from, algebra.O: to},
			Path: &algebra.Path{From: start.Var, To: end.Var, Zero: route.matchesEmpty(), Many: route.op != "?", Nested: nested},
		}
		b.nodes = append(b.nodes, p.unpackTripleTerms(closure.Over(translate(start, route.parts[0], end, true))))
	}
}

// matchesEmpty reports whether the path leads from a node to itself in no steps.
func (route *path) matchesEmpty() bool {
	switch route.op {
	case "?", "*":
		return true
	case "/":
		return !slices.ContainsFunc(route.parts, func(part *path) bool { return !part.matchesEmpty() })
	default:
		return slices.ContainsFunc(route.parts, (*path).matchesEmpty)
	}
}
