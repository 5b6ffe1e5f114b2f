// Package frontier decides which URL a worker visits next. It follows the jobs in
// the catalog, leases hosts, gives each a goroutine that offers its URLs in turn to
// their job's Handler, keeps the budgets, and ends a round when nothing of it is left.
package frontier

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/crawler/polite"
)

// Config is what a Frontier needs.
type Config struct {
	Archive *archive.Archive
	// Only, if not 0, is the one job to serve. Serve returns when it has ended.
	Only rowid.Job
	// Sources, if set, picks the named sources whose runs alone are served.
	Sources func(rowid.Source) bool
	// Hosts bounds the hosts that are leased.
	Hosts int
	// LeaseTerm is how long a worker may be silent before it is taken for dead.
	LeaseTerm time.Duration
	// Cluster is nil on one machine.
	Cluster *Membership
}

const (
	// Captures between fetch and commit may hold this much memory, each counted
	// as its body and an allowance for its quads and links.
	inFlightBytes = 64 << 20
	taskOverhead  = 48 << 10
	// stopGrace is how long the last writes may take once the worker is told to stop.
	stopGrace = 30 * time.Second
)

// A Frontier holds a worker's jobs and leases, for as long as it has one worker id.
type Frontier struct {
	ID rowid.Worker
	// Ctx ends when the work is to stop, WriteCtx only when the last writes are overdue.
	// Transactions in WriteCtx are the worker's own, and fail once it has lost its leases. Those in Ctx are general ones.
	Ctx, WriteCtx context.Context
	// Writer commits in WriteCtx.
	Writer *archive.Writer
	// Polite is the way to every host, leased or not.
	Polite polite.Hosts

	cfg      Config
	catalog  *catalog.Catalog
	plan     Planner
	fail     context.CancelCauseFunc
	batches  batches
	pages    pageDrawer
	inFlight inFlight
	memory   *semaphore.Weighted
	work     sync.WaitGroup // hosts, tasks and settling
	idle     chan func()    // to the goroutines of runSoon

	lastBeat     atomic.Pointer[time.Time] // the start of the last heartbeat that succeeded
	lastLateBeat atomic.Pointer[time.Time] // the end of the last one that was overdue
	wake         chan struct{}
	leaseWanted  atomic.Bool // some queue may be waiting for a lease

	mu    sync.Mutex
	jobs  map[rowid.Job]*Job
	hosts map[rowid.Host]*host
	share hostShare
}

var errJobEnded = errors.New("the job has ended")

// Serve joins the catalog as a new worker and serves jobs until ctx ends. It then
// returns nil, once all that was fetched is recorded. setUp is called before any job is planned.
func Serve(ctx context.Context, cfg Config, setUp func(*Frontier) Planner) error {
	f := &Frontier{
		cfg: cfg, catalog: cfg.Archive.Catalog, memory: semaphore.NewWeighted(inFlightBytes), share: hostShare{quota: cfg.Hosts},
		wake: make(chan struct{}, 1), idle: make(chan func()), jobs: map[rowid.Job]*Job{}, hosts: map[rowid.Host]*host{},
	}
	f.Ctx, f.fail = context.WithCancelCause(ctx)
	defer f.fail(nil)
	lasting, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()

	now := time.Now()
	f.lastBeat.Store(&now)
	if err := f.catalog.Update(lasting, func(tx *catalog.Tx) error { return f.join(tx, now) }); err != nil {
		return err
	}
	if cfg.Cluster != nil && cfg.Cluster.Joined != nil {
		cfg.Cluster.Joined(int64(f.ID))
	}
	f.WriteCtx = catalog.AsWorker(lasting, f.ID)
	f.Writer = cfg.Archive.NewWriter(f.WriteCtx, archive.WriterOptions{Interval: f.batches.pageGap, Failed: f.fail})
	f.setUpBatches()
	f.pages.frontier, f.pages.spare, f.pages.requests.run = f, map[*Job]*sparePages{}, f.pages.serve
	f.Polite.LoadRobots = f.catalog.Frontier.Robots
	f.Polite.SaveRobots = func(file frontierdb.RobotsFile) {
		f.updateSoon(func(tx *catalog.Tx) error { return tx.Frontier.SaveRobots(file) })
	}
	f.Polite.Archive = func(c *warc.Capture) {
		_, err := cfg.Archive.Captures.Append(c)
		f.check(err)
	}
	f.plan = setUp(f)
	defer f.catalog.OnChange(f.notice)()

	f.work.Go(f.heartbeat)
	if f.catalog.IsShared() {
		f.work.Go(f.watchInbox)
	}
	f.check(f.coordinate())
	defer time.AfterFunc(stopGrace, abandon).Stop()
	f.work.Wait()
	f.check(f.Writer.Close())
	f.batches.updates.trips.Wait()
	f.pages.requests.trips.Wait()
	f.check(cmp.Or(f.pages.giveBack(true), cfg.Archive.Captures.Sync()))
	err := f.catalog.Update(lasting, func(tx *catalog.Tx) error { return tx.Frontier.RemoveWorker(f.ID) })
	if cause := context.Cause(f.Ctx); !errors.Is(cause, errJobEnded) && !errors.Is(cause, context.Cause(ctx)) {
		return cause
	}
	return err
}

