package frontier

import (
	"sync"
	"time"
)

// A group lets many goroutines share one trip to the catalog. Their requests gather while a
// trip is under way, and go together in the next. Once a trip has failed, all later ones do.
type group[T any] struct {
	run func([]T) error
	// gap, if set, returns the least time from the start of a trip with n requests to the start of the next.
	gap func(n int) time.Duration

	trips sync.WaitGroup
	// notBefore and err belong to the one goroutine that makes trips.
	notBefore time.Time
	err       error

	mu      sync.Mutex
	next    *trip[T]
	running bool
}

type trip[T any] struct {
	requests []T
	done     chan struct{}
	err      error
}

// do returns once a request has been served.
func (g *group[T]) do(request T) error {
	t := g.add(request)
	<-t.done
	return t.err
}

// add is do without the wait.
func (g *group[T]) add(request T) *trip[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.next == nil {
		g.next = &trip[T]{done: make(chan struct{})}
	}
	g.next.requests = append(g.next.requests, request)
	if !g.running {
		g.running = true
		g.trips.Go(g.travel)
	}
	return g.next
}

func (g *group[T]) travel() {
	for more := true; more; {
		time.Sleep(time.Until(g.notBefore))
		g.mu.Lock()
		t := g.next
		g.next = nil
		g.mu.Unlock()

		if g.gap != nil {
			g.notBefore = time.Now().Add(g.gap(len(t.requests)))
		}
		if g.err == nil {
			g.err = g.run(t.requests)
		}
		t.err = g.err
		close(t.done)

		g.mu.Lock()
		g.running = g.next != nil
		more = g.running
		g.mu.Unlock()
	}
}
