package rdfstore

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/store/replicated"
	"github.com/lodestone/lodestone/internal/store/writer"
)

// Connect returns the store of a cluster, once a controller has initialised it.
// Its shards are in other processes; closing it leaves conn open.
func Connect(ctx context.Context, conn *nats.Conn) (*Store, error) {
	c, err := replicated.Connect(ctx, conn)
	if err != nil {
		return nil, err
	}
	return &Store{reader: c, writer: writer.New(c, writer.DefaultHeldBytes), cluster: c}, nil
}

// Replicas lists a cluster's replicas, by shard. On one machine there are none.
func (s *Store) Replicas(ctx context.Context) ([]ReplicaStatus, error) {
	if s.cluster == nil {
		return nil, nil
	}
	return s.cluster.Replicas(ctx)
}

// Switch makes a cluster serve from another number of shards. It waits until each
// of them has a replica that has caught up, and tells waiting which ones have not.
// The old replicas can be stopped a moment after it returns.
func (s *Store) Switch(ctx context.Context, shards int, waiting func(missing []int)) error {
	if s.cluster == nil {
		return errors.New("only a cluster switches between sets of shards")
	}
	return s.cluster.Switch(ctx, shards, waiting)
}
