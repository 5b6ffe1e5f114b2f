// Package local keeps shards in this process. An Applier applies the commit log to them and
// publishes snapshots to a Reader. A Store is those two with an embedded log: the whole store
// of one machine. A cluster's replica, in package replicated, is the same two with a shared log.
package local

import (
	"context"
	"errors"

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
	Log     *commitlog.Log
	applier *Applier
	trimmed uint64 // the position up to which the log was dropped
}

// Follow implements Owner, with every entry of the log.
func (s *Store) Follow(ctx context.Context, after uint64, deliver func(commitlog.Entry)) error {
	return s.Log.Follow(ctx, after, nil, deliver)
}

// Published implements Owner. A Store needs only the latest present, which its Reader has.
func (s *Store) Published(*snapshot.Snapshot) {}

// Saved implements Owner. Nobody else reads the log, so it is trimmed at once.
func (s *Store) Saved(position uint64) error {
	if s.trimmed == position {
		return nil
	}
	s.trimmed = position
	return s.Log.Trim(context.Background(), position)
}

// Record appends a record, and waits until the shards have applied it.
func (s *Store) Record(ctx context.Context, record *wire.Record) (uint64, error) {
	position, err := s.Log.AppendRecord(ctx, record)
	if err != nil {
		return 0, err
	}
	return position, s.applier.Await(ctx, position)
}

// AwaitChange waits for the next entry of the log, unless the epoch is already past position.
func (s *Store) AwaitChange(ctx context.Context, position uint64) error {
	s.applier.mu.Lock()
	applied := s.applier.position
	s.applier.mu.Unlock()
	if s.Now().Epoch().Position > position {
		return nil
	}
	return s.applier.Await(ctx, applied+1)
}

// StreamPart hands a part straight to its shard. That has no replicas, so the part can bypass the log.
func (s *Store) StreamPart(ctx context.Context, to commitlog.Address, part *wire.Part) error {
	return s.applier.enqueue(ctx, func() error { return s.applier.shards[to.Shard].Stage(shard.Place(to), part) })
}

// Drain waits until the shards have staged the parts that were streamed.
func (s *Store) Drain(ctx context.Context) error {
	return s.applier.Do(ctx, func() error { return nil })
}

// SaveAttempt implements writer.Store.
func (s *Store) SaveAttempt(ctx context.Context, attempt wire.Attempt) (int64, error) {
	return s.applier.SaveAttempt(ctx, attempt)
}

// Abandon aborts attempts. If that fails, the next Open does it.
func (s *Store) Abandon(ctx context.Context, attempts []wire.Attempt) {
	_, _ = s.Record(ctx, wire.Abort(attempts...))
}

// Flush saves the shards.
func (s *Store) Flush(ctx context.Context) error { return s.applier.Do(ctx, s.applier.save) }

// Compact merges the shards' files as far as they go.
func (s *Store) Compact(ctx context.Context) error { return s.applier.Compact(ctx) }

// Image makes a checkpoint, and returns its files.
func (s *Store) Image(ctx context.Context) (*folder.Image, error) {
	epoch, images, err := s.applier.Images(ctx)
	if err != nil {
		return nil, err
	}
	shards := make([]folder.ShardFiles, len(images))
	for i, image := range images {
		shards[i] = func(_ context.Context, send func(shard.Piece) error) error { return image.Send(send) }
	}
	return folder.NewImage(s.Layout(), epoch, shards), nil
}

// VerifyFiles reads every file of the store, and returns the shards that they hold.
func (s *Store) VerifyFiles(ctx context.Context, report func(folder.Verdict) error) ([]shard.Reader, error) {
	return snapshot.Readers(s.Now()), s.applier.VerifyFiles(ctx, report)
}

// Err returns what stopped the applier, unless that was Close.
func (s *Store) Err() error { return s.applier.failure() }

// Stop ends the applier and the log, and saves nothing. The folder stays locked.
func (s *Store) Stop() {
	s.applier.stop()
	s.Log.Close()
}

// Close saves the shards, so that the next Open has nothing to replay.
func (s *Store) Close() error {
	_, err := s.Record(context.Background(), wire.Abort()) // to wait for all that is in the log
	if err == nil {
		err = s.applier.Finish()
	}
	s.Stop()
	if err == nil {
		err = s.Folder.MarkClosed()
	}
	return errors.Join(err, s.Folder.Unlock())
}
