package ingest

import (
	"errors"
	"time"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
)

var errFound = errors.New("found")

// isHoldingPage reports whether a page with only incidental statements, such as one
// that says "back soon", stands where the document had real data.
func (r *reader) isHoldingPage(summary filters.Summary) (bool, error) {
	// What a recipe adds to such a page is real data, which the next one must replace.
	// A file is what its owner meant to store.
	if !summary.Incidental || r.opts.Recipe.AddsStatements() || r.it.Capture.Status == 0 && r.it.Capture.Kind != capturedb.Fetched {
		return false, nil
	}
	if r.src.AwaitEarlier != nil {
		if err := r.src.AwaitEarlier(); err != nil {
			return false, err
		}
	}
	capture := &r.it.Capture
	before := r.archive.Store.Now()
	last, err := snapshot.CurrentVersion(r.ctx, before, capture.Document)
	if err == nil && !last.Time.Before(capture.Time) { // this capture comes late
		if before, err = r.archive.Store.At(capture.Time.Add(-time.Microsecond), before.Epoch()); err == nil {
			last, err = snapshot.CurrentVersion(r.ctx, before, capture.Document)
		}
	}
	if err != nil || last.Quads == 0 {
		return false, err
	}
	incidental := int64(0)
	err = before.Quads(r.ctx, rdf.IRI(capture.Document), func(q rdf.Quad) error {
		if !filters.IsIncidental(q.Predicate) {
			return errFound
		}
		incidental++
		return nil
	})
	if errors.Is(err, errFound) {
		return true, nil
	}
	return incidental < last.Quads, err // the rest is in named graphs
}
