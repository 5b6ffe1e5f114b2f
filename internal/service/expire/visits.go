package expire

import (
	"cmp"
	"context"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

const (
	// A transaction begins the expiry of about transactionVisits visits, so that crawls wait only briefly.
	transactionVisits = 2000
	// A record of the commit log removes up to recordVisits. Each has the shards rewrite the segments that hold any.
	recordVisits = 500_000
)

// thinVisits begins the expiry of each document's repeated visits, and ends that of its superseded bodies.
func (r *run) thinVisits(ctx context.Context) error {
	position, needed, err := watch.StillNeeded(ctx, r.archive.Catalog)
	if err != nil {
		return err
	}
	l := limits{watermark.Earlier(r.before, needed), position}
	shared, err := r.archive.Catalog.Captures.SharedBodies(ctx)
	if err != nil {
		return err
	}
	var visits []thinning
	var bodies []int64
	for name, err := range r.archive.Catalog.Captures.RevisitedDocuments(ctx, l.before) {
		if err != nil {
			return err
		}
		d, err := r.readDocument(ctx, name)
		if err != nil {
			return err
		}
		d.shared = shared
		thinned := d.repeatedVisits(l)
		visits = append(visits, thinned...)
		if r.request.Bodies {
			gone := map[int64]bool{}
			for _, t := range thinned {
				gone[t.visit.ID] = true
			}
			d.visits = slices.DeleteFunc(d.visits, func(v capturedb.Visit) bool { return gone[v.ID] })
			bodies = append(bodies, d.supersededBodies(l.before)...)
		}
		if len(visits)+len(bodies) >= transactionVisits {
			if err := r.beginExpiry(ctx, visits, bodies); err != nil {
				return err
			}
			visits, bodies = nil, nil
		}
	}
	return r.beginExpiry(ctx, visits, bodies)
}

// readDocument reads the store last, so that it has the version of every committed visit.
func (r *run) readDocument(ctx context.Context, name string) (d document, err error) {
	known, err := r.archive.Catalog.Captures.Document(ctx, name)
	if err != nil {
		return d, err
	}
	d.current = known.Capture
	if d.visits, err = r.archive.Catalog.Captures.VisitsOf(ctx, name); err != nil || len(d.visits) < 3 && !r.request.Bodies {
		return d, err
	}
	if err := r.archive.Store.Sync(ctx); err != nil {
		return d, err
	}
	d.versions, err = r.archive.Store.Now().History(ctx, name)
	return d, err
}

func (r *run) beginExpiry(ctx context.Context, visits []thinning, bodies []int64) error {
	r.result.Visits += int64(len(visits))
	r.result.Bodies += int64(len(bodies))
	if r.request.DryRun || len(visits)+len(bodies) == 0 {
		return nil
	}
	return r.archive.Catalog.Update(ctx, func(tx *catalog.Tx) (err error) {
		for _, t := range visits {
			err = cmp.Or(err, tx.Captures.BeginExpiry(t.visit, t.kept))
		}
		for _, capture := range bodies {
			err = cmp.Or(err, tx.Captures.ExpireBody(capture))
		}
		return err
	})
}

// removeVisits ends the expiries that have begun: first in the store, so that every version keeps its capture.
func (r *run) removeVisits(ctx context.Context) error {
	for {
		captures, err := r.archive.Catalog.Captures.Expiring(ctx, recordVisits)
		if err != nil || len(captures) == 0 {
			return err
		}
		if err := r.archive.Store.RemoveRepeats(ctx, captures); err != nil {
			return err
		}
		for some := range slices.Chunk(captures, transactionVisits) {
			if err := r.archive.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.EndExpiry(some[len(some)-1]) }); err != nil {
				return err
			}
		}
	}
}
