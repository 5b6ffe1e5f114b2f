// Package rdfstore is a partitioned, versioned quad store. Writers build a
// document's content in a Draft and Commit it as a version; readers take a
// Snapshot of any moment, which package sparql can query.
//
// Commits go through a durable log, which one goroutine applies to the shards.
// docs/formats/store.md describes what is on disk.
package rdfstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/shard"
)

// Errors that callers act on.
var (
	ErrInUse         = errors.New("another process is using the archive")
	ErrNeedsRecovery = errors.New("the archive was not closed cleanly, and must be opened for writing to recover")
	ErrReadOnly      = errors.New("the archive was opened only for reading")
	ErrClosed        = errors.New("the archive is closed")
)

// Options say how to open a store.
type Options struct {
	// Shards is the number of shards of a new store, 1 if it is 0.
	// An existing store must have as many, unless it is 0.
	Shards int
	// ReadOnly maps a cleanly closed store and starts nothing. The store then
	// stays as it was at that moment, and keeps no writer out.
	ReadOnly bool

	fs     vfs.FS
	limits limits
}

// A Store is an open store. Goroutines may share it.
type Store struct {
	folder  *folder // in a client of a cluster, only its layout
	cluster *client // nil on one machine
	present atomic.Pointer[Snapshot]
	past    recentSnapshots
	changes changes

	// These are nil if the store is read-only.
	log     *commitlog.Log
	writer  writer
	applier *applier // nil too if the shards are in other processes

	writing sync.RWMutex // held for reading by each write, and for writing by Close
	closed  bool
}

// Open opens the store in dir, and makes one if there is none. After a crash it
// replays the log, so that it holds every commit that was acknowledged.
func Open(ctx context.Context, dir string, opts Options) (_ *Store, err error) {
	if opts.fs == nil {
		opts.fs = vfs.Disk()
	}
	if opts.limits == (limits{}) {
		opts.limits = defaultLimits
	}
	f, err := openFolder(dir, opts)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil || opts.ReadOnly {
			err = errors.Join(err, f.unlock())
		}
	}()
	shards, err := f.openShards()
	if err != nil {
		return nil, err
	}
	s := &Store{folder: f}
	if opts.ReadOnly {
		s.publish(shards)
	} else if err := s.start(ctx, shards, opts.limits); err != nil {
		return nil, err
	}
	s.changes.forget(s.Now().epoch.Position)
	return s, nil
}

// publish makes what the shards have applied the present.
func (s *Store) publish(shards []*shard.Shard) {
	views := make([]*shard.View, len(shards))
	for i, sh := range shards {
		views[i] = sh.View()
	}
	s.present.Store(newSnapshot(views, Epoch{s.folder.Generation, views[0].Epoch()}, shard.Present))
	s.past.clear()
}

// ID returns a random name that the store was given when it was made.
func (s *Store) ID() string { return s.folder.ID }

// Shards returns the number of shards.
func (s *Store) Shards() int {
	if s.cluster != nil {
		return len(s.Now().shards)
	}
	return s.folder.Shards
}

// Err returns why the store can take no more writes, such as a full disk, or nil.
// What was acknowledged is safe, and opening the store again clears the error.
func (s *Store) Err() error {
	if s.writer == nil {
		return nil
	}
	return s.writer.failure()
}

// beginWrite keeps the store open until the function that it returns is called.
func (s *Store) beginWrite() (end func(), err error) {
	if s.writer == nil {
		return nil, ErrReadOnly
	}
	s.writing.RLock()
	if err = s.Err(); s.closed {
		err = ErrClosed
	}
	if err != nil {
		s.writing.RUnlock()
		return nil, err
	}
	return s.writing.RUnlock, nil
}

// Close waits for the commits under way, and writes out what is in memory so
// that the next Open has nothing to replay. Snapshots stay usable.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.writer == nil || s.closed {
		return nil
	}
	s.closed = true
	if err := s.writer.close(); err != nil {
		return fmt.Errorf("closing the store: %w", err)
	}
	return nil
}
