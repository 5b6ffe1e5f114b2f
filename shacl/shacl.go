// Package shacl validates RDF against SHACL shapes: all of SHACL Core, and SHACL-SPARQL.
// Compile the shapes once, and Validate any number of datasets with them.
// docs/validation.md describes the limits.
package shacl

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/shacl/internal/graph"
	"github.com/lodestone/lodestone/sparql"
)

// NS is SHACL's namespace.
const NS = "http://www.w3.org/ns/shacl#"

// Shapes are a compiled shapes graph. Goroutines may share them.
type Shapes struct {
	targeted  []*shape
	constants []rdf.Term
	imports   []string
}

// A ShapeError says why a shape is ill-formed.
type ShapeError struct {
	// Shape names the shape: by its IRI, or else by its path and the shape that has it.
	Shape  string
	Reason string
}

func (e *ShapeError) Error() string {
	return fmt.Sprintf("the shape %s is ill-formed: %s", e.Shape, e.Reason)
}

// Compile reads a shapes graph, whatever graphs its quads are in. It fetches nothing.
// The error is a *ShapeError.
func Compile(quads []rdf.Quad) (*Shapes, error) { return newCompiler(quads).compile() }

// Targeted returns how many of the shapes have targets. If none has, all data conforms.
func (s *Shapes) Targeted() int { return len(s.targeted) }

// MissingImports returns what the shapes graph names with owl:imports and does not describe.
func (s *Shapes) MissingImports() []string { return s.imports }

// Options steer one validation.
type Options struct {
	// Graphs, unless nil, names the graphs whose union is validated. Otherwise it is that of all.
	Graphs []string
	// Memory is about how many bytes the validation may hold. Zero means sparql.DefaultMemory.
	Memory int64
}

// A Result is one way in which a node fails a constraint.
type Result struct {
	// Focus is the node that was validated, and Value the one at fault, if any one is.
	Focus, Value rdf.Term
	// Path leads from the one to the other. It is an IRI, a longer path as SPARQL writes it, or empty.
	Path string
	// Shape has the constraint, and Component is its kind, such as sh:MinCountConstraintComponent.
	Shape, Component rdf.Term
	// Severity is sh:Violation, unless the shape gives another.
	Severity rdf.Term
	// Message says what is wrong: in the shape's own words, if it has any.
	Message string

	path       *path
	constraint rdf.Term   // the value of sh:sparql
	messages   []rdf.Term // the shape's own, in each language
}

// Validate passes each result to visit, which may keep it. The data conforms if there is none.
// An error from visit ends the validation, and is returned.
func (s *Shapes) Validate(ctx context.Context, data sparql.Dataset, options Options, visit func(Result) error) error {
	query := sparql.Options{Memory: cmp.Or(options.Memory, sparql.DefaultMemory)}
	if options.Graphs != nil {
		query.Graphs = &sparql.Graphs{Default: options.Graphs, Named: options.Graphs}
	}
	g, err := graph.Open(ctx, data, query)
	if err != nil {
		return err
	}
	v := &validator{
		ctx: ctx, shapes: s, graph: g, dataset: data, options: query, visit: visit,
		nodes: make([]node, len(s.constants)), subclasses: map[constant][]node{}, verdicts: map[question]verdict{}, active: map[question]bool{},
	}
	return v.run()
}

// NewDataset returns a dataset that holds a copy of some quads in memory.
func NewDataset(quads []rdf.Quad) sparql.Dataset {
	g := memgraph.New("urn:lodestone:default")
	for _, q := range quads {
		g.Add(q)
	}
	return g
}