// Go runs the rest of a task's work in the background, once there is memory for a
// body of the given size. Its job's round lasts until then, and an error stops the worker.
// release is called at the end, whatever happens.
func (f *Frontier) Go(j *Job, priority int, size int64, release func(), rest func() error) error {
	weight := taskOverhead + 2*min(size, spool.InMemory)
	if err := f.memory.Acquire(f.WriteCtx, weight); err != nil {
		release()
		return err
	}
	j.busy.Add(1)
	done := j.gate.expect(priority)
	f.runSoon(func() {
		defer done(0)
		f.check(rest())
		release()
		f.memory.Release(weight)
		if j.busy.Add(-1) == 0 {
			j.worked.Store(true)
			signal(f.wake)
		}
	})
	return nil
}

// runSoon runs work in the background, on a goroutine that has done such work before if
// one is idle. To grow a new one's stack takes a tenth as long as to store a small page.
func (f *Frontier) runSoon(work func()) {
	select {
	case f.idle <- work:
		return
	default:
	}
	f.work.Go(func() {
		for {
			work()
			select {
			case work = <-f.idle:
			case <-time.After(linger):
				return
			case <-f.Ctx.Done():
				return
			}
		}
	})
}

// check stops the worker if err is not nil, and reports whether all is well.
func (f *Frontier) check(err error) (ok bool) {
	if err != nil {
		f.fail(err)
	}
	return err == nil
}

func (f *Frontier) heartbeat() {
	for retry.Sleep(f.Ctx, f.cfg.LeaseTerm/4) == nil {
		now := time.Now()
		if f.check(f.beat(now)) {
			if f.overdue() {
				f.lastLateBeat.Store(new(time.Now()))
			}
			f.lastBeat.Store(&now)
		}
	}
}

func (f *Frontier) beat(now time.Time) error {
	last := *f.lastBeat.Load()
	if byWall := now.Round(0).Sub(last.Round(0)); byWall < now.Sub(last)-time.Second {
		if err := f.catalog.Update(f.Ctx, func(tx *catalog.Tx) error { return resetFutureDueTimes(tx, now) }); err != nil {
			return err
		}
	}
	return f.catalog.Update(catalog.AsWorker(f.Ctx, f.ID), func(tx *catalog.Tx) error {
		return cmp.Or(tx.Frontier.Heartbeat(f.ID, now, f.cfg.LeaseTerm), tx.Frontier.ReportFetches(f.ID, f.inFlight.oldest()))
	})
}

// resetFutureDueTimes frees the hosts that were put off by a clock that has since stepped back.
func resetFutureDueTimes(tx *catalog.Tx, now time.Time) error {
	return tx.Frontier.ResetDueAfter(now.Add(2 * longestRelease))
}

// overdue reports whether the leases may have run out.
func (f *Frontier) overdue() bool { return time.Since(*f.lastBeat.Load()) > f.cfg.LeaseTerm*3/4 }

// StalledSince reports whether the worker may have been frozen or cut off since a time.
func (f *Frontier) StalledSince(since time.Time) bool {
	if f.overdue() {
		return true
	}
	lapsed := f.lastLateBeat.Load()
	return lapsed != nil && lapsed.After(since)
}

// AwaitLease holds a request back while the leases may have run out, as they
// may when the process has been frozen.
func (f *Frontier) AwaitLease(ctx context.Context) error {
	for f.overdue() {
		if err := retry.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// fence fails a general transaction unless the worker still holds its leases.
func (f *Frontier) fence(tx *catalog.Tx) error { return tx.Frontier.Fence(f.ID) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// BeginFetch holds the archive's watermark back until end is first called.
func (f *Frontier) BeginFetch() (end func()) { return f.inFlight.begin() }
