package kept

import (
	"slices"
	"sync"
	"time"
)

// A Value is something that takes space until it is released.
type Value interface {
	Size() int64
	Release()
}

// Limits bound a Store.
type Limits struct {
	Bytes  int64
	Values int
	// Idle is how long a value is kept after its last use.
	Idle time.Duration
}

// A Store keeps values by key. To stay within its limits it drops those that were
// used longest ago. One that is in use is released when that use ends. Goroutines may share it.
type Store[V Value] struct {
	limits Limits

	mu      sync.Mutex
	entries []*entry[V] // the last used comes last
}

type entry[V Value] struct {
	key     string
	value   V
	users   int
	dropped bool
	expiry  *time.Timer
}

// NewStore returns an empty Store.
func NewStore[V Value](limits Limits) *Store[V] { return &Store[V]{limits: limits} }

// Find returns the last used value of a key that suits. If there is one, the caller calls done when it has read it.
func (s *Store[V]) Find(key string, suits func(V) bool) (value V, done func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.find(key, suits)
}

func (s *Store[V]) find(key string, suits func(V) bool) (value V, done func(), ok bool) {
	for i, e := range slices.Backward(s.entries) {
		if e.key == key && suits(e.value) {
			s.entries = append(slices.Delete(s.entries, i, i+1), e)
			return e.value, s.use(e), true
		}
	}
	return value, nil, false
}

// FindOrAdd is Find, but adds a fresh value if it finds none. Otherwise it releases that one.
func (s *Store[V]) FindOrAdd(key string, suits func(V) bool, fresh V) (value V, done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value, done, ok := s.find(key, suits); ok {
		fresh.Release()
		return value, done
	}
	e := &entry[V]{key: key, value: fresh}
	e.expiry = time.AfterFunc(s.limits.Idle, func() { s.Drop(func(v V) bool { return Value(v) == Value(fresh) }) })
	s.entries = append(s.entries, e)
	return fresh, s.use(e)
}

func (s *Store[V]) use(e *entry[V]) (done func()) {
	e.users++
	e.expiry.Reset(s.limits.Idle)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		e.users--
		e.releaseIfUnused()
		s.trim() // the value may have grown
	}
}

func (s *Store[V]) trim() {
	var bytes int64
	for _, e := range s.entries {
		bytes += e.value.Size()
	}
	for len(s.entries) > s.limits.Values || len(s.entries) > 0 && bytes > s.limits.Bytes {
		bytes -= s.entries[0].value.Size()
		s.entries[0].drop()
		s.entries = slices.Delete(s.entries, 0, 1)
	}
}

// Drop drops the values that picks accepts.
func (s *Store[V]) Drop(picks func(V) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		if picks(e.value) {
			e.drop()
		}
	}
	s.entries = slices.DeleteFunc(s.entries, func(e *entry[V]) bool { return e.dropped })
}

func (e *entry[V]) drop() {
	e.dropped = true
	e.expiry.Stop()
	e.releaseIfUnused()
}

func (e *entry[V]) releaseIfUnused() {
	if e.dropped && e.users == 0 {
		e.value.Release()
	}
}
