// Package removal decides, when a job's round has drained, which documents leave the present, and
// takes them out. Each listing is judged by itself (listings.go); what nothing names any more is found
// (unlisted.go); a named source's losses are held to its limits (limits.go); and the rest is
// retracted (retract.go). Every step may be repeated, so a crash only delays it.
package removal

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/archive/ingest"
)

// batch is how many URLs are read, or documents retracted, at a time.
const batch = 1000

// A Round is the end of one round of a job.
type Round struct {
	Archive *archive.Archive
	Job     frontierdb.Job
	// Prune is set if the job removes what its listings have dropped.
	Prune bool
	// Failed is set if every seed has failed. The round then removes only what has moved.
	Failed bool
	// Fence runs first in each transaction, and can fail it.
	Fence func(*catalog.Tx) error
	// Commit makes retractions take effect.
	Commit func([]*ingest.Item) error

	catalog *catalog.Catalog
	pass    frontierdb.Pass
	run     sourcedb.Run // the zero value for a plain job

	moved    []move             // documents that now redirect
	withheld []frontierdb.Visit // replies that wait for the verdict
	empty    []string           // pages that have long answered without data
	unlisted unlisted
	// arrivals are the documents that have taken the place of others, behind a redirect.
	arrivals map[string]int64
	findings sourcedb.Findings
}

// Settle removes what is to go. It returns a remark for the job if something was held back.
func (r *Round) Settle(ctx context.Context) (remark string, err error) {
	r.catalog, r.arrivals = r.Archive.Catalog, map[string]int64{}
	steps := []func(context.Context) error{r.begin, r.findFlagged, r.findEmpty, r.findUnlisted, r.checkLimits, r.retract}
	if r.Failed {
		steps = []func(context.Context) error{r.begin, r.findFlagged, r.checkLimits, r.retract}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return "", err
		}
	}
	return r.remark(), nil
}

func (r *Round) update(ctx context.Context, f func(*catalog.Tx) error) error {
	return r.catalog.Update(ctx, func(tx *catalog.Tx) error {
		if err := r.Fence(tx); err != nil {
			return err
		}
		return f(tx)
	})
}

func (r *Round) begin(ctx context.Context) (err error) {
	r.pass, err = r.catalog.Frontier.Pass(ctx, r.Job.ID)
	if err == nil && r.pass.Stamp == 0 {
		err = r.update(ctx, func(tx *catalog.Tx) (err error) {
			r.pass, err = tx.Frontier.Pass(r.Job.ID)
			return err
		})
	}
	if err == nil && r.pass.Owner.IsSource() {
		r.run, err = r.catalog.Sources.Run(ctx, r.Job.ID)
	}
	return err
}

// A move is a URL that had data of its own, and now redirects to another that has.
type move struct{ from, to frontierdb.Visit }

// findFlagged gathers the visits that have left something for the round's end to do.
func (r *Round) findFlagged(ctx context.Context) error {
	for v, err := range r.catalog.Frontier.Log(ctx, r.Job.ID, frontierdb.Filter{Flags: frontierdb.Moved | frontierdb.Withheld}) {
		if err != nil {
			return err
		}
		if v.Flags&frontierdb.Withheld != 0 {
			err = r.addWithheld(ctx, v)
		} else {
			err = r.addMove(ctx, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Round) addMove(ctx context.Context, v frontierdb.Visit) error {
	end, err := LastHop(ctx, r.catalog, v)
	if err == nil && end.Outcome.HasData() {
		r.moved, r.arrivals[end.URL] = append(r.moved, move{v, end}), end.Quads
	}
	return err
}

// addWithheld passes over a listing that answers 404: it is down, and so removes nothing.
func (r *Round) addWithheld(ctx context.Context, v frontierdb.Visit) error {
	lists, err := r.wasListing(ctx, rowid.Hash(v.URL))
	isDown := v.Outcome == outcome.Gone && (lists || v.Flags&frontierdb.Chained != 0)
	if !isDown && !r.Failed {
		r.withheld = append(r.withheld, v)
	}
	return err
}

func (r *Round) findEmpty(ctx context.Context) (err error) {
	if r.run.Limits.EmptyRuns == 0 {
		return nil
	}
	if err := r.update(ctx, func(tx *catalog.Tx) error { return tx.Sources.CountEmptyAnswers(r.run.Source, r.Job.ID) }); err != nil {
		return err
	}
	r.empty, err = r.catalog.Sources.EmptyMembers(ctx, r.run.Source, r.Job.ID, r.run.Limits.EmptyRuns)
	return err
}

func (r *Round) remark() string {
	f := &r.findings
	switch {
	case f.Held != nil:
		return "its removals are held: the source would lose " + f.Held.String()
	case f.GapCount == 0:
		return ""
	case f.GapCount == 1:
		return fmt.Sprintf("nothing was pruned for %s, because %s", f.Gaps[0].URL, f.Gaps[0].Reason)
	}
	return fmt.Sprintf("nothing was pruned for %d listings; for the first, %s, because %s", f.GapCount, f.Gaps[0].URL, f.Gaps[0].Reason)
}

// End records a source's new members and what its run found, in the transaction that ends the job.
func (r *Round) End(ctx context.Context, tx *catalog.Tx) error {
	if !r.pass.Owner.IsSource() {
		return nil
	}
	for _, v := range r.withheld {
		// A service tells of a deletion only once, so it must be remembered: it may be held, and the record is no longer listed.
		if v.Flags&frontierdb.Record != 0 && v.Outcome == outcome.Gone {
			if err := tx.Frontier.DropRecord(r.pass.Owner, v.URL); err != nil {
				return err
			}
		}
	}
	if err := cmp.Or(tx.Frontier.AddLinkEntries(r.pass), tx.Sources.Join(r.run.Source, r.Job.Created), r.recordHold(ctx, tx)); err != nil {
		return err
	}
	r.run.Findings = r.findings
	return tx.Sources.SaveRun(r.run)
}

// LastHop returns the URL at which a visit's redirects end.
func LastHop(ctx context.Context, c *catalog.Catalog, v frontierdb.Visit) (frontierdb.Visit, error) {
	chain, err := c.Frontier.Redirects(ctx, v.Job, v.Target)
	if len(chain) > 0 {
		v = chain[len(chain)-1]
	}
	return v, err
}
