package archive

import (
	"sync"
	"time"
)

const (
	// A batch is full with this many values, or this many quads.
	batchValues = 4000
	batchQuads  = 200_000
	// batchInterval is the least time between the starts of two batches of under fewValues.
	// So a lone value goes at once, and under load each sync serves many.
	batchInterval = 15 * time.Millisecond
	fewValues     = 500
	// batchAge is the longest that a batch waits to be full.
	batchAge = 10 * time.Second
)

// A batcher gathers values into one batch while it flushes the one before.
type batcher[T any] struct {
	flush    func([]T) error
	discard  func([]T)            // if set, is given the batches after one that failed
	interval func() time.Duration // if set, may lengthen batchInterval
	ended    chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	next    *batch[T]
	last    *batch[T] // the one that is being flushed, or was last
	closed  bool
	err     error // the first failure
}

type batch[T any] struct {
	values []T
	quads  int64
	due    bool        // it must not wait to be full
	timer  *time.Timer // makes it due; nil if it was from the start
	done   chan struct{}
	err    error
}

func (b *batch[T]) full() bool { return len(b.values) >= batchValues || b.quads >= batchQuads }

// wait takes what add returned, and returns the result of flushing that batch.
func wait[T any](b *batch[T], _ error) error {
	<-b.done
	return b.err
}

func newBatcher[T any](flush func([]T) error, discard func([]T)) *batcher[T] {
	b := &batcher[T]{flush: flush, discard: discard, ended: make(chan struct{}), next: &batch[T]{done: make(chan struct{})}}
	b.changed.L = &b.mu
	go b.run()
	return b
}

// add puts a value into the next batch, once that has room. It returns the batch, and the failure of any earlier one.
func (b *batcher[T]) add(value T, quads int64, due bool) (*batch[T], error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.next.full() {
		b.changed.Wait()
	}
	next := b.next
	if len(next.values) == 0 && !due {
		next.timer = time.AfterFunc(batchAge, func() { _ = b.flushAll() }) // a later add or close has the error
	}
	next.values = append(next.values, value)
	next.quads += quads
	if !next.due && (due || next.full()) {
		next.due = true
		b.changed.Broadcast()
	}
	return next, b.err
}

func (b *batcher[T]) flushAll() error {
	b.mu.Lock()
	newest := b.last
	if len(b.next.values) > 0 {
		newest = b.next
		newest.due = true
		b.changed.Broadcast()
	}
	b.mu.Unlock()
	if newest == nil {
		return nil
	}
	return wait(newest, nil)
}

func (b *batcher[T]) close() error {
	err := b.flushAll()
	b.mu.Lock()
	b.closed = true
	b.changed.Broadcast()
	b.mu.Unlock()
	<-b.ended
	return err
}

func (b *batcher[T]) run() {
	defer close(b.ended)
	var started time.Time
	for {
		next := b.take(started)
		if next == nil {
			return
		}
		started = time.Now()
		if next.err == nil {
			next.err = b.flush(next.values)
		} else if b.discard != nil {
			b.discard(next.values)
		}
		b.mu.Lock()
		b.err, next.values = next.err, nil
		b.mu.Unlock()
		close(next.done)
	}
}

// take waits for a batch that is due, and returns nil once the batcher is closed.
func (b *batcher[T]) take(lastStarted time.Time) *batch[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.next.due {
		if b.closed {
			return nil
		}
		b.changed.Wait()
	}
	if !b.next.full() && len(b.next.values) < fewValues {
		b.mu.Unlock()
		interval := batchInterval
		if b.interval != nil {
			interval = max(interval, b.interval())
		}
		time.Sleep(interval - time.Since(lastStarted))
		b.mu.Lock()
	}
	if b.next.timer != nil {
		b.next.timer.Stop()
	}
	b.last, b.next = b.next, &batch[T]{done: make(chan struct{})}
	b.last.err = b.err
	b.changed.Broadcast()
	return b.last
}
