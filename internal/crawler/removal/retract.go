package removal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/archive/ingest"
)

// retract carries out the removals, unless they are held.
func (r *Round) retract(ctx context.Context) error {
	if r.findings.Held != nil {
		return nil
	}
	// The time comes before the last look at other listings, so that a visit on behalf of one is the later version.
	now := archive.EventTime(time.Now())
	if err := r.markLeaving(ctx); err != nil {
		return err
	}
	if err := retractEach(r, r.moved, func(m move) (*ingest.Item, error) { return r.movedItem(ctx, m, now) }); err != nil {
		return err
	}
	if err := retractEach(r, r.withheld, func(v frontierdb.Visit) (*ingest.Item, error) { return r.withheldItem(ctx, v, now) }); err != nil {
		return err
	}
	emptyReason := fmt.Sprintf("it has answered without data in %d runs", r.run.Limits.EmptyRuns)
	if err := retractEach(r, r.empty, func(name string) (*ingest.Item, error) { return r.prunedItem(name, 0, emptyReason, now), nil }); err != nil {
		return err
	}
	if err := retractEach(r, r.unlisted.names, func(e frontierdb.Entry) (*ingest.Item, error) { return r.unlistedItem(ctx, e, now) }); err != nil {
		return err
	}
	return r.removeEntries(ctx, now)
}

// retractEach commits, a batch at a time, the items that itemFor makes. That returns nil if there is nothing to retract.
func retractEach[T any](r *Round, all []T, itemFor func(T) (*ingest.Item, error)) error {
	for some := range slices.Chunk(all, batch) {
		var items []*ingest.Item
		for _, one := range some {
			it, err := itemFor(one)
			if err != nil {
				return err
			}
			if it != nil {
				items = append(items, it)
			}
		}
		if err := r.Commit(items); err != nil {
			return err
		}
	}
	return nil
}

