package socket

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
)

// A Server serves other commands on the folder's socket. A connection carries one
// request, and starts with a byte of greeting, which promises an answer. So a
// command that is not greeted knows that nothing was done, and can ask the next holder.
type Server struct {
	server   *http.Server
	socket   net.Listener
	closed   chan struct{}
	arriving sync.WaitGroup // the connections that were greeted, and whose requests have not begun
	arrived  sync.Map       // for each connection, the function that counts it out of those
}

type arrivalKey struct{}

// Serve serves the socket of the data folder dir, which this process holds.
func Serve(dir string, handler http.Handler) (*Server, error) {
	socket, err := listen(datafolder.TempDir(dir))
	if err != nil {
		return nil, fmt.Errorf("opening the archive's socket: %w", err)
	}
	s := &Server{socket: socket, closed: make(chan struct{})}
	s.server = &http.Server{
		ReadHeaderTimeout: time.Minute,
		ConnContext:       s.greet,
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				arrive, _ := s.arrived.LoadAndDelete(conn)
				arrive.(func())()
			}
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Context().Value(arrivalKey{}).(func())()
			handler.ServeHTTP(w, r)
		}),
	}
	go func() {
		defer close(s.closed)
		_ = s.server.Serve(socket)
	}()
	return s, nil
}

func (s *Server) greet(ctx context.Context, conn net.Conn) context.Context {
	s.arriving.Add(1)
	arrive := sync.OnceFunc(s.arriving.Done)
	s.arrived.Store(conn, arrive)
	_, _ = conn.Write([]byte{'\n'}) // if it has left, reading from it fails too
	return context.WithValue(ctx, arrivalKey{}, arrive)
}

// Close lets the requests finish until ctx ends.
func (s *Server) Close(ctx context.Context) {
	_ = s.socket.Close()
	<-s.closed
	defer context.AfterFunc(ctx, func() { _ = s.server.Close() })()
	s.arriving.Wait() // Shutdown would drop their requests
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close()
	}
}
