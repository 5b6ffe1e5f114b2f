package node

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// guests serves other commands on the folder's socket. A connection carries one
// request, and starts with a byte of greeting, which promises an answer. So a
// guest that is not greeted knows that nothing was done, and can ask the next holder.
type guests struct {
	server   *http.Server
	socket   net.Listener
	closed   chan struct{}
	arriving sync.WaitGroup // the connections that were greeted, and whose requests have not begun
	arrived  sync.Map       // for each connection, the function that counts it out of those
}

type arrivalKey struct{}

func serveGuests(socket net.Listener, handler http.Handler) *guests {
	g := &guests{socket: socket, closed: make(chan struct{})}
	g.server = &http.Server{
		ReadHeaderTimeout: time.Minute,
		ConnContext:       g.greet,
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				arrive, _ := g.arrived.LoadAndDelete(conn)
				arrive.(func())()
			}
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Context().Value(arrivalKey{}).(func())()
			handler.ServeHTTP(w, r)
		}),
	}
	go func() {
		defer close(g.closed)
		_ = g.server.Serve(socket)
	}()
	return g
}

func (g *guests) greet(ctx context.Context, conn net.Conn) context.Context {
	g.arriving.Add(1)
	arrive := sync.OnceFunc(g.arriving.Done)
	g.arrived.Store(conn, arrive)
	_, _ = conn.Write([]byte{'\n'}) // if it has left, reading from it fails too
	return context.WithValue(ctx, arrivalKey{}, arrive)
}

// close lets the requests finish until ctx ends.
func (g *guests) close(ctx context.Context) {
	_ = g.socket.Close()
	<-g.closed
	defer context.AfterFunc(ctx, func() { _ = g.server.Close() })()
	g.arriving.Wait() // Shutdown would drop their requests
	if g.server.Shutdown(ctx) != nil {
		_ = g.server.Close()
	}
}

// awaitGreeting is the guest's side. It closes the connection if it fails.
func awaitGreeting(ctx context.Context, conn net.Conn) error {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		return errors.Join(err, conn.Close())
	}
	return nil
}
