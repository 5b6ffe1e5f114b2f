package worker

import "time"

const (
	maxBatch = 1000
	// batchInterval is the least time between the starts of two batches. A lone
	// value goes at once, and under load each sync serves many.
	batchInterval = 15 * time.Millisecond
)

// A batcher gathers values from many goroutines for one function.
type batcher[T any] struct {
	in   chan batched[T]
	done chan struct{}
}

type batched[T any] struct {
	value  T
	result chan error // nil if nobody waits
}

func newBatcher[T any](flush func([]T) error) *batcher[T] {
	b := &batcher[T]{in: make(chan batched[T], maxBatch), done: make(chan struct{})}
	go b.run(flush)
	return b
}

func (b *batcher[T]) run(flush func([]T) error) {
	defer close(b.done)
	var last time.Time
	for first := range b.in {
		if len(b.in) < maxBatch/2 {
			time.Sleep(batchInterval - time.Since(last))
		}
		last = time.Now()
		batch, values := []batched[T]{first}, []T{first.value}
		for range len(b.in) {
			next := <-b.in
			batch, values = append(batch, next), append(values, next.value)
		}
		err := flush(values)
		for _, waiting := range batch {
			if waiting.result != nil {
				waiting.result <- err
			}
		}
	}
}

// do returns once value has been flushed.
func (b *batcher[T]) do(value T) error {
	result := make(chan error, 1)
	b.in <- batched[T]{value, result}
	return <-result
}

// post has value flushed, in its order, without waiting for that.
func (b *batcher[T]) post(value T) { b.in <- batched[T]{value: value} }

// close flushes what is left. Nothing may be added during or after it.
func (b *batcher[T]) close() {
	close(b.in)
	<-b.done
}
