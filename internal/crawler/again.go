package crawler

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
)

// An UnfinishedError refuses a job because one that has not ended asks the same. It matches ErrState.
type UnfinishedError struct {
	Job   JobID
	State State
}

func (e *UnfinishedError) Error() string {
	return fmt.Sprintf("job %d asks the same, and is %s: let it end, or cancel it first", e.Job, e.State)
}

func (e *UnfinishedError) Unwrap() error { return ErrState }

// SubmitNew is Submit with no grants, and leaves an unfinished job that asks the same as it is: the error is then an *UnfinishedError.
func SubmitNew(ctx context.Context, js *Jobs, spec Spec) (JobID, error) {
	id, _, err := js.submit(ctx, spec, func(func(string, error) bool) {}, Access{}, false)
	return id, err
}

// SubmitAgain is SubmitNew with all that an earlier job had: its seeds, options, credentials, recipe and grants.
func SubmitAgain(ctx context.Context, js *Jobs, earlier JobID) (JobID, error) {
	job, err := js.catalog.Frontier.Job(ctx, earlier)
	if err != nil {
		return 0, err
	}
	if job.Source() != 0 {
		return 0, fmt.Errorf("job %d is a run of a named source, so run that again instead: %w", job.ID, ErrState)
	}
	var spec Spec
	var access Access
	if err := cmp.Or(json.Unmarshal([]byte(job.Spec), &spec), json.Unmarshal([]byte(job.Access), &access)); err != nil {
		return 0, fmt.Errorf("read job %d: %w", job.ID, err)
	}
	if job.Recipe != 0 {
		recipe, err := js.catalog.Captures.Recipe(ctx, job.Recipe)
		if err != nil {
			return 0, err
		}
		spec.Recipe = recipe.Source
	}
	hasAllSeeds := len(spec.Seeds) < shownSeeds
	if !hasAllSeeds && job.LogHasExpired() {
		return 0, fmt.Errorf("the log of job %d has expired, and with it the list of its seeds: %w", job.ID, ErrState)
	}
	id, _, err := js.submit(ctx, spec, func(yield func(string, error) bool) {
		if hasAllSeeds {
			return
		}
		for v, err := range js.catalog.Frontier.Log(ctx, job.ID, frontierdb.Filter{Flags: frontierdb.Seed}) {
			isTyped := v.ViaID == 0 && v.Flags&frontierdb.Harvested == 0
			if (isTyped || err != nil) && !yield(v.URL, err) {
				return
			}
		}
	}, access, false)
	return id, err
}
