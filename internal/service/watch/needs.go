package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

// StillNeeded says which versions watches have yet to read: those after a position, and
// those from an event time on, which is zero if no window waits.
func StillNeeded(ctx context.Context, c *catalog.Catalog) (after uint64, from time.Time, err error) {
	rows, err := c.Watches.Watches(ctx)
	after = math.MaxUint64
	for _, row := range rows {
		p, err := c.Watches.Progress(ctx, row.ID)
		if errors.Is(err, catalog.ErrNotFound) {
			continue // it has been removed
		}
		var spec Spec
		if err := cmp.Or(err, json.Unmarshal([]byte(row.Spec), &spec)); err != nil {
			return 0, from, err
		}
		after = min(after, p.Position)
		if !p.Due.IsZero() {
			from = watermark.Earlier(p.Due.Add(-time.Duration(spec.Window)), from)
		}
	}
	return after, from, err
}
