// Package listen serves HTTP on a port, with bounds on connections and on slow clients.
package listen

import (
	"context"
	"net"
	"net/http"
	"time"
)

// drainTime is how long requests may go on once a server is told to stop.
const drainTime = 5 * time.Second

// Serve serves a handler until ctx ends, and then lets its requests finish for a moment.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := limitConnections(&http.Server{Handler: handler, ReadHeaderTimeout: 20 * time.Second, IdleTimeout: 2 * time.Minute})
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if server.Shutdown(drain) != nil {
		_ = server.Close()
	}
	<-failed
	return nil
}
