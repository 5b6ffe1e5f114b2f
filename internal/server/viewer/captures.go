package viewer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
)

func (v *Viewer) captureOf(r *http.Request) (capturedb.Capture, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		return capturedb.Capture{}, api.Errorf(http.StatusBadRequest, "a capture is named by its number, not by %q", r.PathValue("id"))
	}
	return v.Archive.Catalog.Captures.Capture(r.Context(), id)
}

// captureProblems lists every repair and rejection of one parse of a capture.
func (v *Viewer) captureProblems(w http.ResponseWriter, r *http.Request) error {
	const page = 1000
	c, err := v.captureOf(r)
	if err != nil {
		return err
	}
	run, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("run"), "0"))
	if err != nil {
		return api.Errorf(http.StatusBadRequest, "run is a number, not %q", r.URL.Query().Get("run"))
	}
	parsed, run, err := lineage.New(v.Archive, v.Archive.Store.Now()).Parsed(r.Context(), c, run)
	if err != nil {
		return err
	}
	return v.sendLines(w, r, func(lines *json.Encoder) error {
		for skip := int64(0); ; skip += page {
			problems, err := v.Archive.Catalog.Captures.Problems(r.Context(), parsed, run, skip, page)
			for i := 0; i < len(problems) && err == nil; i++ {
				err = lines.Encode(problems[i])
			}
			if err != nil || len(problems) < page {
				return err
			}
		}
	})
}

// captureBody serves the bytes of a capture as a download, whatever its status and type were.
func (v *Viewer) captureBody(w http.ResponseWriter, r *http.Request) error {
	c, err := v.captureOf(r)
	if err != nil {
		return err
	}
	record, err := v.Archive.Original(r.Context(), c)
	if err != nil {
		return err
	}
	defer record.Close()
	sandbox(w.Header())
	setTruncated(w.Header(), record)
	w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=capture-%d", c.ID))
	out := newStream(w, r, "application/octet-stream")
	_, err = io.Copy(out, record.Body)
	return out.end(err)
}

func setTruncated(h http.Header, record *warc.Record) {
	if record.Truncated != "" {
		h.Set(api.TruncatedHeader, record.Truncated)
	}
}
