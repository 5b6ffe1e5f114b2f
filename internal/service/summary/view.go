// Package summary keeps what is too costly to compute for each page: the totals
// of the archive, and its vocabularies. They are counted again in the background,
// when they are asked for and the archive has changed.
package summary

import (
	"context"
	"sync"
	"time"

	"github.com/lodestone/lodestone/rdfstore"
)

const (
	// pauseFactor is how many times as long as a build took a view waits before the next.
	pauseFactor = 9
	// quickBuild is the time under which a build needs no pause after it, and callers wait for it.
	quickBuild = 50 * time.Millisecond
	// maxWait is the longest that a caller waits for a build.
	maxWait   = 300 * time.Millisecond
	timeLimit = 30 * time.Minute
)

// Views are the views of one store. Nothing is built until one is asked for.
type Views struct {
	Summary      *View[Summary]
	Vocabularies *View[[]Vocabulary]
}

// New returns the views of a store.
func New(store *rdfstore.Store) *Views {
	isCurrent := func(at rdfstore.Epoch, _ time.Time) bool { return at == store.Now().Epoch() }
	return &Views{Summary: NewView(store, summarize, isCurrent), Vocabularies: NewView(store, findVocabularies, isCurrent)}
}

// Freshness says how a view's value relates to the present.
type Freshness struct {
	// Taken is when the value's snapshot was taken; zero if there is no value yet.
	Taken time.Time
	// Current is set if the value is known to hold now.
	Current bool
	// Err is why the last attempt to make a value failed.
	Err error
}

// A View is a value that is derived from the whole store.
type View[T any] struct {
	store     *rdfstore.Store
	build     func(context.Context, *rdfstore.Snapshot) (*T, error)
	isCurrent func(rdfstore.Epoch, time.Time) bool

	mu        sync.Mutex
	value     *T
	epoch     rdfstore.Epoch
	state     Freshness
	took      time.Duration
	notBefore time.Time
	building  chan struct{} // closed when the running build ends; nil if there is none
}

// NewView returns a View that build makes. isCurrent reports whether a value
// that was built from an epoch, at some time, is still valid.
func NewView[T any](store *rdfstore.Store, build func(context.Context, *rdfstore.Snapshot) (*T, error), isCurrent func(rdfstore.Epoch, time.Time) bool) *View[T] {
	return &View[T]{store: store, build: build, isCurrent: isCurrent}
}

// Latest returns the last value that was made, or an empty one, and starts nothing.
func (v *View[T]) Latest() *T {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.value == nil {
		return new(T)
	}
	return v.value
}

// Get is Latest, but has a value that is out of date made again. It waits for
// that only if it should be quick.
func (v *View[T]) Get(ctx context.Context) (*T, Freshness) {
	if done := v.refresh(); done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(maxWait):
		}
	}
	v.mu.Lock()
	value, epoch, state := v.value, v.epoch, v.state
	v.mu.Unlock()
	if value == nil {
		return new(T), state
	}
	state.Current = v.isCurrent(epoch, state.Taken)
	return value, state
}

// refresh starts a build if one is due. If that should be quick, it returns a channel that is closed at its end.
func (v *View[T]) refresh() <-chan struct{} {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.building != nil || time.Now().Before(v.notBefore) || v.value != nil && v.isCurrent(v.epoch, v.state.Taken) {
		return nil
	}
	v.building = make(chan struct{})
	go v.rebuild()
	if v.took > quickBuild {
		return nil
	}
	return v.building
}

func (v *View[T]) rebuild() {
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	start, snapshot := time.Now(), v.store.Now()
	value, err := v.build(ctx, snapshot)

	v.mu.Lock()
	defer v.mu.Unlock()
	v.state.Err = err
	if err == nil {
		v.value, v.epoch, v.state.Taken = value, snapshot.Epoch(), start
	}
	v.took = time.Since(start)
	if v.took > quickBuild {
		v.notBefore = time.Now().Add(pauseFactor * v.took)
	}
	close(v.building)
	v.building = nil
}
