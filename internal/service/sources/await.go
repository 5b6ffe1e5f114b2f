package sources

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
)

// A wait is a caller who sees some sources' runs to their end.
type wait struct {
	*Service
	begin    beginning
	report   func(Progress)
	waiting  []rowid.Source
	running  map[rowid.Job]awaited
	progress Progress
}

type awaited struct {
	source rowid.Source
	again  bool
}

// await begins a run of each source, a number at a time, and returns when all have ended.
func (s *Service) await(ctx context.Context, ids []rowid.Source, report func(Progress), begin beginning) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	w := &wait{Service: s, begin: begin, report: report, waiting: slices.Clone(ids), running: map[rowid.Job]awaited{}, progress: Progress{Total: len(ids)}}
	// The first runs are begun before any is served, so that one that is taken up goes on with the access that it is given now.
	if done, err := w.step(ctx); done || err != nil {
		return err
	}
	if s.own != nil {
		defer s.own.attend(ids, fail)()
	}
	return s.repeat(ctx, func() (bool, error) { return w.step(ctx) })
}

func (w *wait) step(ctx context.Context) (done bool, err error) {
	if _, err := w.finishRuns(ctx); err != nil {
		return false, err
	}
	if err := w.collect(ctx); err != nil {
		return false, err
	}
	if room := min(maxRuns-len(w.running), len(w.waiting)); room > 0 {
		err = w.catalog.Update(ctx, func(tx *catalog.Tx) error { return w.beginEach(ctx, tx, w.waiting[:room]) })
		w.waiting = w.waiting[room:]
	}
	if err == nil {
		w.report(w.progress)
	}
	return len(w.running)+len(w.waiting) == 0, err
}

func (w *wait) beginEach(ctx context.Context, tx *catalog.Tx, ids []rowid.Source) error {
	for _, id := range ids {
		row, err := tx.Sources.ByID(ctx, id)
		if err != nil {
			return err
		}
		job, again, err := w.begin(tx, &row)
		if err != nil {
			return err
		}
		w.running[job] = awaited{id, again}
	}
	return nil
}

// collect reports on the awaited runs that have ended.
func (w *wait) collect(ctx context.Context) error {
	open, err := w.catalog.Sources.OpenRuns(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(w.running)) {
		if slices.ContainsFunc(open, func(o sourcedb.OpenRun) bool { return o.Job == id }) {
			continue
		}
		run := w.running[id]
		delete(w.running, id)
		if run.again {
			w.waiting = append(w.waiting, run.source)
			continue
		}
		row, err := w.catalog.Sources.ByID(ctx, run.source)
		status, statusErr := statusOf(&row)
		if err := cmp.Or(err, statusErr); err != nil {
			return err
		}
		w.progress.Done++
		w.report(Progress{w.progress.Done, w.progress.Total, &status})
	}
	return nil
}

// An ownWorker serves the runs that callers wait for, while any does.
type ownWorker struct {
	work Work

	turn sync.Mutex // held while a caller comes or goes
	stop func()     // nil unless it is at work

	mu      sync.Mutex
	callers map[*caller]bool
}

type caller struct {
	sources map[rowid.Source]bool
	fail    func(error)
}

// attend has the runs of some sources served until leave is called. fail hears if the worker stops.
func (o *ownWorker) attend(ids []rowid.Source, fail func(error)) (leave func()) {
	c := &caller{map[rowid.Source]bool{}, fail}
	for _, id := range ids {
		c.sources[id] = true
	}
	o.turn.Lock()
	defer o.turn.Unlock()
	if o.setPresent(c, true) == 1 {
		ctx, cancel := context.WithCancel(context.Background())
		var working sync.WaitGroup
		working.Go(func() { o.failAll(o.work(ctx, o.picks)) })
		o.stop = func() {
			cancel()
			working.Wait()
		}
	}
	return func() {
		o.turn.Lock()
		defer o.turn.Unlock()
		if o.setPresent(c, false) == 0 {
			o.stop()
		}
	}
}

// setPresent adds or removes a caller, and returns how many there are.
func (o *ownWorker) setPresent(c *caller, present bool) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.callers == nil {
		o.callers = map[*caller]bool{}
	}
	if present {
		o.callers[c] = true
	} else {
		delete(o.callers, c)
	}
	return len(o.callers)
}

func (o *ownWorker) picks(id rowid.Source) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for c := range o.callers {
		if c.sources[id] {
			return true
		}
	}
	return false
}

func (o *ownWorker) failAll(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for c := range o.callers {
		c.fail(fmt.Errorf("crawling has stopped: %w", cmp.Or(cause, context.Canceled)))
	}
}
