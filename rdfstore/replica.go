package rdfstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/roster"
	"github.com/lodestone/lodestone/internal/store/rpc"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/wire"
)

const (
	heartbeat = time.Second
	// A replica reads only its own parts, so it cannot see a gap in the log. It
	// applies nothing unless it knows that it was not evicted within leaseTerm,
	// and the log is kept for an evicted replica for longer than that.
	leaseTerm     = 20 * time.Second
	evictionGrace = 30 * time.Second
	// attemptTerm is how long an attempt may be idle before its writer is taken for dead.
	attemptTerm = 30 * time.Minute
	// maxLag is how long a request waits for its epoch before another replica is tried.
	maxLag = 20 * time.Second
)

// ReplicaOptions say which replica to run.
type ReplicaOptions struct {
	Dir   string
	Shard int
	// Shards is the number that Shard is one of. The default is the folder's, or
	// for a new folder that of the serving map.
	Shards int
	// Report, if set, hears how the replica stands about once a second.
	Report func(ReplicaStatus)
	Logger *slog.Logger
}

var errEvicted = errors.New("the replica fell too far behind and was evicted")

// RunReplica keeps one replica of one shard of a cluster, and answers for it,
// until ctx ends. A new or evicted replica starts from a peer's files.
func RunReplica(ctx context.Context, conn *nats.Conn, opts ReplicaOptions) error {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	for {
		err := runReplica(ctx, conn, opts)
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)) {
			return nil
		}
		if !errors.Is(err, errEvicted) {
			return err
		}
		opts.Logger.Warn("starting again from a peer's files", "cause", err)
	}
}

// A replica is a store of one shard, which follows a cluster's log.
type replica struct {
	ReplicaOptions
	conn    *nats.Conn
	roster  *roster.Roster
	store   *Store
	address commitlog.Address

	renewed atomic.Pointer[time.Time] // when the last heartbeat that succeeded began

	mu     sync.Mutex
	line   roster.Replica
	recent []*Snapshot // oldest first
}

func runReplica(ctx context.Context, conn *nats.Conn, opts ReplicaOptions) (err error) {
	list, m, err := roster.Open(ctx, conn)
	if err != nil {
		return err
	}
	f, err := openReplicaFolder(opts, m)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.unlock()) }()
	r := &replica{ReplicaOptions: opts, conn: conn, roster: list, store: &Store{folder: f}, address: commitlog.Address{Shard: opts.Shard, Of: f.Shards}}
	if r.store.log, err = commitlog.Join(ctx, conn); err != nil {
		return err
	}
	defer r.store.log.Close()
	sh, err := r.enrol(ctx)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return r.beat(running) })
	group.Go(func() (err error) {
		if sh == nil {
			if sh, err = r.acquire(running); err != nil {
				return err
			}
		}
		return r.run(running, sh)
	})
	err = group.Wait()
	r.update(func(line *roster.Replica) { line.Serving = false })
	if !errors.Is(err, errEvicted) {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = r.renew(last)
	}
	return err
}

// run applies the log, and answers once it has caught up.
func (r *replica) run(ctx context.Context, sh *shard.Shard) (err error) {
	if err := sh.RemoveStrays(); err != nil {
		return err
	}
	a := newApplier(r.store, []*shard.Shard{sh}, defaultLimits)
	a.replica, r.store.applier = r, a
	r.store.changes.forget(sh.Position())
	a.publish()
	a.start(r.addresses())
	defer func() { err = errors.Join(err, a.finish()) }()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.observe(ctx, sh) })
	group.Go(func() error {
		last, err := r.store.log.LastRecord(ctx)
		if err == nil {
			err = a.await(ctx, last)
		}
		if err != nil {
			return err
		}
		for _, subject := range []string{remote.CopySubject(r.address), remote.ReplicaSubject(r.store.folder.Replica)} {
			group.Go(func() error { return rpc.Serve(ctx, r.conn, subject, remote.Handler(r.answer), func() {}) })
		}
		return rpc.Serve(ctx, r.conn, remote.Subject(r.address), remote.Handler(r.answer), func() {
			r.Logger.Info("serving", "shard", r.Shard, "shards", r.address.Of, "position", last)
			r.update(func(line *roster.Replica) { line.Serving = true })
		})
	})
	return group.Wait()
}

func (r *replica) update(change func(*roster.Replica)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.line)
}

// observe keeps the replica's line up to date with its shard.
func (r *replica) observe(ctx context.Context, sh *shard.Shard) error {
	for {
		err := r.store.applier.do(ctx, func() error {
			r.update(func(line *roster.Replica) {
				line.Saved, line.Applied, line.Idle, line.Bytes = sh.Saved(), sh.Position(), sh.Attempts(attemptTerm), 0
				for _, file := range sh.View().Files() {
					line.Bytes += file.Size()
				}
			})
			return nil
		})
		if err == nil {
			err = sleep(ctx, heartbeat/4)
		}
		if err != nil {
			return err
		}
	}
}

