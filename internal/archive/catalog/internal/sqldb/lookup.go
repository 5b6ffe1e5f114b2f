package sqldb

import (
	"context"
	"sync"
)

// A Lookup finds one row by its key. On Postgres, the goroutines that look
// rows up at the same time share a round trip, so each page can ask for its own.
type Lookup[T any] struct {
	set    *Set
	fields func(*T) []any
}

// NewLookup returns a Lookup for a query as Select takes it. fields says where in a T the columns go.
func NewLookup[T any](key, query string, fields func(*T) []any) Lookup[T] {
	return Lookup[T]{Select(key, query), fields}
}

// A lookupQueue gathers the keys of the next round trip while one is under way.
type lookupQueue[T any] struct {
	turn chan struct{} // held during a round trip

	mu   sync.Mutex
	next *lookupTrip[T]
}

type lookupTrip[T any] struct {
	keys  [][]any
	done  chan struct{}
	found []*T
	err   error
}

// Keys returns ids as FindAll takes them.
func Keys[ID ~int64](ids []ID) [][]any {
	keys := make([][]any, len(ids))
	for i, id := range ids {
		keys[i] = []any{int64(id)}
	}
	return keys
}

// FindAll returns the row for each key, or nil where there is none.
func (l Lookup[T]) FindAll(ctx context.Context, r *Reader, keys [][]any) ([]*T, error) {
	var row T
	found := make([]*T, len(keys))
	return found, r.Find(ctx, l.set, keys, l.fields(&row), func(i int) { found[i] = new(row) })
}

// Find returns the row for a key, or ErrNotFound.
func (l Lookup[T]) Find(ctx context.Context, r *Reader, key ...any) (row T, err error) {
	if r.lookups == nil {
		found := false
		if err := r.Find(ctx, l.set, [][]any{key}, l.fields(&row), func(int) { found = true }); err != nil || found {
			return row, err
		}
		return row, ErrNotFound
	}
	if err := ctx.Err(); err != nil {
		return row, err
	}
	shared, exists := r.lookups.Load(l.set)
	if !exists {
		shared, _ = r.lookups.LoadOrStore(l.set, &lookupQueue[T]{turn: make(chan struct{}, 1)})
	}
	queue := shared.(*lookupQueue[T])
	trip, place := queue.join(key)
	select {
	case <-trip.done:
	case queue.turn <- struct{}{}:
		if queue.depart(trip) {
			trip.found, trip.err = l.FindAll(context.WithoutCancel(ctx), r, trip.keys)
			close(trip.done)
		}
		<-queue.turn
	}
	switch {
	case trip.err != nil:
		return row, trip.err
	case trip.found[place] == nil:
		return row, ErrNotFound
	}
	return *trip.found[place], nil
}

func (q *lookupQueue[T]) join(key []any) (trip *lookupTrip[T], place int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next == nil {
		q.next = &lookupTrip[T]{done: make(chan struct{})}
	}
	q.next.keys = append(q.next.keys, key)
	return q.next, len(q.next.keys) - 1
}

// depart closes a trip to further keys. It reports false if another goroutine has made that trip already.
func (q *lookupQueue[T]) depart(trip *lookupTrip[T]) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next != trip {
		return false
	}
	q.next = nil
	return true
}
