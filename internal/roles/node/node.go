// Package node runs every role in one process, on one data folder: a cluster of one.
package node

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/server/socket"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/expire"
	"github.com/lodestone/lodestone/internal/service/repair"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/internal/service/watch"
)

// Options say what a node is for.
type Options struct {
	Archive datafolder.Options
	// Viewer is completed with the node's own parts.
	Viewer viewer.Config
	Crawl  crawl.Options
	// Watches is completed with Crawl.
	Watches watch.Options
	// OnSlowClose, if set, is called when Close has to wait for watches to catch up.
	OnSlowClose func()
	// Serving runs every job. Otherwise only those run that a command waits for.
	Serving bool
	// Warn, if set, hears why a serving node has stopped crawling.
	Warn func(error)
	// Repaired, if set, hears what had to be mended in the archive. Otherwise that is logged.
	Repaired repair.Report
	// Expire, unless it is zero, is carried out as time passes.
	Expire expire.Request
}

func (o Options) note(text string) {
	if o.Repaired == nil {
		slog.Warn(text)
	} else {
		o.Repaired(text)
	}
}

// A Node is an open archive and the roles that work on it.
type Node struct {
	Folder *datafolder.Folder
	Viewer *viewer.Viewer

	opts     Options
	socket   *socket.Server // nil if the archive is only read
	contexts *crawler.Worker
	watches  *watches // nil if the archive is only read

	ctx     context.Context // ends the background work; its cause says why
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	mu          sync.Mutex
	runningJobs map[crawl.JobID]bool
}

var errClosed = errors.New("the process that holds the archive is ending")

// Open opens a data folder. If it is held for writing, other commands are served on its socket.
func Open(ctx context.Context, dir string, opts Options) (*Node, error) {
	a, err := repair.Open(ctx, dir, opts.Archive, opts.note)
	if err != nil {
		return nil, err
	}
	n := &Node{Folder: a, opts: opts, runningJobs: make(map[crawl.JobID]bool)}
	n.ctx, n.cancel = context.WithCancelCause(context.Background())
	if err := n.start(); err != nil {
		return nil, errors.Join(err, n.Close(ctx))
	}
	return n, nil
}

func (n *Node) start() (err error) {
	config := n.opts.Viewer
	config.Archive, config.DiskUsage, config.Network = &n.Folder.Archive, n.Folder.Size, n.opts.Crawl
	if !n.opts.Serving {
		config.Attend, config.RunSources = n.startJob, n.runSources
	}
	if !n.Folder.Held {
		n.Viewer = viewer.New(config)
		return nil
	}
	if n.contexts, err = crawler.NewWorker(config.Archive, n.opts.Crawl); err != nil {
		return err
	}
	n.watches = n.startWatches()
	config.FetchContext, config.Health = n.contexts.ContextFetcher(), func(context.Context) error { return n.Folder.Captures.Sync() }
	n.Viewer = viewer.New(config)

	n.opts.Crawl.Querying = n.Viewer.Querying

	if n.socket, err = socket.Serve(n.Folder.Dir, n.Viewer.ForOwner()); err != nil {
		return err
	}
	if n.opts.Serving {
		n.running.Go(n.keepCrawling)
		n.running.Go(func() { sources.New(config.Archive, nil).Keep(n.ctx, n.warn) })
		n.running.Go(n.keepWritable)
	}
	if n.opts.Expire.OlderThan > 0 {
		n.running.Go(func() { expire.Keep(n.ctx, &n.Folder.Archive, n.opts.Expire, n.warn) })
	}
	return nil
}

// Client returns a client for the archive's own user.
func (n *Node) Client() *api.Client {
	return &api.Client{Transport: api.InProcess(n.Viewer.ForOwner()), URL: "http://localhost"}
}

// Close stops the work, lets the requests of other commands finish until ctx
// ends, and closes the archive.
func (n *Node) Close(ctx context.Context) error {
	n.mu.Lock()
	n.cancel(errClosed)
	n.mu.Unlock()
	n.watches.catchUp(ctx) // which may take long, so other commands are still served
	if n.socket != nil {
		n.socket.Close(ctx)
	}
	n.running.Wait()
	if n.contexts != nil {
		n.contexts.Close()
	}
	n.watches.catchUp(ctx)
	return errors.Join(n.watches.stop(), n.Folder.Close())
}
