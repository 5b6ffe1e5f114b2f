package viewer

import (
	"context"
	"io"
	"net/http"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/changes"
	"github.com/lodestone/lodestone/internal/service/lineage"
)

// comparison reads what a request wants compared.
func (v *Viewer) comparison(w http.ResponseWriter, r *http.Request) (c changes.Comparison, err error) {
	params := r.URL.Query()
	from, to, err := diffTimes(params)
	if err != nil {
		return c, err
	}
	keys, err := api.ExpandNames("key", params["keyed-by"])
	if err != nil {
		return c, err
	}
	latest, at, err := v.snapshot(w, r)
	if err != nil {
		return c, err
	}
	at.Epoch, at.AsOf = latest.Epoch(), to
	c, err = changes.Between(v.queries, from, at)
	c.Keys = keys
	if iri := params.Get("document"); err == nil && iri != "" {
		var name lineage.Name
		name, err = lineage.New(v.Archive, latest).Name(r.Context(), iri)
		c.Follow(name)
	}
	return c, err
}

// diffSubjects serves the change of one document, or of each, grouped by subject.
func (v *Viewer) diffSubjects(w http.ResponseWriter, r *http.Request) error {
	var write func(changes.Comparison, context.Context, io.Writer) error
	var mediaType string
	switch format := r.URL.Query().Get("format"); format {
	case "", "json":
		write, mediaType = changes.Comparison.WriteJSON, jsonLines
	case "text":
		write, mediaType = changes.Comparison.WriteText, "text/plain; charset=utf-8"
	case "csv":
		write, mediaType = changes.Comparison.WriteCSV, "text/csv; charset=utf-8"
	default:
		return api.Errorf(http.StatusBadRequest, "format is json, text or csv, not %q", format)
	}
	limits, err := memoryLimit(r)
	if err != nil {
		return err
	}
	c, err := v.comparison(w, r)
	if err != nil {
		return err
	}
	setRevalidation(w)
	out := newStream(w, r, mediaType)
	return out.end(v.queries.Within(r.Context(), limits, func(ctx context.Context, memory int64) error {
		c.Memory = memory
		return write(c, ctx, out)
	}))
}
