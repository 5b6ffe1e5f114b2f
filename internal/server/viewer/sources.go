package viewer

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/rdfstore"
)

func (v *Viewer) listSources(r *http.Request) ([]sources.Status, error) {
	return v.sources.List(r.Context())
}

func (v *Viewer) applySources(w http.ResponseWriter, r *http.Request) error {
	access, err := accessFor(r)
	if err != nil {
		return err
	}
	application, err := readJSON[sources.Application](w, r, maxJobBytes)
	if err != nil {
		return err
	}
	edits, err := v.sources.Apply(r.Context(), application, access)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, edits)
}

func (v *Viewer) putSource(w http.ResponseWriter, r *http.Request) error {
	access, err := accessFor(r)
	if err != nil {
		return err
	}
	definition, err := readJSON[sources.Definition](w, r, maxJobBytes)
	if err != nil {
		return err
	}
	name := r.PathValue("name")
	if definition.Name = cmp.Or(definition.Name, name); definition.Name != name {
		return api.Errorf(http.StatusBadRequest, "the path names the source %q, and the body %q", name, definition.Name)
	}
	edit, err := v.sources.Put(r.Context(), definition, access)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, edit)
}

func (v *Viewer) sourceReport(r *http.Request) (sources.Report, error) {
	return v.sources.Report(r.Context(), r.PathValue("name"))
}

func (v *Viewer) sourceReportCSV(w http.ResponseWriter, r *http.Request) error {
	report, err := v.sourceReport(r)
	if err != nil {
		return err
	}
	out := newStream(w, r, contentType("text/csv"))
	return out.end(report.WriteCSV(out))
}

// whileServing returns a context for a request that waits for a server's workers. It ends when that server shuts down.
func (v *Viewer) whileServing(r *http.Request) (context.Context, func()) {
	ctx, stop := context.WithCancelCause(r.Context())
	var watching sync.WaitGroup
	if v.RunSources == nil {
		closing := v.feeds.shutdown(r)
		watching.Go(func() {
			select {
			case <-closing:
				stop(api.Errorf(http.StatusServiceUnavailable, "the server is ending; the runs that have begun go on when it is back"))
			case <-ctx.Done():
			}
		})
	}
	return ctx, func() {
		stop(nil)
		watching.Wait()
	}
}

func (v *Viewer) runSources(w http.ResponseWriter, r *http.Request) error {
	access, err := accessFor(r)
	if err != nil {
		return err
	}
	request, err := readJSON[sources.RunRequest](w, r, maxJobBytes)
	if err != nil {
		return err
	}
	ctx, stop := v.whileServing(r)
	defer stop()
	events := newEventWriter[sources.Progress](w, r)
	return events.end(v.sources.Run(ctx, request, access, func(p sources.Progress) { events.send(p, p.Source == nil) }))
}

func (v *Viewer) steerSource(r *http.Request) (sources.Status, error) {
	ctx, stop := v.whileServing(r)
	defer stop()
	switch name, action := r.PathValue("name"), r.PathValue("verb"); action {
	case "run":
		return v.sources.Start(ctx, name)
	case "pause", "resume":
		return v.sources.SetPaused(ctx, name, action == "pause")
	case "accept":
		return v.sources.Accept(ctx, name)
	case "retire":
		return v.sources.Retire(ctx, name)
	default:
		return sources.Status{}, api.Errorf(http.StatusNotFound, "a source can be told to run, pause, resume, accept or retire, not to %q", action)
	}
}

// exportSnapshot returns what an export is to have: the archive at a moment, or only a source's, a job's or a host's documents.
func (v *Viewer) exportSnapshot(w http.ResponseWriter, r *http.Request) (snapshot *rdfstore.Snapshot, at api.Moment, err error) {
	snapshot, at, err = v.snapshot(w, r)
	params := r.URL.Query()
	if err == nil && params.Get("job") != "" {
		var job crawl.JobID
		if job, err = parseJobID(params.Get("job")); err == nil {
			snapshot, err = v.queries.OfJob(r.Context(), api.Moment{AsOf: at.AsOf, Epoch: snapshot.Epoch(), Source: at.Source}, job)
		}
	}
	if err == nil && params.Get("host") != "" {
		snapshot, err = query.OfHost(r.Context(), snapshot, params.Get("host"))
	}
	return snapshot, at, err
}
