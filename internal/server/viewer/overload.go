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
	// A larger request takes a turn before it is read, since queries and forms are held in memory and parsed.
	smallRequest = 64 << 10
)

// A gate lets a fixed number of requests run at once.
type gate struct {
	slots   chan struct{}
	waiting atomic.Int64
	left    atomic.Pointer[time.Time] // when a request last ended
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

func (g *gate) leave() {
	g.left.Store(new(time.Now()))
	<-g.slots
}

// Querying reports whether a query is running, or one ended so lately that the next may follow.
func (v *Viewer) Querying() bool {
	left := v.reads.left.Load()
	return len(v.reads.slots) > 0 || left != nil && time.Since(*left) < 100*time.Millisecond
}

type hasTurnKey struct{}

// inTurn serves a request, and bounds how many large ones from readers are in memory.
// A page's own calls are part of its turn.
func (v *Viewer) inTurn(needs role, serve handler, w http.ResponseWriter, r *http.Request) error {
	small := r.ContentLength >= 0 && r.ContentLength+int64(len(r.URL.RawQuery)) <= smallRequest
	if small || needs == writer || isOwner(r) || r.Context().Value(hasTurnKey{}) != nil {
		return serve(w, r)
	}
	if err := v.large.enter(r.Context()); err != nil {
		return err
	}
	defer v.large.leave()
	return serve(w, r.WithContext(context.WithValue(r.Context(), hasTurnKey{}, true)))
}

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
