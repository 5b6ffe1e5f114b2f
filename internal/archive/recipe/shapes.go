package recipe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/shacl"
	"github.com/lodestone/lodestone/sparql"
)

// ErrInvalid is the fault of a document that violates the shapes that a recipe requires. Such a
// document fails and is not filtered, so that a publisher's mistake cannot take away its last valid version.
var ErrInvalid = errors.New("it violates the shapes")

func compileShapes(ctx context.Context, text string) (*shacl.Shapes, error) {
	var quads []rdf.Quad
	keep := func(q rdf.Quad) error {
		quads = append(quads, q.Clone())
		return nil
	}
	if _, err := filters.Read(ctx, filters.Input{Body: strings.NewReader(text)}, filters.Options{ReadOptions: rdf.ReadOptions{Strict: true}}, filters.Sink{Quad: keep}); err != nil {
		return nil, err
	}
	shapes, err := shacl.Compile(quads)
	if err == nil && shapes.Targeted() == 0 {
		return nil, errors.New("no shape has a target")
	}
	return shapes, err
}

// requireShapes fails at the first violation in what would be stored.
func (a *run) requireShapes(ctx context.Context) error {
	if a.shapes == nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Time, fmt.Errorf("the validation ran for longer than its limit of %v", limits.Time))
	defer cancel()
	data, err := a.statements(ctx)
	if err != nil {
		return err
	}
	err = a.shapes.Validate(ctx, data, shacl.Options{Memory: queryMemory}, func(found shacl.Result) error {
		if !found.Severity.Is(shacl.NS + "Violation") {
			return nil
		}
		return fmt.Errorf("%w at %s: %s", ErrInvalid, found.Focus, abbreviate(found.Message))
	})
	if err == nil {
		a.decide("require_shapes", "kept", "it has no violation")
	}
	return err
}

// statements returns the document as the earlier steps have left it.
func (a *run) statements(ctx context.Context) (sparql.Dataset, error) {
	switch {
	case a.Reshapes():
		return shacl.NewDataset(a.Triples), nil
	case len(a.Triples) == 0:
		return a.doc.Graph()
	}
	own, err := a.query(ctx, a.doc, "CONSTRUCT WHERE { ?s ?p ?o }", sparql.Construct)
	all := slices.Clone(a.Triples)
	for _, row := range own.Rows {
		all = append(all, rdf.Quad{Subject: row[0], Predicate: row[1], Object: row[2]})
	}
	return shacl.NewDataset(all), err
}
