package viewer

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdfstore"
)

// momentOf reads the parameters as-of, epoch and source. Accept-Datetime stands in for a missing as-of.
func momentOf(r *http.Request, params url.Values) (api.Moment, error) {
	m, err := api.ParseMoment(params.Get("as-of"), params.Get("epoch"))
	m.Source = params.Get("source")
	if text := r.Header.Get("Accept-Datetime"); err == nil && text != "" && params.Get("as-of") == "" {
		if m.AsOf, err = http.ParseTime(text); err != nil {
			return m, api.Errorf(http.StatusBadRequest, "Accept-Datetime must read like %q, not %q", "Sun, 01 Mar 2026 12:00:00 GMT", text)
		}
		m.AsOf = m.AsOf.Add(time.Second - time.Microsecond) // the header names a whole second
	}
	return m, err
}

// snapshot returns the store at the moment that a request's URL and headers ask for, and reports its epoch.
func (v *Viewer) snapshot(w http.ResponseWriter, r *http.Request) (*rdfstore.Snapshot, api.Moment, error) {
	m, err := momentOf(r, r.URL.Query())
	if err == nil {
		m, err = v.queries.PinSource(r.Context(), m)
	}
	if err != nil {
		return nil, m, err
	}
	snapshot, err := v.queries.Snapshot(m)
	if err == nil {
		w.Header().Set(api.EpochHeader, snapshot.Epoch().String())
	}
	return snapshot, m, err
}

// notModified answers 304 if the client has an answer to the request that still holds.
// Otherwise it sets the entity tag of an answer that is read at epoch.
//
// A tag has the epoch of an answer and the name of its request, from tagPart. So the tag
// alone says whether the answer still holds, with nothing evaluated or cached. It
// is weak, since the order of rows may differ.
func (v *Viewer) notModified(w http.ResponseWriter, r *http.Request, name string, epoch rdfstore.Epoch, reads rdfstore.ReadSet) bool {
	suffix := name + `"`
	for tag := range strings.SplitSeq(r.Header.Get("If-None-Match"), ",") {
		text, ours := strings.CutSuffix(strings.TrimSpace(tag), suffix)
		var tagged rdfstore.Epoch
		if ours && tagged.UnmarshalText([]byte(strings.TrimLeft(text, `W/"`))) == nil && v.Archive.Store.Unchanged(tagged, reads) {
			w.Header().Set("ETag", `W/"`+tagged.String()+suffix)
			w.WriteHeader(http.StatusNotModified)
			return true
		}
	}
	w.Header().Set("ETag", `W/"`+epoch.String()+suffix)
	return false
}

// tagPart returns a short name for something in this archive, for use in an entity tag.
func (v *Viewer) tagPart(what string) string {
	return "." + strconv.FormatUint(xxh3.HashStringSeed(what, xxh3.HashString(v.Archive.Store.ID())), 36)
}

// setRevalidation lets clients keep a reply, provided that they ask whether it still holds.
func setRevalidation(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("Vary", "Accept, Accept-Encoding, Accept-Datetime, Origin")
}
