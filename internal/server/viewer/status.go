package viewer

import (
	"io"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

func (v *Viewer) health(w http.ResponseWriter, r *http.Request) error {
	err := v.Archive.Store.Err()
	if err == nil && v.Health != nil {
		err = v.Health(r.Context())
	}
	if err != nil {
		return api.Errorf(http.StatusServiceUnavailable, "%v", err)
	}
	w.Header().Set("Content-Type", contentType("text/plain"))
	_, _ = io.WriteString(w, "ok\n")
	return nil
}

// countContents fills in the part of a status that the shards know.
func (v *Viewer) countContents(w http.ResponseWriter, r *http.Request, s *api.Status) error {
	snapshot, _, err := v.snapshot(w, r)
	if err != nil {
		return err
	}
	stats, err := snapshot.Stats(r.Context())
	s.Epoch, s.Documents, s.Quads, s.Versions = snapshot.Epoch(), stats.Documents, stats.Quads, stats.Versions
	s.Terms, s.Segments, s.IndexBytes = stats.Terms, stats.Segments, stats.Bytes
	return err
}

func (v *Viewer) status(w http.ResponseWriter, r *http.Request) error {
	status := api.Status{Shards: v.Archive.Store.Shards(), Jobs: map[string]int64{}}
	err := v.countContents(w, r, &status)
	if v.Cluster != nil && (err == nil || toAPIError(err).Status >= http.StatusInternalServerError) {
		if err != nil { // the members are most wanted when a shard is down
			status.Fault = err.Error()
		}
		status.Cluster, err = v.Cluster(r.Context())
	}
	if err != nil {
		return err
	}
	jobs, err := v.Archive.Catalog.Frontier.Jobs(r.Context())
	if err != nil {
		return err
	}
	for _, job := range jobs {
		status.Jobs[string(job.State)]++
	}
	if status.Watermark, err = watermark.Read(r.Context(), v.Archive.Catalog, time.Now()); err != nil {
		return err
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
