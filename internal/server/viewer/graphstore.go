package viewer

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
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
	file ingest.File
	opts ingest.LoadOptions
	// seen is the store as the present attempt found it, and existed whether it had the graph.
	seen    *rdfstore.Snapshot
	existed bool
}

// errOvertaken ends an attempt at a push whose graph another process has written since it was read.
var errOvertaken = errors.New("the graph is being written by others as fast as it is read: try again")

// pushAttempts bounds the attempts at one push.
const pushAttempts = 50

// newPush checks a write.
func (v *Viewer) newPush(r *http.Request, graph string) (*push, error) {
	params := r.URL.Query()
	switch {
	case params.Has("default"):
		return nil, api.Errorf(http.StatusBadRequest, "the default graph is the union of all graphs, and cannot be written: name a graph with ?graph=IRI")
	case graph == lineage.GraphName:
		return nil, api.Errorf(http.StatusForbidden, "the lineage graph is the archive's own record, and cannot be written")
	case !isIRI(graph):
		return nil, api.Errorf(http.StatusBadRequest, "name the graph with an absolute IRI, as in ?graph=http://example.org/g, not %q", graph)
	}
	if !params.Has("strict") { // a client that is told 2xx takes all of its graph to be stored
		params.Set("strict", "true")
	}
	p := &push{file: ingest.File{Document: graph, MediaType: r.Header.Get("Content-Type")}}
	var err error
	if p.opts, p.file.Time, err = v.loadOptions(r, params); err != nil {
		return nil, err
	}
	p.opts.Push, p.opts.KeepGraphs = true, false
	return p, v.checkNotDerived(r, graph)
}

// runPush makes a write. One that depends on what the graph holds, by its headers or because it
// is a merge, is committed only if nobody has written the graph since that was read. If somebody
// has, from another viewer, it is all done again.
func (v *Viewer) runPush(r *http.Request, p *push, isMerge bool, write func() error) error {
	if err := v.writes.Enter(r.Context()); err != nil {
		return err
	}
	defer v.writes.Leave()
	defer v.pushing.lock(p.file.Document)()
	defer watermark.Hold(r.Context(), v.Archive.Catalog, "push")()
	for attempt := 1; ; attempt++ {
		if err := v.inspectGraph(r, p); err != nil {
			return err
		}
		if isMerge || hasConditions(r) {
			p.file.UnchangedSince = p.seen.Epoch()
		}
		err := write()
		if !errors.Is(err, errOvertaken) {
			return err
		}
		if attempt == pushAttempts {
			return api.Errorf(http.StatusConflict, "%v", err)
		}
		if err := retry.Sleep(r.Context(), time.Duration(mathrand.N(10*attempt))*time.Millisecond); err != nil {
			return err
		}
	}
}

// inspectGraph reads the graph's present state, and checks that the push may replace it.
func (v *Viewer) inspectGraph(r *http.Request, p *push) error {
	if err := v.Archive.Store.Sync(r.Context()); err != nil {
		return err
	}
	p.seen = v.Archive.Store.Now()
	documents, err := p.seen.DocumentsInGraph(r.Context(), rdf.IRI(p.file.Document))
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(documents, func(document string) bool { return document != p.file.Document }); i >= 0 {
		return api.Errorf(http.StatusConflict, "the graph has statements from the document <%s>, which a write here cannot replace", documents[i])
	}
	p.existed = len(documents) > 0
	return v.checkConditions(r, p)
}

func isIRI(text string) bool {
	return rdf.IsAbsolute(text) && rdf.IRI(strings.ToValidUTF8(text, " ")).String() == "<"+text+">"
}

func (v *Viewer) putGraph(w http.ResponseWriter, r *http.Request) error {
	p, err := v.newPush(r, r.URL.Query().Get("graph"))
	if err != nil {
		return err
	}
	if !hasConditions(r) {
		return v.runPush(r, p, false, func() error { return v.storePush(w, r, p, r.Body) })
	}
	body, err := v.keepBody(r)
	if err != nil {
		return err
	}
	defer body.Release()
	return v.runPush(r, p, false, func() error { return v.storePush(w, r, p, body.Reader()) })
}

// keepBody reads a request's body, for a push that may take several attempts.
func (v *Viewer) keepBody(r *http.Request) (*spool.Buffer, error) {
	body := spool.New(v.Archive.TempDir)
	_, err := io.Copy(body, r.Body)
	if err == nil {
		return body, nil
	}
	body.Release()
	if errors.As(err, new(*spool.Error)) {
		return nil, err
	}
	return nil, badRequest(fmt.Errorf("nothing was stored: %w", err))
}

// postGraph adds to a graph or, if none is named, makes one.
func (v *Viewer) postGraph(w http.ResponseWriter, r *http.Request) error {
	graph := r.URL.Query().Get("graph")
	if !r.URL.Query().Has("graph") {
		graph = newGraphName(r)
	}
	p, err := v.newPush(r, graph)
	if err != nil {
		return err
	}
	body, err := v.keepBody(r)
	if err != nil {
		return err
	}
	defer body.Release()
	return v.runPush(r, p, true, func() error {
		if !p.existed && !isMultipart(r) {
			return v.storePush(w, r, p, body.Reader())
		}
		posted := r.Clone(r.Context())
		posted.Body, posted.MultipartForm = io.NopCloser(body.Reader()), nil
		merged, err := v.mergeIntoGraph(posted, p)
		if err != nil {
			return err
		}
		defer merged.Release()
		whole := *p
		whole.file.MediaType, whole.opts.Syntax = rdf.NTriples.MediaType(), rdf.NTriples
		return v.storePush(w, r, &whole, merged.Reader())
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
	if result.Refused {
		return errOvertaken
	}
	w.Header().Set(api.EpochHeader, v.Archive.Store.Now().Epoch().String())
	w.Header().Set("ETag", `W/"`+result.Epoch.String()+v.graphTag(p.file.Document)+`"`)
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
	p, err := v.newPush(r, r.URL.Query().Get("graph"))
	if err != nil {
		return err
	}
	return v.runPush(r, p, false, func() error {
		if !p.existed {
			return noSuchGraph(p.file.Document)
		}
		result, err := ingest.Retract(r.Context(), v.Archive, p.file, "deleted by the Graph Store Protocol")
		if err != nil {
			return err
		}
		if result.Refused {
			return errOvertaken
		}
		w.Header().Set(api.EpochHeader, v.Archive.Store.Now().Epoch().String())
		w.WriteHeader(http.StatusNoContent)
		return nil
	})
}
