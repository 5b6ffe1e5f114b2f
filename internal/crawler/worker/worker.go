// Package worker runs jobs. It leases hosts from the catalog, gives each a
// goroutine that fetches its URLs in turn, and takes every capture through the
// durable steps, each of them batched:
//
//	sync the WARC file, record a pending capture, commit to the store,
//	record the outcome and the links
//
// A crash before the second step costs a fetch; after it, a reading.
package worker

import (
	"context"
	"errors"
	"runtime"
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
	"github.com/lodestone/lodestone/internal/crawler/polite"
)

// Config is what a worker needs.
type Config struct {
	*archive.Archive
	// Plan turns a job's stored request into the way to run it.
	Plan func(context.Context, frontierdb.Job) (*Plan, error)
	// Only, if not 0, is the one job to serve. Run returns when it has ended.
	Only rowid.Job
	// Connections bounds the requests in flight, and Hosts the hosts that are leased.
	Connections, Hosts int
	// LeaseTerm is how long a worker may be silent before it is taken for dead.
	LeaseTerm time.Duration
	// Querying, if set, reports whether people are waiting for this process's cores.
	Querying func() bool
	// Cluster is nil on one machine.
	Cluster *Membership
}

// Run serves jobs until ctx ends, and then returns nil once all that was
// fetched is recorded. An error is a failure of the archive itself.
func Run(ctx context.Context, cfg Config) error {
	for {
		err := runSession(ctx, cfg)
		if !errors.Is(err, frontierdb.ErrEvicted) {
			return err
		}
	}
}

const (
	// Captures between fetch and commit may hold this much memory, each counted
	// as its body and an allowance for its quads and links.
	inFlightBytes = 64 << 20
	itemOverhead  = 48 << 10
	// stopGrace is how long the last writes may take once the worker is told to stop.
	stopGrace = 30 * time.Second
)

// A session is a worker's life under one id.
type session struct {
	Config
	id rowid.Worker
	// ctx ends when the work is to stop, writeCtx only when the last writes are overdue.
	ctx, writeCtx context.Context
	fail          context.CancelCauseFunc

	polite    polite.Hosts
	slots     slots
	flights   flights
	givingWay sync.Mutex
	memory    *semaphore.Weighted
	readers   [2]chan struct{} // for small bodies and for large, so that a dump starves no page
	writer    *archive.Writer
	work      sync.WaitGroup // hosts, items and settling

	beat    atomic.Pointer[time.Time] // the start of the last heartbeat that succeeded
	lapsed  atomic.Pointer[time.Time] // the end of the last one that was overdue
	wake    chan struct{}
	wanted  atomic.Bool // some queue may be waiting for a lease
	recipes recipes

	mu    sync.Mutex
	jobs  map[rowid.Job]*job
	hosts map[rowid.Host]*host
	portion
}

var errJobEnded = errors.New("the job has ended")

func runSession(parent context.Context, cfg Config) error {
	s := &session{
		Config: cfg, memory: semaphore.NewWeighted(inFlightBytes), slots: slots{free: cfg.Connections},
		wake: make(chan struct{}, 1), jobs: map[rowid.Job]*job{}, hosts: map[rowid.Host]*host{},
	}
	s.quota = cfg.Hosts
	procs := runtime.GOMAXPROCS(0)
	s.readers = [2]chan struct{}{make(chan struct{}, 2*procs), make(chan struct{}, procs)}
	s.ctx, s.fail = context.WithCancelCause(parent)
	defer s.fail(nil)
	var abandon context.CancelFunc
	s.writeCtx, abandon = context.WithCancel(context.WithoutCancel(parent))
	defer abandon()

	now := time.Now()
	s.beat.Store(&now)
	if err := s.Catalog.Update(s.writeCtx, func(tx *catalog.Tx) error { return s.join(tx, now) }); err != nil {
		return err
	}
	if s.Cluster != nil && s.Cluster.Joined != nil {
		s.Cluster.Joined(int64(s.id))
	}
	s.writer = s.NewWriter(s.writeCtx, archive.WriterOptions{Check: s.fence, Failed: s.fail})
	s.polite.Recall = s.Catalog.Frontier.Robots
	s.polite.Remember = func(f frontierdb.RobotsFile) {
		s.writer.UpdateSoon(func(tx *catalog.Tx) error { return tx.Frontier.SaveRobots(f) })
	}
	s.polite.Aside = func(c *warc.Capture) {
		_, err := s.Captures.Append(c)
		s.check(err)
	}
	defer s.Catalog.OnChange(s.notice)()

	s.work.Go(s.heartbeat)
	s.check(s.coordinate())
	defer time.AfterFunc(stopGrace, abandon).Stop()
	s.work.Wait()
	s.recipes.rest()
	s.check(s.writer.Close())
	left := s.Catalog.Update(s.writeCtx, func(tx *catalog.Tx) error { return tx.Frontier.RemoveWorker(s.id) })
	if cause := context.Cause(s.ctx); !errors.Is(cause, errJobEnded) && !errors.Is(cause, context.Cause(parent)) {
		return cause
	}
	return left
}

// check ends the session if err is not nil, and reports whether it is.
func (s *session) check(err error) (ok bool) {
	if err != nil {
		s.fail(err)
	}
	return err == nil
}

func (s *session) heartbeat() {
	for retry.Sleep(s.ctx, s.LeaseTerm/4) == nil {
		now := time.Now()
		beat := func(tx *catalog.Tx) error {
			if now.Round(0).Sub(s.beat.Load().Round(0)) < now.Sub(*s.beat.Load())-time.Second { // by the wall, and by the monotonic clock
				if err := forgiveClock(tx, now); err != nil {
					return err
				}
			}
			return errors.Join(tx.Frontier.Heartbeat(s.id, now, s.LeaseTerm), tx.Frontier.ReportFetches(s.id, s.flights.oldest()))
		}
		if s.check(s.Catalog.Update(s.ctx, beat)) {
			if s.overdue() {
				s.lapsed.Store(new(time.Now()))
			}
			s.beat.Store(&now)
		}
	}
}

// forgiveClock frees the hosts that were put off by a clock that has since stepped back.
func forgiveClock(tx *catalog.Tx, now time.Time) error {
	return tx.Frontier.ResetDueAfter(now.Add(2 * longestAbsence))
}

// overdue reports whether the leases may have run out.
func (s *session) overdue() bool { return time.Since(*s.beat.Load()) > s.LeaseTerm*3/4 }

// stoodStill reports whether the worker may have been frozen or cut off since a time.
func (s *session) stoodStill(since time.Time) bool {
	if s.overdue() {
		return true
	}
	lapsed := s.lapsed.Load()
	return lapsed != nil && lapsed.After(since)
}

// awaitLease holds a request back while the leases may have run out, as they
// may when the process has been frozen.
func (s *session) awaitLease(ctx context.Context) error {
	for s.overdue() {
		if err := retry.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// fence fails a transaction unless the worker still holds its leases.
func (s *session) fence(tx *catalog.Tx) error { return tx.Frontier.Fence(s.id) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
