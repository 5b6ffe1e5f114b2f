package replicated

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/roster"
	"github.com/lodestone/lodestone/internal/store/wire"
)

const (
	maintainEvery = 5 * time.Second
	// A replica is evicted when it holds back a log that is this full, or has been silent this long.
	evictAtFullness = 0.25
	evictAfter      = 24 * time.Hour
	retireAfter     = 10 * time.Minute // if its shards are not the serving ones
)

// MaintainLog looks after a cluster's log until ctx ends: it trims it behind the slowest
// replica, evicts one that lags too far, and aborts the attempts of dead writers.
// One process should run it; two at once do no harm.
func MaintainLog(ctx context.Context, conn *nats.Conn) error {
	c, err := Connect(ctx, conn)
	if err != nil {
		return err
	}
	defer c.Close()
	m := &maintainer{client: c, evicted: make(map[string]time.Time)}
	for {
		// Whatever a round could not do, the next one does.
		if err := m.round(ctx); errors.Is(err, nats.ErrConnectionClosed) {
			return err
		}
		if retry.Sleep(ctx, maintainEvery) != nil {
			return nil
		}
	}
}

type maintainer struct {
	client  *Client
	evicted map[string]time.Time // when each evicted replica was first seen to be evicted
}

func (m *maintainer) round(ctx context.Context) error {
	if err := m.client.Sync(ctx); err != nil {
		return err
	}
	lastRecord, shards := m.client.Now().Epoch().Position, m.client.Shards()
	entries, err := m.client.roster.Replicas(ctx)
	if err != nil {
		return err
	}
	extent, err := m.client.log.Extent(ctx)
	if err != nil {
		return err
	}
	keepAfter, covered := max(lastRecord, 1)-1, make([]bool, shards) // the last record gives clients the epoch
	abort := wire.Record{Final: true, Parts: make(map[wire.Attempt][]int)}
	for _, entry := range entries {
		if !entry.Evicted && m.shouldEvict(entry, entries, extent.First, extent.Fullness) {
			entry.Evicted = true
			err = errors.Join(err, m.client.roster.Write(ctx, &entry))
		} else if m.canRemove(entry) {
			err = errors.Join(err, m.client.roster.Remove(ctx, entry))
			continue
		}
		keepAfter = min(keepAfter, entry.Saved)
		if entry.Shards == shards && !entry.Evicted {
			covered[entry.Shard] = true
		}
		for _, attempt := range entry.Idle {
			if entry.Applied >= lastRecord && describe(entry, 0).State == ReplicaServing {
				abort.Parts[attempt] = nil
			}
		}
	}
	if len(abort.Parts) > 0 {
		_, abortErr := m.client.Record(ctx, &abort)
		err = errors.Join(err, abortErr)
	}
	if keepAfter >= extent.First && !slices.Contains(covered, false) {
		err = errors.Join(err, m.client.log.Trim(ctx, keepAfter))
	}
	return err
}

// shouldEvict reports whether a replica holds back the log too much, or has been silent too long.
// A replica of a serving shard is evicted only if a live peer is ahead of it; otherwise the shard would be lost.
func (m *maintainer) shouldEvict(entry roster.Replica, all []roster.Replica, first uint64, fullness float64) bool {
	replaceable := entry.Shards != m.client.Shards() || slices.ContainsFunc(all, func(peer roster.Replica) bool {
		return peer.Shards == entry.Shards && peer.Shard == entry.Shard && peer.Saved > entry.Saved && describe(peer, 0).State == ReplicaServing
	})
	patience := evictAfter
	if entry.Shards != m.client.Shards() {
		patience = retireAfter
	}
	return replaceable && (fullness > evictAtFullness && entry.Saved < first || time.Since(entry.Written) > patience)
}

// canRemove reports whether a replica was evicted so long ago that its lease has run out.
func (m *maintainer) canRemove(entry roster.Replica) bool {
	if !entry.Evicted {
		delete(m.evicted, entry.Name)
		return false
	}
	if m.evicted[entry.Name].IsZero() {
		m.evicted[entry.Name] = time.Now()
	}
	return time.Since(m.evicted[entry.Name]) > evictionGrace
}
