package replicated

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/store/roster"
)

// A ReplicaState says what a replica is doing.
type ReplicaState string

// The states of a replica. One that has stopped counts as joining until it has been silent a while.
const (
	ReplicaJoining ReplicaState = "joining"
	ReplicaServing ReplicaState = "serving"
	ReplicaSilent  ReplicaState = "silent"
	ReplicaEvicted ReplicaState = "evicted"
)

// A ReplicaStatus is a replica's state and progress.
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

func describe(entry roster.Replica, lastRecord uint64) ReplicaStatus {
	s := ReplicaStatus{
		Name: entry.Name, Shard: entry.Shard, Shards: entry.Shards, State: ReplicaJoining,
		Position: entry.Applied, Lag: max(lastRecord, entry.Applied) - entry.Applied, Bytes: entry.Bytes, Seen: entry.Written,
	}
	switch {
	case entry.Evicted:
		s.State = ReplicaEvicted
	case time.Since(entry.Written) > 10*heartbeat:
		s.State = ReplicaSilent
	case entry.Serving:
		s.State = ReplicaServing
	}
	return s
}

// Replicas lists a cluster's replicas, by shard.
func (c *Client) Replicas(ctx context.Context) ([]ReplicaStatus, error) {
	if err := c.Sync(ctx); err != nil {
		return nil, err
	}
	entries, err := c.roster.Replicas(ctx)
	replicas := make([]ReplicaStatus, len(entries))
	for i, entry := range entries {
		replicas[i] = describe(entry, c.Now().Epoch().Position)
	}
	slices.SortFunc(replicas, func(a, b ReplicaStatus) int {
		return cmp.Or(a.Shards-b.Shards, a.Shard-b.Shard, cmp.Compare(a.Name, b.Name))
	})
	return replicas, err
}
