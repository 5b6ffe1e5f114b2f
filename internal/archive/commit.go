package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/rdfstore"
)

// Commit makes writes take effect, in three durable steps:
//
//  1. The catalog records the captures that it does not have yet, so that no
//     crash leaves a version that cannot say where it came from.
//  2. The versions become one record of the store.
//  3. One transaction records the results. check, if set, runs in it first, and can fail it.
//
// After a crash between two steps, the same captures can be parsed and committed
// again: the store ignores a version that it has.
func (a *Archive) Commit(ctx context.Context, writes []*Write, check func(*catalog.Tx) error) error {
	if err := a.recordCaptures(ctx, writes); err != nil {
		discard(writes)
		return err
	}
	if err := a.storeVersions(ctx, writes); err != nil {
		return err
	}
	return a.Catalog.Update(ctx, func(tx *catalog.Tx) error {
		err := runIfSet(check, tx)
		var confirmed []*capturedb.ParseResult
		for i := 0; err == nil && i < len(writes); i++ {
			w := writes[i]
			lost := a.Catalog.MayHaveLost(w.Capture.Ingested)
			w.resultRecorded = w.resultRecorded && !lost
			if w.resultRecorded {
				confirmed = append(confirmed, &w.Result)
			}
			err = finish(tx, w, lost)
		}
		stored := slices.IndexFunc(writes, (*Write).HasVersion)
		if err != nil || stored < 0 {
			return err
		}
		if err := tx.Captures.SaveCommitTimes(confirmed); err != nil {
			return err
		}
		return tx.Captures.SaveCommitMark(processName, capturedb.CommitMark(writes[stored].Epoch))
	})
}

// processName tells this process's commit mark from those of the others in a cluster.
var processName = rand.Text()

func runIfSet(f func(*catalog.Tx) error, tx *catalog.Tx) error {
	if f == nil {
		return nil
	}
	return f(tx)
}

// discard frees what the store has staged for writes that will not be committed.
func discard(writes []*Write) {
	for _, w := range writes {
		w.content.Discard()
	}
}

func (a *Archive) recordCaptures(ctx context.Context, writes []*Write) error {
	var fresh []*Write
	var captures []*capturedb.Capture
	for _, w := range writes {
		if w.Capture.Ingested.IsZero() {
			fresh, captures = append(fresh, w), append(captures, &w.Capture)
		}
	}
	if slices.ContainsFunc(captures, func(c *capturedb.Capture) bool { return c.File != "" }) {
		if err := a.Captures.Sync(); err != nil {
			return err
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	return a.Catalog.Update(ctx, func(tx *catalog.Tx) error {
		if err := tx.Captures.AddCaptures(captures, time.Now()); err != nil {
			return err
		}
		for _, w := range fresh {
			w.resultRecorded = w.hasVersion
			if w.hasVersion {
				w.Result.Quads = cmp.Or(w.content.Quads, w.Result.Quads)
				if err := w.saveResult(tx); err != nil {
					return err
				}
			}
			if err := runIfSet(w.WithCapture, tx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (a *Archive) storeVersions(ctx context.Context, writes []*Write) error {
	var versions []rdfstore.Version
	var versioned []*Write
	for _, w := range writes {
		if w.hasVersion {
			versions = append(versions, w.Version())
			versioned = append(versioned, w)
		}
	}
	if len(versions) == 0 {
		return nil
	}
	receipt, err := a.Store.Commit(ctx, versions)
	if err != nil {
		return fmt.Errorf("commit to the store: %w", err)
	}
	now := time.Now()
	for i, w := range versioned {
		if receipt.Versions[i].Refused {
			w.Refused, w.Document, w.Result.Content, w.Result.Quads = true, capturedb.Document{}, nil, 0
			w.Decline(outcome.Failed, "another write to the document came first")
			w.resultRecorded = false
			continue
		}
		w.Epoch, w.Changed = receipt.Epoch, receipt.Versions[i].Changed
		r := &w.Result
		expected, quads := r.Outcome, r.Quads
		r.Quads, r.Committed = receipt.Versions[i].Quads, now
		switch {
		case r.Outcome == outcome.Stored && !w.Changed:
			r.Outcome, r.Reason = outcome.Unchanged, "the same statements as before; "+r.Reason
		case r.Outcome == outcome.Unchanged && w.Changed:
			r.Outcome = outcome.Stored
		}
		w.resultRecorded = w.resultRecorded && r.Outcome == expected && r.Quads == quads
	}
	return nil
}

func finish(tx *catalog.Tx, w *Write, mayBeLost bool) error {
	if mayBeLost {
		c := w.Capture
		c.Job, c.URL = 0, 0 // if it is lost, they may be too
		if err := tx.Captures.RestoreCapture(&c); err != nil {
			return err
		}
	}
	if !w.resultRecorded {
		if err := w.saveResult(tx); err != nil {
			return err
		}
	}
	if w.Document.Checked.Equal(w.Capture.Time) {
		if err := tx.Captures.SaveDocument(w.Capture.Document, w.Document); err != nil {
			return err
		}
	}
	return runIfSet(w.WithResult, tx)
}
