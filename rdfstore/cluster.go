package rdfstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/commitlog"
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
	// goes on from, with its shards and epochs. Offer hands out its files.
	From string
}

// Found makes a cluster's log and publishes its shard map, unless it has them already.
func Found(ctx context.Context, conn *nats.Conn, opts ClusterOptions) error {
	if err := checkShards(opts.Shards); err != nil {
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
	if err := list.SetMap(ctx, want); !errors.Is(err, roster.ErrChanged) { // as another controller has, otherwise
		return err
	}
	return nil
}

// mapFolder opens the shards of a cleanly closed store.
func mapFolder(dir string, count int) (*folder, []*shard.Shard, error) {
	f, err := openFolder(dir, Options{ReadOnly: true, Shards: count, fs: vfs.Disk()})
	if err != nil {
		return nil, nil, fmt.Errorf("opening %s: %w", dir, err)
	}
	shards, err := f.openShards()
	return f, shards, errors.Join(err, f.unlock())
}

// Offer hands the files of the store that a cluster was founded From to its new
// replicas. It returns once every shard has a replica that serves.
func Offer(ctx context.Context, conn *nats.Conn, dir string) error {
	_, shards, err := mapFolder(dir, 0)
	if err != nil {
		return err
	}
	s, err := Connect(ctx, conn)
	if err != nil {
		return err
	}
	defer s.Close()
	group, ctx := errgroup.WithContext(ctx)
	for i, sh := range shards {
		group.Go(func() error { return s.offer(ctx, commitlog.Address{Shard: i, Of: len(shards)}, sh) })
	}
	return group.Wait()
}

// offer serves one shard's files until a replica has saved them. Only then can the log be trimmed past them.
func (s *Store) offer(ctx context.Context, address commitlog.Address, sh *shard.Shard) error {
	image, err := sh.Image()
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	defer stop()
	var group errgroup.Group
	for started := false; ; started = true {
		var replicas []ReplicaStatus
		replicas, err = s.Replicas(ctx)
		if err != nil || slices.ContainsFunc(replicas, func(r ReplicaStatus) bool { return r.Shard == address.Shard && r.State != ReplicaJoining }) {
			break
		}
		if !started {
			group.Go(func() error {
				send := func(_ context.Context, _ *remote.Request, answer remote.Answer) error {
					return sendImage(image, answer)
				}
				return rpc.Serve(serving, s.cluster.conn, remote.CopySubject(address), remote.Handler(send), func() {})
			})
		}
		if err = sleep(ctx, heartbeat/4); err != nil {
			break
		}
	}
	stop()
	return errors.Join(err, group.Wait())
}

// A ReplicaState says what a replica is doing.
type ReplicaState string

// The states of a replica. One that has stopped counts as joining until it has been silent a while.
const (
	ReplicaJoining ReplicaState = "joining"
	ReplicaServing ReplicaState = "serving"
	ReplicaSilent  ReplicaState = "silent"
	ReplicaEvicted ReplicaState = "evicted"
)

// A ReplicaStatus is how a replica stands.
type ReplicaStatus struct {
	Name   string       `json:"name"`
	Shard  int          `json:"shard"`
	Shards int          `json:"shards"`
	State  ReplicaState `json:"state"`
	// Position is the last entry of the log that it has applied, and Lag how far that is behind the last commit.
	Position uint64    `json:"position"`
	Lag      uint64    `json:"lag"`
	Bytes    int64     `json:"bytes"`
	Seen     time.Time `json:"seen"`
}

func statusOf(line roster.Replica, lastRecord uint64) ReplicaStatus {
	s := ReplicaStatus{
		Name: line.Name, Shard: line.Shard, Shards: line.Shards, State: ReplicaJoining,
		Position: line.Applied, Lag: max(lastRecord, line.Applied) - line.Applied, Bytes: line.Bytes, Seen: line.Written,
	}
	switch {
	case line.Evicted:
		s.State = ReplicaEvicted
	case time.Since(line.Written) > 10*heartbeat:
		s.State = ReplicaSilent
	case line.Serving:
		s.State = ReplicaServing
	}
	return s
}

// Replicas lists a cluster's replicas, by shard. On one machine there are none.
func (s *Store) Replicas(ctx context.Context) ([]ReplicaStatus, error) {
	if s.cluster == nil {
		return nil, nil
	}
	if err := s.Sync(ctx); err != nil {
		return nil, err
	}
	lines, err := s.cluster.roster.Replicas(ctx)
	replicas := make([]ReplicaStatus, len(lines))
	for i, line := range lines {
		replicas[i] = statusOf(line, s.Now().epoch.Position)
	}
	slices.SortFunc(replicas, func(a, b ReplicaStatus) int {
		return cmp.Or(a.Shards-b.Shards, a.Shard-b.Shard, cmp.Compare(a.Name, b.Name))
	})
	return replicas, err
}
