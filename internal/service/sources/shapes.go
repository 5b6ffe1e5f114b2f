package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/validation"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/shacl"
)

// validationLimit bounds the validation of one run's documents.
const validationLimit = 5 * time.Minute

// A Validation is what a source's shapes found in its documents at the end of a run.
// It is stored, so it has only counts: examples would quote documents that may later be forgotten.
type Validation struct {
	// Invalid documents have Violations. Others are the findings of any other severity.
	Invalid    int64 `json:"invalid"`
	Violations int64 `json:"violations"`
	Others     int64 `json:"others"`
	// Checked counts the documents that this run validated. The others, and the shapes, were as before.
	Checked int64 `json:"checked"`
	// Failure says why the validation did not finish.
	Failure string `json:"failure,omitempty"`
}

// CompileShapes compiles the texts of some files of shapes.
func CompileShapes(ctx context.Context, texts []string) (*shacl.Shapes, error) {
	quads, err := readShapes(ctx, texts)
	if err != nil {
		return nil, err
	}
	return validation.Compile(quads)
}

// recipeWithShapes returns the source's recipe, with a rule that fails invalid documents if it rejects those.
func (d *Definition) recipeWithShapes(ctx context.Context) (string, error) {
	if !d.RejectInvalid {
		return d.Recipe, nil
	}
	quads, err := readShapes(ctx, d.Shapes)
	var lines []byte
	for _, q := range quads {
		lines = append(q.AppendNQuads(lines), '\n')
	}
	return recipe.Rules{RequireShapes: string(lines)}.AppendTo(d.Recipe), err
}

func readShapes(ctx context.Context, texts []string) (quads []rdf.Quad, err error) {
	for i, text := range texts {
		var rejected error
		prefix, file := fmt.Sprintf("shape%d.", i), ingest.Source{Input: filters.Input{Body: strings.NewReader(text)}, Base: "file:///shapes"}
		read, err := ingest.Convert(ctx, file, ingest.ParseOptions{},
			func(q rdf.Quad) error {
				q.Subject, q.Object = ingest.PrefixBlanks(prefix, q.Subject), ingest.PrefixBlanks(prefix, q.Object)
				quads = append(quads, q.Clone())
				return nil
			},
			func(_ string, p filters.Problem) {
				if p.Rejected() && rejected == nil {
					rejected = fmt.Errorf("%s: %s", p.Position, p.Reason)
				}
			})
		if err == nil && read.Quads == 0 {
			err = errors.New(cmp.Or(read.Reason, "it has no statements"))
		}
		if err := cmp.Or(rejected, err); err != nil {
			return nil, fmt.Errorf("file %d of the shapes: %w", i+1, err)
		}
	}
	return quads, nil
}

// validate adds to a run's report what the source's shapes find, if it has any. A violation degrades its health.
func (s *Service) validate(ctx context.Context, source rowid.Source, r *Run) error {
	row, err := s.catalog.Sources.ByID(ctx, source)
	if err != nil {
		return err
	}
	d, err := definitionOf(&row)
	if err != nil || len(d.Shapes) == 0 {
		return err
	}
	names, err := s.catalog.Sources.Documents(ctx, source, time.Time{})
	if err != nil || len(names) == 0 {
		return err
	}
	if err := s.archive.Store.Sync(ctx); err != nil {
		return err
	}
	limited, cancel := context.WithTimeoutCause(ctx, validationLimit, fmt.Errorf("it took more than %s", validationLimit))
	defer cancel()
	if r.Validation, err = s.validateChanged(limited, source, d.Shapes, names); err != nil {
		r.Validation = &Validation{Failure: err.Error()}
	}
	var fault string
	switch v := r.Validation; {
	case v.Failure != "":
		fault = "its validation failed: " + v.Failure
	case v.Invalid > 0:
		fault = fmt.Sprintf("its shapes find %s in %s", units.Count(v.Violations, "violation"), units.Count(v.Invalid, "document"))
	}
	if fault != "" && r.Health == OK {
		r.Health, r.Reason = Degraded, fault
	}
	return ctx.Err()
}

// listViolations adds to a report what the source's shapes find in its documents now, by constraint.
func (s *Service) listViolations(ctx context.Context, source rowid.Source, r *Report) error {
	names, err := s.catalog.Sources.Documents(ctx, source, time.Time{})
	if err == nil && len(names) > 0 {
		names, err = s.withFindings(ctx, source, r.Definition.Shapes, names)
	}
	if err != nil || len(names) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, validationLimit)
	defer cancel()
	var run validation.Run
	if run.Shapes, err = CompileShapes(ctx, r.Definition.Shapes); err == nil {
		err = run.Documents(ctx, s.archive.Store.Now(), names)
	}
	r.Constraints = run.Summary().Constraints
	return err
}
