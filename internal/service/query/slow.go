package query

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
)

const (
	// A client is slow if one write to it takes this long.
	slowWrite = 20 * time.Millisecond
	// asidePerSlot is how many slow clients are waited for at once, for each request that runs.
	asidePerSlot = 16
)

// Yielding returns a writer to a client, for a request that has a turn. While the client
// is slow to read, the turn goes to others, so that slow readers cannot hold up queries.
func (g *Gate) Yielding(ctx context.Context, client io.Writer) io.Writer {
	return &yieldingWriter{gate: g, ctx: ctx, client: client}
}

type yieldingWriter struct {
	gate   *Gate
	ctx    context.Context
	client io.Writer
	err    error // once it is set, the request may have no turn to give up
}

func (w *yieldingWriter) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	stepped := make(chan bool, 1)
	timer := time.AfterFunc(slowWrite, func() { stepped <- w.gate.stepAside() })
	n, err := w.client.Write(p)
	if timer.Stop() {
		return n, err
	}
	if w.err = err; <-stepped {
		w.err = w.gate.stepBack(w.ctx, err)
	} else if err == nil {
		w.err = api.Errorf(http.StatusServiceUnavailable, "the server has too many clients that read slowly: try again later")
	}
	return n, w.err
}

// stepAside gives up a turn, unless too many requests have.
func (g *Gate) stepAside() bool {
	if g.aside.Add(1) > int64(cap(g.unheld)) {
		g.aside.Add(-1)
		return false
	}
	<-g.slots
	return true
}

// stepBack waits for a turn again, unless the request has failed. Either way it must still call Leave.
func (g *Gate) stepBack(ctx context.Context, failure error) error {
	if failure == nil {
		select {
		case g.slots <- struct{}{}:
			g.aside.Add(-1)
			return nil
		case <-ctx.Done():
			failure = context.Cause(ctx)
		}
	}
	g.unheld <- struct{}{}
	return failure
}
