package crawler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A JobID names a job. Where one is asked for, 0 stands for the newest.
type JobID = rowid.Job

// ErrState is wrapped by the error for something that a job's state does not allow.
var ErrState = errors.New("its state does not allow that")

// Jobs records requests to crawl, reports on them and steers them. It runs none.
type Jobs struct{ catalog *catalog.Catalog }

// NewJobs returns the jobs of a catalog, which may be read-only for reports.
func NewJobs(c *catalog.Catalog) *Jobs { return &Jobs{c} }

// shownSeeds is how many seeds the stored Spec keeps. All are among the job's URLs.
const shownSeeds = 20

// Submit records a job. If an unfinished one asks the same, that is resumed
// instead, with the new pace, credentials, destinations and access, and the recipe if there is one.
func (js *Jobs) Submit(ctx context.Context, spec Spec, access Access) (id JobID, resumed bool, err error) {
	return js.SubmitList(ctx, spec, func(func(string, error) bool) {}, access)
}

// SubmitList is Submit with more seeds than the Spec's own, which need not fit in memory.
func (js *Jobs) SubmitList(ctx context.Context, spec Spec, more iter.Seq2[string, error], access Access) (id JobID, resumed bool, err error) {
	return js.submit(ctx, spec, more, access, true)
}

func (js *Jobs) submit(ctx context.Context, spec Spec, more iter.Seq2[string, error], access Access, mayResume bool) (id JobID, resumed bool, err error) {
	if spec, err = spec.normalize(); err != nil {
		return 0, false, err
	}
	if err := cmp.Or(checkAccess(access.Proxy, access.Contact), checkAuthorities(access.CAFile), checkGrants(spec, access), checkRecipe(ctx, spec.Recipe)); err != nil {
		return 0, false, err
	}
	list, err := listSeeds(&spec, more)
	if err != nil {
		return 0, false, err
	}
	defer list.lines.Release()
	key, series := spec.keys(list.fingerprint())
	stored := spec
	stored.Seeds, stored.Recipe = spec.Seeds[:min(len(spec.Seeds), shownSeeds)], ""
	specJSON, _ := json.Marshal(stored) // neither has anything that JSON cannot hold
	accessJSON, _ := json.Marshal(access)

	var job frontierdb.Job
	err = js.catalog.Update(ctx, func(tx *catalog.Tx) error {
		job, err = tx.Frontier.UnfinishedJob(ctx, key)
		resumed = err == nil
		switch {
		case errors.Is(err, catalog.ErrNotFound):
			job = frontierdb.Job{Key: key, Series: series, State: frontierdb.JobQueued, Created: time.Now()}
		case err != nil:
			return err
		case !mayResume && job.Round > 0:
			return &UnfinishedError{job.ID, job.State}
		}
		if spec.Recipe != "" {
			job.Recipe, err = tx.Captures.AddRecipe(spec.Recipe, time.Now())
			if err != nil {
				return err
			}
		}
		job.Spec, job.Access = string(specJSON), string(accessJSON)
		if job.State == frontierdb.JobPaused {
			job.State = frontierdb.JobQueued
		}
		return tx.Frontier.SaveJob(&job)
	})
	if err == nil && job.Round == 0 {
		err = js.start(ctx, job.ID, spec, list)
	}
	return job.ID, resumed, err
}

// start gives a job its seeds, and then lets it run.
func (js *Jobs) start(ctx context.Context, id JobID, spec Spec, list *seedList) error {
	if err := addSeeds(id, spec, list, func(f func(*catalog.Tx) error) error { return js.catalog.Update(ctx, f) }); err != nil {
		return err
	}
	return js.change(ctx, id, func(_ *catalog.Tx, job *frontierdb.Job) error {
		job.Round = max(job.Round, 1)
		return nil
	})
}

// addSeeds gives a job its seeds, with an update for each part, so that a long list need hold up no other job.
func addSeeds(id JobID, spec Spec, list *seedList, update func(func(*catalog.Tx) error) error) error {
	rules := spec.rules()
	add := func(urls []string, link func(string) frontierdb.Link) error {
		for urls := range slices.Chunk(urls, seedsAtOnce) {
			err := update(func(tx *catalog.Tx) error {
				links := make([]frontierdb.Link, len(urls))
				for i, url := range urls {
					links[i] = link(url)
					if !rules.Anywhere {
						if err := tx.Frontier.AddToScope(id, rules.ScopeOf(url), rules.ByDomain); err != nil {
							return err
						}
					}
				}
				return tx.Frontier.AddLinks(id, links)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := list.each(func(urls []string) error { return add(urls, rules.Seed) }); err != nil {
		return err
	}
	_, firsts := spec.services()
	for _, first := range firsts {
		if err := add([]string{first.URL}, func(string) frontierdb.Link { return first }); err != nil {
			return err
		}
	}
	return nil
}

func (js *Jobs) change(ctx context.Context, id JobID, f func(*catalog.Tx, *frontierdb.Job) error) error {
	return js.catalog.Update(ctx, func(tx *catalog.Tx) error {
		job, err := tx.Frontier.Job(ctx, id)
		if err != nil {
			return err
		}
		if err := f(tx, &job); err != nil {
			return err
		}
		return tx.Frontier.SaveJob(&job)
	})
}

func stateError(verb string, job *frontierdb.Job) error {
	return fmt.Errorf("cannot %s job %d, which is %s: %w", verb, job.ID, job.State, ErrState)
}

// Pause stops a job's requests. What it has fetched is still stored.
func (js *Jobs) Pause(ctx context.Context, id JobID) error {
	return js.change(ctx, id, func(_ *catalog.Tx, job *frontierdb.Job) error {
		if job.State.Ended() {
			return stateError("pause", job)
		}
		job.State = frontierdb.JobPaused
		return nil
	})
}

// Resume lets a paused job go on.
func (js *Jobs) Resume(ctx context.Context, id JobID) error {
	return js.change(ctx, id, func(_ *catalog.Tx, job *frontierdb.Job) error {
		if job.State.Ended() {
			return stateError("resume", job)
		}
		if job.State == frontierdb.JobPaused {
			job.State = frontierdb.JobQueued
		}
		return nil
	})
}

// Cancel ends a job for good. What it has stored stays.
func (js *Jobs) Cancel(ctx context.Context, id JobID) error {
	return js.change(ctx, id, func(_ *catalog.Tx, job *frontierdb.Job) error {
		if job.State.Ended() && job.State != frontierdb.JobCancelled {
			return stateError("cancel", job)
		}
		if !job.State.Ended() {
			job.State, job.Finished, job.NextRound = frontierdb.JobCancelled, time.Now(), time.Time{}
		}
		return nil
	})
}

// Retry queues a job's failed URLs again, and only those. It returns their
// number. If there are any, a job that had ended goes on.
func (js *Jobs) Retry(ctx context.Context, id JobID) (urls int64, err error) {
	err = js.change(ctx, id, func(tx *catalog.Tx, job *frontierdb.Job) error {
		if job.State == frontierdb.JobCancelled {
			return stateError("retry", job)
		}
		if job.Source() != 0 {
			return fmt.Errorf("job %d is a run of a named source, so run that again instead: %w", job.ID, ErrState)
		}
		urls, err = tx.Frontier.RequeueFailures(job.ID)
		if err != nil || urls == 0 {
			return err
		}
		if job.State != frontierdb.JobPaused {
			job.State = frontierdb.JobQueued
		}
		job.Reason, job.Finished, job.NextRound = "", time.Time{}, time.Time{}
		return nil
	})
	return urls, err
}
