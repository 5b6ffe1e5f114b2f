package archive

import (
	"context"
	"time"
)

// WriterOptions steer a Writer.
type WriterOptions struct {
	// Interval, if set, may lengthen the least time between the starts of two small batches.
	Interval func() time.Duration
	// Committed, if set, is given each batch of writes once it is durable, one batch at a time.
	Committed func([]*Write)
	// Failed, if set, hears of a batch that failed.
	Failed func(error)
}

// A Writer gathers writes from many goroutines into batches, so that each sync of
// the disk serves many. Once a batch has failed, later ones fail too.
type Writer struct{ writes *batcher[*Write] }

// NewWriter returns a Writer, which must be closed. Its commits fail once ctx has ended.
func (a *Archive) NewWriter(ctx context.Context, opts WriterOptions) *Writer {
	writes := newBatcher(func(writes []*Write) error {
		err := a.Commit(ctx, writes, nil)
		if err == nil && opts.Committed != nil {
			opts.Committed(writes)
		} else if err != nil && opts.Failed != nil {
			opts.Failed(err)
		}
		return err
	}, discard)
	writes.interval = opts.Interval
	return &Writer{writes}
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

// Close commits what is left. Nothing may be added during or after it.
func (w *Writer) Close() error { return w.writes.close() }

func (w *Write) size() int64 { return w.Result.Quads + int64(len(w.problems)) }
