package rdfstore

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

// limits bound the store's memory, and the time that a replay takes.
type limits struct {
	backlog   shard.Backlog // over all shards; passing any part of it starts a checkpoint
	logBytes  int           // so does this much log
	heldBytes int           // a draft with more streams its parts to the shards
}

var defaultLimits = limits{
	backlog:   shard.Backlog{StagedRows: 3_500_000, CommittedRows: 500_000, TermBytes: 160 << 20},
	logBytes:  128 << 20,
	heldBytes: 8 << 20,
}

const (
	checkpointEvery = 30 * time.Second
	// queuedTasks lets a loader go on parsing for about as long as a checkpoint takes.
	queuedTasks = 128
)

// An applier is the goroutine that owns the shards. It applies the log's
// entries, and between them runs tasks for the rest of the store.
type applier struct {
	store   *Store
	shards  []*shard.Shard
	limits  limits
	replica *replica // nil on one machine

	entries chan commitlog.Entry
	tasks   chan func() error
	merged  chan finishedMerge
	ctx     context.Context // ends with the applier; its cause says why
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	aligned  uint64 // from this position on, all shards have applied the same entries
	logBytes int    // applied since the last checkpoint
	trimmed  uint64
	merging  int
	mergeErr error // of the last merge, if it failed; the next tick tries again

	mu       sync.Mutex
	position uint64
	advanced chan struct{} // closed and replaced when position moves
}

// positions returns the least and the greatest position of some shards.
func positions(shards []*shard.Shard) (oldest, newest uint64) {
	oldest = shards[0].Position()
	for _, sh := range shards {
		oldest, newest = min(oldest, sh.Position()), max(newest, sh.Position())
	}
	return oldest, newest
}

func newApplier(store *Store, shards []*shard.Shard, limits limits) *applier {
	oldest, newest := positions(shards)
	a := &applier{
		store: store, shards: shards, limits: limits, aligned: newest, position: oldest,
		entries:  make(chan commitlog.Entry, 16),
		tasks:    make(chan func() error, queuedTasks),
		merged:   make(chan finishedMerge, maxMerges),
		advanced: make(chan struct{}),
	}
	a.ctx, a.cancel = context.WithCancelCause(context.Background())
	return a
}

// start follows the log: all of it, or for a replica the entries with some addresses.
func (a *applier) start(only []commitlog.Address) {
	after := a.position
	a.running.Go(func() { a.fail(a.run()) })
	a.running.Go(func() {
		a.fail(a.store.log.Follow(a.ctx, after, only, func(entry commitlog.Entry) {
			if a.replica != nil && !a.replica.awaitLease(a.ctx) {
				return
			}
			select {
			case a.entries <- entry:
			case <-a.ctx.Done():
			}
		}))
	})
}

func (a *applier) run() error {
	ticker := time.NewTicker(checkpointEvery)
	defer ticker.Stop()
	for {
		var err error
		select {
		case entry := <-a.entries:
			err = a.apply(entry)
		case task := <-a.tasks:
			err = task()
		case done := <-a.merged:
			err = a.install(done)
		case <-ticker.C:
			a.mergeErr = nil
			err = a.checkpoint()
		case <-a.ctx.Done():
			return nil
		}
		if err == nil && a.isOverLimit() {
			err = a.checkpoint()
		}
		if err != nil {
			return err
		}
	}
}

func (a *applier) apply(entry commitlog.Entry) (err error) {
	if entry.To == commitlog.Everyone {
		err = a.applyRecord(entry)
	} else {
		err = a.applyPart(entry)
	}
	if err != nil {
		return err
	}
	for _, sh := range a.shards {
		sh.Advance(entry.Position)
	}
	a.logBytes += len(entry.Data)
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.advanced)
	a.position, a.advanced = entry.Position, make(chan struct{})
	return nil
}

func (a *applier) applyPart(entry commitlog.Entry) error {
	part, err := wire.DecodePart(entry.Data)
	for _, sh := range a.shards {
		if to := shard.Place(entry.To); err == nil && entry.Position > sh.Position() && sh.Place().Overlaps(to) {
			err = sh.Stage(to, part)
		}
	}
	return err
}

func (a *applier) applyRecord(entry commitlog.Entry) error {
	record, err := wire.DecodeRecord(entry.Data)
	if err != nil {
		return err
	}
	if record.Forget != nil {
		return a.forget(entry.Position, record.Forget)
	}
	var predicates []rdf.Term
	for _, sh := range a.shards {
		if entry.Position > sh.Position() {
			changed, err := sh.Commit(entry.Position, record)
			if err != nil {
				return err
			}
			predicates = append(predicates, changed...)
		}
	}
	earliest := int64(math.MaxInt64)
	for _, v := range record.Versions {
		earliest = min(earliest, v.Time)
	}
	a.store.changes.note(entry.Position, earliest, predicates)
	if entry.Position >= a.aligned {
		a.publish()
	}
	return nil
}

func (a *applier) publish() {
	if a.store.publish(a.shards); a.replica != nil {
		a.replica.remember(a.store.Now())
	}
}

// await waits until the log is applied up to a position.
func (a *applier) await(ctx context.Context, position uint64) error {
	for {
		a.mu.Lock()
		reached, advanced := a.position >= position, a.advanced
		a.mu.Unlock()
		if reached {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-a.ctx.Done():
			return context.Cause(a.ctx)
		}
	}
}

// enqueue has the applier run a task, after those queued before. An error from the task stops the store.
func (a *applier) enqueue(ctx context.Context, task func() error) error {
	select {
	case a.tasks <- task:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-a.ctx.Done():
		return context.Cause(a.ctx)
	}
}

// do is enqueue, and waits for the task to end.
func (a *applier) do(ctx context.Context, task func() error) error {
	done := make(chan error, 1)
	err := a.enqueue(ctx, func() error {
		err := task()
		a.fail(err)
		done <- err
		return err
	})
	if err != nil {
		return err
	}
	select {
	case err := <-done:
		return err
	case <-a.ctx.Done():
		return context.Cause(a.ctx)
	}
}

func (a *applier) fail(err error) {
	if err != nil {
		a.cancel(fmt.Errorf("the store has stopped taking writes: %w", err))
	}
}

// failure returns what stopped the applier, unless that was Close.
func (a *applier) failure() error {
	if err := context.Cause(a.ctx); err != ErrClosed { //nolint:errorlint // the cause is that very value
		return err
	}
	return nil
}

// stop ends the applier's goroutines. The shards then belong to the caller.
func (a *applier) stop() {
	a.cancel(ErrClosed)
	a.running.Wait()
}
