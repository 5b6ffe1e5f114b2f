package rdfstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/base/atomicfile"
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/roster"
	"github.com/lodestone/lodestone/internal/store/shard"
)

// openReplicaFolder locks a replica's folder, and names the replica if it is new.
func openReplicaFolder(opts ReplicaOptions, m roster.Map) (_ *folder, err error) {
	f, err := lockFolder(opts.Dir, vfs.Disk(), false)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", opts.Dir, err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, f.unlock())
		}
	}()
	found, err := atomicfile.Read[layout](f.fs, filepath.Join(f.dir, layoutName), layoutVersion)
	switch shards := cmp.Or(opts.Shards, m.Shards); {
	case errors.Is(err, fs.ErrNotExist) && (opts.Shard < 0 || opts.Shard >= shards || shards > index.Buckets):
		return nil, fmt.Errorf("there is no shard %d of %d: they are numbered from 0", opts.Shard, shards)
	case errors.Is(err, fs.ErrNotExist):
		f.layout = layout{ID: m.ID, Generation: m.Generation, Shards: shards, Replica: strings.ToLower(rand.Text()[:10]), Shard: opts.Shard}
		return f, f.markOpen()
	case err != nil:
		return nil, err
	case found.Replica == "" || found.ID != m.ID || found.Generation != m.Generation:
		return nil, fmt.Errorf("%s belongs to another archive than this cluster's: give the replica a new folder", opts.Dir)
	case found.Shard != opts.Shard || opts.Shards != 0 && opts.Shards != found.Shards:
		return nil, fmt.Errorf("%s holds shard %d of %d: give another shard a new folder", opts.Dir, found.Shard, found.Shards)
	}
	f.layout = *found
	return f, nil
}

func (r *replica) dir() string { return r.store.folder.shardDir(r.Shard) }

func (r *replica) open() (*shard.Shard, error) {
	return shard.Open(r.store.folder.fs, r.dir(), shard.Place(r.address))
}

// enrol puts the replica on the roster, which keeps the log for it from then on.
// It returns the shard in its folder, if the log has been kept for that all along.
func (r *replica) enrol(ctx context.Context) (*shard.Shard, error) {
	for start := time.Now(); ; {
		found, err := r.roster.Replica(ctx, r.store.folder.Replica)
		if err != nil {
			return nil, err
		}
		r.line = roster.Replica{Name: found.Name, Shard: r.Shard, Shards: r.address.Of, Revision: found.Revision}
		var sh *shard.Shard
		if found.Revision != 0 && !found.Evicted {
			if sh, err = r.open(); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("%w: remove %s, and the replica will start again from a peer's files", err, r.dir())
			}
		}
		if sh != nil && sh.Saved() >= max(found.Saved, 1) {
			r.line.Saved, r.line.Applied = sh.Saved(), sh.Saved()
		} else {
			// No later start may take these files for ones that the log was kept for.
			if sh, err = nil, os.RemoveAll(r.dir()); err != nil {
				return nil, err
			}
		}
		if err = r.roster.Write(ctx, &r.line); err == nil || time.Since(start) > time.Minute {
			return sh, err
		}
		if err := sleep(ctx, heartbeat/4); err != nil {
			return nil, err
		}
	}
}

// acquire gives a replica that has just enrolled its shard: empty if the log is
// whole and will stay so, and otherwise from a peer or from the serving shards.
func (r *replica) acquire(ctx context.Context) (*shard.Shard, error) {
	for {
		m, err := r.roster.Map(ctx)
		if err != nil {
			return nil, err
		}
		replicas, err := r.roster.Replicas(ctx)
		if err != nil {
			return nil, err
		}
		// Tend may be about to trim by a roster from before this replica was on it,
		// but never past what the others of its shard have saved.
		extent, err := r.store.log.Extent(ctx)
		whole := m.Start == 0 && extent.First == 1 && m.Shards == r.address.Of
		hasPeer := false
		for _, other := range replicas {
			peer := other.Name != r.store.folder.Replica && other.Shards == r.address.Of && other.Shard == r.Shard
			whole = whole && other.Shards == r.address.Of && (!peer || other.Saved == 0)
			hasPeer = hasPeer || peer && statusOf(other, 0).State == ReplicaServing
		}
		switch {
		case err != nil:
			return nil, err
		case whole:
			err = shard.Create(r.store.folder.fs, r.dir())
		case m.Shards != r.address.Of && !hasPeer:
			_, err = r.importFromServing(ctx)
		default:
			err = r.copyFromPeer(ctx, r.address)
		}
		if err == nil {
			return r.open()
		}
		if unavailable := new(UnavailableError); !errors.As(err, &unavailable) {
			return nil, err
		}
		r.Logger.Warn("waiting for a peer to copy the shard from", "error", err)
		if err := errors.Join(os.RemoveAll(r.dir()), sleep(ctx, heartbeat)); err != nil {
			return nil, err
		}
	}
}

func (r *replica) copyFromPeer(ctx context.Context, address commitlog.Address) error {
	receiver := &shard.Receiver{FS: r.store.folder.fs, Dir: r.dir()}
	err := remote.Shard{Conn: r.conn, Address: address}.Each(ctx, remote.Request{Method: remote.Copy}, func(piece *remote.Reply) error {
		return receiver.Receive(piece.Name, piece.Data)
	})
	return errors.Join(err, receiver.Close())
}
