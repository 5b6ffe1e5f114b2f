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
	tries    chan struct{} // for short work that overtakes the queue
	aside    atomic.Int64  // requests that have given up their turn while their client is slow
	unheld   chan struct{} // one for each of those that ended before it had a turn again
	waiting  atomic.Int64
	lastLeft atomic.Pointer[time.Time] // when a request last ended
}

// NewGate returns a Gate for so many requests.
func NewGate(slots int) *Gate {
	return &Gate{slots: make(chan struct{}, slots), tries: make(chan struct{}, slots), unheld: make(chan struct{}, asidePerSlot*slots)}
}

// Enter waits for a turn, which Leave ends. If too many wait, or for too long, it fails with status 503.
func (g *Gate) Enter(ctx context.Context) error {
	_, err := g.enterOrTry(ctx, nil)
	return err
}

// enterOrTry is Enter, but while it waits it runs try once, if that is not nil. If try
// reports that it has done the work, the request needs no turn, and gets none.
func (g *Gate) enterOrTry(ctx context.Context, try func() bool) (entered bool, err error) {
	select {
	case g.slots <- struct{}{}:
		return true, nil
	default:
	}
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > int64(waitingPerSlot*cap(g.slots)) {
		return false, g.busyError()
	}
	var tries chan struct{}
	if try != nil {
		tries = g.tries
	}
	for timeout := time.After(maxWait); ; tries = nil {
		select {
		case g.slots <- struct{}{}:
			return true, nil
		case tries <- struct{}{}:
			if g.runTry(try) {
				return false, nil
			}
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-timeout:
			return false, g.busyError()
		}
	}
}

func (g *Gate) runTry(try func() bool) bool {
	defer func() { <-g.tries }()
	return try()
}

func (g *Gate) busyError() error {
	return api.Errorf(http.StatusServiceUnavailable, "the server is busy with %d requests of this kind: try again shortly", cap(g.slots))
}

// Leave ends a turn.
func (g *Gate) Leave() {
	g.lastLeft.Store(new(time.Now()))
	select {
	case <-g.unheld:
		g.aside.Add(-1)
	default:
		<-g.slots
	}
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
