package shacl

import (
	"context"
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/shacl/internal/graph"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/xsd"
)

type node = graph.Node

// A constraint is one demand that a shape makes of a focus node's values.
type constraint struct {
	shape     *shape
	component rdf.Term
	message   string // for a shape that has no sh:message
	// A constraint has either accepts, which judges each value by itself, or check, which returns the faults.
	accepts func(v *validator, value node) bool
	check   func(v *validator, focus node, values []node) []fault
}

// A fault is what a constraint adds to a result. The zero fault is one of the values as a whole.
type fault struct {
	value      node
	path       *path // in place of the shape's
	constraint rdf.Term
	messages   []rdf.Term // in place of the shape's
}

// A question is whether a node conforms to a shape.
type question struct {
	shape *shape
	focus node
}

type verdict uint8

const (
	open    verdict = iota + 1 // it is being decided
	assumed                    // it is being decided, and a recursive shape has taken it to conform
	conforms
	fails
)

// A validator is one run of Shapes.Validate. The first failure is kept in its graph.
type validator struct {
	ctx     context.Context
	shapes  *Shapes
	graph   *graph.Graph
	dataset sparql.Dataset
	options sparql.Options
	visit   func(Result) error

	nodes      []node // of the constants, as they are needed
	subclasses map[constant][]node
	verdicts   map[question]verdict
	// provisional lists the questions that were found to conform while an outer one was open.
	provisional []question
	active      map[question]bool // the property shapes that are being reported on
	depth       int
	steps       int

	matcher xsd.Matcher
	text    []byte
	classes []node
}

func (v *validator) run() error {
	const verdictBytes = 256 // so that they take a fraction of the memory
	for _, s := range v.shapes.targeted {
		for _, focus := range v.focusNodes(s) {
			if v.stopped() {
				return v.graph.Err()
			}
			v.validate(s, focus, true)
			if int64(len(v.verdicts))*verdictBytes > v.options.Memory {
				clear(v.verdicts)
			}
		}
	}
	return v.graph.Err()
}

// stopped reports whether the validation has failed, or its context has ended.
func (v *validator) stopped() bool {
	if v.steps%256 == 0 && v.ctx.Err() != nil {
		v.graph.Fail(context.Cause(v.ctx))
	}
	v.steps++
	return v.graph.Err() != nil
}

func (v *validator) node(c constant) node {
	if v.nodes[c] == 0 {
		v.nodes[c] = v.graph.Node(v.shapes.constants[c])
	}
	return v.nodes[c]
}

// term returns a node's term, which is valid until the next call.
func (v *validator) term(n node) rdf.Term {
	v.text = v.graph.AppendTerm(v.text[:0], n)
	return v.text
}

func (v *validator) focusNodes(s *shape) (nodes []node) {
	for _, t := range s.targets {
		switch t.kind {
		case "targetNode":
			nodes = append(nodes, v.node(t.value))
		case "targetClass":
			for _, class := range v.subclassesOf(t.value) {
				nodes = v.graph.AppendSubjects(nodes, v.node(typeConstant), class)
			}
		case "targetSubjectsOf":
			nodes = append(nodes, v.graph.SubjectsOf(v.node(t.value))...)
		case "targetObjectsOf":
			nodes = append(nodes, v.graph.ObjectsOf(v.node(t.value))...)
		}
	}
	return graph.Set(nodes)
}

// subclassesOf returns the set of a class and all below it.
func (v *validator) subclassesOf(class constant) []node {
	if v.subclasses[class] == nil {
		v.subclasses[class] = v.closure(&path{kind: predicatePath, predicate: subClassConstant}, []node{v.node(class)}, true)
	}
	return v.subclasses[class]
}

func (v *validator) isInstance(n node, class constant) bool {
	subclasses := v.subclassesOf(class)
	v.classes = v.graph.AppendObjects(v.classes[:0], n, v.node(typeConstant))
	return slices.ContainsFunc(v.classes, func(c node) bool { return graph.Has(subclasses, c) })
}

// validate reports whether a node conforms to a shape. Unless it is to report each fault, it stops at the first.
func (v *validator) validate(s *shape, focus node, report bool) bool {
	v.depth++
	defer func() { v.depth-- }()
	if v.depth > maxNesting {
		v.graph.Fail(fmt.Errorf("the recursive shape %s leads more than %d steps deep, at %s", s.name, maxNesting, v.term(focus)))
	}
	if v.stopped() {
		return false
	}
	var values []node
	if s.path == nil {
		values = []node{focus}
	} else {
		values = v.follow(s.path, focus, false)
	}
	ok := true
	for _, c := range s.constraints {
		faults := c.faults(v, focus, values)
		if len(faults) > 0 && !report {
			return false
		}
		for _, f := range faults {
			ok = false
			v.report(c, focus, f)
		}
	}
	for _, property := range s.properties {
		for _, value := range values {
			ok = v.validateProperty(property, value, report) && ok
			if !ok && !report {
				return false
			}
		}
	}
	return ok
}

func (c *constraint) faults(v *validator, focus node, values []node) (faults []fault) {
	if c.check != nil {
		return c.check(v, focus, values)
	}
	for _, value := range values {
		if !c.accepts(v, value) {
			faults = append(faults, fault{value: value})
		}
	}
	return faults
}

// validateProperty is validate for a value of sh:property, which may lead back to itself.
func (v *validator) validateProperty(s *shape, focus node, report bool) bool {
	q := question{s, focus}
	switch {
	case len(s.properties) == 0:
		return v.validate(s, focus, report)
	case v.active[q]:
		return true
	case !report:
		return v.conforms(s, focus)
	}
	v.active[q] = true
	defer delete(v.active, q)
	return v.validate(s, focus, true)
}

// conforms decides a question once. One that comes up again while it is being decided is assumed
// to conform. If it then fails, whatever may have rested on that assumption is forgotten.
func (v *validator) conforms(s *shape, focus node) bool {
	q := question{s, focus}
	if known := v.verdicts[q]; known != 0 {
		if known == open {
			v.verdicts[q] = assumed
		}
		return known != fails
	}
	mark := len(v.provisional)
	v.verdicts[q], v.provisional = open, append(v.provisional, q)
	ok := v.validate(s, focus, false)
	if !ok && v.verdicts[q] == assumed {
		for _, later := range v.provisional[mark:] {
			if v.verdicts[later] == conforms {
				delete(v.verdicts, later)
			}
		}
		v.provisional = v.provisional[:mark]
	}
	if mark == 0 {
		v.provisional = v.provisional[:0]
	}
	v.verdicts[q] = fails
	if ok {
		v.verdicts[q] = conforms
	}
	return ok
}

func (v *validator) report(c *constraint, focus node, f fault) {
	s := c.shape
	r := Result{
		Focus: v.graph.AppendTerm(nil, focus), Path: s.pathText, Shape: s.term, Component: c.component, Severity: s.severity, Message: c.message,
		path: s.path, constraint: f.constraint, messages: s.messages,
	}
	if f.value != 0 {
		r.Value = v.graph.AppendTerm(nil, f.value)
	}
	if f.path != nil {
		r.path, r.Path = f.path, f.path.resultText()
	}
	if len(f.messages) > 0 {
		r.messages = f.messages
	}
	for i, message := range r.messages {
		if language := string(message.Language()); i == 0 || language == "" || language == "en" {
			r.Message = string(message.Value())
		}
	}
	if v.graph.Err() == nil {
		v.graph.Fail(v.visit(r))
	}
}
