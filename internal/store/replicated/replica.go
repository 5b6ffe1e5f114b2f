package replicated

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/local"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/roster"
	"github.com/lodestone/lodestone/internal/store/rpc"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
)

const (
	heartbeat = time.Second
	// A replica reads only its own parts, so it cannot see a gap in the log. It
	// applies nothing unless it knows that it was not evicted within leaseDuration,
	// and the log is kept for an evicted replica for longer than that.
	leaseDuration = 20 * time.Second
	evictionGrace = 30 * time.Second
	// attemptTimeout is how long an attempt may be idle before its writer is taken for dead.
	attemptTimeout = 30 * time.Minute
	// maxLag is how long a request waits for its epoch before another replica is tried.
	maxLag = 20 * time.Second
	// mendAfterCheck is how long a replica goes on after a check has found it damaged.
	mendAfterCheck = 10 * time.Second
)

// ReplicaOptions say which replica to run.
type ReplicaOptions struct {
	Dir   string
	Shard int
	// Shards is the number that Shard is one of. The default is the folder's, or
	// for a new folder that of the serving map.
	Shards int
	// Report, if set, is given the replica's status about once a second.
	Report func(ReplicaStatus)
	Logger *slog.Logger
}

var errEvicted = errors.New("the replica fell too far behind and was evicted")

// RunReplica keeps one replica of one shard of a cluster, and answers for it,
// until ctx ends. A new, evicted or damaged replica starts from a peer's files.
func RunReplica(ctx context.Context, conn *nats.Conn, opts ReplicaOptions) error {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	for {
		err := runReplica(ctx, conn, opts)
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)) {
			return nil
		}
		if !errors.Is(err, errEvicted) && !errors.Is(err, errReplaceable) {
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
	folder  *folder.Folder
	log     *commitlog.Log
	reader  *local.Reader
	applier *local.Applier
	shard   *shard.Shard // for tasks of the applier only
	address commitlog.Address
	sets    remote.Sets

	damage  chan error                // the first that was met
	renewed atomic.Pointer[time.Time] // when the last heartbeat that succeeded began

	mu     sync.Mutex
	entry  roster.Replica
	recent []*snapshot.Snapshot // oldest first
}

func runReplica(ctx context.Context, conn *nats.Conn, opts ReplicaOptions) (err error) {
	list, m, err := roster.Open(ctx, conn)
	if err != nil {
		return err
	}
	f, err := folder.OpenReplica(opts.Dir, shard.Place{Shard: opts.Shard, Of: opts.Shards}, layoutOf(m))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Unlock()) }()
	r := &replica{ReplicaOptions: opts, conn: conn, roster: list, folder: f, reader: &local.Reader{Folder: f}, address: commitlog.Address{Shard: opts.Shard, Of: f.Shards}}
	r.damage = make(chan error, 1)
	if r.log, err = commitlog.Join(ctx, conn); err != nil {
		return err
	}
	defer r.log.Close()
	sh, err := r.enrol(ctx)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return r.sendHeartbeats(running) })
	group.Go(func() error { return r.awaitDamage(running) })
	group.Go(func() (err error) {
		if sh == nil {
			if sh, err = r.fetchShard(running); err != nil {
				return err
			}
		}
		return r.run(running, sh)
	})
	err = group.Wait()
	r.update(func(entry *roster.Replica) { entry.Serving = false })
	if !errors.Is(err, errEvicted) {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = r.renew(last)
	}
	if isDamage(err) && r.hasSoundPeer(ctx) { // the applier met it
		err = errors.Join(errReplaceable, err)
	}
	if errors.Is(err, errReplaceable) {
		return cmp.Or(os.RemoveAll(r.dir()), err)
	}
	return err
}

