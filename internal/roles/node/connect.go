package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/server/socket"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdfstore"
)

// handoverTime is how long a folder may be locked with nobody on its socket, as
// it is while its holder starts or ends.
const handoverTime = 2 * time.Minute

// A Connection is a command's way to an archive.
type Connection struct {
	*api.Client
	// Node is set if the archive is in this process, as it may come to be with any request.
	Node *Node
}

// Connect opens a data folder or, if another process holds it, connects to that.
func Connect(ctx context.Context, dir string, opts Options) (*Connection, error) {
	n, conn, err := openOrDial(ctx, dir, opts)
	switch {
	case err != nil:
		return nil, err
	case n != nil:
		return &Connection{Client: n.Client(), Node: n}, nil
	}
	c := &Connection{Client: &api.Client{URL: "http://localhost"}}
	c.Transport = &holderTransport{dir: dir, opts: opts, connection: c}
	return c, conn.Close()
}

// openOrDial returns a node on a folder, or else a connection on which its holder will answer a request.
func openOrDial(ctx context.Context, dir string, opts Options) (*Node, net.Conn, error) {
	for start := time.Now(); ; {
		n, err := Open(ctx, dir, opts)
		if !errors.Is(err, rdfstore.ErrInUse) {
			return n, nil, err
		}
		conn, dialErr := socket.Dial(ctx, dir)
		if dialErr == nil {
			return nil, conn, nil
		}
		if time.Since(start) > handoverTime || errors.Is(dialErr, fs.ErrPermission) {
			return nil, nil, fmt.Errorf("%w, and it cannot be reached: %w", err, dialErr)
		}
		if err := retry.Sleep(ctx, 20*time.Millisecond); err != nil {
			return nil, nil, err
		}
	}
}

// A holderTransport takes requests to whoever holds a folder. If that process has ended, it takes the folder over.
type holderTransport struct {
	dir  string
	opts Options

	mu         sync.Mutex
	connection *Connection
	begun      bool
}

func (t *holderTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	n, conn, err := t.holder(r.Context())
	switch {
	case err != nil:
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	case n != nil:
		return n.Client().Transport.RoundTrip(r)
	}
	once := &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		DisableKeepAlives: true, DisableCompression: true,
	}
	reply, err := once.RoundTrip(r)
	if err != nil {
		conn.Close()
	}
	return reply, err
}

func (t *holderTransport) holder(ctx context.Context) (_ *Node, conn net.Conn, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.connection.Node != nil {
		return t.connection.Node, nil, nil
	}
	// A reader that is following something would map the folder, and never see it change.
	if conn, err = socket.Dial(ctx, t.dir); err != nil && (!t.opts.Archive.ToRead || !t.begun) {
		t.connection.Node, conn, err = openOrDial(ctx, t.dir, t.opts)
	}
	t.begun = true
	return t.connection.Node, conn, err
}

// Close ends the connection, and the node if it is in this process.
func (c *Connection) Close(ctx context.Context) error {
	if transport, ok := c.Transport.(*http.Transport); ok {
		transport.CloseIdleConnections()
	}
	if c.Node == nil {
		return nil
	}
	return c.Node.Close(ctx)
}
