package archive

import (
	"cmp"
	"context"

	"github.com/lodestone/lodestone/internal/archive/catalog"
)

// WriterOptions steer a Writer.
type WriterOptions struct {
	// Check, if set, runs first in each transaction that records results or updates, and can fail it.
	Check func(*catalog.Tx) error
	// Committed, if set, is given each batch of writes once it is durable, one batch at a time.
	Committed func([]*Write)
	// Failed, if set, hears of a batch that failed.
	Failed func(error)
}

// A Writer gathers writes from many goroutines into batches, so that each sync of
// the disk serves many. Once a batch has failed, later ones of its kind fail too.
type Writer struct {
	writes  *batcher[*Write]
	updates *batcher[func(*catalog.Tx) error]
}

// NewWriter returns a Writer, which must be closed. Its commits fail once ctx has ended.
func (a *Archive) NewWriter(ctx context.Context, opts WriterOptions) *Writer {
	report := func(err error) error {
		if err != nil && opts.Failed != nil {
			opts.Failed(err)
		}
		return err
	}
	commit := func(writes []*Write) error {
		err := a.Commit(ctx, writes, opts.Check)
		if err == nil && opts.Committed != nil {
			opts.Committed(writes)
		}
		return report(err)
	}
	update := func(updates []func(*catalog.Tx) error) error { return report(a.update(ctx, opts.Check, updates)) }
	return &Writer{newBatcher(commit, discard), newBatcher(update, nil)}
}

// update runs updates in one transaction, once the captures that they may name are durable.
func (a *Archive) update(ctx context.Context, check func(*catalog.Tx) error, updates []func(*catalog.Tx) error) error {
	if err := a.Captures.Sync(); err != nil {
		return err
	}
	return a.Catalog.Update(ctx, func(tx *catalog.Tx) error {
		err := runIfSet(check, tx)
		for i := 0; err == nil && i < len(updates); i++ {
			err = updates[i](tx)
		}
		return err
	})
}

// Add has a write committed when its batch is full, or someone waits for it. The
// write is the Writer's from then on. An error is that of an earlier batch.
func (w *Writer) Add(write *Write) error {
	_, err := w.writes.add(write, write.size(), false)
	return err
}

// Commit returns once a write is durable.
func (w *Writer) Commit(write *Write) error { return wait(w.writes.add(write, write.size(), true)) }

// Flush returns once all writes that were added are durable.
func (w *Writer) Flush() error { return w.writes.flushAll() }

// Update runs f in a transaction of the catalog that it may share with others, and returns once that is durable.
func (w *Writer) Update(f func(*catalog.Tx) error) error { return wait(w.updates.add(f, 0, true)) }

// UpdateSoon is Update without the wait. Updates keep their order, and Failed hears of an error.
func (w *Writer) UpdateSoon(f func(*catalog.Tx) error) { _, _ = w.updates.add(f, 0, true) }

// Close commits what is left. Nothing may be added during or after it.
func (w *Writer) Close() error {
	writes := w.writes.close()
	return cmp.Or(writes, w.updates.close())
}

func (w *Write) size() int64 { return w.Result.Quads + int64(len(w.problems)) }
