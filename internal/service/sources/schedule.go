package sources

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/crawler"
)

const (
	// maxRuns is how many runs are started before some have ended.
	maxRuns = 64
	// pollInterval is how often the catalog is asked for what other processes, or the clock, have changed.
	pollInterval = 500 * time.Millisecond
	// minGap is the least time between two steps, so that each has several runs to deal with.
	minGap = 20 * time.Millisecond
)

// Keep runs the sources as they fall due, until ctx ends. It tells warn of each new failure, and tries again.
func (s *Service) Keep(ctx context.Context, warn func(error)) {
	warned := ""
	_ = s.repeat(ctx, func() (done bool, err error) {
		running, err := s.finishRuns(ctx)
		if err == nil {
			err = s.startDue(ctx, maxRuns-running)
		}
		if err != nil && ctx.Err() == nil && err.Error() != warned {
			warned = err.Error()
			warn(fmt.Errorf("sources are held up: %w", err))
		}
		return false, nil
	})
}

// repeat takes a step whenever a job may have changed, until it is done or fails, or ctx ends.
func (s *Service) repeat(ctx context.Context, step func() (done bool, err error)) error {
	changed := make(chan struct{}, 1)
	defer s.catalog.OnChange(func(c frontierdb.Change) {
		if c.Jobs {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		if done, err := step(); done || err != nil {
			return err
		}
		_ = retry.Sleep(ctx, minGap)
		select {
		case <-changed:
		case <-poll.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *Service) startDue(ctx context.Context, room int) error {
	if room <= 0 {
		return nil
	}
	if due, err := s.catalog.Sources.Due(ctx, time.Now(), 1); err != nil || len(due) == 0 {
		return err
	}
	return s.catalog.Update(ctx, func(tx *catalog.Tx) error {
		due, err := tx.Sources.Due(ctx, time.Now(), room)
		for i := 0; err == nil && i < len(due); i++ {
			_, err = start(ctx, tx, &due[i], crawl.Access{}, "")
		}
		return err
	})
}

// accessFor returns what a source is granted, with what one request adds to that.
func accessFor(row *sourcedb.Source, extra crawl.Access) (access crawl.Access, err error) {
	err = json.Unmarshal([]byte(row.Access), &access)
	access.AllowPrivate = access.AllowPrivate || extra.AllowPrivate
	access.Proxy, access.Contact = cmp.Or(extra.Proxy, access.Proxy), cmp.Or(extra.Contact, access.Contact)
	if extra.Models != nil {
		access.Models = extra.Models
	}
	return access, err
}

// start begins a run of a source that has none.
func start(ctx context.Context, tx *catalog.Tx, row *sourcedb.Source, extra crawl.Access, verdict sourcedb.Verdict) (rowid.Job, error) {
	d, err := definitionOf(row)
	access, accessErr := accessFor(row, extra)
	spec, specErr := d.jobSpec(ctx)
	if err := cmp.Or(err, accessErr, specErr); err != nil {
		return 0, err
	}
	job, err := crawler.AddRun(tx, row.ID, spec, access, verdict != sourcedb.Retiring)
	if err == nil && spec.OAIPMH != "" && row.LastRun != 0 {
		err = restartHarvestIfReadOtherwise(ctx, tx, row, job.Recipe, spec)
	}
	if err != nil {
		return 0, err
	}
	if row.State == sourcedb.Active {
		row.Due = d.nextRun(job.Created, job.Created)
	}
	return job.ID, cmp.Or(tx.Sources.Save(row), tx.Sources.SaveRun(sourcedb.Run{Job: job.ID, Source: row.ID, Limits: d.limits(), Verdict: verdict}))
}

// restartHarvestIfReadOtherwise has a run list every record if it reads them otherwise than the last run did.
// A service sends only what has changed, so a record that the last run refused would never come again.
func restartHarvestIfReadOtherwise(ctx context.Context, tx *catalog.Tx, row *sourcedb.Source, recipe int64, spec crawl.Spec) error {
	last, err := tx.Frontier.Job(ctx, row.LastRun)
	if err != nil {
		return err
	}
	var was crawl.Spec
	if err := json.Unmarshal([]byte(last.Spec), &was); err != nil {
		return fmt.Errorf("read job %d: %w", last.ID, err)
	}
	if last.Recipe == recipe && was.Tidy == spec.Tidy && was.Strict == spec.Strict && was.FoldSchema == spec.FoldSchema && was.FoldSchemaTo == spec.FoldSchemaTo {
		return nil
	}
	return tx.Sources.ForgetHarvests(row.ID)
}
