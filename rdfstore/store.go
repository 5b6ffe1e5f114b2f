// Package rdfstore is a partitioned, versioned quad store. Writers build a
// document's content in a Draft and Commit it as a version; readers take a
// Snapshot of any moment, which package sparql can query.
//
// Commits go through a durable log, which one goroutine applies to the shards.
// docs/formats/store.md describes what is on disk.
package rdfstore

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/local"
	"github.com/lodestone/lodestone/internal/store/replicated"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/writer"
)

// Options say how to open a store.
type Options struct {
	// Shards is the number of shards of a new store, 1 if it is 0.
	// An existing store must have as many, unless it is 0.
	Shards int
	// ReadOnly maps a cleanly closed store and starts nothing. The store then
	// stays as it was at that moment, and keeps no writer out.
	ReadOnly bool

	// The zero values stand for the disk and the usual limits.
	fs        vfs.FS
	limits    local.Limits
	heldBytes int
}

// A Store is an open store. Goroutines may share it.
type Store struct {
	reader  reader
	writer  *writer.Writer     // nil if the store is read-only
	cluster *replicated.Client // nil on one machine
	local   *local.Reader      // nil in a cluster
}

// A reader is a local.Reader, a local.Store or a replicated.Client.
type reader interface {
	Layout() folder.Layout
	Now() *Snapshot
	Past(at shard.Moment) *Snapshot
	Sync(ctx context.Context) error
	Unchanged(since uint64, read ReadSet) bool
	VerifyFiles(ctx context.Context, report func(Verdict) error) ([]shard.Reader, error)
}

// Open opens the store in dir, and makes one if there is none. After a crash it
// replays the log, so that it holds every commit that was acknowledged.
func Open(ctx context.Context, dir string, opts Options) (*Store, error) {
	where := folder.Options{FS: opts.fs, Shards: opts.Shards}
	if opts.ReadOnly {
		r, err := local.OpenReader(dir, where)
		if err != nil {
			return nil, err
		}
		return &Store{reader: r, local: r}, nil
	}
	s, err := local.Open(ctx, dir, where, opts.limits)
	if err != nil {
		return nil, err
	}
	return &Store{reader: s, local: s.Reader, writer: writer.New(s, cmp.Or(opts.heldBytes, writer.DefaultHeldBytes))}, nil
}

// Reshard writes the store in dir anew with another number of shards, its history
// and epochs intact, and then switches to it. Nobody may have the store open for
// writing. After a crash the store is the old one or the new.
func Reshard(ctx context.Context, dir string, shards int) error {
	return local.Reshard(ctx, dir, shards)
}

// ID returns a random name that the store was given when it was made.
func (s *Store) ID() string { return s.reader.Layout().ID }

// Shards returns the number of shards.
func (s *Store) Shards() int { return len(snapshot.Readers(s.Now())) }

// Now returns the latest version of every document.
func (s *Store) Now() *Snapshot { return s.reader.Now() }

// At returns each document's last version at or before an event time, among those
// that were committed by an epoch. The zero time and the zero epoch set no bound.
func (s *Store) At(asOf time.Time, epoch Epoch) (*Snapshot, error) {
	now := s.Now()
	at, err := snapshot.Resolve(asOf, epoch, now.Epoch(), s.reader.Layout().Ancestors)
	if err != nil {
		return nil, err
	}
	if at == shard.AtEpoch(now.Epoch().Position) {
		return now, nil
	}
	return s.reader.Past(at), nil
}

// Await returns the present once its epoch is later than the given one.
func (s *Store) Await(ctx context.Context, after Epoch) (*Snapshot, error) {
	for {
		if now := s.Now(); now.Epoch().Generation != after.Generation || now.Epoch().Position > after.Position {
			return now, nil
		}
		if err := s.writer.AwaitChange(ctx, after.Position); err != nil {
			return nil, err
		}
	}
}

