package viewer

import (
	"net/http"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
	"github.com/lodestone/lodestone/internal/service/watch"
)

const maxWatchBytes = 1 << 20

func (v *Viewer) watches() watch.Watches { return watch.Watches{Archive: v.Archive} }

func (v *Viewer) listWatches(r *http.Request) ([]watch.Status, error) {
	return v.watches().List(r.Context())
}

func (v *Viewer) addWatch(w http.ResponseWriter, r *http.Request) error {
	access, err := accessFor(r)
	if err != nil {
		return err
	}
	spec, err := readJSON[watch.Spec](w, r, maxWatchBytes)
	if err != nil {
		return err
	}
	status, err := v.watches().Add(r.Context(), spec, access)
	if err != nil {
		return err
	}
	w.Header().Set("Location", route.Watch.Fill(status.Name))
	return writeJSON(w, http.StatusCreated, status)
}

func (v *Viewer) getWatch(r *http.Request) (watch.Status, error) {
	return v.watches().Get(r.Context(), r.PathValue("name"))
}

func (v *Viewer) removeWatch(w http.ResponseWriter, r *http.Request) error {
	if err := v.watches().Remove(r.Context(), r.PathValue("name")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// checkNotDerived refuses a write to a graph that a watch keeps up to date.
func (v *Viewer) checkNotDerived(r *http.Request, graph string) error {
	name, err := v.Archive.Catalog.Watches.WatchDeriving(r.Context(), graph)
	if name != "" {
		return api.Errorf(http.StatusConflict, "the graph <%s> is derived by watch %s: remove that first", graph, name)
	}
	return err
}
