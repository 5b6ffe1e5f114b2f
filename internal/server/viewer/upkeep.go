package viewer

import (
	"mime/multipart"
	"net/http"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/backup"
	"github.com/lodestone/lodestone/internal/service/expire"
	"github.com/lodestone/lodestone/internal/service/repair"
	"github.com/lodestone/lodestone/internal/service/upkeep"
)

const maxUpkeepBytes = 256 << 20

// check answers with a line for each finding, the counts about once a second, and then the result.
func (v *Viewer) check(w http.ResponseWriter, r *http.Request) error {
	if err := v.writes.Enter(r.Context()); err != nil {
		return err
	}
	defer v.writes.Leave()
	out := newEventWriter[upkeep.Event](w, r)
	return out.end(upkeep.Check(r.Context(), v.Archive, func(e upkeep.Event) { out.send(e, e.Progress != nil) }))
}

func (v *Viewer) repair(r *http.Request) (api.Repair, error) {
	done := api.Repair{Notes: []string{}}
	err := repair.Thoroughly(r.Context(), v.Archive, func(note string) { done.Notes = append(done.Notes, note) })
	return done, err
}

func (v *Viewer) expire(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[expire.Request](w, r, maxUpkeepBytes)
	if err != nil {
		return err
	}
	result, err := expire.Run(r.Context(), v.Archive, request)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, result)
}

func (v *Viewer) backup(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[backup.Request](w, r, maxUpkeepBytes)
	if err != nil {
		return err
	}
	if err := v.writes.Enter(r.Context()); err != nil {
		return err
	}
	defer v.writes.Leave()
	out := newStream(w, r, "")
	parts := multipart.NewWriter(out)
	w.Header().Set("Content-Type", "multipart/mixed; boundary="+parts.Boundary())
	if err = backup.Send(r.Context(), v.Archive, request, parts); err == nil {
		err = parts.Close()
	}
	return out.end(err)
}

func (v *Viewer) forget(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[upkeep.Request](w, r, maxUpkeepBytes)
	if err != nil {
		return err
	}
	if err := v.writes.Enter(r.Context()); err != nil {
		return err
	}
	defer v.writes.Leave()
	forgotten, err := upkeep.Forget(r.Context(), v.Archive, request)
	if !request.DryRun {
		v.queries.ClearCaches()
		v.description.Store(nil)
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, forgotten)
}

func (v *Viewer) forgettings(r *http.Request) ([]capturedb.Forgetting, error) {
	return orEmpty(v.Archive.Catalog.Captures.Forgettings(r.Context()))
}
