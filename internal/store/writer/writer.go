// Package writer turns documents into commits. A Draft encodes a document's quads as parts for
// the shards, and Commit appends those to the log, and then the record that makes them visible.
// It is the same on one machine and in a cluster; what differs is behind the Store interface.
package writer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/local"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// ErrReadOnly is the error for writing to a store that has no Writer.
var ErrReadOnly = errors.New("the archive was opened only for reading")

// DefaultHeldBytes is how much a draft holds in memory before it streams its parts to the shards.
const DefaultHeldBytes = 8 << 20

// A Reader gives a store's latest snapshot.
type Reader interface{ Now() *snapshot.Snapshot }

// A Store is the shards that a Writer writes to, in this process or in others.
type Store interface {
	Reader
	Log() *commitlog.Log
	// Sync makes Now hold every commit that was acknowledged.
	Sync(ctx context.Context) error
	// Record appends a record to the log, and returns its position once Now holds it.
	Record(ctx context.Context, record *wire.Record) (position uint64, err error)
	// AwaitChange returns when the epoch may have moved on from a position.
	AwaitChange(ctx context.Context, position uint64) error

	// StreamPart sends a part of a large draft.
	StreamPart(ctx context.Context, to commitlog.Address, part *wire.Part) error
	// Drain waits until a record cannot overtake the parts that were streamed.
	Drain(ctx context.Context) error
	// SaveAttempt makes an attempt's streamed parts durable, and counts their distinct quads.
	SaveAttempt(ctx context.Context, attempt wire.Attempt) (quads int64, err error)
	// Abandon sees to it that the attempts of a failed commit are aborted, now or later.
	Abandon(ctx context.Context, attempts []wire.Attempt)

	// Flush waits until every shard has applied the present epoch, and on one machine saved it.
	Flush(ctx context.Context) error
	Compact(ctx context.Context) error
	Image(ctx context.Context) (*folder.Image, error)
	// Err returns why the store takes no more writes, or nil.
	Err() error
	Close() error
}

// A Writer makes the changes to a store, and closes it once they have ended. Goroutines may share it.
type Writer struct {
	store     Store
	heldBytes int

	writing sync.RWMutex // held for reading by each write, and for writing by Close
	closed  bool
	// restarts counts the times that the store was resumed. Each aborts what drafts have streamed.
	restarts atomic.Int64
}

// New returns a writer for a store. Its drafts hold up to heldBytes in memory.
func New(store Store, heldBytes int) *Writer {
	return &Writer{store: store, heldBytes: heldBytes}
}

// begin keeps the store open until end is called. A nil Writer is that of a read-only store.
func (w *Writer) begin() (end func(), err error) {
	if w == nil {
		return nil, ErrReadOnly
	}
	w.writing.RLock()
	err = w.store.Err()
	if w.closed {
		err = local.ErrClosed
	}
	if err != nil {
		w.writing.RUnlock()
		return nil, err
	}
	return w.writing.RUnlock, nil
}

// Do runs an operation on the store, which stays open meanwhile.
func (w *Writer) Do(operation func(Store) error) error {
	end, err := w.begin()
	if err != nil {
		return err
	}
	defer end()
	return operation(w.store)
}

// Forget erases the selected documents from every epoch, and from the store's files.
func (w *Writer) Forget(ctx context.Context, selection *weburl.Selection) error {
	return w.Do(func(s Store) error {
		if _, err := s.Record(ctx, &wire.Record{Forget: selection}); err != nil {
			return err
		}
		return s.Flush(ctx)
	})
}

// RemoveVersions drops the versions of some captures from every shard.
func (w *Writer) RemoveVersions(ctx context.Context, captures []int64) error {
	return w.Do(func(s Store) error {
		if _, err := s.Record(ctx, &wire.Record{Remove: captures}); err != nil {
			return err
		}
		return s.Flush(ctx)
	})
}

// AwaitChange returns when the epoch may have moved on from a position. It does not hold up Close.
func (w *Writer) AwaitChange(ctx context.Context, position uint64) error {
	if w == nil {
		return ErrReadOnly
	}
	return w.store.AwaitChange(ctx, position)
}

// Err returns why the store takes no more writes, or nil.
func (w *Writer) Err() error {
	if w == nil {
		return nil
	}
	return w.store.Err()
}

// Restart runs start, while no write is under way, if the store has stopped taking writes.
func (w *Writer) Restart(start func() error) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.closed || w.store.Err() == nil {
		return nil
	}
	w.restarts.Add(1)
	return start()
}

// Close waits for the writes under way, and closes the store.
func (w *Writer) Close() error {
	if w == nil {
		return nil
	}
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.closed {
		return nil
	}
	w.closed = true
	if err := w.store.Close(); err != nil {
		return fmt.Errorf("closing the store: %w", err)
	}
	return nil
}
