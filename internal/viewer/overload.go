package viewer

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// A request waits this long for its turn, and so many may wait for each that runs.
	maxWait        = 10 * time.Second
	waitingPerSlot = 32
	// stallTimeout is how long a client may send or take nothing in mid-body.
	stallTimeout = time.Minute
)

// A gate lets a fixed number of requests run at once.
type gate struct {
	slots   chan struct{}
	waiting atomic.Int64
}

func newGate(slots int) *gate { return &gate{slots: make(chan struct{}, slots)} }

// enter waits for a turn, which leave ends.
func (g *gate) enter(ctx context.Context) error {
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
	return refuse(http.StatusServiceUnavailable, "the server is busy with %d requests of this kind: try again shortly", cap(g.slots))
}

func (g *gate) leave() { <-g.slots }

// A patientBody allows a request any time, as long as it keeps coming.
type patientBody struct {
	io.ReadCloser
	connection *http.ResponseController
}

func (b *patientBody) Read(p []byte) (int, error) {
	_ = b.connection.SetReadDeadline(time.Now().Add(stallTimeout))
	n, err := b.ReadCloser.Read(p)
	_ = b.connection.SetReadDeadline(time.Time{})
	return n, err
}
