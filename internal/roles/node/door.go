package node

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
	// bodyPatience is how long a body that no handler reads may take to arrive.
	bodyPatience = time.Minute
)

// A door counts a server's connections, and turns away those that are too many.
type door struct {
	served, told int64
	open         atomic.Int64
}

type turnedAway struct{}

// withDoor bounds the connections of a server.
func withDoor(server *http.Server) *http.Server {
	all := int64(openfiles.Quarter(maxConnections + maxConnections/8))
	d := &door{served: all - all/9, told: all / 9}
	server.ConnContext, server.ConnState, server.Handler = d.enter, d.leave, d.guard(server.Handler)
	return server
}

func (d *door) enter(ctx context.Context, conn net.Conn) context.Context {
	open := d.open.Add(1)
	if open > d.served+d.told {
		conn.Close()
	}
	if open > d.served {
		return context.WithValue(ctx, turnedAway{}, true)
	}
	return ctx
}

func (d *door) leave(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		d.open.Add(-1)
	}
}

func (d *door) guard(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Body != http.NoBody {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyPatience))
		}
		if r.Context().Value(turnedAway{}) == nil {
			handler.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Connection", "close")
		w.Header().Set("Retry-After", "2")
		http.Error(w, fmt.Sprintf("the server is busy with %d connections: try again shortly", d.served), http.StatusServiceUnavailable)
	})
}
