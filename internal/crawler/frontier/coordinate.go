package frontier

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/retry"
)

const (
	// pollInterval is how often the catalog is asked for what other processes, or
	// the passing of time, have changed. What this process changes is noticed at once.
	pollInterval = 500 * time.Millisecond
	// minTurnGap is the least time between two turns of the coordinator.
	minTurnGap = 5 * time.Millisecond
	// gapPerJob lengthens that, since a turn asks the catalog about every job.
	gapPerJob = 2 * time.Millisecond
)

// coordinate follows the jobs, leases hosts and adopts captures, until the worker stops.
func (f *Frontier) coordinate() error {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for polled := true; ; {
		jobs, err := f.followJobs()
		if err == nil {
			err = f.attend(jobs, polled)
		}
		if err != nil {
			return err
		}
		_ = retry.Sleep(f.Ctx, min(max(minTurnGap, time.Duration(len(jobs))*gapPerJob), pollInterval))
		select {
		case <-f.Ctx.Done():
			return nil
		case <-f.wake:
			polled = false
		case <-poll.C:
			polled = true
		}
	}
}

// attend is one turn of the coordinator, which was woken or, if polled is set, has waited for pollInterval.
func (f *Frontier) attend(jobs []*Job, polled bool) (err error) {
	hasChores := polled && f.hasChores()
	if hasChores {
		err = f.adopt()
	}
	if err == nil && polled {
		err = f.updateShare(jobs)
	}
	if err == nil && (f.leaseWanted.Swap(false) || polled) {
		err = f.lease(jobs)
	}
	for _, j := range jobs {
		if err == nil && j.busy.Load() == 0 && (j.worked.Swap(false) || hasChores || f.cfg.Cluster == nil) {
			err = f.settleIfDrained(j)
		}
	}
	if polled && f.cfg.Cluster != nil {
		f.pages.requests.add(new(pageRequest))
	}
	return err
}

// notice passes on this process's changes to the catalog.
func (f *Frontier) notice(change frontierdb.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	wanted := change.Jobs
	for q, c := range change.Queues {
		if h := f.hosts[q.Host]; h != nil {
			h.notify(queueChange{q.Job, c})
		} else {
			wanted = true
		}
	}
	if wanted {
		f.wantLease()
	}
}

func (f *Frontier) wantLease() {
	f.leaseWanted.Store(true)
	signal(f.wake)
}

// followJobs brings the worker's jobs in line with the catalog, and returns them.
func (f *Frontier) followJobs() ([]*Job, error) {
	rows, err := f.servedJobs()
	if err != nil {
		return nil, err
	}
	jobs := map[rowid.Job]*Job{}
	for _, row := range rows {
		if time.Now().Before(row.NextRound) {
			continue
		}
		if row.State == frontierdb.JobQueued || !row.NextRound.IsZero() {
			if row, err = f.start(row.ID); err != nil {
				return nil, err
			}
		}
		j := f.job(row.ID)
		switch {
		case row.State != frontierdb.JobRunning:
			continue
		case j == nil || j.Row.Round != row.Round || !j.Row.Since.Equal(row.Since) || j.Row.Spec != row.Spec || j.Row.Access != row.Access:
			if j, err = f.newJob(row); err != nil {
				if err := f.reject(row, err); err != nil {
					return nil, err
				}
				continue
			}
			f.leaseWanted.Store(true)
		}
		j.Recipe.Store(row.Recipe)
		jobs[row.ID] = j
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for id, old := range f.jobs {
		if jobs[id] != old {
			old.stop()
		}
	}
	for id, j := range jobs {
		if f.jobs[id] != j {
			for _, h := range f.hosts {
				h.notify(queueChange{})
			}
		}
	}
	f.jobs = jobs
	return slices.Collect(maps.Values(jobs)), nil
}

func (f *Frontier) servedJobs() ([]frontierdb.Job, error) {
	if f.cfg.Only == 0 {
		rows, err := f.catalog.Frontier.ActiveJobs(f.Ctx)
		if f.cfg.Sources != nil {
			rows = slices.DeleteFunc(rows, func(row frontierdb.Job) bool { return !f.cfg.Sources(row.Source()) })
		}
		return f.ownJobs(rows), err
	}
	row, err := f.catalog.Frontier.Job(f.Ctx, f.cfg.Only)
	switch {
	case err != nil:
		return nil, err
	case row.State.Ended():
		return nil, errJobEnded
	case row.State == frontierdb.JobPaused || row.Round == 0:
		return nil, nil
	}
	return []frontierdb.Job{row}, nil
}

// start begins a job that is queued, or whose next round is due.
func (f *Frontier) start(id rowid.Job) (row frontierdb.Job, err error) {
	err = f.catalog.Update(f.Ctx, func(tx *catalog.Tx) error {
		row, err = tx.Frontier.Job(f.Ctx, id)
		if err != nil || row.State != frontierdb.JobQueued && row.State != frontierdb.JobRunning {
			return err
		}
		now := time.Now().Truncate(time.Microsecond)
		if row.State == frontierdb.JobQueued {
			row.State, row.Since = frontierdb.JobRunning, now
		}
		if !row.NextRound.IsZero() && !now.Before(row.NextRound) {
			row.Round, row.Since, row.NextRound, row.Reason = row.Round+1, now, time.Time{}, ""
			if err := tx.Frontier.BeginRound(id); err != nil {
				return err
			}
		}
		return tx.Frontier.SaveJob(&row)
	})
	return row, err
}

// reject fails a job that this program cannot run, so that it stops no other.
func (f *Frontier) reject(row frontierdb.Job, cause error) error {
	if !errors.As(cause, new(*PlanError)) {
		return cause
	}
	row.State, row.Reason, row.Finished = frontierdb.JobFailed, cause.Error(), time.Now()
	return f.catalog.Update(f.Ctx, func(tx *catalog.Tx) error { return tx.Frontier.SaveJob(&row) })
}

// A PlanError from a Planner is the job's fault, and not the catalog's.
type PlanError struct{ Err error }

func (e *PlanError) Error() string { return fmt.Sprintf("the job cannot be run: %v", e.Err) }

// lease takes free hosts up to the worker's limit, an equal part for each job.
func (f *Frontier) lease(jobs []*Job) error {
	f.mu.Lock()
	room := f.share.quota - len(f.hosts)
	f.mu.Unlock()
	if room <= 0 || time.Now().Before(f.share.nextSearch) {
		return nil
	}
	var wanted []rowid.Host
	for i, j := range jobs {
		if part := (room - len(wanted) + len(jobs) - i - 1) / (len(jobs) - i); part > 0 {
			free, err := f.catalog.Frontier.FreeHosts(f.Ctx, j.Row.ID, time.Now(), part)
			if err != nil {
				return err
			}
			wanted = append(wanted, f.withoutYielded(free)...)
		}
	}
	if len(wanted) < room && f.share.pause > pollInterval {
		f.share.nextSearch = time.Now().Add(f.share.pause/2 + rand.N(f.share.pause)) // so that the workers do not all search at once
	}
	if len(wanted) == 0 {
		return nil
	}
	var leases []frontierdb.Lease
	err := f.catalog.Update(f.WriteCtx, func(tx *catalog.Tx) (err error) {
		leases, err = tx.Frontier.Acquire(f.ID, wanted)
		return err
	})
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range leases {
		h := newHost(f, l)
		f.hosts[l.Host] = h
		f.work.Go(h.run)
	}
	return nil
}

// atHostLimit reports whether other hosts may be waiting for a lease.
func (f *Frontier) atHostLimit() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.hosts) >= f.cfg.Hosts
}
