package viewer

import (
	"cmp"
	"context"
	"errors"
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

	loader := ingest.NewLoader(context.WithoutCancel(ctx), v.Archive, opts)
	err = eachFile(r, func(body io.Reader, name string, header http.Header) error {
		file := ingest.File{
			Body: body, Document: cmp.Or(header.Get("Content-Location"), params.Get("document")),
			Time: at, Base: params.Get("base"), Name: name, MediaType: header.Get("Content-Type"),
		}
		if !isIRI(file.Document) {
			return api.Errorf(http.StatusBadRequest, "name the document with an absolute IRI, in ?document= or a part's Content-Location, not %q", file.Document)
		}
		if err := v.checkNotDerived(r, file.Document); err != nil {
			return err
		}
		err := loader.Add(ctx, file)
		if fault := new(ingest.InputError); errors.As(err, &fault) && ctx.Err() == nil {
			out.send(api.LoadEvent{Failure: &api.LoadFailure{Document: fault.Document, NotRDF: fault.NotRDF, Reason: fault.Error()}}, false)
			return nil
		}
		return err
	})
	// The files that were read whole are kept, whatever became of the rest.
	result, closeErr := loader.Close()
	if err = cmp.Or(err, closeErr); err == nil {
		result.Problems = nil
		out.send(api.LoadEvent{Result: &result}, false)
	}
	return out.end(err)
}
