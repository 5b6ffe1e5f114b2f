package query

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
)

const (
	// maxWait is how long a request waits for its turn.
	maxWait = 10 * time.Second
	// waitingPerSlot is how many requests may wait for each one that runs.
	waitingPerSlot = 32
)

// A Gate lets a fixed number of requests run at once.
type Gate struct {
	slots    chan struct{}
	waiting  atomic.Int64
	lastLeft atomic.Pointer[time.Time] // when a request last ended
}

// NewGate returns a Gate for so many requests.
func NewGate(slots int) *Gate { return &Gate{slots: make(chan struct{}, slots)} }

// Enter waits for a turn, which Leave ends. If too many wait, or for too long, it fails with status 503.
func (g *Gate) Enter(ctx context.Context) error {
	select {
	case g.slots <- struct{}{}:
		return nil
	default:
	}
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) <= int64(waitingPerSlot*cap(g.slots)) {
		select {
		case g.slots <- struct{}{}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(maxWait):
		}
	}
	return api.Errorf(http.StatusServiceUnavailable, "the server is busy with %d requests of this kind: try again shortly", cap(g.slots))
}

// Leave ends a turn.
func (g *Gate) Leave() {
	g.lastLeft.Store(new(time.Now()))
	<-g.slots
}

// Running returns the number of requests that have a turn.
func (g *Gate) Running() int64 { return int64(len(g.slots)) }

// Waiting returns the number of requests that wait for one.
func (g *Gate) Waiting() int64 { return g.waiting.Load() }

// Busy reports whether a request is running, or one ended so lately that the next may follow.
func (g *Gate) Busy() bool {
	left := g.lastLeft.Load()
	return len(g.slots) > 0 || left != nil && time.Since(*left) < 100*time.Millisecond
}
