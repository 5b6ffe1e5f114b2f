package watch

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/sparql"
)

// Options are the operator's choices.
type Options struct {
	// Network is how webhooks are reached: the crawler's proxy and address guard.
	Network crawl.Options
	// NATS, if set, carries the events of watches that name a subject.
	NATS *nats.Conn
	// Memory bounds a watch's query, its answer and its copy of a window, each. Zero means sparql.DefaultMemory.
	Memory int64
	// Warn, if set, hears of failures of the catalog or the store. The engine tries again.
	Warn func(error)
}

// An Engine moves an archive's watches on. One runs at a time, in any process.
type Engine struct {
	archive *archive.Archive
	opts    Options

	settle      chan chan []watchdb.Progress
	stopped     chan struct{}
	evaluations atomic.Int64
}

// NewEngine returns an Engine, and starts nothing.
func NewEngine(archive *archive.Archive, opts Options) *Engine {
	opts.Memory = cmp.Or(opts.Memory, sparql.DefaultMemory)
	return &Engine{archive: archive, opts: opts, settle: make(chan chan []watchdb.Progress), stopped: make(chan struct{})}
}

const (
	// tickInterval is how often the catalog is asked for new watches and for the watermark.
	tickInterval = 200 * time.Millisecond
	// commitInterval is the least time between two looks at new commits.
	commitInterval = 25 * time.Millisecond
	// deliveryGrace is how long Settle waits for receivers.
	deliveryGrace = 5 * time.Second
)

// Run works until ctx ends, and may be called once. Its error is that of saving the watches' progress then.
func (e *Engine) Run(ctx context.Context) error {
	defer close(e.stopped)
	s := newScheduler(ctx, e)
	defer s.running.Wait()
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	committed, listen := make(chan struct{}, 1), new(sync.Once)
	var settling []chan []watchdb.Progress
	for warned := ""; ; {
		idle, err := s.round(len(settling) > 0)
		if err != nil && ctx.Err() == nil && err.Error() != warned && e.opts.Warn != nil {
			warned = err.Error()
			e.opts.Warn(err)
		}
		if len(s.order) > 0 {
			listen.Do(func() { s.running.Go(func() { e.listen(ctx, committed) }) })
		}
		if idle || err != nil {
			for _, settled := range settling {
				settled <- s.undelivered()
			}
			settling = nil
		}
		select {
		case t := <-s.ended:
			s.finish(t)
		case settled := <-e.settle:
			settling = append(settling, settled)
		case <-committed:
		case <-ticker.C:
		case <-ctx.Done():
			return s.stop()
		}
	}
}

func (e *Engine) listen(ctx context.Context, committed chan struct{}) {
	for seen := e.archive.Store.Now().Epoch(); ctx.Err() == nil; time.Sleep(commitInterval) {
		if now, err := e.archive.Store.Await(ctx, seen); err == nil {
			seen = now.Epoch()
			signal(committed)
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// CatchUp waits until no watch can do more, and then briefly for those receivers
// that are not failing. A process that is about to end calls it, so that derived
// graphs are up to date for the next.
func (e *Engine) CatchUp(ctx context.Context) {
	settled := make(chan []watchdb.Progress, 1)
	var waiting []watchdb.Progress
	for ask := e.settle; settled != nil; {
		select {
		case ask <- settled:
			ask = nil
		case waiting = <-settled:
			settled = nil
		case <-e.stopped:
			return
		case <-ctx.Done():
			return
		}
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryGrace)
	defer cancel()
	for len(waiting) > 0 && ctx.Err() == nil {
		p, err := e.archive.Catalog.Watches.Progress(ctx, waiting[0].Watch)
		if err != nil || p.Delivered >= waiting[0].Events || p.DeliveryFault != "" {
			waiting = waiting[1:]
		} else {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// Evaluations returns how many answers the engine has worked out.
func (e *Engine) Evaluations() int64 { return e.evaluations.Load() }
