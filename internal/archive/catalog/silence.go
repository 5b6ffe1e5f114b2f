package catalog

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// failIfSilent makes a call fail when the server has frozen or is cut off. A statement may rightly
// take long, so it has no time limit. Instead, each time that it has waited as long as a new
// connection may take, one is tried, and if the server does not answer that either, the call fails.
func failIfSilent(config *pgconn.Config) {
	probe := config.Copy()
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := probe.DialFunc(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &watchedConn{Conn: conn, probe: probe}, nil
	}
}

type watchedConn struct {
	net.Conn
	probe *pgconn.Config
}

func (c *watchedConn) Read(p []byte) (int, error)  { return c.watch(c.Conn.Read, p) }
func (c *watchedConn) Write(p []byte) (int, error) { return c.watch(c.Conn.Write, p) }

func (c *watchedConn) watch(transfer func([]byte) (int, error), p []byte) (int, error) {
	var done atomic.Bool
	timer := time.AfterFunc(c.probe.ConnectTimeout, func() {
		for ; !done.Load(); time.Sleep(c.probe.ConnectTimeout) {
			if !c.serverAnswers() && !done.Load() {
				_ = c.Close()
			}
		}
	})
	n, err := transfer(p)
	done.Store(true)
	timer.Stop()
	return n, err
}

// serverAnswers counts a refusal, as for too many connections, as an answer.
func (c *watchedConn) serverAnswers() bool {
	conn, err := pgconn.ConnectConfig(context.Background(), c.probe)
	if err == nil {
		_ = conn.Close(context.Background())
	}
	_, refused := errors.AsType[*pgconn.PgError](err)
	return err == nil || refused
}
