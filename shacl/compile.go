package shacl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// A shape is a node shape or, if it has a path, a property shape.
type shape struct {
	term        rdf.Term
	name        string // for people
	path        *path
	pathText    string // as Result.Path has it
	severity    rdf.Term
	messages    []rdf.Term
	targets     []target
	constraints []*constraint
	properties  []*shape
}

// A target selects focus nodes. Its kind is the name of its property, such as targetClass.
type target struct {
	kind  string
	value constant
}

var targetKinds = []string{"targetNode", "targetClass", "targetSubjectsOf", "targetObjectsOf"}

// A constant is a term that the shapes name, by its place in Shapes.constants.
type constant int

// Every Shapes has these constants.
const (
	typeConstant constant = iota
	subClassConstant
)

// maxNesting bounds how deep shapes may lie within shapes, and how far recursive ones may lead through the data.
const maxNesting = 10_000

type compiler struct {
	graph      *shapesGraph
	shapes     map[string]*shape
	constants  map[string]constant
	components []*component
	result     Shapes
	depth      int
	err        error // the first
}

func newCompiler(quads []rdf.Quad) *compiler {
	c := &compiler{graph: newShapesGraph(quads), shapes: map[string]*shape{}, constants: map[string]constant{}}
	c.constant(rdf.IRI(rdfType))
	c.constant(rdf.IRI(rdfsSubClassOf))
	return c
}

func (c *compiler) compile() (*Shapes, error) {
	c.readComponents()
	for _, n := range c.graph.nodes {
		for _, imported := range c.graph.values(n, owlImports) {
			if c.graph.objects[string(imported)] == nil {
				c.result.imports = append(c.result.imports, string(imported.Value()))
			}
		}
		for _, unsupported := range []string{"entailment", "target"} {
			if len(c.graph.values(n, NS+unsupported)) > 0 {
				c.fail(&shape{name: short(n)}, "sh:%s is not supported", unsupported)
			}
		}
		hasTarget := slices.ContainsFunc(targetKinds, func(kind string) bool { return len(c.graph.values(n, NS+kind)) > 0 })
		if hasTarget || c.graph.isA(n, NS+"NodeShape", NS+"PropertyShape") {
			if s := c.shape(nil, n); len(s.targets) > 0 {
				c.result.targeted = append(c.result.targeted, s)
			}
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	return &c.result, nil
}

func (c *compiler) fail(s *shape, format string, args ...any) {
	if c.err == nil {
		c.err = &ShapeError{s.name, fmt.Sprintf(format, args...)}
	}
}

func (c *compiler) constant(term rdf.Term) constant {
	n, known := c.constants[string(term)]
	if !known {
		n = constant(len(c.result.constants))
		c.constants[string(term)], c.result.constants = n, append(c.result.constants, term)
	}
	return n
}

// shape compiles the shape at a node, once. The parent is the one that refers to it, if any does.
func (c *compiler) shape(parent *shape, term rdf.Term) *shape {
	if s := c.shapes[string(term)]; s != nil {
		return s
	}
	s := &shape{term: term, name: c.nameOf(parent, term), messages: c.graph.values(term, NS+"message")}
	c.shapes[string(term)] = s
	if term.Kind() == rdf.KindLiteral {
		c.fail(parent, "%s is a literal where a shape must be", term)
	}
	c.depth++
	defer func() { c.depth-- }()
	if c.depth > maxNesting {
		c.fail(s, "it lies more than %d shapes deep", maxNesting)
		return s
	}
	if p := c.one(s, "path"); p != nil {
		s.path = c.path(s, p, new(int))
		s.pathText = s.path.resultText()
	} else if c.graph.isA(term, NS+"PropertyShape") {
		c.fail(s, "a property shape needs a sh:path")
	}
	s.severity = rdf.IRI(NS + "Violation")
	if severity := c.one(s, "severity"); severity != nil {
		s.severity = c.iri(s, "severity", severity)
	}
	if c.flag(s, "deactivated") {
		return s
	}
	c.readTargets(s)
	c.readCore(s)
	c.readSPARQL(s)
	for _, value := range c.graph.values(term, NS+"property") {
		property := c.shape(s, value)
		if property.path == nil {
			c.fail(property, "it is the value of a sh:property, and has no sh:path")
		}
		s.properties = append(s.properties, property)
	}
	return s
}

func (p *path) resultText() string {
	if p.kind == predicatePath {
		return string(p.iri.Value())
	}
	return p.text(rdf.Term.String)
}

// nameOf describes a blank shape by its path or target, and by the named shape that it lies in.
func (c *compiler) nameOf(parent *shape, term rdf.Term) string {
	if term.Kind() != rdf.KindBlank {
		return short(term)
	}
	name := "[ ... ]"
	for _, property := range append([]string{"path"}, targetKinds...) {
		if values := c.graph.values(term, NS+property); len(values) > 0 && values[0].Kind() == rdf.KindIRI {
			name = fmt.Sprintf("[ sh:%s %s ]", property, short(values[0]))
			break
		}
	}
	if parent != nil {
		_, outermost, _ := strings.Cut(parent.name, "] in ")
		name += " in " + cmp.Or(outermost, parent.name)
	}
	return name
}

func (c *compiler) readTargets(s *shape) {
	for _, kind := range targetKinds {
		for _, value := range c.graph.values(s.term, NS+kind) {
			if kind != "targetNode" {
				c.iri(s, kind, value)
			}
			s.targets = append(s.targets, target{kind, c.constant(value)})
		}
	}
	if c.graph.isA(s.term, rdfsClass, owlClass) && c.graph.isA(s.term, NS+"NodeShape", NS+"PropertyShape") {
		s.targets = append(s.targets, target{"targetClass", c.constant(s.term)})
	}
}

// one returns a shape's only value of a property of SHACL's, or nil.
func (c *compiler) one(s *shape, property string) rdf.Term {
	values := c.graph.values(s.term, NS+property)
	if len(values) > 1 {
		c.fail(s, "it may have one sh:%s, and has %d: %s", property, len(values), shortList(values))
	}
	if len(values) == 0 {
		return nil
	}
	return values[0]
}

// flag reports whether a property is true. As SHACL has it, "1"^^xsd:boolean is not.
func (c *compiler) flag(s *shape, property string) bool {
	value := c.one(s, property)
	if value != nil && string(value.Datatype()) != rdf.XSD+"boolean" {
		c.fail(s, "sh:%s must be true or false, without quotes, not %s", property, value)
	}
	return string(value.Value()) == "true"
}

func (c *compiler) iri(s *shape, property string, value rdf.Term) rdf.Term {
	if value.Kind() != rdf.KindIRI {
		c.fail(s, "sh:%s must be an IRI, not %s", property, value)
	}
	return value
}

func (c *compiler) text(s *shape, property string, value rdf.Term) string {
	if value.Kind() != rdf.KindLiteral {
		c.fail(s, "sh:%s must be a string, not %s", property, value)
	}
	return string(value.Value())
}

func (c *compiler) count(s *shape, property string, value rdf.Term) int {
	n, err := strconv.Atoi(string(value.Value()))
	if err != nil || n < 0 || value.Kind() != rdf.KindLiteral || value.IsString() {
		c.fail(s, "sh:%s must be a whole number, without quotes, not %s", property, value)
	}
	return n
}

func (c *compiler) list(s *shape, property string, head rdf.Term) []rdf.Term {
	members, ok := c.graph.list(head)
	if !ok {
		c.fail(s, "sh:%s must be a well-formed list, as in ( a b ), and %s is not", property, short(head))
	}
	return members
}
