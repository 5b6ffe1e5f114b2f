package frontier

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/ingest"
)

// A Planner prepares a job for a round. It is called again when the job's settings change.
type Planner func(*Job) (Plan, Handler, error)

// A Plan is the part of a job's request that concerns the frontier.
type Plan struct {
	Budgets Budgets
	// Focused saves a page budget for the likeliest URLs. Delay is the job's, between two requests to a host.
	Focused bool
	Delay   time.Duration
	// Every, if not 0, is the time between rounds.
	Every time.Duration
	// ScopeByDomain is set if the names in the job's scope are registrable domains.
	ScopeByDomain bool
	// Prune retracts the documents that their source has stopped listing.
	Prune bool
	// ReadsEndpoints is set if the job may read pages of SPARQL endpoints.
	ReadsEndpoints bool
	// Destinations are told of the documents that a round's end retracts.
	Destinations ingest.Destinations
}

// A Handler does one job's work on the URLs that the frontier hands out.
type Handler interface {
	// Visit deals with a turn's URL, or leaves it in its queue and returns how long the host should wait.
	Visit(*Turn) (wait time.Duration, err error)
	// Resume reads a capture that another worker left pending.
	Resume(frontierdb.Orphan, frontierdb.Task, capturedb.Capture) error
}

// A Job is a job that this worker serves, for one round.
type Job struct {
	Row frontierdb.Job
	// Ctx ends when the job is paused or cancelled. That stops its requests,
	// while the captures that it has are still read.
	Ctx  context.Context
	stop context.CancelFunc
	// Recipe is the version for the next capture. It changes while the job runs.
	Recipe atomic.Int64

	plan    Plan
	handler Handler
	ledger  ledger
	gate    *budgetGate // nil unless the job is focused and has a page budget
	// withdrawErr is set if a destination has missed a retraction at the round's end.
	withdrawErr error

	busy     atomic.Int64 // URLs between their queue and their outcome
	worked   atomic.Bool  // some have been, since the coordinator last asked whether the job has drained
	settling atomic.Bool  // stays set once the round has ended
}

func (f *Frontier) newJob(row frontierdb.Job) (_ *Job, err error) {
	j := &Job{Row: row}
	j.Recipe.Store(row.Recipe)
	j.plan, j.handler, err = f.plan(j)
	if err != nil {
		return nil, err
	}
	if err := f.importEntries(row.ID); err != nil {
		return nil, err
	}
	j.ledger = ledger{limits: j.plan.Budgets, catalog: f.catalog, job: row.ID, since: row.Since}
	if pages := j.plan.Budgets.Job.Pages; pages > 0 && j.plan.Focused {
		j.gate = newBudgetGate(pages, j.plan.Delay)
	}
	j.Ctx, j.stop = context.WithCancel(f.Ctx)
	return j, nil
}

// job returns a job that is being served, or nil.
func (f *Frontier) job(id rowid.Job) *Job {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.jobs[id]
}

// importEntries gives a job from before catalogs had entries its own, which a worker's transactions cannot do.
func (f *Frontier) importEntries(job rowid.Job) error {
	if pass, err := f.catalog.Frontier.Pass(f.Ctx, job); err != nil || pass.Stamp != 0 {
		return err
	}
	return f.catalog.Update(f.Ctx, func(tx *catalog.Tx) error {
		_, err := tx.Frontier.Pass(job)
		return err
	})
}