// run applies the log, and answers once it has caught up.
func (r *replica) run(ctx context.Context, sh *shard.Shard) (err error) {
	if err := sh.RemoveStrays(); err != nil {
		return err
	}
	a := local.NewApplier(r, r.reader, []*shard.Shard{sh}, local.Limits{})
	r.shard, r.applier = sh, a
	a.Start()
	defer func() { err = errors.Join(err, a.Finish()) }()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.trackProgress(ctx, sh) })
	group.Go(func() error {
		last, err := r.log.LastRecord(ctx)
		if err == nil {
			err = a.Await(ctx, last)
		}
		if err != nil {
			return err
		}
		for _, subject := range []string{remote.CopySubject(r.address), remote.ReplicaSubject(r.folder.Replica)} {
			group.Go(func() error { return rpc.Serve(ctx, r.conn, subject, remote.Handler(r.answerOrPassOn), func() {}) })
		}
		return rpc.Serve(ctx, r.conn, remote.Subject(r.address), remote.Handler(r.answerOrPassOn), func() {
			r.Logger.Info("serving", "shard", r.Shard, "shards", r.address.Of, "position", last)
			r.update(func(entry *roster.Replica) { entry.Serving = true })
		})
	})
	return group.Wait()
}

func (r *replica) update(change func(*roster.Replica)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.entry)
}

// trackProgress keeps the replica's roster entry up to date with its shard.
func (r *replica) trackProgress(ctx context.Context, sh *shard.Shard) error {
	for {
		err := r.applier.Do(ctx, func() error {
			r.update(func(entry *roster.Replica) {
				entry.Saved, entry.Applied, entry.Idle, entry.Bytes = sh.Saved(), sh.Position(), sh.Attempts(attemptTimeout), 0
				for _, file := range sh.View().Files() {
					entry.Bytes += file.Size()
				}
			})
			return nil
		})
		if err == nil {
			err = retry.Sleep(ctx, heartbeat/4)
		}
		if err != nil {
			return err
		}
	}
}

// sendHeartbeats renews the lease about once a second, until the replica is evicted.
func (r *replica) sendHeartbeats(ctx context.Context) error {
	for wasServing := false; ; {
		if err := r.renew(ctx); errors.Is(err, errEvicted) {
			return err
		} else if err != nil && ctx.Err() == nil {
			r.Logger.Warn("the roster cannot be reached", "error", err)
		}
		// News that it serves goes out at once.
		for range 20 {
			var serving bool
			r.update(func(entry *roster.Replica) { serving = entry.Serving })
			if serving != wasServing {
				wasServing = serving
				break
			}
			if err := retry.Sleep(ctx, heartbeat/20); err != nil {
				return err
			}
		}
	}
}

// renew writes the replica's entry, unless it has been evicted.
func (r *replica) renew(ctx context.Context) error {
	var entry roster.Replica
	r.update(func(current *roster.Replica) { entry = *current })
	start := time.Now()
	err := r.roster.Write(ctx, &entry)
	if errors.Is(err, roster.ErrChanged) { // by an eviction, or by a write of ours whose reply was lost
		var found roster.Replica
		if found, err = r.roster.Replica(ctx, entry.Name); err == nil && (found.Evicted || found.Revision == 0) {
			return errEvicted
		}
		entry.Revision = max(entry.Revision, found.Revision)
	} else if err == nil {
		r.renewed.Store(&start)
	}
	r.update(func(current *roster.Replica) { current.Revision = entry.Revision })
	if r.Report != nil {
		entry.Written = start
		r.Report(describe(entry, entry.Applied))
	}
	return err
}

// awaitLease waits for the lease, without which no entry of the log may be applied. It is false if ctx ends first.
func (r *replica) awaitLease(ctx context.Context) bool {
	for renewed := r.renewed.Load(); renewed == nil || time.Since(*renewed) > leaseDuration; renewed = r.renewed.Load() {
		if retry.Sleep(ctx, heartbeat/20) != nil {
			return false
		}
	}
	return true
}

// Follow implements local.Owner. It holds each entry back until the lease allows it to be applied.
func (r *replica) Follow(ctx context.Context, after uint64, deliver func(commitlog.Entry)) error {
	return r.log.Follow(ctx, after, r.addresses(), func(entry commitlog.Entry) {
		if r.awaitLease(ctx) {
			deliver(entry)
		}
	})
}

// Saved implements local.Owner. The log is shared, so it is left for MaintainLog to trim.
func (r *replica) Saved(uint64) error { return nil }

// addresses returns what a replica reads of the log: the records, its own parts,
// and all the parts of other divisions, of which there are some only around a Switch.
func (r *replica) addresses() []commitlog.Address {
	all := []commitlog.Address{commitlog.Everyone, r.address}
	for shards := 1; shards <= index.Buckets; shards++ {
		if shards != r.address.Of {
			all = append(all, commitlog.AllOf(shards))
		}
	}
	return all
}
