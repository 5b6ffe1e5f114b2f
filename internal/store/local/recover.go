package local

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// Open opens the store in dir for writing, and makes one if there is none.
// After a crash it replays the log. The zero Limits stand for the usual ones.
func Open(ctx context.Context, dir string, opts folder.Options, limits Limits) (*Store, error) {
	f, err := folder.Open(dir, opts)
	if err != nil {
		return nil, err
	}
	s := &Store{Reader: &Reader{Folder: f}, limits: limits}
	if err := s.start(ctx, 0); err != nil {
		return nil, errors.Join(err, f.Unlock())
	}
	return s, nil
}

// Reshard recovers the store in dir, which empties its log, and writes it anew with another number of shards.
func Reshard(ctx context.Context, dir string, shards int) error {
	if err := folder.CheckShards(shards); err != nil {
		return err
	}
	s, err := Open(ctx, dir, folder.Options{}, Limits{})
	if err != nil {
		return err
	}
	if err := s.Close(); err != nil {
		return fmt.Errorf("closing the store: %w", err)
	}
	for _, sh := range s.running.Load().applier.shards {
		sh.Close()
	}
	return folder.Reshard(ctx, dir, shards)
}

// start opens the log, applies what the shards lack, and aborts the attempts of
// the last process that had the store, since no other can finish them. It publishes nothing from before the position published.
func (s *Store) start(ctx context.Context, published uint64) error {
	shards, err := s.Folder.OpenShards()
	if err != nil {
		return err
	}
	oldest, newest := folder.Positions(shards)
	for _, sh := range shards {
		if err := sh.RemoveStrays(); err != nil {
			return err
		}
	}
	dir := s.Folder.LogDir()
	if _, err := os.Stat(dir); err != nil && !s.Folder.Closed {
		return fmt.Errorf("%w: the archive was not closed cleanly, and its last commits are in a log that is missing: %w", commitlog.ErrDamaged, err)
	}
	r := new(run)
	if r.log, err = commitlog.Embedded(ctx, dir, oldest, newest); err != nil {
		return err
	}
	if err = s.Folder.MarkOpen(); err == nil {
		err = s.Folder.RemoveOtherBuilds()
	}
	if err != nil {
		r.log.Close()
		return err
	}
	r.applier = NewApplier(r, s.Reader, shards, s.limits)
	r.applier.aligned = max(r.applier.aligned, published)
	r.applier.Start()
	if err := r.catchUp(ctx); err != nil {
		r.stop()
		return errors.Join(err, r.applier.failure())
	}
	s.changes.reset(s.Now().Epoch().Position)
	s.running.Store(r)
	return nil
}

// Resume starts a store again that has stopped taking writes, as after a crash. Snapshots stay as they are.
func (s *Store) Resume(ctx context.Context) error {
	s.Stop()
	s.Folder.Closed = false
	return s.start(ctx, s.Now().Epoch().Position)
}

func (r *run) catchUp(ctx context.Context) error {
	// A record without versions changes nothing. Once it is applied, so is all before it.
	if _, err := r.record(ctx, wire.Abort()); err != nil {
		return err
	}
	var orphans []wire.Attempt
	err := r.applier.Do(ctx, func() error {
		for _, sh := range r.applier.shards {
			orphans = append(orphans, sh.Attempts(0)...)
		}
		return nil
	})
	if err != nil || len(orphans) == 0 {
		return err
	}
	_, err = r.record(ctx, wire.Abort(orphans...))
	return err
}
