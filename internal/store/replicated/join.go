package replicated

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/roster"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/wire"
)

func (r *replica) dir() string { return r.folder.ShardDir(r.Shard) }

func (r *replica) open() (*shard.Shard, error) {
	return shard.Open(r.folder.FS, r.dir(), shard.Place(r.address))
}

// enrol puts the replica on the roster, which keeps the log for it from then on.
// It returns the shard in its folder, if the log has been kept for that all along.
func (r *replica) enrol(ctx context.Context) (*shard.Shard, error) {
	for start := time.Now(); ; {
		found, err := r.roster.Replica(ctx, r.folder.Replica)
		if err != nil {
			return nil, err
		}
		r.entry = roster.Replica{Name: found.Name, Shard: r.Shard, Shards: r.address.Of, Revision: found.Revision}
		var sh *shard.Shard
		if found.Revision != 0 && !found.Evicted {
			if sh, err = r.open(); err != nil && !errors.Is(err, fs.ErrNotExist) {
				if errors.Is(err, fs.ErrPermission) || !r.hasSoundPeer(ctx) {
					return nil, fmt.Errorf("%w: remove %s, and the replica will start again from a peer's files", err, r.dir())
				}
				r.Logger.Warn("starting again from a peer's files", "cause", err)
			}
		}
		if sh != nil && sh.Saved() >= max(found.Saved, 1) {
			r.entry.Saved, r.entry.Applied = sh.Saved(), sh.Saved()
		} else {
			// No later start may take these files for ones that the log was kept for.
			sh = nil
			if err := os.RemoveAll(r.dir()); err != nil {
				return nil, err
			}
		}
		if err = r.roster.Write(ctx, &r.entry); err == nil || time.Since(start) > time.Minute {
			return sh, err
		}
		if err := retry.Sleep(ctx, heartbeat/4); err != nil {
			return nil, err
		}
	}
}

// fetchShard gives a replica that has just enrolled its shard: empty if the log is
// whole and will stay so, and otherwise from a peer or from the serving shards.
func (r *replica) fetchShard(ctx context.Context) (*shard.Shard, error) {
	for {
		m, err := r.roster.Map(ctx)
		if err != nil {
			return nil, err
		}
		replicas, err := r.roster.Replicas(ctx)
		if err != nil {
			return nil, err
		}
		// MaintainLog may be about to trim by a roster from before this replica was on it,
		// but never past what the others of its shard have saved.
		extent, err := r.log.Extent(ctx)
		logSuffices := m.Start == 0 && extent.First == 1 && m.Shards == r.address.Of
		hasPeer := false
		for _, other := range replicas {
			peer := other.Name != r.folder.Replica && other.Shards == r.address.Of && other.Shard == r.Shard
			logSuffices = logSuffices && other.Shards == r.address.Of && (!peer || other.Saved == 0)
			hasPeer = hasPeer || peer && describe(other, 0).State == ReplicaServing
		}
		switch {
		case err != nil:
			return nil, err
		case logSuffices:
			err = shard.Create(r.folder.FS, r.dir())
		case m.Shards != r.address.Of && !hasPeer:
			_, err = r.importFromServing(ctx)
		default:
			err = r.copyFromPeer(ctx)
		}
		if err == nil {
			return r.open()
		}
		if unavailable := new(remote.UnavailableError); !errors.As(err, &unavailable) {
			return nil, err
		}
		r.Logger.Warn("waiting for a peer to copy the shard from", "error", err)
		if err := errors.Join(os.RemoveAll(r.dir()), retry.Sleep(ctx, heartbeat)); err != nil {
			return nil, err
		}
	}
}

func (r *replica) copyFromPeer(ctx context.Context) error {
	receiver := &shard.Receiver{FS: r.folder.FS, Dir: r.dir()}
	err := remote.Shard{Conn: r.conn, Address: r.address}.Files(ctx, func(piece shard.Piece) error {
		return receiver.Receive(piece.Name, piece.Data)
	})
	return errors.Join(err, receiver.Close())
}

// importFromServing builds a replica's shard from the serving ones, which divide the store otherwise.
// From then on it takes its share of their parts from the log.
func (r *replica) importFromServing(ctx context.Context) (*shard.Shard, error) {
	c, err := Connect(ctx, r.conn)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	r.Logger.Info("building the shard from the serving ones", "shard", r.Shard, "shards", r.address.Of, "serving", c.Shards())
	if _, err := c.Record(ctx, wire.Abort()); err != nil {
		return nil, err
	}
	// The log will be read from here on, so the attempts that began earlier must first end.
	from := shard.Import{Position: c.Now().Epoch().Position}
	earlier, _, err := c.attempts(ctx)
	for waiting := true; err == nil && waiting; {
		var open []wire.Attempt
		open, from.Aborted, err = c.attempts(ctx)
		waiting = slices.ContainsFunc(open, func(a wire.Attempt) bool { return slices.Contains(earlier, a) })
		if waiting {
			err = errors.Join(err, retry.Sleep(ctx, heartbeat/4))
		}
	}
	if err = errors.Join(err, c.Sync(ctx)); err != nil {
		return nil, err
	}
	now := c.Now()
	from.Shards, from.Epoch = snapshot.Readers(now), now.Epoch().Position
	return r.folder.ImportShard(ctx, r.Shard, from)
}

// attempts returns those that some shard has staged, and those that are aborted for good.
func (c *Client) attempts(ctx context.Context) (open, aborted []wire.Attempt, err error) {
	for _, sh := range c.shardsAt(c.Now().Epoch()) {
		reply, err := sh.Ask(ctx, remote.Request{Method: remote.Attempts})
		if err != nil {
			return nil, nil, err
		}
		open, aborted = append(open, reply.Open...), reply.Aborted
	}
	return open, aborted, nil
}
