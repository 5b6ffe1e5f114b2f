package viewer

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

func (v *Viewer) loadOptions(r *http.Request, params url.Values) (opts ingest.LoadOptions, at time.Time, err error) {
	if params.Has("limit") && !isOwner(r) {
		return opts, at, api.Errorf(http.StatusForbidden, "the limits of reading can be changed only on the archive's own machine")
	}
	if opts.ParseOptions, err = api.ParseOptions(params); err != nil {
		return opts, at, badRequest(err)
	}
	opts.KeepGraphs = true
	if opts.KeepRaw, err = api.Flag(params, "keep-raw"); err != nil {
		return opts, at, badRequest(err)
	}
	if fetch, err := api.Flag(params, "fetch-contexts"); err != nil {
		return opts, at, badRequest(err)
	} else if fetch {
		opts.Contexts = ingest.Contexts(v.Archive, v.FetchContext)
	}
	if text := params.Get("time"); text != "" {
		if at, err = units.ParseTime(text, time.Now()); err != nil {
			return opts, at, api.Errorf(http.StatusBadRequest, "time: %v", err)
		}
	}
	return opts, at, nil
}

func isMultipart(r *http.Request) bool {
	return strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/")
}

// eachFile visits a request's body or, if that is multipart, each part.
func eachFile(r *http.Request, visit func(body io.Reader, name string, header http.Header) error) error {
	if !isMultipart(r) {
		return visit(r.Body, r.URL.Query().Get("name"), r.Header)
	}
	parts, err := r.MultipartReader()
	for err == nil {
		part, err := parts.NextRawPart()
		if err == io.EOF { // a wrapped EOF is a body that was cut off
			return nil
		}
		if err != nil {
			return badRequest(err)
		}
		if err := visit(part, part.FileName(), http.Header(part.Header)); err != nil {
			return err
		}
	}
	return badRequest(err)
}

// load stores files. The reply is a line for each problem as it is found, and then the result.
func (v *Viewer) load(w http.ResponseWriter, r *http.Request) error {
	ctx, params := r.Context(), r.URL.Query()
	opts, at, err := v.loadOptions(r, params)
	if err != nil {
		return err
	}
	if err := v.writes.Enter(ctx); err != nil {
		return err
	}
	defer v.writes.Leave()
	defer watermark.Hold(ctx, v.Archive.Catalog, "load")()
	_ = http.NewResponseController(w).EnableFullDuplex()
	defer r.Body.Close() // or, in full duplex, the server reads its tail and the next request at once
	out := newEventWriter[api.LoadEvent](w, r)
	opts.Report = func(p ingest.Problem) { out.send(api.LoadEvent{Problem: &p}, false) }

	load := &loadRequest{viewer: v, request: r, opts: opts, at: at, failed: func(f api.LoadFailure) { out.send(api.LoadEvent{Failure: &f}, false) }}
	err = eachFile(r, load.part)
	// The files that were read whole are kept, whatever became of the rest.
	result, closeErr := load.close()
	if err = cmp.Or(err, closeErr); err == nil {
		result.Problems = nil
		out.send(api.LoadEvent{Result: &result}, false)
	}
	return out.end(err)
}
