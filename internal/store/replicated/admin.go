package replicated

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/rpc"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
)

// Compact has every live replica merge its files.
func (c *Client) Compact(ctx context.Context) error {
	replicas, err := c.Replicas(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for _, r := range replicas {
		if r.State == ReplicaServing {
			replica := c.replicaAt(r, c.Now().Epoch())
			group.Go(func() error {
				if !isAlive(ctx, replica) {
					return ctx.Err()
				}
				_, err := replica.Ask(ctx, remote.Request{Method: remote.Compact})
				return err
			})
		}
	}
	return group.Wait()
}

// isAlive reports whether a replica answers. One that has just died is on the roster as serving for some seconds more.
func isAlive(ctx context.Context, replica remote.Shard) bool {
	_, err := replica.Ask(ctx, remote.Request{Method: remote.Attempts})
	return !errors.Is(err, rpc.ErrUnavailable)
}

// liveReplicas returns those of the serving shards that answer. It waits a little for a shard that has none, since one may be joining.
func (c *Client) liveReplicas(ctx context.Context) ([]remote.Shard, error) {
	for start := time.Now(); ; {
		replicas, err := c.Replicas(ctx)
		if err != nil {
			return nil, err
		}
		var live []remote.Shard
		epoch, served := c.Now().Epoch(), make([]bool, c.Shards())
		for _, r := range replicas {
			if replica := c.replicaAt(r, epoch); r.State == ReplicaServing && r.Shards == len(served) && isAlive(ctx, replica) {
				live, served[r.Shard] = append(live, replica), true
			}
		}
		missing := slices.Index(served, false)
		if missing < 0 {
			return live, nil
		}
		if time.Since(start) > 5*heartbeat {
			return nil, fmt.Errorf("shard %d has no live replica", missing)
		}
		if err := retry.Sleep(ctx, heartbeat/2); err != nil {
			return nil, err
		}
	}
}

// VerifyFiles has each serving replica verify its files, and returns them all as readers.
func (c *Client) VerifyFiles(ctx context.Context, report func(folder.Verdict) error) (readers []shard.Reader, err error) {
	replicas, err := c.liveReplicas(ctx)
	if err != nil {
		return nil, err
	}
	for _, replica := range replicas {
		readers = append(readers, replica)
		err := replica.Each(ctx, remote.Request{Method: remote.Verify}, func(reply *remote.Reply) error {
			v := folder.Verdict{File: reply.Name, Replica: replica.Replica, Size: reply.Counts[0]}
			if reply.Fault != "" {
				v.Damage = errors.New(reply.Fault)
			}
			return report(v)
		})
		if err != nil {
			return nil, fmt.Errorf("replica %s: %w", replica.Replica, err)
		}
	}
	return readers, nil
}

// Switch makes a cluster serve from another number of shards. It waits until each
// of them has a replica that has caught up, and tells waiting which ones have not.
// The old replicas can be stopped a moment after it returns.
func (c *Client) Switch(ctx context.Context, shards int, waiting func(missing []int)) error {
	if err := folder.CheckShards(cmp.Or(shards, -1)); err != nil {
		return err
	}
	for {
		replicas, err := c.Replicas(ctx)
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
		waiting(missing)
		if err := retry.Sleep(ctx, heartbeat/2); err != nil {
			return err
		}
	}
	m, err := c.roster.Map(ctx)
	m.Shards = shards
	if err == nil {
		err = c.roster.SetMap(ctx, m)
	}
	if err == nil { // by when every client reads the map before its next request
		err = retry.Sleep(ctx, mapLifetime+100*time.Millisecond)
	}
	return errors.Join(err, c.Sync(ctx))
}

// replicaAt returns a shard for which only one replica answers.
func (c *Client) replicaAt(r ReplicaStatus, epoch snapshot.Epoch) remote.Shard {
	sh := c.shardAt(r.Shard, r.Shards, shard.AtEpoch(epoch.Position))
	sh.Replica = r.Name
	return sh
}

// Image returns files that are fetched as they are sent. They may hold later commits, which Restore leaves out.
func (c *Client) Image(ctx context.Context) (*folder.Image, error) {
	if err := c.Sync(ctx); err != nil {
		return nil, err
	}
	epoch := c.Now().Epoch()
	var shards []folder.ShardFiles
	for _, sh := range c.shardsAt(epoch) {
		shards = append(shards, sh.Files)
	}
	return folder.NewImage(c.layout, epoch, shards), nil
}
