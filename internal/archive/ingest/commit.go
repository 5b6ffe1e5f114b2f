package ingest

import (
	"context"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/rdfstore"
)

// Commit is the store stage. The versions of the items, whose captures the
// catalog already holds, become one record of the store. Then their readings go
// into one transaction, together with whatever also writes.
//
// After a crash between the two, the same items can be read and committed
// again: the store ignores a version that it has.
func (p *Pipeline) Commit(ctx context.Context, items []*Item, also func(*catalog.Tx) error) error {
	if err := p.store(ctx, items); err != nil {
		return err
	}
	return p.Catalog.Update(ctx, func(tx *catalog.Tx) error {
		for _, it := range items {
			if err := it.record(tx); err != nil {
				return err
			}
			if it.Document.Checked.Equal(it.Capture.Time) {
				if err := tx.SaveDocument(it.Capture.Document, it.Document); err != nil {
					return err
				}
			}
		}
		if also == nil {
			return nil
		}
		return also(tx)
	})
}

func (p *Pipeline) store(ctx context.Context, items []*Item) error {
	var versions []rdfstore.Version
	var versioned []*Item
	for _, it := range items {
		if it.versioned {
			c := &it.Capture
			versions = append(versions, rdfstore.Version{Document: c.Document, Time: c.Time, Capture: c.ID, Run: it.Result.Run, Content: it.content})
			versioned = append(versioned, it)
		}
	}
	if len(versions) == 0 {
		return nil
	}
	receipt, err := p.Store.Commit(ctx, versions)
	if err != nil {
		return fmt.Errorf("commit to the store: %w", err)
	}
	now := time.Now()
	for i, it := range versioned {
		it.Changed = receipt.Versions[i].Changed
		r := &it.Result
		r.Quads, r.Committed = receipt.Versions[i].Quads, now
		switch {
		case r.Outcome == catalog.Stored && !it.Changed:
			r.Outcome, r.Reason = catalog.Unchanged, "the same statements as before; "+r.Reason
		case r.Outcome == catalog.Unchanged && it.Changed:
			r.Outcome = catalog.Stored
		}
	}
	return nil
}

// withoutLineage is set only by the benchmark of what recording costs.
var withoutLineage bool

func (it *Item) record(tx *catalog.Tx) error {
	if withoutLineage {
		return nil
	}
	if err := it.recordProblems(tx); err != nil {
		return err
	}
	it.Result.Capture = it.Capture.ID
	return tx.SaveParseResult(&it.Result)
}
