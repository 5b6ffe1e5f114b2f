// Package watermark works out the low watermark: the event time before which
// nothing is still on its way to the store.
package watermark

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
)

// Allowance is how far the watermark stays behind the clock. It covers short
// pushes, which take no Hold, and clocks that differ a little.
const Allowance = 2 * time.Second

// Marks are the watermarks of the stages. None is later than those that feed it.
type Marks struct {
	// Fetch is the time before which every fetch has been recorded as a capture.
	Fetch time.Time `json:"fetch"`
	// Read is the time before which every such capture has been filtered, unpacked and stored, or parked.
	Read time.Time `json:"read"`
	// Sources are the loads and pushes under way, and what sources have declared.
	Sources []watchdb.SourceMark `json:"sources,omitempty"`
	// Store is the low watermark: the store has everything from before it.
	Store time.Time `json:"store"`
	// Windows is the time up to which windows have fired.
	Windows time.Time `json:"windows,omitzero"`
}

// Declared reports whether some source has declared a watermark of its own.
func (m Marks) Declared() bool {
	for _, s := range m.Sources {
		if s.Expires.IsZero() {
			return true
		}
	}
	return false
}

// Read returns the watermarks. It asks about the stages in the order that
// captures pass through them, so none slips by between two questions.
func Read(ctx context.Context, c *catalog.Catalog, now time.Time) (m Marks, err error) {
	fetch, err := c.Frontier.OldestFetch(ctx)
	if err != nil {
		return m, err
	}
	pending, err := c.Frontier.OldestPending(ctx)
	if err != nil {
		return m, err
	}
	if m.Sources, err = c.Watches.SourceMarks(ctx, now); err != nil {
		return m, err
	}
	m.Fetch = Earlier(now.Add(-Allowance).UTC().Truncate(time.Microsecond), fetch)
	m.Read = Earlier(m.Fetch, pending)
	m.Store = m.Read
	for _, source := range m.Sources {
		m.Store = Earlier(m.Store, source.Watermark)
	}
	m.Windows, err = c.Watches.WindowsClosed(ctx)
	return m, err
}

// Earlier returns the earlier of a time and a bound. The zero bound is none.
func Earlier(t, bound time.Time) time.Time {
	if !bound.IsZero() && bound.Before(t) {
		return bound
	}
	return t
}

// ErrRetreat is wrapped by the error for a source that takes back its promise.
var ErrRetreat = errors.New("a watermark never retreats")

// Declare records that a source has nothing more from before an event time, and
// holds the watermark there until the source declares a later one or is released.
func Declare(ctx context.Context, c *catalog.Catalog, source string, t time.Time) error {
	return c.Update(ctx, func(tx *catalog.Tx) error {
		marks, err := tx.Watches.SourceMarks(ctx, time.Now())
		if err != nil {
			return err
		}
		for _, m := range marks {
			if m.Name == source && t.Before(m.Watermark) {
				return fmt.Errorf("%w: source %q has declared %s", ErrRetreat, source, m.Watermark.Format(time.RFC3339Nano))
			}
		}
		return tx.Watches.SetSourceMark(watchdb.SourceMark{Name: source, Watermark: t}, time.Now())
	})
}

// Release lets the watermark pass a source that has nothing more at all.
func Release(ctx context.Context, c *catalog.Catalog, source string) error {
	return c.Update(ctx, func(tx *catalog.Tx) error {
		found, err := tx.Watches.RemoveSourceMark(source)
		if err == nil && !found {
			err = fmt.Errorf("source %q: %w", source, catalog.ErrNotFound)
		}
		return err
	})
}

// holdTimeout is how long a Hold outlasts a process that died.
const holdTimeout = 20 * time.Second

// Hold keeps the watermark from passing the present until release is called. It
// writes nothing for work that is over within a fraction of the Allowance, or in
// an archive that has never had a watch. If the catalog fails, the work may be late.
func Hold(ctx context.Context, c *catalog.Catalog, what string) (release func()) {
	since, done := time.Now(), make(chan struct{})
	ctx = context.WithoutCancel(ctx)
	var holding sync.WaitGroup
	holding.Go(func() {
		name, held := what+" "+rand.Text()[:8], false
		for wait := Allowance / 8; ; wait = holdTimeout / 4 {
			select {
			case <-time.After(wait):
			case <-done:
				if held {
					_ = Release(ctx, c, name) // it lapses anyway
				}
				return
			}
			if revision, err := c.Watches.WatchRevision(ctx); err == nil && revision > 0 {
				mark := watchdb.SourceMark{Name: name, Watermark: since, Expires: time.Now().Add(holdTimeout)}
				held = c.Update(ctx, func(tx *catalog.Tx) error { return tx.Watches.SetSourceMark(mark, time.Now()) }) == nil || held
			}
		}
	})
	return func() {
		close(done)
		holding.Wait()
	}
}
