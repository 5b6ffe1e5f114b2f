package viewer

import (
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

func (v *Viewer) getWatermark(w http.ResponseWriter, r *http.Request) error {
	marks, err := watermark.Read(r.Context(), v.Archive.Catalog, time.Now())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, marks)
}

func (v *Viewer) declareWatermark(w http.ResponseWriter, r *http.Request) error {
	declared, err := readJSON[api.Declaration](w, r, 1<<10)
	if err != nil {
		return err
	}
	if declared.Watermark.IsZero() {
		return refuse(http.StatusBadRequest, `give the time as {"watermark": "2026-03-01T00:00:00Z"}`)
	}
	if err := watermark.Declare(r.Context(), v.Archive.Catalog, r.PathValue("name"), declared.Watermark); err != nil {
		return err
	}
	return v.getWatermark(w, r)
}

func (v *Viewer) releaseWatermark(w http.ResponseWriter, r *http.Request) error {
	if err := watermark.Release(r.Context(), v.Archive.Catalog, r.PathValue("name")); err != nil {
		return err
	}
	return v.getWatermark(w, r)
}
