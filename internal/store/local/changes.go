package local

import (
	"sort"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
)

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

// note records a commit: the earliest event time of its versions, and the predicates that it changed.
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
	c.earliest = append(c.earliest, eventMark{position, earliest})
	if len(c.earliest) > maxMarks {
		c.earliest[maxMarks/2].time = c.earliest[0].time
		c.earliest = c.earliest[:copy(c.earliest, c.earliest[maxMarks/2:])]
	}
}

// reset says that nothing is known of the commits up to a position.
func (c *changes) reset(upTo uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.knownFrom = upTo
}

func (c *changes) unchanged(since uint64, r snapshot.ReadSet) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	switch {
	case since < c.knownFrom:
		return false
	case !r.AsOf.IsZero():
		i := sort.Search(len(c.earliest), func(i int) bool { return c.earliest[i].position > since })
		return i == len(c.earliest) || c.earliest[i].time > r.AsOf.UnixMicro()
	case r.AllPredicates:
		return c.last <= since
	}
	for _, predicate := range r.Predicates {
		if c.predicates[xxh3.Hash(predicate)] > since {
			return false
		}
	}
	return true
}