func (r *replica) beat(ctx context.Context) error {
	for was := false; ; {
		if err := r.renew(ctx); errors.Is(err, errEvicted) {
			return err
		} else if err != nil && ctx.Err() == nil {
			r.Logger.Warn("the roster cannot be reached", "error", err)
		}
		// News that it serves goes out at once.
		for range 20 {
			var serving bool
			if r.update(func(line *roster.Replica) { serving = line.Serving }); serving != was {
				was = serving
				break
			}
			if err := sleep(ctx, heartbeat/20); err != nil {
				return err
			}
		}
	}
}

// renew writes the replica's line, unless it has been evicted.
func (r *replica) renew(ctx context.Context) error {
	var line roster.Replica
	r.update(func(current *roster.Replica) { line = *current })
	start := time.Now()
	err := r.roster.Write(ctx, &line)
	if errors.Is(err, roster.ErrChanged) { // by an eviction, or by a write of ours whose reply was lost
		var found roster.Replica
		if found, err = r.roster.Replica(ctx, line.Name); err == nil && (found.Evicted || found.Revision == 0) {
			return errEvicted
		}
		line.Revision = max(line.Revision, found.Revision)
	} else if err == nil {
		r.renewed.Store(&start)
	}
	r.update(func(current *roster.Replica) { current.Revision = line.Revision })
	if r.Report != nil {
		line.Written = start
		r.Report(statusOf(line, line.Applied))
	}
	return err
}

// awaitLease reports whether an entry that has been read may be applied, and waits to know.
func (r *replica) awaitLease(ctx context.Context) bool {
	for renewed := r.renewed.Load(); renewed == nil || time.Since(*renewed) > leaseTerm; renewed = r.renewed.Load() {
		if sleep(ctx, heartbeat/20) != nil {
			return false
		}
	}
	return true
}

// remember keeps the last few presents, since a query asks for the epoch at which it began.
func (r *replica) remember(now *Snapshot) {
	const kept = 32
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.recent) - 1; last >= 0 && r.recent[last].epoch == now.epoch {
		r.recent = nil // the files have changed, and the old ones should go
	}
	r.recent = append(slices.Delete(r.recent, 0, max(len(r.recent)+1-kept, 0)), now)
}

// source returns the shard at a moment whose epoch has been applied.
func (r *replica) source(at, from shard.Moment) *shard.Source {
	now := r.store.Now()
	if at.Time == shard.Present.Time && from.Epoch <= at.Epoch {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, s := range slices.Backward(r.recent) {
			if s.epoch.Position <= at.Epoch {
				return s.shards[0].(*shard.Source)
			}
		}
	}
	at.Epoch = min(at.Epoch, now.epoch.Position)
	epoch := Epoch{now.epoch.Generation, at.Epoch}
	return r.store.past.get(at, now.known, func() *Snapshot { return newSnapshot(now.views, epoch, at) }).shards[0].(*shard.Source)
}

func (r *replica) answer(ctx context.Context, request *remote.Request, answer remote.Answer) error {
	a := r.store.applier
	waiting, cancel := context.WithTimeout(ctx, maxLag)
	defer cancel()
	if err := a.await(waiting, max(request.At.Epoch, request.From.Epoch)); err != nil {
		return fmt.Errorf("%w: a replica has not reached epoch %d: %w", rpc.ErrUnavailable, request.At.Epoch, err)
	}
	switch request.Method {
	case remote.Unchanged:
		reading := Reading{Predicates: request.Terms, AllPredicates: request.Flag}
		if request.AsOf != nil {
			reading.AsOf = *request.AsOf
		}
		return answer.Send(remote.Reply{Flag: r.store.changes.unchanged(Epoch{Position: request.Position}, reading)})
	case remote.CountStaged:
		quads, err := a.settle(ctx, wire.Attempt(request.Documents[0]))
		if err != nil {
			return err
		}
		return answer.Send(remote.Reply{Counts: []int64{quads}})
	case remote.Attempts:
		var reply remote.Reply
		err := a.do(ctx, func() error {
			reply.Open, reply.Aborted = a.shards[0].Attempts(0), slices.Clone(a.shards[0].Aborted())
			return nil
		})
		if err != nil {
			return err
		}
		return answer.Send(reply)
	case remote.Compact:
		return a.compact(ctx)
	case remote.Verify:
		return r.store.verifyFiles(ctx, func(v Verdict) error { return answer.Send(v.reply()) })
	case remote.Copy:
		var image *shard.Image
		err := a.do(ctx, func() (err error) {
			if err = a.save(); err == nil {
				image, err = a.shards[0].Image()
			}
			return err
		})
		if err != nil {
			return err
		}
		return sendImage(image, answer)
	}
	return answer.Read(ctx, request, r.source(request.At, request.From))
}

func sendImage(image *shard.Image, answer remote.Answer) error {
	return image.Send(func(p shard.Piece) error {
		return answer.Send(remote.Reply{Name: p.Name, Stamp: p.Stamp, Data: p.Data})
	})
}