// Sync makes Now hold every commit that any process has had acknowledged.
// On one machine it always does.
func (s *Store) Sync(ctx context.Context) error { return s.reader.Sync(ctx) }

// Unchanged reports whether what was read at an epoch would surely read the same now.
func (s *Store) Unchanged(since Epoch, r ReadSet) bool {
	if now := s.Now().Epoch(); since.Generation != now.Generation || since == now {
		return since == now
	}
	if r.Pinned {
		r.AsOf = time.Date(-1, 1, 1, 0, 0, 0, 0, time.UTC) // before every event
	}
	return s.reader.Unchanged(since.Position, r)
}

// NewDraft starts a content for a document, which is named by an absolute IRI.
func (s *Store) NewDraft(ctx context.Context, document string) *Draft {
	return writer.NewDraft(ctx, s.reader, s.writer, document)
}

// Commit adds versions, all or none. When it returns without an error they are
// durable, and any later Snapshot has them. After an error they may yet have
// been stored. Either way it uses up their contents.
func (s *Store) Commit(ctx context.Context, versions []Version) (Receipt, error) {
	return s.writer.Commit(ctx, versions)
}

// Forget erases documents, and all documents of some hosts, from every epoch and
// from the store's files. A host is named with its port, unless that is the usual
// one. Writes wait while the files that held them are written anew.
func (s *Store) Forget(ctx context.Context, documents, hosts []string) error {
	return s.writer.Forget(ctx, &weburl.Selection{Documents: documents, Hosts: hosts})
}

// RemoveRepeats drops the versions of some captures from the history. Each must have the
// content of the version before it, at every epoch that has it, so that no answer changes.
func (s *Store) RemoveRepeats(ctx context.Context, captures []int64) error {
	if len(captures) == 0 {
		return nil
	}
	return s.writer.RemoveVersions(ctx, captures)
}

// Compact merges the store's files as far as they go, which makes it smallest
// and its queries fastest. Reads and writes go on meanwhile.
func (s *Store) Compact(ctx context.Context) error {
	return s.writer.Do(func(store writer.Store) error { return store.Compact(ctx) })
}

// Image returns the present as files. On one machine it waits for a checkpoint.
// A cluster's files are fetched as they are sent, and may hold later commits, which a restore leaves out.
func (s *Store) Image(ctx context.Context) (image *Image, err error) {
	err = s.writer.Do(func(store writer.Store) (err error) {
		image, err = store.Image(ctx)
		return err
	})
	return image, err
}

// ImageWithoutWriting is Image for a store on one machine that is read-only, or whose disk
// is full. What the store has not yet saved goes to the system's temporary folder.
func (s *Store) ImageWithoutWriting() (*Image, error) {
	if s.local == nil {
		return nil, errors.New("a cluster's replicas must write to make an image")
	}
	return s.local.ImageWithoutWriting()
}

// Verify reads every file of the store, in a cluster on every replica, and
// compares the shards' versions. Its error is a failure to look, not damage.
func (s *Store) Verify(ctx context.Context, report func(Verdict) error) error {
	damaged := false
	shards, err := s.reader.VerifyFiles(ctx, func(v Verdict) error {
		damaged = damaged || v.Damage != nil
		return report(v)
	})
	if err != nil || damaged {
		return err
	}
	return folder.CompareShards(ctx, shards, report)
}

// Err returns why the store can take no more writes, such as a full disk, or nil.
// What was acknowledged is safe, and Resume clears the error once its cause has gone.
func (s *Store) Err() error { return s.writer.Err() }

// Resume has a store whose Err is set recover from its log, and take writes again. Queries go on meanwhile.
func (s *Store) Resume(ctx context.Context) error {
	if store, isLocal := s.reader.(*local.Store); isLocal {
		return s.writer.Restart(func() error { return store.Resume(ctx) })
	}
	return nil
}

// Close waits for the commits under way, and writes out what is in memory so
// that the next Open has nothing to replay. Snapshots stay usable.
func (s *Store) Close() error { return s.writer.Close() }
