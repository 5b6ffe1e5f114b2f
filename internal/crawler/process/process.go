// Package process takes a fetched reply through the durable steps, each of them batched:
//
//	sync the WARC file, record a pending capture, commit to the store,
//	record the outcome and the links
//
// A crash before the second step costs a fetch; after it, only parsing the capture again.
package process

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/crawler/discover"
	"github.com/lodestone/lodestone/internal/crawler/frontier"
	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/internal/crawler/polite"
	"github.com/lodestone/lodestone/internal/crawler/render"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/rdf/jsonld"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Processor holds what the items of all a worker's jobs share.
type Processor struct {
	archive       *archive.Archive
	worker        rowid.Worker
	frontier      *frontier.Frontier
	hosts         *polite.Hosts
	ctx, writeCtx context.Context // those of the Frontier, both for the worker's transactions
	// Small and large bodies wait for readers of their own, so that a dump starves no page.
	smallReaders, largeReaders chan struct{}
	browsers                   *render.Pool

	mu      sync.Mutex
	recipes map[int64]func() (*recipe.Recipe, error) // by version
}

// New returns a Processor that writes under a frontier's leases. It must be closed.
func New(a *archive.Archive, f *frontier.Frontier) *Processor {
	cores := runtime.GOMAXPROCS(0)
	return &Processor{
		archive: a, worker: f.ID, frontier: f, hosts: &f.Polite, ctx: catalog.AsWorker(f.Ctx, f.ID), writeCtx: f.WriteCtx,
		smallReaders: make(chan struct{}, 2*cores), largeReaders: make(chan struct{}, cores),
		browsers: render.NewPool(), recipes: map[int64]func() (*recipe.Recipe, error){},
	}
}

// A Plan is the part of a job's request that concerns processing.
type Plan struct {
	Rules discover.Rules
	Parse ingest.ParseOptions
	// MaxBytes, if not 0, is the size of the largest body.
	MaxBytes int64
	// FixedInterval visits every URL in every round, even if it never changes.
	FixedInterval bool
	// Refetch takes no validator and no lastmod at its word.
	Refetch bool
	// SourceLimits is set if the job is a run of a named source.
	SourceLimits *sourcedb.Limits
	// Render runs the scripts of a page that has no data.
	Render bool
	// Services are those that the job names, by the Hint of their requests.
	Services map[int64]listing.Service
}

// A Job is what the items of one job share, for one round.
type Job struct {
	Scout discover.Scout

	proc     *Processor
	plan     Plan
	policy   *polite.Policy
	contexts jsonld.Loader
	scripts  *otter.Cache[string, render.Resource] // nil unless the job renders
	// cookieRetries holds the URLs that were asked for again with a cookie, and the capture
	// that led to that. Only commits use it, and they run one at a time.
	cookieRetries map[rowid.URL]int64
}

// NewJob returns a Job that fetches its JSON-LD contexts under a policy.
func (p *Processor) NewJob(plan Plan, policy *polite.Policy) *Job {
	j := &Job{proc: p, plan: plan, policy: policy, cookieRetries: map[rowid.URL]int64{}}
	j.Scout.Rules = plan.Rules
	if plan.Render {
		j.scripts = newScriptCache()
	}
	j.contexts = ingest.Contexts(p.archive, func(ctx context.Context, url string) (*warc.Capture, error) {
		capture, err := p.hosts.Context(ctx, policy, url, ingest.MaxContextBytes)
		if err != nil && !polite.IsLasting(err) {
			err = ingest.TemporaryError{Err: err}
		}
		return capture, err
	})
	return j
}

// isOutage reports whether an error comes from a server of the cluster, so that no capture is to blame for it.
func isOutage(err error) bool {
	return errors.Is(err, catalog.ErrDatabase) || errors.Is(err, warc.ErrUnavailable) || errors.Is(err, commitlog.ErrAppend) ||
		errors.As(err, new(*rdfstore.UnavailableError))
}
