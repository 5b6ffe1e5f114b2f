package viewer

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdfstore"
)

// A moment is the event time and the epoch that a request reads at. Either may be zero.
type moment struct {
	asOf  time.Time
	epoch rdfstore.Epoch
}

func momentOf(r *http.Request, params url.Values) (m moment, err error) {
	if text := params.Get("as-of"); text != "" {
		if m.asOf, err = units.ParseUpperBound(text, time.Now()); err != nil {
			return m, refuse(http.StatusBadRequest, "as-of: %v", err)
		}
	} else if text := r.Header.Get("Accept-Datetime"); text != "" {
		if m.asOf, err = http.ParseTime(text); err != nil {
			return m, refuse(http.StatusBadRequest, "Accept-Datetime must read like %q, not %q", "Sun, 01 Mar 2026 12:00:00 GMT", text)
		}
		m.asOf = m.asOf.Add(time.Second - time.Microsecond) // the header names a whole second
	}
	if text := params.Get("epoch"); text != "" {
		err = badRequest(m.epoch.UnmarshalText([]byte(text)))
	}
	return m, err
}

func (m moment) isPinned() bool { return m.epoch != rdfstore.Epoch{} }

func (m moment) identity() string {
	if m == (moment{}) {
		return ""
	}
	return fmt.Sprint(m.asOf.UnixMicro(), m.epoch)
}

// snapshot returns the store at the moment that a request's URL and headers ask for, and reports its epoch.
func (v *Viewer) snapshot(w http.ResponseWriter, r *http.Request) (*rdfstore.Snapshot, moment, error) {
	m, err := momentOf(r, r.URL.Query())
	if err != nil {
		return nil, m, err
	}
	snapshot, err := v.Archive.Store.At(m.asOf, m.epoch)
	if err == nil {
		w.Header().Set(api.EpochHeader, snapshot.Epoch().String())
	}
	return snapshot, m, err
}

// An entity tag names a request, in this archive, and the epoch of its answer. So
// the tag alone says whether the answer still holds, with nothing evaluated or
// cached. It is weak, since the order of rows may differ.
func (v *Viewer) entityTag(request string, epoch rdfstore.Epoch) string {
	return `W/"` + epoch.String() + v.tagSuffix(request)
}

func (v *Viewer) tagSuffix(request string) string {
	return "." + strconv.FormatUint(xxh3.HashStringSeed(request, xxh3.HashString(v.Archive.Store.ID())), 36) + `"`
}

// notModified answers 304 if the client has an answer to the request that still holds.
func (v *Viewer) notModified(w http.ResponseWriter, r *http.Request, request string, reading rdfstore.Reading) bool {
	header := r.Header.Get("If-None-Match")
	if header == "" {
		return false
	}
	for tag := range strings.SplitSeq(header, ",") {
		text, ours := strings.CutSuffix(strings.TrimSpace(tag), v.tagSuffix(request))
		var epoch rdfstore.Epoch
		if ours && epoch.UnmarshalText([]byte(strings.TrimLeft(text, `W/"`))) == nil && v.Archive.Store.Unchanged(epoch, reading) {
			w.Header().Set("ETag", v.entityTag(request, epoch))
			w.WriteHeader(http.StatusNotModified)
			return true
		}
	}
	return false
}

// setRevalidation lets clients keep a reply, provided that they ask whether it still holds.
func setRevalidation(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("Vary", "Accept, Accept-Encoding, Accept-Datetime, Origin")
}
