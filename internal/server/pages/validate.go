package pages

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/base/sheet"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/internal/service/validation"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/shacl"
)

type validatePage struct {
	frame
	Scope            scope
	Shapes, Document string
	Union            bool
	Error            string
	// Summary is nil until something has been validated. ExactTime and Epoch are what was read.
	Summary          *api.ValidationSummary
	Findings         findings
	ExactTime, Epoch string
}

// findings are those of a validation, by constraint.
type findings []constraint

type constraint struct {
	Severity, Message   string
	Findings, Documents int64
	Examples            []findingExample
}

type findingExample struct {
	Focus, Value term
	// Message is set if it is not the constraint's.
	Message, Document string
	Capture           int64
}

// findings prepares what a validation found in a snapshot. Most records are blank nodes, so it calls them by their labels.
func (n *namer) findings(ctx context.Context, snapshot *rdfstore.Snapshot, constraints []api.ConstraintSummary) (all findings, err error) {
	var records []rdf.Term
	for _, c := range constraints {
		for _, f := range c.Examples {
			records = append(records, resourceOf(f.Focus))
		}
	}
	if err := n.loadLabels(ctx, snapshot, records); err != nil {
		return nil, err
	}
	named := func(text string) term {
		if rdf.IsAbsolute(text) || strings.HasPrefix(text, "_:") {
			return n.term(resourceOf(text))
		}
		return term{Text: truncate(text, 300), Literal: text != ""}
	}
	for _, c := range constraints {
		first := c.Examples[0]
		shown := constraint{first.Severity, truncate(first.Message, maxText), c.Findings, c.Documents, nil}
		for _, f := range c.Examples {
			e := findingExample{Focus: named(f.Focus), Value: named(f.Value), Document: f.Document, Capture: f.Capture}
			if f.Message != first.Message {
				e.Message = truncate(f.Message, maxText)
			}
			shown.Examples = append(shown.Examples, e)
		}
		all = append(all, shown)
	}
	return all, nil
}

// validate shows the form, and if there are shapes, what they find: summed up on the page, or all of it in a file.
func (s *Site) validate(w http.ResponseWriter, r *http.Request) (err error) {
	page := &validatePage{frame: s.frame("validate", "Validate"), Shapes: formField(r, "shapes"), Document: formField(r, "document"), Union: formField(r, "union") != ""}
	if page.Scope, err = s.scope(r); err != nil {
		return err
	}
	if r.Method == http.MethodGet && page.Scope.Source == "" {
		return render(w, http.StatusOK, "validate", page)
	}
	check, err := s.prepareCheck(r, page)
	if format := r.FormValue("format"); err == nil && format != "" {
		return s.sendFindings(w, r, check, format)
	}
	if err == nil {
		err = s.runCheck(r.Context(), check)
	}
	if err != nil {
		page.Error = err.Error()
		return render(w, http.StatusBadRequest, "validate", page)
	}
	page.Summary = new(check.Summary())
	if page.Findings, err = s.namer(page.ExactTime).findings(r.Context(), check.snapshot, page.Summary.Constraints); err != nil {
		return err
	}
	return render(w, http.StatusOK, "validate", page)
}

// A check is a validation that is ready to run.
type check struct {
	validation.Run
	snapshot  *rdfstore.Snapshot
	documents []string
	union     bool
}

// prepareCheck compiles the form's shapes or, if it has none, those of its source.
func (s *Site) prepareCheck(r *http.Request, page *validatePage) (*check, error) {
	ctx, c, texts := r.Context(), &check{union: page.Union}, []string{page.Shapes}
	at, err := s.moment(r)
	if err != nil {
		return nil, err
	}
	if c.snapshot, err = s.Queries.Snapshot(at); err != nil {
		return nil, err
	}
	page.ExactTime, page.Epoch = stamp(at.AsOf), c.snapshot.Epoch().String()
	if page.Shapes == "" {
		source, err := s.Sources.Saved(ctx, at.Source)
		if catalog.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if texts = source.Shapes; len(texts) == 0 {
			return nil, errors.New("give some shapes, or choose a source that has its own")
		}
	}
	if page.Document != "" {
		document, err := lineage.New(s.Archive, c.snapshot).Document(ctx, page.Document)
		if err != nil {
			return nil, err
		}
		c.documents = []string{document}
	}
	c.Shapes, err = sources.CompileShapes(ctx, texts)
	return c, err
}

func (s *Site) runCheck(ctx context.Context, c *check) error {
	return s.Queries.Within(ctx, query.Limits{}, func(ctx context.Context, memory int64) error {
		c.Memory = memory
		if c.union {
			return c.Union(ctx, c.snapshot, c.documents)
		}
		return c.Documents(ctx, c.snapshot, c.documents)
	})
}

// sendFindings sends every finding, as a table or as SHACL's report.
func (s *Site) sendFindings(w http.ResponseWriter, r *http.Request, c *check, format string) error {
	switch format {
	case "csv":
		return s.SendFile(w, r, "findings.csv", "text/csv", func(out io.Writer) error {
			c.Visit = func(f api.Finding) error {
				return sheet.WriteRow(out, f.Severity, f.Message, f.Focus, f.Path, f.Value, f.Document, fmt.Sprint(f.Capture))
			}
			if err := sheet.WriteRow(out, "severity", "message", "focus", "path", "value", "document", "capture"); err != nil {
				return err
			}
			return s.runCheck(r.Context(), c)
		})
	case "turtle":
		return s.SendFile(w, r, "report.ttl", rdf.Turtle.MediaType(), func(out io.Writer) error {
			writer, err := rdfio.NewWriter(rdf.Turtle, out)
			if err != nil {
				return err
			}
			c.Report = shacl.NewReport(writer.Write)
			if err := s.runCheck(r.Context(), c); err != nil {
				return err
			}
			return errors.Join(c.Report.Close(), writer.Close())
		})
	}
	return api.Errorf(http.StatusBadRequest, "the format is csv or turtle, not %q", format)
}
