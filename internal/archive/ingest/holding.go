package ingest

import (
	"errors"
	"slices"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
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
	capture, snapshot := &r.it.Capture, r.archive.Store.Now()
	history, err := snapshot.History(r.ctx, capture.Document)
	if err != nil {
		return false, err
	}
	earlier := slices.DeleteFunc(slices.Clone(history), func(v rdfstore.StoredVersion) bool { return !v.Time.Before(capture.Time) })
	if len(earlier) == 0 || earlier[len(earlier)-1].Quads == 0 {
		return false, nil
	}
	last := earlier[len(earlier)-1]
	if len(earlier) < len(history) {
		if snapshot, err = r.archive.Store.At(last.Time, snapshot.Epoch()); err != nil {
			return false, err
		}
	}
	incidental := int64(0)
	err = snapshot.Quads(r.ctx, rdf.IRI(capture.Document), func(q rdf.Quad) error {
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
