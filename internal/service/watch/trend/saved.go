package trend

import (
	"context"
	"fmt"
	"math/bits"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/rdfstore"
)

// savedCounts is a Counter as derived data.
type savedCounts struct {
	Store   string
	Window  time.Duration
	Erasure erasure
	Epoch   rdfstore.Epoch
	Latest  time.Time
	// Cells holds, for each subject, triples of a window's index, the quads added and those removed.
	Cells map[Subject][][3]int64
}

// An erasure says how many forgettings have begun and ended. Counts from before one still have what it erased.
type erasure struct{ Begun, Ended int }

func lastErasure(ctx context.Context, a *archive.Archive) (e erasure, err error) {
	all, err := a.Catalog.Captures.Forgettings(ctx)
	for _, f := range all {
		e.Begun++
		if !f.Finished.IsZero() {
			e.Ended++
		}
	}
	return e, err
}

// Refresh is Update for an archive's present, which it returns. It starts from the counts that
// were last saved, and saves its own whenever that costs less than the counting since then did.
func (c *Counter) Refresh(ctx context.Context, a *archive.Archive) (*rdfstore.Snapshot, error) {
	erased, err := lastErasure(ctx, a)
	if err != nil {
		return nil, err
	}
	if erased != c.erasure {
		*c = Counter{Window: c.Window, erasure: erased}
	}
	if c.epoch == (rdfstore.Epoch{}) {
		c.load(ctx, a)
	}
	now := a.Store.Now()
	if err := c.Update(ctx, now); err != nil {
		return nil, err
	}
	if a.Derived != nil && c.unsaved > 0 && c.unsaved >= int64(c.cells) && erased.Begun == erased.Ended {
		c.unsaved = 0
		return now, c.save(ctx, a)
	}
	return now, nil
}

// savedName is shared by windows within a factor of two, so that any number of sizes takes few files.
func (c *Counter) savedName() string {
	return fmt.Sprint("trends-1-", bits.Len64(uint64(c.Window/time.Second)))
}

func (c *Counter) load(ctx context.Context, a *archive.Archive) {
	saved := archive.LoadDerived[savedCounts](ctx, a, c.savedName())
	if saved == nil || saved.Store != a.Store.ID() || saved.Window != c.Window || saved.Erasure != c.erasure {
		return
	}
	c.epoch, c.latest, c.cells, c.counts = saved.Epoch, saved.Latest, 0, map[Subject]map[windowIndex]changeCount{}
	for subject, cells := range saved.Cells {
		c.counts[subject], c.cells = make(map[windowIndex]changeCount, len(cells)), c.cells+len(cells)
		for _, cell := range cells {
			c.counts[subject][windowIndex(cell[0])] = changeCount{cell[1], cell[2]}
		}
	}
}

func (c *Counter) save(ctx context.Context, a *archive.Archive) error {
	saved := savedCounts{a.Store.ID(), c.Window, c.erasure, c.epoch, c.latest, map[Subject][][3]int64{}}
	for subject, counts := range c.counts {
		for at, count := range counts {
			saved.Cells[subject] = append(saved.Cells[subject], [3]int64{int64(at), count.added, count.removed})
		}
	}
	archive.SaveDerived(ctx, a, c.savedName(), &saved)
	if erased, err := lastErasure(ctx, a); err != nil || erased != c.erasure { // a forget may have cleared up just before
		return a.Derived.Clear(context.WithoutCancel(ctx))
	}
	return nil
}
