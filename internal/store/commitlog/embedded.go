package commitlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// embeddedTimeout is how long the embedded server may take to start or to acknowledge.
const embeddedTimeout = 2 * time.Minute

// Embedded starts a server that keeps the log in dir and listens on no port.
// The shards have applied the log up to positions from oldest to newest; it is
// an error if it does not go on from there.
func Embedded(ctx context.Context, dir string, oldest, newest uint64) (_ *Log, err error) {
	srv, err := server.NewServer(&server.Options{
		ServerName:         "lodestone",
		DontListen:         true,
		NoLog:              true,
		NoSigs:             true,
		JetStream:          true,
		StoreDir:           dir,
		SyncAlways:         true,
		JetStreamMaxMemory: 64 << 20,
		JetStreamMaxStore:  2 * maxBytes,
		MaxPending:         512 << 20,
		WriteDeadline:      embeddedTimeout,
	})
	if err != nil {
		return nil, err
	}
	stop := func() {
		srv.Shutdown()
		srv.WaitForShutdown()
	}
	defer func() {
		if err != nil {
			stop()
			err = fmt.Errorf("opening the commit log in %s: %w", dir, err)
		}
	}()
	broken, fail := context.WithCancelCause(context.Background())
	srv.SetLogger(failureLogger{fail}, false, false)
	srv.Start()
	if cause := context.Cause(broken); cause != nil {
		return nil, cause
	}
	if !srv.ReadyForConnections(embeddedTimeout) {
		return nil, errors.New("its server did not start")
	}
	conn, err := nats.Connect("", nats.InProcessServer(srv), nats.Timeout(embeddedTimeout), nats.NoReconnect())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, embeddedTimeout)
	defer cancel()
	defer context.AfterFunc(broken, cancel)()
	log, err := attach(ctx, conn, oldest, newest)
	if err != nil {
		conn.Close()
		return nil, cmp.Or(context.Cause(broken), err)
	}
	log.broken = broken
	log.stop = func() {
		conn.Close()
		stop()
	}
	return log, nil
}
