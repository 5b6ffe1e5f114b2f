package replicated

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/roster"
	"github.com/lodestone/lodestone/internal/store/rpc"
	"github.com/lodestone/lodestone/internal/store/shard"
)

// ClusterOptions say how a cluster's store begins.
type ClusterOptions struct {
	// Shards is their number, 1 if it is 0.
	Shards int
	// LogReplicas is the number of NATS servers that keep the log, 1 if it is 0.
	// They should sync every write.
	LogReplicas int
	// From, if set, is the folder of a cleanly closed store that the cluster
	// goes on from, with its shards and epochs. SeedReplicas hands out its files.
	From string
}

// InitCluster makes a cluster's log and publishes its shard map, unless it has them already.
func InitCluster(ctx context.Context, conn *nats.Conn, opts ClusterOptions) error {
	if err := folder.CheckShards(opts.Shards); err != nil {
		return err
	}
	want := roster.Map{ID: rand.Text(), Generation: 1, Shards: max(opts.Shards, 1)}
	if opts.From != "" {
		f, shards, err := mapFolder(opts.From, opts.Shards)
		if err != nil {
			return err
		}
		want = roster.Map{ID: f.ID, Generation: f.Generation, Ancestors: f.Ancestors, Shards: f.Shards, Start: shards[0].Position()}
	}
	copies := max(opts.LogReplicas, 1)
	list, err := roster.Create(ctx, conn, copies)
	if err != nil {
		return fmt.Errorf("making the cluster's roster: %w", err)
	}
	found, err := list.Map(ctx)
	if err == nil && found.Shards > 0 && opts.From != "" && (found.ID != want.ID || found.Start != want.Start) {
		return fmt.Errorf("the cluster holds another archive than %s, or another state of it: move an archive only into a new cluster", opts.From)
	}
	if err != nil || found.Shards > 0 {
		return err
	}
	if err := commitlog.Create(ctx, conn, copies, want.Start); err != nil {
		return fmt.Errorf("making the commit log: %w", err)
	}
	if err := list.SetMap(ctx, want); !errors.Is(err, roster.ErrChanged) { // ErrChanged means that another controller was first
		return err
	}
	return nil
}

// mapFolder opens the shards of a cleanly closed store.
func mapFolder(dir string, count int) (*folder.Folder, []*shard.Shard, error) {
	f, err := folder.Open(dir, folder.Options{ReadOnly: true, Shards: count})
	if err != nil {
		return nil, nil, fmt.Errorf("opening %s: %w", dir, err)
	}
	shards, err := f.OpenShards()
	return f, shards, errors.Join(err, f.Unlock())
}

// SeedReplicas hands the files of the store that a cluster was initialised From to its new
// replicas. It returns once every shard has a replica that serves.
func SeedReplicas(ctx context.Context, conn *nats.Conn, dir string) error {
	_, shards, err := mapFolder(dir, 0)
	if err != nil {
		return err
	}
	c, err := Connect(ctx, conn)
	if err != nil {
		return err
	}
	defer c.Close()
	group, ctx := errgroup.WithContext(ctx)
	for i, sh := range shards {
		group.Go(func() error { return c.seed(ctx, commitlog.Address{Shard: i, Of: len(shards)}, sh) })
	}
	return group.Wait()
}

// seed serves one shard's files until a replica has saved them. Only then can the log be trimmed past them.
func (c *Client) seed(ctx context.Context, address commitlog.Address, sh *shard.Shard) error {
	image, err := sh.Image()
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	defer stop()
	var group errgroup.Group
	for started := false; ; started = true {
		var replicas []ReplicaStatus
		replicas, err = c.Replicas(ctx)
		if err != nil || slices.ContainsFunc(replicas, func(r ReplicaStatus) bool { return r.Shard == address.Shard && r.State != ReplicaJoining }) {
			break
		}
		if !started {
			group.Go(func() error {
				send := func(_ context.Context, _ *remote.Request, answer remote.Answer) error {
					return sendImage(image, answer)
				}
				return rpc.Serve(serving, c.conn, remote.CopySubject(address), remote.Handler(send), func() {})
			})
		}
		if err = retry.Sleep(ctx, heartbeat/4); err != nil {
			break
		}
	}
	stop()
	return errors.Join(err, group.Wait())
}
