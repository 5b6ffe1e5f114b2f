package viewer

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
	"github.com/lodestone/lodestone/rdf"
)

// getGraph serves a graph by the Graph Store Protocol. The default graph is the union.
func (v *Viewer) getGraph(w http.ResponseWriter, r *http.Request) error {
	params := r.URL.Query()
	if params.Get("graph") == "" && !params.Has("default") {
		return api.Errorf(http.StatusBadRequest, "name a graph with ?graph=IRI, or ask for the union of all with ?default")
	}
	return v.sendQuads(w, r, params.Get("graph"), rdf.Turtle, false)
}

// A push is a write by the Graph Store Protocol: a new version of the document that has the graph's name.
type push struct {
	file    ingest.File
	opts    ingest.LoadOptions
	existed bool
}

// withPush checks a write, and runs it while no other write changes a graph.
func (v *Viewer) withPush(r *http.Request, graph string, write func(*push) error) error {
	params := r.URL.Query()
	switch {
	case params.Has("default"):
		return api.Errorf(http.StatusBadRequest, "the default graph is the union of all graphs, and cannot be written: name a graph with ?graph=IRI")
	case graph == lineage.GraphName:
		return api.Errorf(http.StatusForbidden, "the lineage graph is the archive's own record, and cannot be written")
	case !isIRI(graph):
		return api.Errorf(http.StatusBadRequest, "name the graph with an absolute IRI, as in ?graph=http://example.org/g, not %q", graph)
	}
	if !params.Has("strict") { // a client that is told 2xx takes all of its graph to be stored
		params.Set("strict", "true")
	}
	p := &push{file: ingest.File{Document: graph, MediaType: r.Header.Get("Content-Type")}}
	var err error
	if p.opts, p.file.Time, err = v.loadOptions(r, params); err != nil {
		return err
	}
	p.opts.Push, p.opts.KeepGraphs = true, false
	if err := v.checkNotDerived(r, graph); err != nil {
		return err
	}
	if err := v.writes.Enter(r.Context()); err != nil {
		return err
	}
	defer v.writes.Leave()
	defer v.pushing.lock(graph)()
	defer watermark.Hold(r.Context(), v.Archive.Catalog, "push")()

	snapshot := v.Archive.Store.Now()
	documents, err := snapshot.DocumentsInGraph(r.Context(), rdf.IRI(graph))
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(documents, func(document string) bool { return document != graph }); i >= 0 {
		return api.Errorf(http.StatusConflict, "the graph has statements from the document <%s>, which a write here cannot replace", documents[i])
	}
	p.existed = len(documents) > 0
	return write(p)
}

func isIRI(text string) bool {
	return rdf.IsAbsolute(text) && rdf.IRI(strings.ToValidUTF8(text, " ")).String() == "<"+text+">"
}

func (v *Viewer) putGraph(w http.ResponseWriter, r *http.Request) error {
	return v.withPush(r, r.URL.Query().Get("graph"), func(p *push) error { return v.storePush(w, r, p, r.Body) })
}

// postGraph adds to a graph or, if none is named, makes one.
func (v *Viewer) postGraph(w http.ResponseWriter, r *http.Request) error {
	graph := r.URL.Query().Get("graph")
	if !r.URL.Query().Has("graph") {
		graph = newGraphName(r)
	}
	return v.withPush(r, graph, func(p *push) error {
		if !p.existed && !isMultipart(r) {
			return v.storePush(w, r, p, r.Body)
		}
		merged, err := v.mergeIntoGraph(r, p)
		if err != nil {
			return err
		}
		defer merged.Release()
		p.file.MediaType, p.opts.Syntax = rdf.NTriples.MediaType(), rdf.NTriples
		return v.storePush(w, r, p, merged.Reader())
	})
}

// newGraphName returns a name that is also the URL at which the graph can be read.
func newGraphName(r *http.Request) string {
	return fmt.Sprintf("%s/store/%s", api.Origin(r), strings.ToLower(rand.Text()))
}

// byOwnURL serves a request for /store/NAME as one for the graph whose name is that URL.
func byOwnURL(serve handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		params := r.URL.Query()
		params.Set("graph", api.Origin(r)+r.URL.EscapedPath())
		r.URL.RawQuery = params.Encode()
		return serve(w, r)
	}
}

func (v *Viewer) storePush(w http.ResponseWriter, r *http.Request, p *push, body io.Reader) error {
	p.file.Body = body
	result, err := ingest.Load(r.Context(), v.Archive, p.file, p.opts)
	if fault := new(ingest.InputError); errors.As(err, &fault) {
		return pushError(p, fault)
	} else if err != nil {
		return err
	}
	w.Header().Set(api.EpochHeader, v.Archive.Store.Now().Epoch().String())
	switch {
	case !p.existed:
		location := api.Origin(r) + "/store?graph=" + url.QueryEscape(p.file.Document)
		if !r.URL.Query().Has("graph") {
			location = p.file.Document
		}
		w.Header().Set("Location", location)
		return writeJSON(w, http.StatusCreated, result)
	case result.Rejected > 0:
		return writeJSON(w, http.StatusOK, result)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func pushError(p *push, fault *ingest.InputError) error {
	if _, claimed := rdfio.ByMediaType(p.file.MediaType); fault.NotRDF && !claimed {
		return api.Errorf(http.StatusUnsupportedMediaType, "nothing was stored: %v", fault)
	}
	return badRequest(fmt.Errorf("nothing was stored: %w", fault))
}

func (v *Viewer) deleteGraph(w http.ResponseWriter, r *http.Request) error {
	return v.withPush(r, r.URL.Query().Get("graph"), func(p *push) error {
		if !p.existed {
			return noSuchGraph(p.file.Document)
		}
		if _, err := ingest.Retract(r.Context(), v.Archive, p.file.Document, p.file.Time, "deleted by the Graph Store Protocol"); err != nil {
			return err
		}
		w.Header().Set(api.EpochHeader, v.Archive.Store.Now().Epoch().String())
		w.WriteHeader(http.StatusNoContent)
		return nil
	})
}
