package worker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/crawler/discover"
	"github.com/lodestone/lodestone/internal/crawler/polite"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// A Plan is a job's request, ready to run.
type Plan struct {
	Rules   discover.Rules
	Policy  polite.Policy
	Reading ingest.ParseOptions
	Budgets Budgets
	// MaxBytes, if not 0, is the size of the largest body.
	MaxBytes int64
	// Every, if not 0, is the time between rounds. Unless FixedInterval is set,
	// documents that do not change sit some rounds out.
	Every         time.Duration
	FixedInterval bool
	// Prune retracts the documents that their source has stopped listing.
	Prune bool
	// ReadsEndpoints is set if the job may read pages of SPARQL endpoints.
	ReadsEndpoints bool
}

// A job is a Plan at work in one session, for one round.
type job struct {
	frontierdb.Job
	*Plan
	scout    discover.Scout
	contexts jsonld.Loader
	ledger   ledger
	share    share
	thrift   *thrift // nil unless the job is focused and has a page budget

	// ctx ends when the job is paused or cancelled. That stops its requests,
	// while the captures that it has are still read.
	ctx  context.Context
	stop context.CancelFunc

	// recipe is the version for the next capture. It changes while the job runs.
	recipe atomic.Int64
	// unwithdrawn is set if a destination has missed a retraction at the round's end.
	unwithdrawn error

	busy     atomic.Int64 // URLs between their queue and their outcome
	settling atomic.Bool  // stays set once the round has ended
}

func (s *session) newJob(row frontierdb.Job) (*job, error) {
	plan, err := s.Plan(s.ctx, row)
	if err != nil {
		return nil, err
	}
	j := &job{Job: row, Plan: plan}
	j.scout.Rules = plan.Rules
	j.recipe.Store(row.Recipe)
	j.ledger = ledger{Budgets: plan.Budgets, catalog: s.Catalog, job: row.ID, since: row.Since}
	if pages := plan.Budgets.Job.Pages; pages > 0 && !plan.Rules.BreadthFirst {
		j.share.window = int(min(max(pages/200, 4), int64(s.Connections)))
		j.thrift = newThrift(pages, plan.Policy.Delay)
	}
	j.ctx, j.stop = context.WithCancel(s.ctx)
	j.Policy.Admit = func(ctx context.Context, priority int) (func(), error) {
		release, err := s.slots.acquire(ctx, &j.share, priority)
		if err == nil {
			if err = s.awaitLease(ctx); err != nil {
				release()
			}
		}
		return release, err
	}
	if s.Cluster != nil {
		j.Policy.Confirm = s.awaitLease
	}
	j.contexts = ingest.Contexts(s.Archive, func(ctx context.Context, url string) (*warc.Capture, error) {
		capture, err := s.polite.Context(ctx, &j.Policy, url, ingest.MaxContextBytes)
		if err != nil && !polite.IsLasting(err) {
			err = ingest.TemporaryError{Err: err}
		}
		return capture, err
	})
	return j, nil
}

// job returns a job that is being served, or nil.
func (s *session) job(id rowid.Job) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jobs[id]
}

// rest returns how many rounds a URL sits out after calm visits without a change.
func (j *job) rest(calm int, flags frontierdb.Flags) int {
	const longest = 7
	if j.FixedInterval || flags&frontierdb.KeptByRedirects != 0 {
		return 0
	}
	return min(calm/3, longest)
}
