package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/rdfstore"
)

const (
	storeAndCatalog = "the store and the catalog"
	mismatchRepair  = "they are of different moments, or one is damaged: " + mendRepair
	pageSize        = 4096
)

// compareStoreAndCatalog checks that each version has its capture, and each committed result its version.
// A capture is recorded before its version is committed, and its result after, so writes may go on.
func (c *check) compareStoreAndCatalog(ctx context.Context) error {
	if err := c.Store.Sync(ctx); err != nil {
		return err
	}
	stored := make(capturedb.ResultSet)
	err := c.Store.Now().Histories(ctx, func(history []rdfstore.StoredVersion) error {
		for _, v := range history {
			stored.Add(v.Capture, v.Run)
			if err := c.findCaptureOf(ctx, v); err != nil {
				return err
			}
		}
		return nil
	})
	for last := (capturedb.CommittedResult{}); err == nil; {
		var page []capturedb.CommittedResult
		page, err = c.Catalog.Captures.CommittedAfter(ctx, last, pageSize)
		if len(page) == 0 {
			break
		}
		for _, last = range page {
			if err == nil && !stored.Has(last.Capture, last.Run) && last.Committed.Before(c.started) {
				err = c.findVersionOf(ctx, last)
			}
		}
	}
	return err
}

func (c *check) findCaptureOf(ctx context.Context, v rdfstore.StoredVersion) error {
	c.totals.Versions++
	if c.totals.Versions%pageSize == 0 {
		c.progress()
	}
	capture, err := c.Catalog.Captures.Capture(ctx, v.Capture)
	var fault string
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		fault = "is not in the catalog"
	case err != nil:
		return err
	case !capture.IsOf(v.Document) || capture.Time.Sub(v.Time).Abs() > time.Microsecond:
		fault = fmt.Sprintf("is of %s at %s", capture.Document, capture.Time.Format(time.RFC3339Nano))
	}
	if fault != "" && !c.beingForgotten(ctx, v.Document) {
		c.reportFinding(storeAndCatalog, fmt.Sprintf("the version of %s at %s came from capture %d, which %s",
			v.Document, v.Time.UTC().Format(time.RFC3339Nano), v.Capture, fault), mismatchRepair)
	}
	return nil
}

// findVersionOf looks again for a version, in case another machine's clock is behind.
func (c *check) findVersionOf(ctx context.Context, r capturedb.CommittedResult) error {
	if err := c.Store.Sync(ctx); err != nil {
		return err
	}
	history, err := c.Store.Now().History(ctx, r.Document)
	if err != nil {
		return err
	}
	isIt := func(v rdfstore.StoredVersion) bool { return v.Capture == r.Capture && v.Run >= r.Run }
	if !slices.ContainsFunc(history, isIt) && !c.beingForgotten(ctx, r.Document) {
		c.reportFinding(storeAndCatalog, fmt.Sprintf("capture %d of %s was committed, and the store has no version of it", r.Capture, r.Document), mismatchRepair)
	}
	return nil
}
