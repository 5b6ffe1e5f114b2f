// Package cache keeps the answers to queries, for as long as no commit can have
// changed them. It is never stale: each answer is checked against the store as it
// is handed out, so answers outlast the commits that touch other predicates.
package cache

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"github.com/lodestone/lodestone/rdfstore"
)

// An Answer is a whole result, as it is sent. Nobody may change one that was kept.
type Answer struct {
	Body      []byte
	MediaType string
	Encoding  string // its Content-Encoding, if any
	// Epoch and Reading say what the answer was drawn from.
	Epoch   rdfstore.Epoch
	Reading rdfstore.ReadSet

	validAt rdfstore.Epoch // the latest at which it is known to have held
}

// A Cache holds answers by key. Goroutines may share it.
type Cache struct {
	store   *rdfstore.Store
	answers *otter.Cache[string, *Answer]
	largest int

	mu      sync.Mutex
	pending map[string]*Ticket

	hits, misses, stale, shared atomic.Int64
}

// New returns a cache of about so many bytes for the answers from a store.
func New(store *rdfstore.Store, bytes int64) *Cache {
	const overhead, maxAnswer = 256, 64 << 20
	return &Cache{
		store: store, largest: int(min(bytes/8, maxAnswer)), pending: make(map[string]*Ticket),
		answers: otter.Must(&otter.Options[string, *Answer]{
			MaximumWeight: uint64(max(bytes, 1)),
			Weigher:       func(key string, a *Answer) uint32 { return uint32(overhead + 2*len(key) + cap(a.Body)) },
		}),
	}
}

// Largest returns the size of the largest body that is kept.
func (c *Cache) Largest() int { return c.largest }

// A Ticket tells its holder to evaluate a query. Others who ask the same may wait for that answer.
type Ticket struct {
	// Stale is set if the cache had an answer that a commit has outdated.
	Stale bool

	cache     *Cache
	key       string
	asked     rdfstore.Epoch
	done      chan struct{} // nil if nobody can wait for it
	answer    *Answer
	abandoned bool
}

// Get returns the answer for a key, waiting if it is being evaluated, or else a
// Ticket, on which the caller must call Keep, Pass or Abandon.
func (c *Cache) Get(ctx context.Context, key string) (*Answer, *Ticket, error) {
	asked := c.store.Now().Epoch()
	isValid := func(a *Answer) bool {
		return a.validAt.Generation == asked.Generation && a.validAt.Position >= asked.Position || c.store.Unchanged(a.validAt, a.Reading)
	}
	for {
		answer, found := c.answers.GetIfPresent(key)
		if found && isValid(answer) {
			c.hits.Add(1)
			return answer, nil, nil
		}
		ticket := &Ticket{Stale: found, cache: c, key: key, asked: asked}
		leader := c.join(ticket, answer)
		if leader == ticket {
			return nil, c.count(ticket), nil
		}
		if leader == nil {
			continue
		}
		select {
		case <-leader.done:
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		}
		if leader.answer != nil && isValid(leader.answer) {
			c.hits.Add(1)
			c.shared.Add(1)
			return leader.answer, nil, nil
		}
		if leader.answer == nil && !leader.abandoned {
			return nil, c.count(ticket), nil
		}
	}
}

// join returns the evaluation that is under way, which is t if there was none.
// It returns nil if one has just replaced the answer that the caller saw.
func (c *Cache) join(t *Ticket, seen *Answer) *Ticket {
	c.mu.Lock()
	defer c.mu.Unlock()
	if leader := c.pending[t.key]; leader != nil {
		return leader
	}
	if answer, _ := c.answers.GetIfPresent(t.key); answer != seen {
		return nil
	}
	t.done, c.pending[t.key] = make(chan struct{}), t
	return t
}

func (c *Cache) count(t *Ticket) *Ticket {
	c.misses.Add(1)
	if t.Stale {
		c.stale.Add(1)
	}
	return t
}

// Keep ends the ticket with a whole answer, and reports whether it was small enough to keep.
func (t *Ticket) Keep(a *Answer) bool {
	a.validAt = a.Epoch
	if a.Reading.Pinned {
		a.validAt = t.asked
	}
	kept := len(a.Body) <= t.cache.largest
	if kept {
		t.cache.answers.Set(t.key, a)
	}
	t.end(a, false)
	return kept
}

// Pass ends the ticket with nothing that can be shared. Those who wait evaluate for themselves.
func (t *Ticket) Pass() { t.end(nil, false) }

// Abandon ends the ticket unfinished, so that one of those who wait takes over.
// Once a ticket has ended, it does nothing.
func (t *Ticket) Abandon() { t.end(nil, true) }

func (t *Ticket) end(a *Answer, abandoned bool) {
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	if t.cache.pending[t.key] == t {
		delete(t.cache.pending, t.key)
		t.answer, t.abandoned = a, abandoned
		close(t.done)
	}
}

// Clear drops every answer.
func (c *Cache) Clear() { c.answers.InvalidateAll() }

// Stats count what a cache has done, and what it holds.
type Stats struct {
	Hits, Misses int64
	Shared       int64 // hits on an answer that was being evaluated
	Stale        int64 // misses on an answer that a commit had outdated
	Answers      int64
	Bytes        int64
}

// Stats returns the cache's counts.
func (c *Cache) Stats() Stats {
	c.answers.CleanUp()
	return Stats{
		Hits: c.hits.Load(), Misses: c.misses.Load(), Shared: c.shared.Load(), Stale: c.stale.Load(),
		Answers: int64(c.answers.EstimatedSize()), Bytes: int64(c.answers.WeightedSize()),
	}
}
