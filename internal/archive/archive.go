// Package archive joins the three places where things are kept: the store, the
// catalog and the WARC files. Crawls, loads, pushes, replays and derived graphs
// all change them in one way: each describes a capture's effect as a Write, and
// Commit, or a Writer that batches for it, makes that durable.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/rdfstore"
)

// An Archive owns none of its parts, and is safe for concurrent use.
type Archive struct {
	Store    *rdfstore.Store
	Catalog  *catalog.Catalog
	Captures *warc.Files
	// Derived is nil if derived data is not kept.
	Derived DerivedData
	// TempDir is where large bodies wait. The default is the system's folder.
	TempDir string
}

// Original opens the WARC record that holds a capture's bytes as they were
// received; for an unchanged refetch, that of the capture it repeats. It needs
// no Store. The caller closes the record.
func (a *Archive) Original(ctx context.Context, c capturedb.Capture) (*warc.Record, error) {
	if c.Original != 0 && !c.BodyExpired {
		var err error
		if c, err = a.Catalog.Captures.Capture(ctx, c.Original); err != nil {
			return nil, err
		}
	}
	for {
		if c.BodyExpired {
			return nil, fmt.Errorf("the bytes of capture %d have expired: %w", c.ID, catalog.ErrNotFound)
		}
		if c.File == "" {
			return nil, fmt.Errorf("the bytes of capture %d were not kept: %w", c.ID, catalog.ErrNotFound)
		}
		record, err := a.Captures.Open(warc.Place{File: c.File, Offset: c.Offset})
		if !errors.Is(err, fs.ErrNotExist) {
			return record, err
		}
		moved, lookErr := a.Catalog.Captures.Capture(ctx, c.ID) // its file may just have been repacked
		if lookErr != nil || moved.File == c.File {
			return nil, err
		}
		c = moved
	}
}

// Keep writes a capture to WARC, and returns its entry for the catalog. The
// entry may be recorded once Captures has been synced.
func (a *Archive) Keep(kind capturedb.CaptureKind, c *warc.Capture) (capturedb.Capture, error) {
	place, err := a.Captures.Append(c)
	return capturedb.Capture{
		Kind: kind, Document: c.URL, Time: EventTime(c.Time), Status: c.Status, MediaType: c.Header.Get("Content-Type"),
		Size: c.Body.Size(), Digest: c.Body.Digest(), File: place.File, Offset: place.Offset,
	}, err
}

// EventTime cuts a time to what the catalog keeps, so that a capture that is
// read again after a crash has the same time.
func EventTime(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
