package node

import (
	"context"

	"github.com/lodestone/lodestone/internal/standing"
)

// startWatches runs the standing queries. They outlast the node's other work:
// stop lets them catch up with it, for as long as its context allows.
func (n *Node) startWatches() (stop func(context.Context) error) {
	opts := n.opts.Watches
	opts.Network = n.opts.Crawl
	engine, ended := standing.NewEngine(&n.Archive.Pipeline, opts), make(chan error, 1)
	running, cancel := context.WithCancel(context.Background())
	go func() { ended <- engine.Run(running) }()
	return func(ctx context.Context) error {
		engine.Settle(ctx)
		cancel()
		return <-ended
	}
}
