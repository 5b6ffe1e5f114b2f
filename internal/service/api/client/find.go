package client

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
	"github.com/lodestone/lodestone/rdf"
)

func (p params) each(name string, values []string) params {
	for _, value := range values {
		p.text(name, value)
	}
	return p
}

// A Validation asks for documents of the archive to be checked against shapes.
type Validation struct {
	Shapes []rdf.Quad
	// Documents, if there are any, are the only ones that are checked.
	Documents []string
	Union     bool
	At        api.Moment
	Memory    int64
}

func (v Validation) request(format string) api.Request {
	var body []byte
	for _, q := range v.Shapes {
		body = append(q.AppendNQuads(body), '\n')
	}
	p := momentParams(v.At).each("document", v.Documents).flag("union", v.Union).number("memory", v.Memory).text("format", format)
	return withBody(request(route.Validate, p), rdf.NQuads.MediaType(), bytes.NewReader(body))
}

// Validate returns the summary of a validation. Visit, unless it is nil, is given each finding.
func (c Client) Validate(ctx context.Context, v Validation, visit func(api.Finding) error) (summary api.ValidationSummary, err error) {
	format := "json"
	if visit == nil {
		format = "summary"
	}
	err = api.Each(ctx, c.HTTP, v.request(format), func(event api.ValidationEvent) error {
		if event.Summary != nil {
			summary = *event.Summary
		} else if event.Finding != nil && visit != nil {
			return visit(*event.Finding)
		}
		return nil
	})
	return summary, err
}

// ValidationReport emits the triples of SHACL's validation report.
func (c Client) ValidationReport(ctx context.Context, v Validation, emit rdf.Handler) error {
	reply, err := c.HTTP.Do(ctx, v.request(string(rdf.NTriples)))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	return rdfio.Read(rdf.NTriples, reply.Body, rdf.ReadOptions{Strict: true}, emit)
}

// DiffBySubject writes the changes to one document or to all, grouped by subject, as text, json or csv.
// Blank nodes that have one of the key predicates are subjects in their own right.
func (c Client) DiffBySubject(ctx context.Context, w io.Writer, document string, from time.Time, to api.Moment, keys []string, format string) error {
	_, err := c.HTTP.Copy(ctx, w, request(route.DiffSubjects, diffParams(from, to).text("document", document).each("keyed-by", keys).text("format", format)))
	return err
}
