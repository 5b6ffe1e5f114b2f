package rdfstore

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/store/roster"
	"github.com/lodestone/lodestone/internal/store/wire"
)

const (
	tendEvery = 5 * time.Second
	// A replica is evicted when it holds back a log that is this full, or has been silent this long.
	evictAtFullness = 0.25
	evictAfter      = 24 * time.Hour
	retireAfter     = 10 * time.Minute // if its shards are not the serving ones
)

// Tend looks after a cluster's log until ctx ends: it trims it behind the slowest
// replica, evicts one that lags too far, and aborts the attempts of dead writers.
// One process should run it; two at once do no harm.
func Tend(ctx context.Context, conn *nats.Conn) error {
	s, err := Connect(ctx, conn)
	if err != nil {
		return err
	}
	defer s.Close()
	t := &tender{Store: s, evicted: make(map[string]time.Time)}
	for {
		// Whatever a round could not do, the next one does.
		if err := t.round(ctx); errors.Is(err, nats.ErrConnectionClosed) {
			return err
		}
		if sleep(ctx, tendEvery) != nil {
			return nil
		}
	}
}

type tender struct {
	*Store
	evicted map[string]time.Time // when each evicted replica was first seen so
}

func (t *tender) round(ctx context.Context) error {
	if err := t.Sync(ctx); err != nil {
		return err
	}
	lastRecord, shards := t.Now().epoch.Position, t.Shards()
	lines, err := t.cluster.roster.Replicas(ctx)
	if err != nil {
		return err
	}
	extent, err := t.log.Extent(ctx)
	if err != nil {
		return err
	}
	keepAfter, covered := max(lastRecord, 1)-1, make([]bool, shards) // the last record gives clients the epoch
	abort := wire.Record{Final: true, Parts: make(map[wire.Attempt][]int)}
	for _, line := range lines {
		if !line.Evicted && t.isLaggard(line, lines, extent.First, extent.Fullness) {
			line.Evicted = true
			err = errors.Join(err, t.cluster.roster.Write(ctx, &line))
		} else if t.isGone(line) {
			err = errors.Join(err, t.cluster.roster.Remove(ctx, line))
			continue
		}
		if keepAfter = min(keepAfter, line.Saved); line.Shards == shards && !line.Evicted {
			covered[line.Shard] = true
		}
		for _, attempt := range line.Idle {
			if line.Applied >= lastRecord && statusOf(line, 0).State == ReplicaServing {
				abort.Parts[attempt] = nil
			}
		}
	}
	if len(abort.Parts) > 0 {
		_, abortErr := t.record(ctx, &abort)
		err = errors.Join(err, abortErr)
	}
	if keepAfter >= extent.First && !slices.Contains(covered, false) {
		err = errors.Join(err, t.log.Trim(ctx, keepAfter))
	}
	return err
}

// isLaggard never picks a replica of the serving map that has no live peer ahead of it, whose shard would be lost.
func (t *tender) isLaggard(line roster.Replica, all []roster.Replica, first uint64, fullness float64) bool {
	spare := line.Shards != t.Shards() || slices.ContainsFunc(all, func(peer roster.Replica) bool {
		return peer.Shards == line.Shards && peer.Shard == line.Shard && peer.Saved > line.Saved && statusOf(peer, 0).State == ReplicaServing
	})
	patience := evictAfter
	if line.Shards != t.Shards() {
		patience = retireAfter
	}
	return spare && (fullness > evictAtFullness && line.Saved < first || time.Since(line.Written) > patience)
}

// isGone reports whether a replica was evicted so long ago that it must know.
func (t *tender) isGone(line roster.Replica) bool {
	if !line.Evicted {
		delete(t.evicted, line.Name)
		return false
	}
	if t.evicted[line.Name].IsZero() {
		t.evicted[line.Name] = time.Now()
	}
	return time.Since(t.evicted[line.Name]) > evictionGrace
}
