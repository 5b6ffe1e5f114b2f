package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/api"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/rdfstore"
)

// handoverTime is how long a folder may be locked with nobody on its socket, as
// it is while its holder starts or ends.
const handoverTime = 2 * time.Minute

// A Connection is a command's way to an archive.
type Connection struct {
	*api.Client
	// Node is set if the archive is in this process.
	Node *Node
}

// Connect opens a data folder or, if another process holds it, connects to that.
func Connect(ctx context.Context, dir string, opts Options) (*Connection, error) {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return archive.Dial(ctx, dir) }
	for start := time.Now(); ; {
		n, err := Open(ctx, dir, opts)
		if err == nil {
			return &Connection{Client: n.Client(), Node: n}, nil
		}
		if !errors.Is(err, rdfstore.ErrInUse) {
			return nil, err
		}
		guest := &api.Client{Transport: &http.Transport{DialContext: dial, DisableCompression: true}, URL: "http://localhost"}
		probe, dialErr := dial(ctx, "", "")
		if dialErr == nil {
			return &Connection{Client: guest}, probe.Close()
		}
		if time.Since(start) > handoverTime || errors.Is(dialErr, fs.ErrPermission) {
			return nil, fmt.Errorf("%w, and it cannot be reached: %w", err, dialErr)
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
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
