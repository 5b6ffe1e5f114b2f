package viewer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/service/api"
)

const (
	// A part up to this size is read into memory, so that several can be parsed at once.
	smallPart = 4 << 20
	// maxLoadContexts is the size of all the contexts of one request.
	maxLoadContexts = 64 << 20
)

// A loadRequest takes the parts of POST /api/load: any contexts, and then the files.
type loadRequest struct {
	viewer  *Viewer
	request *http.Request
	opts    ingest.LoadOptions
	at      time.Time
	failed  func(api.LoadFailure)

	contextBytes int
	loader       *ingest.Loader // nil until the first file
}

func (l *loadRequest) part(body io.Reader, name string, header http.Header) error {
	ctx, params := l.request.Context(), l.request.URL.Query()
	if _, disposition, _ := mime.ParseMediaType(header.Get("Content-Disposition")); disposition["name"] == api.ContextPart {
		return l.context(body, header.Get("Content-Location"))
	}
	file := ingest.File{
		Body: body, Document: cmp.Or(header.Get("Content-Location"), params.Get("document")),
		Time: l.at, Base: params.Get("base"), Name: name, MediaType: header.Get("Content-Type"),
	}
	if !isIRI(file.Document) {
		return api.Errorf(http.StatusBadRequest, "name the document with an absolute IRI, in ?document= or a part's Content-Location, not %q", file.Document)
	}
	if err := l.viewer.checkNotDerived(l.request, file.Document); err != nil {
		return err
	}
	if l.loader == nil {
		l.loader = ingest.NewLoader(context.WithoutCancel(ctx), l.viewer.Archive, l.opts)
	}
	if isMultipart(l.request) {
		start, err := io.ReadAll(io.LimitReader(body, smallPart))
		if err == nil && len(start) < smallPart {
			file.Body = bytes.NewReader(start)
			return l.loader.Start(ctx, file, l.done)
		}
		file.Body = io.MultiReader(bytes.NewReader(start), body) // a part gives its error again
	}
	if err := l.loader.Wait(); err != nil {
		return err
	}
	return l.done(l.loader.Add(ctx, file))
}

// done reports a file that was at fault, and returns any other error.
func (l *loadRequest) done(err error) error {
	if fault, ok := errors.AsType[*ingest.InputError](err); ok && l.request.Context().Err() == nil {
		l.failed(api.LoadFailure{Document: fault.Document, NotRDF: fault.NotRDF, Reason: fault.Error()})
		return nil
	}
	return err
}

func (l *loadRequest) context(body io.Reader, url string) error {
	text, err := io.ReadAll(io.LimitReader(body, ingest.MaxContextBytes+1))
	l.contextBytes += len(text) + len(url) + 4096 // so that their number is bounded too
	switch {
	case err != nil:
		return badRequest(err)
	case l.loader != nil:
		return api.Errorf(http.StatusBadRequest, "contexts must come before the files")
	case l.contextBytes > maxLoadContexts:
		return api.Errorf(http.StatusBadRequest, "the contexts of a load may take up to %d MiB", maxLoadContexts>>20)
	case url == "":
		return badRequest(l.opts.Choose(ingest.Choices{Context: string(text)}))
	default:
		return badRequest(l.opts.Choose(ingest.Choices{ContextFor: map[string]string{url: string(text)}}))
	}
}

func (l *loadRequest) close() (ingest.Result, error) {
	if l.loader == nil {
		return ingest.Result{}, nil
	}
	failure := l.loader.Wait()
	result, err := l.loader.Close()
	return result, cmp.Or(failure, err)
}
