package bench

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/server/listen"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

// queryTimeout is longer than a server's, so that a slow query gives a figure.
const queryTimeout = 10 * time.Minute

func (b *Bench) folder(name string) string { return filepath.Join(b.scratch, name) }

// withArchive opens a temporary archive for use, and returns its size once it is closed again.
func (b *Bench) withArchive(ctx context.Context, name string, opts node.Options, use func(*node.Node) error) (bytes int64, err error) {
	opts.Viewer.QueryTimeout = queryTimeout
	n, err := node.Open(ctx, b.folder(name), opts)
	if err != nil {
		return 0, err
	}
	err = use(n)
	b.announce("closing the archive")
	err = errors.Join(err, n.Close(ctx))
	return n.Folder.Size(), err
}

// withServer is holding, with the archive served on loopback as well.
func (b *Bench) withServer(ctx context.Context, name string, cacheSize int64, use func(*api.Client) error) (bytes int64, err error) {
	return b.withArchive(ctx, name, node.Options{Viewer: viewer.Config{CacheSize: cacheSize}}, func(n *node.Node) error {
		return onLoopback(ctx, n.Viewer, func(url string) error { return withClient(url, use) })
	})
}

func withClient(url string, use func(*api.Client) error) error {
	transport := &http.Transport{DisableCompression: true}
	defer transport.CloseIdleConnections()
	return use(&api.Client{Transport: transport, URL: url})
}

func sharded(shards int) node.Options {
	return node.Options{Archive: datafolder.Options{Shards: shards}}
}

// onLoopback serves a handler while use runs.
func onLoopback(ctx context.Context, handler http.Handler, use func(url string) error) error {
	return serveAt(ctx, anyLoopbackPort, handler, use)
}

const anyLoopbackPort = "127.0.0.1:0"

func serveAt(ctx context.Context, address string, handler http.Handler, use func(url string) error) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error)
	go func() { served <- listen.Serve(ctx, listener, handler) }()
	err = use("http://" + listener.Addr().String())
	stop()
	return errors.Join(err, <-served)
}

func status(ctx context.Context, c *api.Client) (api.Status, error) {
	return client.Client{HTTP: c}.Status(ctx, api.Moment{})
}
