// Package worker fetches. It stands between package frontier, which says what to
// visit next, and package process, which stores what came, and it wires the three together.
package worker

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/crawler/frontier"
	"github.com/lodestone/lodestone/internal/crawler/polite"
	"github.com/lodestone/lodestone/internal/crawler/process"
)

// Config is what a worker needs.
type Config struct {
	Frontier frontier.Config
	// Plan turns a job's stored request into the way to run it.
	Plan func(context.Context, frontierdb.Job) (*Plan, error)
	// Connections bounds the requests in flight.
	Connections int
	// Querying, if set, reports whether people are waiting for this process's cores.
	Querying func() bool
}

// A Plan is a job's request, ready to run, with a part for each stage.
type Plan struct {
	Frontier frontier.Plan
	Fetch    polite.Policy
	Process  process.Plan
	// ReadsJSON is set if plain JSON is data to the job.
	ReadsJSON bool
	// MaxDownloadTime bounds the time that one body may take.
	MaxDownloadTime time.Duration
}

// Run serves jobs until ctx ends, and then returns nil once all that was
// fetched is recorded. An error is a failure of the archive itself.
func Run(ctx context.Context, cfg Config) error {
	for {
		w := &worker{cfg: cfg, slots: slots{free: cfg.Connections}}
		err := frontier.Serve(ctx, cfg.Frontier, func(f *frontier.Frontier) frontier.Planner {
			w.frontier, w.processor = f, process.New(cfg.Frontier.Archive, f)
			return w.planJob
		})
		if w.processor != nil {
			w.processor.Close()
		}
		if !errors.Is(err, frontierdb.ErrEvicted) { // an evicted worker joins again under a new id
			return err
		}
	}
}

// A worker is what the fetchers of all jobs share.
type worker struct {
	cfg       Config
	frontier  *frontier.Frontier
	processor *process.Processor
	slots     slots
	givingWay sync.Mutex
}

func (w *worker) planJob(j *frontier.Job) (frontier.Plan, frontier.Handler, error) {
	plan, err := w.cfg.Plan(w.frontier.Ctx, j.Row)
	if err != nil {
		return frontier.Plan{}, nil, err
	}
	f := &fetcher{worker: w, policy: &plan.Fetch, plan: plan}
	if pages := plan.Frontier.Budgets.Job.Pages; pages > 0 && plan.Frontier.Focused {
		f.share.window = int(min(max(pages/200, 4), int64(w.cfg.Connections)))
	}
	f.policy.Admit = f.admit
	if w.cfg.Frontier.Cluster != nil {
		f.policy.Confirm = w.frontier.AwaitLease
	}
	f.process = w.processor.NewJob(plan.Process, f.policy)
	return plan.Frontier, f, nil
}

// busyGap is the time between two fetches, on one core, while queries are answered.
// Go's scheduler has no priorities, and a query that finds every core busy waits
// some 10 ms to be noticed. A small page costs under 1 ms, so this leaves most of each core idle.
const busyGap = 5 * time.Millisecond

// giveWay holds a fetch back while queries are being answered.
func (w *worker) giveWay() {
	if w.cfg.Querying == nil || !w.cfg.Querying() {
		return
	}
	w.givingWay.Lock()
	defer w.givingWay.Unlock()
	if w.cfg.Querying() && w.frontier.Ctx.Err() == nil {
		time.Sleep(busyGap / time.Duration(runtime.GOMAXPROCS(0)))
	}
}
