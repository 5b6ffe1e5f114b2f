package lineage

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// MementoPath returns the path at which a server replays a capture.
func MementoPath(capture int64) string { return "/memento/" + strconv.FormatInt(capture, 10) }

// Mementos returns, oldest first, the captures of a URL that can be replayed:
// those whose bytes were kept, and those that became a version.
func (t *Tracer) Mementos(ctx context.Context, url string) ([]capturedb.Capture, error) {
	for _, name := range spellings(url) {
		captures, err := t.archive.Catalog.Captures.CapturesOf(ctx, name)
		if err != nil {
			return nil, err
		}
		history, err := t.snapshot.History(ctx, name)
		if err != nil {
			return nil, err
		}
		versioned := make(map[int64]bool, len(history))
		for _, v := range history {
			versioned[v.Capture] = true
		}
		captures = slices.DeleteFunc(captures, func(c capturedb.Capture) bool { return c.File == "" && !versioned[c.ID] })
		if len(captures) > 0 {
			return captures, nil
		}
	}
	return nil, notFound("the archive has no capture of <%s>", url)
}

// MementoAt picks the last of some mementos at or before a time, or else the
// first; for the zero time, the last. As in the store, a passing failure leaves
// what was there before standing.
func MementoAt(mementos []capturedb.Capture, at time.Time) capturedb.Capture {
	sound := slices.DeleteFunc(slices.Clone(mementos), func(c capturedb.Capture) bool {
		return c.Status >= http.StatusBadRequest && c.Status != http.StatusNotFound && c.Status != http.StatusGone
	})
	if len(sound) == 0 {
		sound = mementos
	}
	for _, c := range slices.Backward(sound) {
		if at.IsZero() || !c.Time.After(at) {
			return c
		}
	}
	return sound[0]
}

func isRedirect(status int) bool { return status/100 == 3 && status != http.StatusNotModified }

// Location returns the URL that a record of a reply from url redirects to, if it does.
func Location(url string, record *warc.Record) string {
	location := record.Header.Get("Location")
	if !isRedirect(record.Status) || location == "" {
		return ""
	}
	target, err := weburl.Resolve(url, location)
	if err != nil {
		return ""
	}
	return target
}
