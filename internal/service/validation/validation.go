// Package validation checks files and the archive's documents against SHACL shapes, and sums up what it finds.
package validation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/shacl"
	"github.com/lodestone/lodestone/sparql"
)

// Violation is the severity that makes a document invalid.
const Violation = "Violation"

// maxExamples is how many findings of each constraint a summary keeps.
const maxExamples = 3

// A Run validates any number of documents with one set of shapes.
type Run struct {
	Shapes *shacl.Shapes
	// Memory is about how many bytes one document's validation may hold.
	Memory int64
	// Visit and Report, if set, are given each finding.
	Visit  func(api.Finding) error
	Report *shacl.Report

	total   api.ValidationSummary
	tallies map[constraintKey]*tally
}

type constraintKey struct{ shape, constraint, path string }

type tally struct {
	api.ConstraintSummary
	lastDocument int64 // by its number in the run
}

// Check validates a dataset, or some graphs of it, as one document. The version says where it came from.
func (r *Run) Check(ctx context.Context, version rdfstore.StoredVersion, data sparql.Dataset, graphs []string) error {
	r.total.Documents++
	violations := r.total.Violations
	err := r.Shapes.Validate(ctx, data, shacl.Options{Graphs: graphs, Memory: r.Memory}, func(result shacl.Result) error {
		finding := api.Finding{
			Document: version.Document, Capture: version.Capture, Time: version.Time,
			Focus: api.TermText(result.Focus), Path: result.Path, Value: api.TermText(result.Value), Message: result.Message, Shape: api.TermText(result.Shape),
			Severity: plainName(result.Severity), Constraint: plainName(result.Component),
		}
		r.count(finding)
		if r.Report != nil {
			if err := r.Report.Add(result, version.Document); err != nil {
				return err
			}
		}
		if r.Visit != nil {
			return r.Visit(finding)
		}
		return nil
	})
	if r.total.Violations > violations {
		r.total.Invalid++
	}
	return err
}

// plainName shortens SHACL's own names, such as sh:MinCountConstraintComponent to MinCount.
func plainName(iri rdf.Term) string {
	name, own := strings.CutPrefix(string(iri.Value()), shacl.NS)
	if own {
		return strings.TrimSuffix(name, "ConstraintComponent")
	}
	return name
}

func (r *Run) count(f api.Finding) {
	if f.Severity == Violation {
		r.total.Violations++
	} else {
		r.total.Others++
	}
	key := constraintKey{f.Shape, f.Constraint, f.Path}
	t := r.tallies[key]
	if t == nil {
		if r.tallies == nil {
			r.tallies = make(map[constraintKey]*tally)
		}
		t = new(tally)
		r.tallies[key] = t
	}
	t.Findings++
	if t.lastDocument != r.total.Documents {
		t.Documents, t.lastDocument = t.Documents+1, r.total.Documents
	}
	if len(t.Examples) < maxExamples {
		t.Examples = append(t.Examples, f)
	}
}

// Summary sums up the run so far, with the constraints that failed most often first.
func (r *Run) Summary() api.ValidationSummary {
	summary := r.total
	summary.Constraints = []api.ConstraintSummary{}
	for _, t := range r.tallies {
		summary.Constraints = append(summary.Constraints, t.ConstraintSummary)
	}
	slices.SortFunc(summary.Constraints, func(a, b api.ConstraintSummary) int {
		x, y := a.Examples[0], b.Examples[0]
		return cmp.Or(cmp.Compare(b.Findings, a.Findings), cmp.Compare(x.Path, y.Path), cmp.Compare(x.Message, y.Message), cmp.Compare(x.Shape, y.Shape))
	})
	return summary
}

// Compile is shacl.Compile, but refuses shapes that could find nothing, so that a wrong file never passes for valid data.
func Compile(quads []rdf.Quad) (*shacl.Shapes, error) {
	shapes, err := shacl.Compile(quads)
	if err == nil && shapes.Targeted() == 0 {
		return nil, errors.New("no shape has a target, such as sh:targetClass, so nothing would be validated")
	}
	return shapes, err
}
