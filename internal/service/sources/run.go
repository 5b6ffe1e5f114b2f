package sources

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/crawler"
)

// A RunRequest names the sources to run. With no names, it is all that are neither paused nor retired.
type RunRequest struct {
	Names []string `json:"names,omitempty"`
}

// Progress is a line of the reply to a request that waits for runs.
type Progress struct {
	// Done of Total runs have ended.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Source is set when one has.
	Source *Status `json:"source,omitempty"`
}

// A beginning sees to it that a source has a run, and returns that. If again is set, the
// run is not the one that was asked for, and the beginning is to be called again once it has ended.
type beginning func(*catalog.Tx, *sourcedb.Source) (job rowid.Job, again bool, err error)

// Run runs sources now, and reports on them until all have ended. A run that has begun is taken up. access adds to what they are granted.
func (s *Service) Run(ctx context.Context, request RunRequest, access crawl.Access, report func(Progress)) error {
	if err := crawler.CheckAccess(access); err != nil {
		return err
	}
	var ids []rowid.Source
	for _, name := range request.Names {
		row, err := s.catalog.Sources.ByName(ctx, name)
		if err = cmp.Or(err, checkNotRetired(&row)); err != nil {
			return err
		}
		if !slices.Contains(ids, row.ID) {
			ids = append(ids, row.ID)
		}
	}
	if len(request.Names) == 0 {
		all, err := s.catalog.Sources.All(ctx)
		if err != nil {
			return err
		}
		for _, row := range all {
			if row.State == sourcedb.Active {
				ids = append(ids, row.ID)
			}
		}
	}
	return s.await(ctx, ids, report, func(tx *catalog.Tx, row *sourcedb.Source) (rowid.Job, bool, error) {
		return startOrResume(ctx, tx, row, access)
	})
}

func checkNotRetired(row *sourcedb.Source) error {
	if row.State == sourcedb.Retired {
		return statef("the source %s is retired: resume it first", row.Name)
	}
	return nil
}

// Start begins a run of a source unless it has one, and does not wait for it.
func (s *Service) Start(ctx context.Context, name string) (Status, error) {
	if _, err := s.finishRuns(ctx); err != nil {
		return Status{}, err
	}
	err := s.catalog.Update(ctx, func(tx *catalog.Tx) error {
		row, err := tx.Sources.ByName(ctx, name)
		if err == nil {
			_, _, err = startOrResume(ctx, tx, &row, crawl.Access{})
		}
		return err
	})
	if err != nil {
		return Status{}, err
	}
	return s.Status(ctx, name)
}

// startOrResume is a beginning. A run from before the source's last edit is finished, and then followed by another.
func startOrResume(ctx context.Context, tx *catalog.Tx, row *sourcedb.Source, extra crawl.Access) (id rowid.Job, again bool, err error) {
	if err := checkNotRetired(row); err != nil {
		return 0, false, err
	}
	if row.Running == 0 {
		id, err = start(ctx, tx, row, extra, "")
		return id, false, err
	}
	job, err := tx.Frontier.Job(ctx, row.Running)
	access, accessErr := accessFor(row, extra)
	if err := cmp.Or(err, accessErr); err != nil {
		return 0, false, err
	}
	if job.State == frontierdb.JobPaused {
		job.State = frontierdb.JobQueued
	}
	if extra.Proxy != "" || extra.AllowPrivate || extra.Contact != "" || extra.Models != nil {
		job.Access = string(encode(access))
	}
	return job.ID, row.Edited.After(job.Created), tx.Frontier.SaveJob(&job)
}

// Accept carries out the removals that a source's last run held. It fetches nothing.
func (s *Service) Accept(ctx context.Context, name string) (Status, error) {
	return s.awaitOne(ctx, name, func(tx *catalog.Tx, row *sourcedb.Source) (rowid.Job, bool, error) {
		run, err := tx.Sources.Run(ctx, cmp.Or(row.Running, row.LastRun))
		switch {
		case err != nil && !errors.Is(err, catalog.ErrNotFound):
			return 0, false, err
		case row.Running != 0 && run.Verdict == sourcedb.Accepted: // an earlier acceptance was interrupted
			return run.Job, false, nil
		case row.Running != 0:
			return 0, false, statef("the source %s has a run that has not ended, job %d: let that end first", name, row.Running)
		case run.Findings.Held == nil:
			return 0, false, statef("the last run of the source %s held no removals", name)
		}
		job, err := tx.Frontier.Job(ctx, run.Job)
		if err != nil {
			return 0, false, err
		}
		job.State, job.Finished, job.Reason = frontierdb.JobQueued, time.Time{}, ""
		run.Verdict, run.Ended = sourcedb.Accepted, time.Time{}
		return job.ID, false, cmp.Or(tx.Frontier.SaveJob(&job), tx.Sources.SaveRun(run))
	})
}

// Retire takes a source's documents out of the present, apart from those that something else lists, and runs it no more.
func (s *Service) Retire(ctx context.Context, name string) (Status, error) {
	return s.awaitOne(ctx, name, func(tx *catalog.Tx, row *sourcedb.Source) (rowid.Job, bool, error) {
		if err := change(ctx, tx, row, "it was retired", func() { row.State, row.Due = sourcedb.Retired, time.Time{} }); err != nil {
			return 0, false, err
		}
		if row.Running == 0 {
			job, err := start(ctx, tx, row, crawl.Access{}, sourcedb.Retiring)
			return job, false, err
		}
		job, err := tx.Frontier.Job(ctx, row.Running)
		if err != nil || job.State.Ended() {
			return job.ID, true, err
		}
		job.State, job.Finished = frontierdb.JobCancelled, time.Now()
		return job.ID, true, tx.Frontier.SaveJob(&job)
	})
}

func (s *Service) awaitOne(ctx context.Context, name string, begin beginning) (Status, error) {
	row, err := s.catalog.Sources.ByName(ctx, name)
	if err == nil {
		err = s.await(ctx, []rowid.Source{row.ID}, func(Progress) {}, begin)
	}
	if err != nil {
		return Status{}, err
	}
	return s.Status(ctx, name)
}
