package rdfstore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// start opens the log, applies what the shards lack, and aborts the attempts of
// the last process that had the store, since no other can finish them.
func (s *Store) start(ctx context.Context, shards []*shard.Shard, limits limits) (err error) {
	oldest, newest := positions(shards)
	for _, sh := range shards {
		if err := sh.RemoveStrays(); err != nil {
			return err
		}
	}
	dir := filepath.Join(s.folder.dir, logName)
	if _, err := os.Stat(dir); err != nil && !s.folder.Closed {
		return fmt.Errorf("the archive was not closed cleanly, and its last commits are in a log that is missing: %w", err)
	}
	if s.log, err = commitlog.Embedded(ctx, dir, oldest, newest); err != nil {
		return err
	}
	if err = s.folder.markOpen(); err == nil {
		err = s.folder.removeOtherBuilds()
	}
	if err != nil {
		s.log.Close()
		return err
	}
	s.applier = newApplier(s, shards, limits)
	s.writer = s.applier
	s.applier.start(nil)
	if err := s.catchUp(ctx); err != nil {
		s.applier.stop()
		s.log.Close()
		return errors.Join(err, s.applier.failure())
	}
	return nil
}

func (s *Store) catchUp(ctx context.Context) error {
	// A record without versions changes nothing. Once it is applied, so is all before it.
	if err := s.abort(ctx); err != nil {
		return err
	}
	var orphans []wire.Attempt
	err := s.applier.do(ctx, func() error {
		for _, sh := range s.applier.shards {
			orphans = append(orphans, sh.Attempts(0)...)
		}
		return nil
	})
	if err != nil || len(orphans) == 0 {
		return err
	}
	return s.abort(ctx, orphans...)
}
