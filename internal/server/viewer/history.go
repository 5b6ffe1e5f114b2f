package viewer

import (
	"bufio"
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
)

// sendLines answers with one JSON value on each line, once it has a turn among the reads.
func (v *Viewer) sendLines(w http.ResponseWriter, r *http.Request, write func(*json.Encoder) error) error {
	if err := v.queries.Reads.Enter(r.Context()); err != nil {
		return err
	}
	defer v.queries.Reads.Leave()
	out := newStream(w, r, jsonLines)
	batches := bufio.NewWriterSize(v.queries.Reads.Yielding(r.Context(), out), 32<<10)
	err := write(api.NewEncoder(batches))
	return out.end(cmp.Or(err, batches.Flush()))
}

// tracer returns a Tracer at the moment that a request asks for.
func (v *Viewer) tracer(w http.ResponseWriter, r *http.Request) (*lineage.Tracer, error) {
	snapshot, _, err := v.snapshot(w, r)
	setRevalidation(w)
	return lineage.New(v.Archive, snapshot), err
}

func (v *Viewer) history(w http.ResponseWriter, r *http.Request) error {
	params := r.URL.Query()
	all, err := api.Flag(params, "all")
	if err != nil {
		return badRequest(err)
	}
	if params.Get("document") == "" {
		return api.Errorf(http.StatusBadRequest, "name a document with ?document=IRI")
	}
	tracer, err := v.tracer(w, r)
	if err != nil {
		return err
	}
	name, err := tracer.Name(r.Context(), params.Get("document"))
	if err != nil {
		return err
	}
	return v.sendLines(w, r, func(lines *json.Encoder) error {
		return tracer.History(r.Context(), name, all, func(version api.Version) error { return lines.Encode(version) })
	})
}

func (v *Viewer) facts(w http.ResponseWriter, r *http.Request) error {
	params := r.URL.Query()
	pattern, err := lineage.ParsePattern([4]string{params.Get("subject"), params.Get("predicate"), params.Get("object"), params.Get("graph")})
	if err != nil {
		return badRequest(err)
	}
	tracer, err := v.tracer(w, r)
	if err != nil {
		return err
	}
	return v.sendLines(w, r, func(lines *json.Encoder) error {
		return tracer.Facts(r.Context(), pattern, func(fact api.Fact) error { return lines.Encode(fact) })
	})
}

// whyURL says why a URL is in the archive, or why it is not.
func (v *Viewer) whyURL(w http.ResponseWriter, r *http.Request) error {
	url := cmp.Or(r.URL.Query().Get("url"), r.URL.Query().Get("document"))
	if url == "" {
		return api.Errorf(http.StatusBadRequest, "name a URL with ?url=URL")
	}
	account, err := lineage.New(v.Archive, v.Archive.Store.Now()).Explain(r.Context(), url)
	if err != nil {
		return err
	}
	setRevalidation(w)
	return writeJSON(w, http.StatusOK, account)
}
