package worker

import (
	"errors"
	"fmt"
	"maps"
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
	// breather is the least time between two turns of the coordinator.
	breather = 5 * time.Millisecond
)

// coordinate follows the jobs, leases hosts and adopts captures, until the session ends.
func (s *session) coordinate() error {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for polled := true; ; {
		jobs, err := s.followJobs()
		if err == nil && polled {
			err = s.adopt()
		}
		if err == nil && polled {
			err = s.apportion(jobs)
		}
		if err == nil && (s.wanted.Swap(false) || polled) {
			err = s.lease(jobs)
		}
		for _, j := range jobs {
			if err == nil && j.busy.Load() == 0 {
				err = s.settleIfDrained(j)
			}
		}
		if err != nil {
			return err
		}
		_ = retry.Sleep(s.ctx, breather)
		select {
		case <-s.ctx.Done():
			return nil
		case <-s.wake:
			polled = false
		case <-poll.C:
			polled = true
		}
	}
}

// notice hears of this process's changes to the catalog.
func (s *session) notice(change frontierdb.Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := change.Jobs
	for q := range change.Queues {
		if h := s.hosts[q.Host]; h != nil {
			h.notify(q.Job)
		} else {
			wanted = true
		}
	}
	if wanted {
		s.want()
	}
}

func (s *session) want() {
	s.wanted.Store(true)
	signal(s.wake)
}

// followJobs brings the session's jobs in line with the catalog, and returns them.
func (s *session) followJobs() ([]*job, error) {
	rows, err := s.servedJobs()
	if err != nil {
		return nil, err
	}
	jobs := map[rowid.Job]*job{}
	for _, row := range rows {
		if time.Now().Before(row.NextRound) {
			continue
		}
		if row.State == frontierdb.JobQueued || !row.NextRound.IsZero() {
			if row, err = s.start(row.ID); err != nil {
				return nil, err
			}
		}
		j := s.job(row.ID)
		switch {
		case row.State != frontierdb.JobRunning:
			continue
		case j == nil || j.Round != row.Round || !j.Since.Equal(row.Since) || j.Spec != row.Spec || j.Access != row.Access:
			if j, err = s.newJob(row); err != nil {
				if err := s.reject(row, err); err != nil {
					return nil, err
				}
				continue
			}
			s.wanted.Store(true)
		}
		j.recipe.Store(row.Recipe)
		jobs[row.ID] = j
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, old := range s.jobs {
		if jobs[id] != old {
			old.stop()
		}
	}
	for id, j := range jobs {
		if s.jobs[id] != j {
			for _, h := range s.hosts {
				h.notify(0)
			}
		}
	}
	s.jobs = jobs
	return slices.Collect(maps.Values(jobs)), nil
}

func (s *session) servedJobs() ([]frontierdb.Job, error) {
	if s.Only == 0 {
		rows, err := s.Catalog.Frontier.ActiveJobs(s.ctx)
		return s.ownJobs(rows), err
	}
	row, err := s.Catalog.Frontier.Job(s.ctx, s.Only)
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
func (s *session) start(id rowid.Job) (row frontierdb.Job, err error) {
	err = s.Catalog.Update(s.ctx, func(tx *catalog.Tx) error {
		if row, err = tx.Frontier.Job(s.ctx, id); err != nil || row.State != frontierdb.JobQueued && row.State != frontierdb.JobRunning {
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
func (s *session) reject(row frontierdb.Job, cause error) error {
	if bad := (*PlanError)(nil); !errors.As(cause, &bad) {
		return cause
	}
	row.State, row.Reason, row.Finished = frontierdb.JobFailed, cause.Error(), time.Now()
	return s.Catalog.Update(s.ctx, func(tx *catalog.Tx) error { return tx.Frontier.SaveJob(&row) })
}

// A PlanError from Config.Plan is the job's fault, and not the catalog's.
type PlanError struct{ Err error }

func (e *PlanError) Error() string { return fmt.Sprintf("the job cannot be run: %v", e.Err) }

// lease takes free hosts up to the worker's limit, an equal part for each job.
func (s *session) lease(jobs []*job) error {
	s.mu.Lock()
	room := s.quota - len(s.hosts)
	s.mu.Unlock()
	var wanted []rowid.Host
	for i, j := range jobs {
		if part := (room - len(wanted) + len(jobs) - i - 1) / (len(jobs) - i); part > 0 {
			free, err := s.Catalog.Frontier.FreeHosts(s.ctx, j.ID, time.Now(), part)
			if err != nil {
				return err
			}
			wanted = append(wanted, s.withoutYielded(free)...)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	var leases []frontierdb.Lease
	err := s.Catalog.Update(s.ctx, func(tx *catalog.Tx) (err error) {
		if err = tx.Frontier.Fence(s.id); err == nil {
			leases, err = tx.Frontier.Acquire(s.id, wanted)
		}
		return err
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range leases {
		h := newHost(s, l)
		s.hosts[l.Host] = h
		s.work.Go(h.run)
	}
	return nil
}

// crowded reports whether other hosts may be waiting for a lease.
func (s *session) crowded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.hosts) >= s.Hosts
}

// adopt takes over the pending captures of workers that are gone.
func (s *session) adopt() error {
	const atOnce = 2000
	orphans, err := s.Catalog.Frontier.Orphans(s.ctx, s.Only, 1)
	if err != nil || len(orphans) == 0 {
		return err
	}
	err = s.Catalog.Update(s.ctx, func(tx *catalog.Tx) (err error) {
		if err = tx.Frontier.Fence(s.id); err == nil {
			orphans, err = tx.Frontier.AdoptOrphans(s.id, s.Only, atOnce)
		}
		return err
	})
	if err != nil {
		return err
	}
	s.work.Go(func() {
		idle := map[rowid.Job]*job{}
		for _, o := range orphans {
			if !s.check(s.redo(o, idle)) {
				return
			}
		}
	})
	return nil
}
