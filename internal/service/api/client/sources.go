package client

import (
	"context"
	"io"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/rdf"
)

// Sources lists every named source.
func (c Client) Sources(ctx context.Context) ([]sources.Status, error) {
	return api.Call[[]sources.Status](ctx, c.HTTP, request(route.Sources, nil))
}

// ApplySources makes the sources match those of a file.
func (c Client) ApplySources(ctx context.Context, a sources.Application, access crawl.Access) ([]sources.Edit, error) {
	return api.Call[[]sources.Edit](ctx, c.HTTP, withJSON(request(route.ApplySources, accessParams(access)), a))
}

// SourceReport returns all that is known of a source.
func (c Client) SourceReport(ctx context.Context, name string) (sources.Report, error) {
	return api.Call[sources.Report](ctx, c.HTTP, request(route.Source, nil, name))
}

// RunSources runs the named sources, or all, to their end.
func (c Client) RunSources(ctx context.Context, names []string, access crawl.Access, visit func(sources.Progress) error) error {
	return api.Each(ctx, c.HTTP, withJSON(request(route.RunSources, accessParams(access)), sources.RunRequest{Names: names}), visit)
}

// SteerSource tells a source to run, pause, resume, accept or retire.
func (c Client) SteerSource(ctx context.Context, name, verb string) (sources.Status, error) {
	return api.Call[sources.Status](ctx, c.HTTP, request(route.SteerSource, nil, name, verb))
}

// A Selection narrows an export to one graph, job or host, or to what several of those share.
type Selection struct{ Graph, Job, Host string }

// ExportSelection writes part of the archive.
func (c Client) ExportSelection(ctx context.Context, w io.Writer, s Selection, syntax rdf.Syntax, at api.Moment) error {
	p := momentParams(at).text("format", string(syntax)).text("graph", s.Graph).text("job", s.Job).text("host", s.Host)
	_, err := c.HTTP.Copy(ctx, w, request(route.Export, p))
	return err
}
