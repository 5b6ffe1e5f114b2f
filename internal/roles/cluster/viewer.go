package cluster

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/server/listen"
	"github.com/lodestone/lodestone/internal/server/viewer"
)

// HTTPConfig says how a member serves the HTTP interface.
type HTTPConfig struct {
	Listener net.Listener
	// Viewer is completed with the cluster's parts.
	Viewer viewer.Config
	// Crawl says how remote JSON-LD contexts are fetched.
	Crawl crawl.Options
}

// RunViewer serves the HTTP interface until ctx ends.
func RunViewer(ctx context.Context, config Config, front HTTPConfig) error {
	m, err := Join(ctx, config, Identity{Role: memberdb.RoleViewer, Address: front.Listener.Addr().String()})
	if err != nil {
		return err
	}
	defer m.Leave()
	conn, err := m.DialNATS(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	a, err := m.OpenArchive(ctx, conn, "")
	if err != nil {
		return err
	}
	// Queries need no catalog, so a viewer stays in its balancer while Postgres is away.
	front.Viewer.Health = func(context.Context) error { return NATSHealth(conn) }
	m.SetState("serving")
	return errors.Join(a.Serve(ctx, front), a.Close())
}

// Serve serves the HTTP interface until ctx ends, or the captures can no longer be written.
func (a *Stores) Serve(ctx context.Context, front HTTPConfig) error {
	contexts, err := crawler.NewWorker(&a.Archive, front.Crawl)
	if err != nil {
		return err
	}
	defer contexts.Close()
	config := front.Viewer
	config.Network = front.Crawl
	config.Archive, config.Cluster, config.FetchContext = &a.Archive, a.Status, contexts.ContextFetcher()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		// Once a write has failed, all later ones do. Only a new process mends that, and Close says why.
		for retry.Sleep(ctx, time.Second) == nil && a.Captures.Sync() == nil {
			continue
		}
		stop()
	}()
	return listen.Serve(ctx, front.Listener, viewer.New(config))
}
