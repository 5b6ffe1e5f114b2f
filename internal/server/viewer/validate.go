package viewer

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/validation"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/shacl"
)

const (
	maxShapesBytes = 32 << 20
	maxShapesQuads = 200_000
)

// postedShapes compiles the shapes that are a request's body.
func postedShapes(w http.ResponseWriter, r *http.Request) (*shacl.Shapes, error) {
	syntax, known := rdfio.ByMediaType(r.Header.Get("Content-Type"))
	if !known {
		syntax = rdf.Turtle
	}
	var quads []rdf.Quad
	options := rdf.ReadOptions{Base: api.Origin(r) + r.URL.Path, Strict: true}
	err := rdfio.Read(syntax, http.MaxBytesReader(w, r.Body, maxShapesBytes), options, func(q rdf.Quad) error {
		if len(quads) == maxShapesQuads {
			return fmt.Errorf("they have more than %d statements", maxShapesQuads)
		}
		quads = append(quads, q.Clone())
		return nil
	})
	if err != nil {
		return nil, badRequest(fmt.Errorf("the shapes: %w", err))
	}
	shapes, err := validation.Compile(quads)
	return shapes, badRequest(err)
}

// memoryLimit reads the parameter memory, for a route that works within a query's limits.
func memoryLimit(r *http.Request) (limits query.Limits, err error) {
	if text := r.URL.Query().Get("memory"); text != "" {
		limits.Memory, err = units.ParseBytes(text)
	}
	return limits, badRequest(err)
}

// validate checks documents against the posted shapes. It answers with lines of JSON, or with SHACL's report.
func (v *Viewer) validate(w http.ResponseWriter, r *http.Request) error {
	params := r.URL.Query()
	union, unionErr := api.Flag(params, "union")
	limits, limitsErr := memoryLimit(r)
	if err := errors.Join(unionErr, limitsErr); err != nil {
		return badRequest(err)
	}
	run := new(validation.Run)
	snapshot, _, err := v.snapshot(w, r)
	if err == nil {
		run.Shapes, err = postedShapes(w, r)
	}
	documents := params["document"]
	for i := 0; err == nil && i < len(documents); i++ {
		documents[i], err = lineage.New(v.Archive, snapshot).Document(r.Context(), documents[i])
	}
	if err != nil {
		return err
	}
	out, finish, err := validationReply(w, r, run)
	if err != nil {
		return err
	}
	check := run.Documents
	if union {
		check = run.Union
	}
	return out.end(v.queries.Within(r.Context(), limits, func(ctx context.Context, memory int64) error {
		run.Memory = memory
		if err := check(ctx, snapshot, documents); err != nil {
			return err
		}
		return finish()
	}))
}

// validationReply has a run write its findings in the format that was asked for. Finish ends a reply that is whole.
func validationReply(w http.ResponseWriter, r *http.Request, run *validation.Run) (out *stream, finish func() error, err error) {
	format := r.URL.Query().Get("format")
	if format == "" || format == "json" || format == "summary" {
		out = newStream(w, r, jsonLines)
		lines := api.NewEncoder(out)
		if format != "summary" {
			run.Visit = func(f api.Finding) error { return lines.Encode(api.ValidationEvent{Finding: &f}) }
		}
		return out, func() error { return lines.Encode(api.ValidationEvent{Summary: new(run.Summary())}) }, nil
	}
	syntax, err := rdfio.ParseSyntax(format)
	if err != nil {
		return nil, nil, api.Errorf(http.StatusBadRequest, "format is json, summary or an RDF syntax, not %q", format)
	}
	out = newStream(w, r, contentType(syntax.MediaType()))
	writer, err := rdfio.NewWriter(syntax, out)
	if err != nil {
		return nil, nil, badRequest(err)
	}
	run.Report = shacl.NewReport(writer.Write)
	return out, func() error { return errors.Join(run.Report.Close(), writer.Close()) }, nil
}
