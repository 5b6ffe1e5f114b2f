package listen

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/internal/base/openfiles"
)

const (
	// maxConnections are served at once. An eighth as many more are told that the server is busy.
	maxConnections = 4096
	// bodyTimeout is how long a body that no handler reads may take to arrive.
	bodyTimeout = time.Minute
)

// A connLimiter counts a server's connections, and turns away those that are too many.
type connLimiter struct {
	served, refused int64 // how many may be open of each kind
	open            atomic.Int64
}

type refusedKey struct{}

// limitConnections bounds the connections of a server.
func limitConnections(server *http.Server) *http.Server {
	all := int64(openfiles.Quarter(maxConnections + maxConnections/8))
	l := &connLimiter{served: all - all/9, refused: all / 9}
	server.ConnContext, server.ConnState, server.Handler = l.opened, l.stateChanged, l.wrap(server.Handler)
	return server
}

func (l *connLimiter) opened(ctx context.Context, conn net.Conn) context.Context {
	open := l.open.Add(1)
	if open > l.served+l.refused {
		conn.Close()
	}
	if open > l.served {
		return context.WithValue(ctx, refusedKey{}, true)
	}
	return ctx
}

func (l *connLimiter) stateChanged(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		l.open.Add(-1)
	}
}

func (l *connLimiter) wrap(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Body != http.NoBody {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
		}
		if r.Context().Value(refusedKey{}) == nil {
			handler.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Connection", "close")
		w.Header().Set("Retry-After", "2")
		http.Error(w, fmt.Sprintf("the server is busy with %d connections: try again shortly", l.served), http.StatusServiceUnavailable)
	})
}
