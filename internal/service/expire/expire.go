// Package expire drops what an archive has gathered over many visits and no answer needs:
// repeated visits, old jobs' logs, delivered events and, on request, superseded bodies.
// Each step can be repeated, so the next run finishes what a crash interrupts.
package expire

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/base/retry"
)

// ErrInvalid is wrapped by the error for a Request that cannot be carried out.
var ErrInvalid = errors.New("cannot expire that")

// A Request says what is old.
type Request struct {
	OlderThan crawl.Duration `json:"older_than"`
	// Bodies also drops the WARC records of versions that a later one had replaced by then.
	Bodies bool `json:"bodies,omitempty"`
	// DryRun only counts.
	DryRun bool `json:"dry_run,omitempty"`
}

// A Result counts what has expired.
type Result struct {
	Visits     int64 `json:"visits"`
	Bodies     int64 `json:"bodies"`
	LogEntries int64 `json:"log_entries"`
	Events     int64 `json:"events"`
	// Runs counts the records of sources' runs.
	Runs int64 `json:"source_runs"`
	// Files counts the WARC files that were repacked, and Freed the bytes by which they shrank.
	Files int64    `json:"warc_files"`
	Freed int64    `json:"warc_bytes_freed"`
	Notes []string `json:"notes,omitempty"`
}

type run struct {
	archive *archive.Archive
	request Request
	before  time.Time // what is older than this may expire
	// lazy leaves a WARC file alone until a good part of it has expired.
	lazy   bool
	result Result
}

// Run expires what a request names. The archive may be in use.
func Run(ctx context.Context, a *archive.Archive, request Request) (Result, error) {
	return (&run{archive: a, request: request}).do(ctx)
}

// Keep expires what a request names as time passes, until ctx ends. It tells warn of each failure, and tries again later.
func Keep(ctx context.Context, a *archive.Archive, request Request, warn func(error)) {
	// Every run reads the list of captures, so it waits for a tenth of the age to have passed.
	interval := min(max(time.Duration(request.OlderThan)/10, time.Second), 24*time.Hour)
	for wait := min(interval, time.Minute); retry.Sleep(ctx, wait) == nil; wait = interval {
		if _, err := (&run{archive: a, request: request, lazy: true}).do(ctx); err != nil && ctx.Err() == nil {
			warn(fmt.Errorf("expiring what is old: %w", err))
		}
	}
}

func (r *run) do(ctx context.Context) (Result, error) {
	if r.request.OlderThan <= 0 {
		return Result{}, fmt.Errorf("%w: say how old it must be, such as 90d", ErrInvalid)
	}
	r.before = time.Now().Add(-time.Duration(r.request.OlderThan))
	steps := []func(context.Context) error{r.thinVisits, r.expireRuns, r.expireLogs, r.expireEvents}
	if !r.request.DryRun {
		steps = []func(context.Context) error{r.removeVisits, r.thinVisits, r.removeVisits, r.expireRuns, r.expireLogs, r.expireEvents, r.repack}
	}
	err := r.archive.Catalog.Expiring(ctx, func(ctx context.Context) error {
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	return r.result, err
}

func (r *run) expireLogs(ctx context.Context) error {
	jobs, err := r.archive.Catalog.Frontier.OldJobs(ctx, r.before)
	for _, job := range jobs {
		var n int64
		if err == nil {
			n, err = r.archive.Catalog.Frontier.CountExpirableLog(ctx, job.ID)
		}
		if err == nil && n > 0 && !r.request.DryRun {
			err = r.archive.Catalog.Update(ctx, func(tx *catalog.Tx) (err error) {
				n, err = tx.Frontier.ExpireLog(job.ID)
				return err
			})
		}
		r.result.LogEntries += n
	}
	return err
}

func (r *run) expireEvents(ctx context.Context) (err error) {
	if r.request.DryRun {
		r.result.Events, err = r.archive.Catalog.Watches.CountExpirableEvents(ctx, r.before)
		return err
	}
	return r.archive.Catalog.Update(ctx, func(tx *catalog.Tx) (err error) {
		r.result.Events, err = tx.Watches.ExpireEvents(r.before, time.Now())
		return err
	})
}

func (r *run) expireRuns(ctx context.Context) (err error) {
	if r.request.DryRun {
		r.result.Runs, err = r.archive.Catalog.Sources.CountExpirableRuns(ctx, r.before)
		return err
	}
	return r.archive.Catalog.Update(ctx, func(tx *catalog.Tx) (err error) {
		r.result.Runs, err = tx.Sources.ExpireRuns(r.before)
		return err
	})
}
