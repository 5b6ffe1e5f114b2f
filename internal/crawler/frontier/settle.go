package frontier

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/crawler/removal"
	"github.com/lodestone/lodestone/rdfstore"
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
	if claimed, err := f.claimSettling(j); err != nil || !claimed {
		return false, err
	}
	failure, err := f.seedFailure(j)
	if err != nil {
		return false, err
	}
	removals := f.removals(j, failure != "")
	remark, err := removals.Settle(f.Ctx)
	if err == nil && failure == "" {
		failure, err = f.harvestFailure(j)
	}
	if err != nil {
		return false, err
	}
	reason := cmp.Or(failure, remark)
	if j.withdrawErr != nil {
		reason = cmp.Or(reason, j.withdrawErr.Error())
	}
	err = f.catalog.Update(f.Ctx, func(tx *catalog.Tx) error {
		if f.cfg.Cluster != nil {
			if err := cmp.Or(f.fence(tx), tx.Frontier.ReleaseSettling(j.Row.ID)); err != nil {
				return err
			}
		}
		row, err := tx.Frontier.Job(f.Ctx, j.Row.ID)
		if err != nil || row.State != frontierdb.JobRunning || !row.Since.Equal(j.Row.Since) {
			return err
		}
		ended, err = tx.Frontier.Drained(f.Ctx, j.Row.ID)
		if err != nil || !ended {
			return err
		}
		if err := removals.End(f.Ctx, tx); err != nil {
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
		end, err := removal.LastHop(f.Ctx, f.catalog, v)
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

// claimSettling reports whether this worker is to end a job's round, rather than another of its cluster.
func (f *Frontier) claimSettling(j *Job) (claimed bool, err error) {
	if f.cfg.Cluster == nil {
		return true, nil
	}
	err = f.catalog.Update(f.Ctx, func(tx *catalog.Tx) error {
		row, err := tx.Frontier.Job(f.Ctx, j.Row.ID)
		if err != nil || row.State != frontierdb.JobRunning || !row.Since.Equal(j.Row.Since) || !row.NextRound.IsZero() {
			return err
		}
		if drained, err := tx.Frontier.Drained(f.Ctx, j.Row.ID); err != nil || !drained {
			return err
		}
		if found, err := tx.Frontier.Readmit(j.Row.ID, j.plan.ScopeByDomain); err != nil || found {
			return err
		}
		claimed, err = tx.Frontier.ClaimSettling(j.Row.ID, f.ID)
		return err
	})
	return claimed, err
}

// harvestFailure says why, if a service that lists its own records has broken off.
func (f *Frontier) harvestFailure(j *Job) (string, error) {
	if !j.plan.ReadsEndpoints {
		return "", nil
	}
	for v, err := range f.catalog.Frontier.Log(f.Ctx, j.Row.ID, frontierdb.Filter{Flags: frontierdb.Harvested, Outcomes: []outcome.Outcome{outcome.Failed}}) {
		return v.URL + ": " + v.Reason, err
	}
	return "", nil
}

func everHadData(history []rdfstore.StoredVersion) bool {
	return slices.ContainsFunc(history, func(s rdfstore.StoredVersion) bool { return s.Quads > 0 })
}
