package viewer

import (
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

func (v *Viewer) getWatermark(r *http.Request) (watermark.Marks, error) {
	return watermark.Read(r.Context(), v.Archive.Catalog, time.Now())
}

func (v *Viewer) declareWatermark(w http.ResponseWriter, r *http.Request) error {
	declared, err := readJSON[api.Declaration](w, r, 1<<10)
	if err != nil {
		return err
	}
	if declared.Watermark.IsZero() {
		return api.Errorf(http.StatusBadRequest, `give the time as {"watermark": "2026-03-01T00:00:00Z"}`)
	}
	if err := watermark.Declare(r.Context(), v.Archive.Catalog, r.PathValue("name"), declared.Watermark); err != nil {
		return err
	}
	return asJSON(v.getWatermark)(w, r)
}

func (v *Viewer) releaseWatermark(r *http.Request) (watermark.Marks, error) {
	if err := watermark.Release(r.Context(), v.Archive.Catalog, r.PathValue("name")); err != nil {
		return watermark.Marks{}, err
	}
	return v.getWatermark(r)
}