// markLeaving sees to it that two owners who drop a document at once do not each keep it for the other.
func (r *Round) markLeaving(ctx context.Context) error {
	for entries := range slices.Chunk(r.unlisted.entries, batch) {
		err := r.update(ctx, func(tx *catalog.Tx) (err error) {
			for _, e := range entries {
				err = cmp.Or(err, tx.Frontier.MarkLeaving(e))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Round) removeEntries(ctx context.Context, now time.Time) error {
	if len(r.unlisted.entries) == 0 {
		return nil
	}
	return r.update(ctx, func(tx *catalog.Tx) (err error) {
		for _, e := range r.unlisted.entries {
			err = cmp.Or(err, tx.Frontier.RemoveEntry(r.pass, e))
		}
		if err != nil || !r.pass.Owner.IsSource() {
			return err
		}
		hashes := make([]int64, len(r.unlisted.names))
		for i, e := range r.unlisted.names {
			hashes[i] = e.Hash
		}
		return tx.Sources.Leave(r.run.Source, hashes, now)
	})
}

// countRemoval adds a retraction to the job's sums.
func (r *Round) countRemoval(tx *catalog.Tx, document string) {
	q := frontierdb.QueueOf(r.Job.ID, document)
	tx.Frontier.AddToSum(q, frontierdb.SumChanged, 1)
	tx.Frontier.AddToSum(q, frontierdb.SumRemoved, 1)
}

// prunedItem returns a retraction that no reply stands behind, and that goes into the job's log.
func (r *Round) prunedItem(document string, listing rowid.URL, reason string, now time.Time) *ingest.Item {
	it := ingest.NewItem(capturedb.Capture{Kind: capturedb.Pruned, Document: document, Job: r.Job.ID, Time: now})
	it.Retract(outcome.Gone, reason)
	it.WithResult = func(tx *catalog.Tx) error {
		r.countRemoval(tx, document)
		return tx.Frontier.RecordUnlisted(r.Job.ID, document, listing, it.Capture.ID, reason, now)
	}
	return it
}

func (r *Round) unlistedItem(ctx context.Context, e frontierdb.Entry, now time.Time) (*ingest.Item, error) {
	document, err := r.catalog.Captures.Document(ctx, e.Name)
	if err != nil || document.CurrentDigest == nil {
		return nil, err
	}
	if wanted, err := r.isWantedElsewhere(ctx, e); err != nil || wanted {
		return nil, err
	}
	reason := "its source no longer lists it"
	if r.run.Verdict == sourcedb.Retiring {
		reason = "its source was retired"
	} else if e.Kind == frontierdb.RedirectEntry && e.State != frontierdb.Named {
		reason = "the redirect that led to it no longer does"
	}
	return r.prunedItem(e.Name, r.unlisted.listings[e.Listing], reason, now), nil
}

// replyItem returns the item for what a reply said: at the time of the reply or, if that was held, at the time of its acceptance.
// It returns nil if a later visit has made the reply out of date.
func (r *Round) replyItem(ctx context.Context, v frontierdb.Visit, now time.Time) (it *ingest.Item, err error) {
	if r.run.Verdict == sourcedb.Accepted || v.Capture == 0 {
		document, err := r.catalog.Captures.Document(ctx, v.URL)
		if err != nil || document.Checked.After(v.Time) {
			return nil, err
		}
		return ingest.NewItem(capturedb.Capture{Kind: capturedb.Pruned, Document: v.URL, Job: r.Job.ID, URL: v.ID, Time: now}), nil
	}
	it = &ingest.Item{}
	if it.Capture, err = r.catalog.Captures.Capture(ctx, v.Capture); err != nil {
		return nil, err
	}
	if !it.Capture.IsOf(v.URL) { // a record, whose capture is that of the reply that it came in
		return ingest.NewItem(capturedb.Capture{Kind: capturedb.Pruned, Document: v.URL, Job: r.Job.ID, URL: v.ID, Time: now}), nil
	}
	it.Result, err = r.catalog.Captures.ParseResult(ctx, v.Capture, 0)
	return it, err
}

func (r *Round) movedItem(ctx context.Context, m move, now time.Time) (*ingest.Item, error) {
	it, err := r.replyItem(ctx, m.from, now)
	if it == nil || err != nil {
		return nil, err
	}
	it.Retract(outcome.Redirect, "the document has moved to "+m.to.URL)
	it.WithResult = func(tx *catalog.Tx) error {
		if it.Changed {
			r.countRemoval(tx, m.from.URL)
		}
		return tx.Frontier.ClearMoved(frontierdb.QueueOf(m.from.Job, m.from.URL), m.from.ID)
	}
	return it, nil
}

// withheldItem returns the retraction of a document that is gone. A version that has shrunk is handed back to be read again instead.
func (r *Round) withheldItem(ctx context.Context, v frontierdb.Visit, now time.Time) (*ingest.Item, error) {
	it, err := r.replyItem(ctx, v, now)
	if it == nil || err != nil {
		return nil, err
	}
	if v.Outcome != outcome.Gone {
		return nil, r.release(ctx, v, now)
	}
	reason := strings.TrimSuffix(v.Reason, archive.LastVersionStands)
	it.Retract(outcome.Gone, reason)
	it.WithResult = func(tx *catalog.Tx) error {
		if it.Changed {
			r.countRemoval(tx, v.URL)
		}
		return tx.Frontier.ClearWithheld(v.ID, reason)
	}
	return it, nil
}

// release makes a withheld version pending again. One that was held gets a capture of the present
// time, which points at the same bytes, so that the past stays as it was shown.
func (r *Round) release(ctx context.Context, v frontierdb.Visit, now time.Time) error {
	return r.update(ctx, func(tx *catalog.Tx) error {
		c, err := tx.Captures.Capture(ctx, v.Capture)
		if err == nil && r.run.Verdict == sourcedb.Accepted {
			c.Note = fmt.Sprintf("not fetched again: capture %d was held, and has been accepted", c.ID)
			c.ID, c.Original, c.File, c.Offset, c.Time = 0, cmp.Or(c.Original, c.ID), "", 0, now
			err = tx.Captures.AddCaptures([]*capturedb.Capture{&c}, now)
		}
		if err != nil {
			return err
		}
		return tx.Frontier.ReleaseWithheld(v, &c, r.Job.Recipe)
	})
}
