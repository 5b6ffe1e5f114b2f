package rdfstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// Reshard writes the store in dir anew with another number of shards, its history
// and epochs intact, and then switches to it. Nobody may have the store open for
// writing. After a crash the store is the old one or the new.
func Reshard(ctx context.Context, dir string, shards int) (err error) {
	if err := checkShards(shards); err != nil {
		return err
	}
	s, err := Open(ctx, dir, Options{}) // to recover it, and to empty the log
	if err == nil {
		err = s.Close()
	}
	if err != nil {
		return err
	}
	f, err := openFolder(dir, Options{fs: vfs.Disk()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.unlock()) }()
	old, err := f.openShards()
	if err != nil {
		return err
	}
	if !f.Closed { // another process came between, and crashed
		return ErrNeedsRecovery
	}
	next := *f
	next.Shards = cmp.Or(shards, f.Shards)
	return f.rebuild(ctx, &next, old, old[0].View().Epoch(), old[0].Position())
}

// rebuild makes the next build from what some shards held at an epoch, and switches to it.
func (f *folder) rebuild(ctx context.Context, next *folder, old []*shard.Shard, epoch, position uint64) (err error) {
	from := shard.Import{Epoch: epoch, Position: position}
	for _, sh := range old {
		from.Shards = append(from.Shards, sh.View().At(shard.Moment{Time: shard.Present.Time, Epoch: epoch}))
	}
	next.Build++
	for i := 0; err == nil && i < next.Shards; i++ {
		_, err = next.importShard(ctx, i, from)
	}
	if err == nil {
		err = f.fs.SyncDir(f.dir)
	}
	if err != nil {
		return errors.Join(err, f.removeOtherBuilds())
	}
	if err := next.markClosed(); err != nil {
		return err
	}
	return next.removeOtherBuilds()
}

func checkShards(n int) error {
	if n < 0 || n > index.Buckets {
		return fmt.Errorf("an archive has from 1 to %d shards, not %d", index.Buckets, n)
	}
	return nil
}

func (f *folder) importShard(ctx context.Context, i int, from shard.Import) (*shard.Shard, error) {
	if err := errors.Join(os.RemoveAll(f.shardDir(i)), shard.Create(f.fs, f.shardDir(i))); err != nil {
		return nil, err
	}
	sh, err := shard.Open(f.fs, f.shardDir(i), shard.Place{Shard: i, Of: f.Shards})
	if err != nil {
		return nil, err
	}
	return sh, sh.Import(ctx, from)
}

// importFromServing builds a replica's shard from the serving ones, which divide the store otherwise.
// From then on it takes its share of their parts from the log.
func (r *replica) importFromServing(ctx context.Context) (*shard.Shard, error) {
	s, err := Connect(ctx, r.conn)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	r.Logger.Info("building the shard from the serving ones", "shard", r.Shard, "shards", r.address.Of, "serving", s.Shards())
	if err := s.abort(ctx); err != nil {
		return nil, err
	}
	// The log will be read from here on, so the attempts that began earlier must first end.
	from := shard.Import{Position: s.Now().epoch.Position}
	earlier, _, err := s.cluster.attempts(ctx)
	for waiting := true; err == nil && waiting; {
		var open []wire.Attempt
		open, from.Aborted, err = s.cluster.attempts(ctx)
		if waiting = slices.ContainsFunc(open, func(a wire.Attempt) bool { return slices.Contains(earlier, a) }); waiting {
			err = errors.Join(err, sleep(ctx, heartbeat/4))
		}
	}
	if err = errors.Join(err, s.Sync(ctx)); err != nil {
		return nil, err
	}
	now := s.Now()
	from.Shards, from.Epoch = now.shards, now.epoch.Position
	return r.store.folder.importShard(ctx, r.Shard, from)
}

// attempts returns those that some shard has staged, and those that are aborted for good.
func (c *client) attempts(ctx context.Context) (open, aborted []wire.Attempt, err error) {
	for _, sh := range c.store.Now().shards {
		reply, err := sh.(remote.Shard).Ask(ctx, remote.Request{Method: remote.Attempts})
		if err != nil {
			return nil, nil, err
		}
		open, aborted = append(open, reply.Open...), reply.Aborted
	}
	return open, aborted, nil
}

// Switch makes a cluster serve from another number of shards. It waits until each
// of them has a replica that has caught up, and tells waiting which ones have not.
// The old replicas can be stopped a moment after it returns.
func (s *Store) Switch(ctx context.Context, shards int, waiting func(missing []int)) error {
	if s.cluster == nil {
		return errors.New("only a cluster switches between sets of shards")
	}
	if err := checkShards(cmp.Or(shards, -1)); err != nil {
		return err
	}
	for {
		replicas, err := s.Replicas(ctx)
		if err != nil {
			return err
		}
		var missing []int
		for i := range shards {
			if !slices.ContainsFunc(replicas, func(r ReplicaStatus) bool { return r.Shards == shards && r.Shard == i && r.State == ReplicaServing }) {
				missing = append(missing, i)
			}
		}
		if len(missing) == 0 {
			break
		}
		if waiting(missing); sleep(ctx, heartbeat/2) != nil {
			return context.Cause(ctx)
		}
	}
	m, err := s.cluster.roster.Map(ctx)
	if m.Shards = shards; err == nil {
		err = s.cluster.roster.SetMap(ctx, m)
	}
	if err == nil { // by when every client reads the map before its next request
		err = sleep(ctx, mapTerm+100*time.Millisecond)
	}
	return errors.Join(err, s.Sync(ctx))
}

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
