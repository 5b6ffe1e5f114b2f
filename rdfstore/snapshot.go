package rdfstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/shard"
)

// ErrUnknownEpoch is the error for an epoch that the store has not had.
var ErrUnknownEpoch = errors.New("the archive has not had that epoch")

// A Snapshot is the store at one epoch, as of one event time. It never changes,
// goroutines may share it, and it needs no closing.
type Snapshot struct {
	epoch   Epoch
	known   uint64 // the latest position when it was taken
	at      shard.Moment
	views   []*shard.View
	shards  []shard.Reader
	sources []index.Source
}

func newSnapshot(views []*shard.View, epoch Epoch, at shard.Moment) *Snapshot {
	at.Epoch = epoch.Position
	s := &Snapshot{epoch: epoch, known: views[0].Epoch(), at: at, views: views}
	for _, view := range views {
		source := view.At(at)
		s.shards, s.sources = append(s.shards, source), append(s.sources, source)
	}
	return s
}

// Now returns the latest version of every document.
func (s *Store) Now() *Snapshot { return s.present.Load() }

// At returns each document's last version at or before an event time, among those
// that were committed by an epoch. The zero time and the zero epoch set no bound.
func (s *Store) At(asOf time.Time, epoch Epoch) (*Snapshot, error) {
	now := s.Now()
	if epoch == (Epoch{}) {
		epoch = now.epoch
	}
	if last, shared := s.folder.Ancestors[epoch.Generation]; shared && epoch.Position <= last {
		epoch.Generation = now.epoch.Generation
	}
	if epoch.Generation != now.epoch.Generation || epoch.Position > now.epoch.Position {
		return nil, fmt.Errorf("%w: %s was asked for, and the latest is %s", ErrUnknownEpoch, epoch, now.epoch)
	}
	at := shard.Moment{Time: shard.Present.Time, Epoch: epoch.Position}
	if !asOf.IsZero() {
		at.Time = asOf.UnixMicro()
	}
	if at == now.at {
		return now, nil
	}
	if s.cluster != nil {
		return s.cluster.snapshot(len(now.shards), epoch, at), nil
	}
	return s.past.get(at, now.known, func() *Snapshot { return newSnapshot(now.views, epoch, at) }), nil
}

// Await returns the present once its epoch is later than the given one.
func (s *Store) Await(ctx context.Context, after Epoch) (*Snapshot, error) {
	for {
		if now := s.Now(); now.epoch.Generation != after.Generation || now.epoch.Position > after.Position {
			return now, nil
		}
		if s.writer == nil {
			return nil, ErrReadOnly
		}
		if err := s.writer.awaitNews(ctx, after.Position); err != nil {
			return nil, err
		}
	}
}

// Sync makes Now hold every commit that any process has had acknowledged.
// On one machine it always does.
func (s *Store) Sync(ctx context.Context) error {
	if s.cluster == nil {
		return nil
	}
	return s.cluster.sync(ctx)
}

// Epoch returns the snapshot's epoch.
func (s *Snapshot) Epoch() Epoch { return s.epoch }

// Shards makes a Snapshot a dataset for package sparql.
func (s *Snapshot) Shards() []index.Source { return s.sources }

// recentSnapshots keeps a few snapshots of the past, which learn what is visible as they are used.
type recentSnapshots struct {
	mu   sync.Mutex
	list []*Snapshot
}

func (r *recentSnapshots) get(at shard.Moment, known uint64, build func() *Snapshot) *Snapshot {
	const kept = 4
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.list, func(s *Snapshot) bool { return s.at == at && s.known == known }); i >= 0 {
		return r.list[i]
	}
	r.list = append([]*Snapshot{build()}, r.list[:min(len(r.list), kept-1)]...)
	return r.list[0]
}

// clear lets go of snapshots that would keep old files mapped.
func (r *recentSnapshots) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list = nil
}
