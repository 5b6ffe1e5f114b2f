package node

import (
	"context"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/service/watch"
)

// watches are a node's standing queries. They outlast its other work, so that
// they can catch up with it. The nil value has nothing to do.
type watches struct {
	engine      *watch.Engine
	end         func() error
	onSlowClose func()
}

func (n *Node) startWatches() *watches {
	opts := n.opts.Watches
	opts.Network = n.opts.Crawl
	ctx, cancel := context.WithCancel(context.Background())
	engine, ended := watch.NewEngine(&n.Folder.Archive, opts), make(chan error, 1)
	go func() { ended <- engine.Run(ctx) }()
	end := sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	return &watches{engine, end, n.opts.OnSlowClose}
}

func (w *watches) catchUp(ctx context.Context) {
	const noticeable = 2 * time.Second
	if w == nil {
		return
	}
	if w.onSlowClose != nil {
		defer time.AfterFunc(noticeable, w.onSlowClose).Stop()
	}
	w.engine.CatchUp(ctx)
}

func (w *watches) stop() error {
	if w == nil {
		return nil
	}
	return w.end()
}
