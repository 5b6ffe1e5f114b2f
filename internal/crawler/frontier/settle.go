package frontier

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/ingest"
)

// settleIfDrained ends a job's round if nothing of it is left.
func (f *Frontier) settleIfDrained(j *Job) error {
	if j.settling.Load() {
		return nil
	}
	drained, err := f.catalog.Frontier.Drained(f.Ctx, j.Row.ID)
	if drained && err == nil {
		j.settling.Store(true)
		f.work.Go(func() {
			ended, err := f.settle(j)
			f.check(err)
			j.settling.Store(ended)
		})
	}
	return err
}

// settle does what needs the whole round's outcomes, and reports whether it has
// ended the round. Each step may be repeated.
func (f *Frontier) settle(j *Job) (ended bool, err error) {
	if err := f.retractMoved(j); err != nil {
		return false, err
	}
	failure, err := f.seedFailure(j)
	reason := failure
	if err == nil && failure == "" {
		reason, err = f.prune(j)
	}
	if err != nil {
		return false, err
	}
	if j.withdrawErr != nil {
		reason = cmp.Or(reason, j.withdrawErr.Error())
	}
	err = f.catalog.Update(f.Ctx, func(tx *catalog.Tx) error {
		row, err := tx.Frontier.Job(f.Ctx, j.Row.ID)
		if err != nil || row.State != frontierdb.JobRunning || !row.Since.Equal(j.Row.Since) {
			return err
		}
		ended, err = tx.Frontier.Drained(f.Ctx, j.Row.ID)
		if err != nil || !ended {
			return err
		}
		row.Reason = reason
		switch {
		case j.plan.Every > 0 && (failure == "" || row.Round > 1):
			row.NextRound = row.Since.Add(j.plan.Every)
		case failure != "":
			row.State, row.Finished = frontierdb.JobFailed, time.Now()
		default:
			row.State, row.Finished = frontierdb.JobDone, time.Now()
		}
		return tx.Frontier.SaveJob(&row)
	})
	return ended, err
}

// lastHop returns the URL at which a visit's redirects end.
func (f *Frontier) lastHop(v frontierdb.Visit) (frontierdb.Visit, error) {
	chain, err := f.catalog.Frontier.Redirects(f.Ctx, v.Job, v.Target)
	if len(chain) > 0 {
		v = chain[len(chain)-1]
	}
	return v, err
}

// retractMoved retracts the documents that now redirect to something that was read as RDF.
func (f *Frontier) retractMoved(j *Job) error {
	var items []*ingest.Item
	for v, err := range f.catalog.Frontier.Log(f.Ctx, j.Row.ID, frontierdb.Filter{Flags: frontierdb.Moved}) {
		if err != nil {
			return err
		}
		end, err := f.lastHop(v)
		if err != nil {
			return err
		}
		if !end.Outcome.HasData() {
			continue
		}
		it := &ingest.Item{}
		it.Capture, err = f.catalog.Captures.Capture(f.Ctx, v.Capture)
		if err != nil {
			return err
		}
		it.Result, err = f.catalog.Captures.ParseResult(f.Ctx, v.Capture, 0)
		if err != nil {
			return err
		}
		it.Retract(outcome.Redirect, "the document has moved to "+end.URL)
		it.WithResult = func(tx *catalog.Tx) error {
			if it.Changed {
				tx.Frontier.AddToSum(frontierdb.QueueOf(j.Row.ID, it.Capture.Document), frontierdb.SumChanged, 1)
			}
			return tx.Frontier.ClearMoved(it.Capture.URL)
		}
		items = append(items, it)
		if len(items) == maxBatch {
			if err := f.commitRetractions(j, items); err != nil {
				return err
			}
			items = nil
		}
	}
	return f.commitRetractions(j, items)
}

// seedFailure says why, if every seed of a job has failed.
func (f *Frontier) seedFailure(j *Job) (string, error) {
	if err := f.cfg.Archive.Store.Sync(f.Ctx); err != nil {
		return "", err
	}
	var first string
	seeds := 0
	for v, err := range f.catalog.Frontier.Log(f.Ctx, j.Row.ID, frontierdb.Filter{Flags: frontierdb.Seed}) {
		if err != nil {
			return "", err
		}
		if v.ViaID != 0 {
			continue
		}
		end, err := f.lastHop(v)
		if err != nil {
			return "", err
		}
		// A seed that is gone has not failed if it once had data: its removal is a result.
		if history, err := f.cfg.Archive.Store.Now().History(f.Ctx, end.URL); err != nil || end.Outcome == outcome.Gone && everHadData(history) {
			return "", err
		}
		if end.Outcome != outcome.Failed && end.Outcome != outcome.Gone {
			return "", nil
		}
		seeds++
		if seeds == 1 {
			first = v.URL + ": " + end.Reason
		}
	}
	if seeds > 1 {
		return fmt.Sprintf("all %d seeds failed; the first, %s", seeds, first), nil
	}
	return first, nil
}
