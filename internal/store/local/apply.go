package local

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/base/memory"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

// Limits bound the store's memory, and the time that a replay takes. Passing any of them starts a checkpoint.
type Limits struct {
	Backlog  shard.Backlog // over all shards
	LogBytes int
}

// defaultLimits are those that load fastest, or less if the process has not the memory for them.
func defaultLimits() Limits {
	const fastest = 640 << 20 // about what these take
	scaled := func(n int64) int { return int(n * min(memory.ForWrites(), fastest) / fastest) }
	return Limits{
		Backlog:  shard.Backlog{StagedRows: scaled(3_500_000), CommittedRows: scaled(500_000), TermBytes: scaled(160 << 20)},
		LogBytes: 128 << 20,
	}
}

// An Owner is what an Applier works for: a Store, or a replica in a cluster.
type Owner interface {
	// Follow delivers the log's entries after a position, in order, until ctx ends.
	Follow(ctx context.Context, after uint64, deliver func(commitlog.Entry)) error
	// Published is told of each new present.
	Published(now *snapshot.Snapshot)
	// Saved is told that the shards no longer need the log up to a position.
	Saved(position uint64) error
}

const (
	checkpointEvery = 30 * time.Second
	// queuedTasks lets a loader go on parsing for about as long as a checkpoint takes.
	queuedTasks = 128
)

// An Applier is the goroutine that owns the shards. It applies the log's
// entries, and between them runs tasks for the rest of the store.
type Applier struct {
	owner  Owner
	reader *Reader // to which it publishes
	shards []*shard.Shard
	limits Limits

	entries chan commitlog.Entry
	tasks   chan func() error
	merged  chan finishedMerge
	ctx     context.Context // ends with the applier; its cause says why
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	aligned  uint64 // from this position on, all shards have applied the same entries
	logBytes int    // applied since the last checkpoint
	merging  int
	mergeErr error // of the last merge, if it failed; the next tick tries again

	mu       sync.Mutex
	position uint64
	advanced chan struct{} // closed and replaced when position moves
}

// NewApplier returns an applier that has yet to Start. The zero Limits stand for the usual ones.
func NewApplier(owner Owner, reader *Reader, shards []*shard.Shard, limits Limits) *Applier {
	oldest, newest := folder.Positions(shards)
	a := &Applier{
		owner: owner, reader: reader, shards: shards, limits: cmp.Or(limits, defaultLimits()), aligned: newest, position: oldest,
		entries:  make(chan commitlog.Entry, 16),
		tasks:    make(chan func() error, queuedTasks),
		merged:   make(chan finishedMerge, maxMerges),
		advanced: make(chan struct{}),
	}
	a.ctx, a.cancel = context.WithCancelCause(context.Background())
	return a
}

// Start publishes what the shards hold, and then follows the log.
func (a *Applier) Start() {
	after := a.position
	a.reader.changes.reset(max(after, a.aligned))
	a.publishAt(after)
	a.running.Go(func() { a.fail(a.run()) })
	a.running.Go(func() {
		a.fail(a.owner.Follow(a.ctx, after, func(entry commitlog.Entry) {
			select {
			case a.entries <- entry:
			case <-a.ctx.Done():
			}
		}))
	})
}

func (a *Applier) run() error {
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

func (a *Applier) apply(entry commitlog.Entry) (err error) {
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

func (a *Applier) applyPart(entry commitlog.Entry) error {
	part, err := wire.DecodePart(entry.Data)
	for _, sh := range a.shards {
		if to := shard.Place(entry.To); err == nil && entry.Position > sh.Position() && sh.Place().Overlaps(to) {
			err = sh.Stage(to, part)
		}
	}
	return err
}

func (a *Applier) applyRecord(entry commitlog.Entry) error {
	record, err := wire.DecodeRecord(entry.Data)
	if err != nil {
		return err
	}
	if record.Forget != nil {
		return a.forget(entry.Position, record.Forget)
	}
	if record.Remove != nil {
		return a.removeVersions(entry.Position, record.Remove)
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
	a.reader.changes.note(entry.Position, earliest, predicates)
	a.publishAt(entry.Position)
	return nil
}

// publishAt makes what the shards hold the present, unless after a crash some of them are ahead of position.
func (a *Applier) publishAt(position uint64) {
	if position >= a.aligned {
		a.owner.Published(a.reader.publish(a.shards))
	}
}

// Await waits until the log is applied up to a position.
func (a *Applier) Await(ctx context.Context, position uint64) error {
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
func (a *Applier) enqueue(ctx context.Context, task func() error) error {
	select {
	case a.tasks <- task:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-a.ctx.Done():
		return context.Cause(a.ctx)
	}
}

// Do runs a task on the applier's goroutine, where it may use the shards, and waits for it.
// An error from the task stops the store.
func (a *Applier) Do(ctx context.Context, task func() error) error {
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

func (a *Applier) fail(err error) {
	if err != nil {
		a.cancel(fmt.Errorf("the store has stopped taking writes: %w", err))
	}
}

// failure returns what stopped the applier, unless that was Close.
func (a *Applier) failure() error {
	if err := context.Cause(a.ctx); err != ErrClosed { //nolint:errorlint // the cause is that very value
		return err
	}
	return nil
}

// stop ends the applier's goroutines. The shards then belong to the caller.
func (a *Applier) stop() {
	a.cancel(ErrClosed)
	a.running.Wait()
}

func (a *Applier) forget(position uint64, picked *weburl.Selection) error {
	for _, sh := range a.shards {
		if position > sh.Position() {
			if err := sh.Forget(position, picked.Has); err != nil {
				return err
			}
		}
	}
	a.reader.changes.reset(position)
	a.logBytes = a.limits.LogBytes // so that a checkpoint follows
	a.publishAt(position)
	return nil
}

func (a *Applier) removeVersions(position uint64, captures []int64) error {
	set := make(map[int64]bool, len(captures))
	for _, capture := range captures {
		set[capture] = true
	}
	for _, sh := range a.shards {
		if position > sh.Position() {
			if err := sh.RemoveVersions(set); err != nil {
				return err
			}
		}
	}
	a.logBytes = a.limits.LogBytes // so that a checkpoint follows
	a.publishAt(position)
	return nil
}
