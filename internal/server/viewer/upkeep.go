package viewer

import (
	"encoding/json"
	"mime/multipart"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/service/backup"
	"github.com/lodestone/lodestone/internal/service/upkeep"
)

const maxUpkeepBytes = 256 << 20

// check answers with a line for each finding, the counts about once a second, and then the result.
func (v *Viewer) check(w http.ResponseWriter, r *http.Request) error {
	if err := v.writes.enter(r.Context()); err != nil {
		return err
	}
	defer v.writes.leave()
	out := newStream(w, r, jsonLines)
	events, flushed := json.NewEncoder(out), time.Now()
	return out.end(upkeep.Check(r.Context(), v.Archive, func(event upkeep.Event) {
		due := time.Since(flushed) > time.Second
		if (due || event.Progress == nil) && events.Encode(event) == nil && due { // a client that has left ends the context
			_, flushed = out.flush(), time.Now()
		}
	}))
}

func (v *Viewer) backup(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[backup.Request](w, r, maxUpkeepBytes)
	if err != nil {
		return err
	}
	if err := v.writes.enter(r.Context()); err != nil {
		return err
	}
	defer v.writes.leave()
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
	if err := v.writes.enter(r.Context()); err != nil {
		return err
	}
	defer v.writes.leave()
	forgotten, err := upkeep.Forget(r.Context(), v.Archive, request)
	if !request.DryRun {
		v.dropMemories()
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, forgotten)
}

// dropMemories frees what this process has worked out from the store.
func (v *Viewer) dropMemories() {
	if v.cache != nil {
		v.cache.Clear()
	}
	v.described.Store(nil)
	v.trendCounts.Lock()
	defer v.trendCounts.Unlock()
	v.trendCounts.counter = nil
}

func (v *Viewer) forgettings(w http.ResponseWriter, r *http.Request) error {
	all, err := v.Archive.Catalog.Captures.Forgettings(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, append([]capturedb.Forgetting{}, all...))
}
