// Package local keeps shards in this process. An Applier applies the commit log to them and
// publishes snapshots to a Reader. A Store is those two with an embedded log: the whole store
// of one machine. A cluster's replica, in package replicated, is the same two with a shared log.
package local

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// ErrClosed is the error for writing to a store after Close.
var ErrClosed = errors.New("the archive is closed")

// A Store is a store on one machine that is open for writing. It implements writer.Store.
type Store struct {
	*Reader
	limits  Limits
	running atomic.Pointer[run]
}

// Log returns the embedded log.
func (s *Store) Log() *commitlog.Log { return s.running.Load().log }

func (s *Store) applier() *Applier { return s.running.Load().applier }

// Record appends a record, and waits until the shards have applied it.
func (s *Store) Record(ctx context.Context, record *wire.Record) (uint64, error) {
	return s.running.Load().record(ctx, record)
}

// AwaitChange waits for the next entry of the log, unless the epoch is already past position.
func (s *Store) AwaitChange(ctx context.Context, position uint64) error {
	a := s.applier()
	a.mu.Lock()
	applied := a.position
	a.mu.Unlock()
	if s.Now().Epoch().Position > position {
		return nil
	}
	return a.Await(ctx, applied+1)
}

// StreamPart hands a part straight to its shard. That has no replicas, so the part can bypass the log.
func (s *Store) StreamPart(ctx context.Context, to commitlog.Address, part *wire.Part) error {
	a := s.applier()
	return a.enqueue(ctx, func() error { return a.shards[to.Shard].Stage(shard.Place(to), part) })
}

// Drain waits until the shards have staged the parts that were streamed.
func (s *Store) Drain(ctx context.Context) error {
	return s.applier().Do(ctx, func() error { return nil })
}

// SaveAttempt implements writer.Store.
func (s *Store) SaveAttempt(ctx context.Context, attempt wire.Attempt) (int64, error) {
	return s.applier().SaveAttempt(ctx, attempt)
}

// Abandon aborts attempts. If that fails, the next Open does it.
func (s *Store) Abandon(ctx context.Context, attempts []wire.Attempt) {
	_, _ = s.Record(ctx, wire.Abort(attempts...))
}

// Flush saves the shards, and waits until the files that they no longer need are gone.
// Windows removes none that is mapped, as it is until no snapshot refers to it.
func (s *Store) Flush(ctx context.Context) error {
	const patience = time.Minute
	a := s.applier()
	backoff := retry.Backoff{First: 10 * time.Millisecond, Max: 2 * time.Second}
	for start := time.Now(); ; runtime.GC() {
		var lingering []string
		err := a.Do(ctx, func() error {
			err := a.save()
			for _, sh := range a.shards {
				lingering = append(lingering, sh.Lingering()...)
			}
			return err
		})
		if err != nil || len(lingering) == 0 {
			return err
		}
		if time.Since(start) > patience {
			return fmt.Errorf("%s cannot be removed, perhaps because a query is still reading it", lingering[0])
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

// Compact merges the shards' files as far as they go.
func (s *Store) Compact(ctx context.Context) error { return s.applier().Compact(ctx) }

// Image makes a checkpoint, and returns its files.
func (s *Store) Image(ctx context.Context) (*folder.Image, error) {
	epoch, images, err := s.applier().Images(ctx)
	if err != nil {
		return nil, err
	}
	return s.newImage(epoch, images), nil
}

// VerifyFiles reads every file of the store, and returns the shards that they hold.
func (s *Store) VerifyFiles(ctx context.Context, report func(folder.Verdict) error) ([]shard.Reader, error) {
	return snapshot.Readers(s.Now()), s.applier().VerifyFiles(ctx, report)
}

// Err returns what stopped the applier, unless that was Close.
func (s *Store) Err() error { return s.applier().failure() }

// Stop ends the applier and the log, and saves nothing. The folder stays locked.
func (s *Store) Stop() { s.running.Load().stop() }

// Close saves the shards, so that the next Open has nothing to replay.
func (s *Store) Close() error {
	_, err := s.Record(context.Background(), wire.Abort()) // to wait for all that is in the log
	if err == nil {
		err = s.applier().Finish()
	}
	s.Stop()
	if err == nil {
		err = s.Folder.MarkClosed()
	}
	return errors.Join(err, s.Folder.Unlock())
}
