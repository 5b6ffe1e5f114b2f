package rdfstore

import (
	"sort"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/rdf"
)

// A Reading says what part of the store an answer was drawn from.
type Reading struct {
	// AsOf is the event time that was read; zero for the present.
	AsOf time.Time
	// Predicates are those whose triples were read, unless AllPredicates is set.
	Predicates    []rdf.Term
	AllPredicates bool
	// Pinned says that a given epoch was read, which nothing but Forget can change.
	Pinned bool
}

// Unchanged reports whether what was read at an epoch would surely read the same now.
func (s *Store) Unchanged(since Epoch, r Reading) bool {
	if now := s.Now().epoch; since.Generation != now.Generation || since == now {
		return since == now
	}
	if r.Pinned {
		r.AsOf = time.Date(-1, 1, 1, 0, 0, 0, 0, time.UTC) // before every event
	}
	if s.cluster != nil {
		return s.cluster.unchanged(since, r)
	}
	return s.changes.unchanged(since, r)
}

func (c *changes) unchanged(since Epoch, r Reading) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	switch {
	case since.Position < c.knownFrom:
		return false
	case !r.AsOf.IsZero():
		i := sort.Search(len(c.earliest), func(i int) bool { return c.earliest[i].position > since.Position })
		return i == len(c.earliest) || c.earliest[i].time > r.AsOf.UnixMicro()
	case r.AllPredicates:
		return c.last <= since.Position
	}
	for _, predicate := range r.Predicates {
		if c.predicates[xxh3.Hash(predicate)] > since.Position {
			return false
		}
	}
	return true
}

// changes remembers what commits have touched. It is told of a commit before
// that is published, and where it forgets, it errs toward "changed".
type changes struct {
	mu         sync.RWMutex
	knownFrom  uint64
	last       uint64            // the last position at which the present changed
	predicates map[uint64]uint64 // the same for each predicate, by its hash
	// earliest gives the earliest event time of the commits from each position
	// on. Both its fields ascend.
	earliest []eventMark
}

type eventMark struct {
	position uint64
	time     int64
}

func (c *changes) note(position uint64, earliest int64, predicates []rdf.Term) {
	const maxPredicates, maxMarks = 1 << 20, 1 << 12
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.predicates == nil || len(c.predicates) > maxPredicates {
		c.knownFrom, c.predicates = max(c.knownFrom, c.last), make(map[uint64]uint64)
	}
	for _, predicate := range predicates {
		c.predicates[xxh3.Hash(predicate)], c.last = position, position
	}
	for len(c.earliest) > 0 && c.earliest[len(c.earliest)-1].time >= earliest {
		c.earliest = c.earliest[:len(c.earliest)-1]
	}
	if c.earliest = append(c.earliest, eventMark{position, earliest}); len(c.earliest) > maxMarks {
		c.earliest[maxMarks/2].time = c.earliest[0].time
		c.earliest = c.earliest[:copy(c.earliest, c.earliest[maxMarks/2:])]
	}
}

// forget says that nothing is known of the commits up to a position.
func (c *changes) forget(upTo uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.knownFrom = upTo
}
