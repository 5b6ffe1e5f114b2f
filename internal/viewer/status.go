package viewer

import (
	"io"
	"net/http"

	"github.com/lodestone/lodestone/internal/api"
)

func (v *Viewer) health(w http.ResponseWriter, _ *http.Request) error {
	if err := v.Archive.Store.Err(); err != nil {
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	w.Header().Set("Content-Type", contentType("text/plain"))
	_, _ = io.WriteString(w, "ok\n")
	return nil
}

func (v *Viewer) status(w http.ResponseWriter, r *http.Request) error {
	snapshot, _, err := v.snapshot(w, r)
	if err != nil {
		return err
	}
	stats, err := snapshot.Stats(r.Context())
	if err != nil {
		return err
	}
	jobs, err := v.Archive.Catalog.Jobs(r.Context())
	if err != nil {
		return err
	}
	status := api.Status{
		Epoch: snapshot.Epoch(), Shards: v.Archive.Store.Shards(), Documents: stats.Documents, Quads: stats.Quads,
		Versions: stats.Versions, Terms: stats.Terms, Segments: stats.Segments, IndexBytes: stats.Bytes, Jobs: map[string]int64{},
	}
	for _, job := range jobs {
		status.Jobs[string(job.State)]++
	}
	if v.DiskUsage != nil {
		status.Bytes = v.DiskUsage()
	}
	if err := v.Archive.Store.Err(); err != nil {
		status.Fault = err.Error()
	}
	return writeJSON(w, http.StatusOK, status)
}

// compact merges the store's files, and then answers as status does.
func (v *Viewer) compact(w http.ResponseWriter, r *http.Request) error {
	if err := v.Archive.Store.Compact(r.Context()); err != nil {
		return err
	}
	return v.status(w, r)
}
