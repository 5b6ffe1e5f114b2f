// Package controller is the role that accepts jobs and steers a cluster. Any
// number may run. The one that holds a lock in Postgres leads: it says how many
// workers are wanted, tends the commit log, starts the sources' runs, and runs the standing queries.
package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/roles/cluster"
	"github.com/lodestone/lodestone/internal/service/expire"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/internal/store/replicated"
)

// Config says what a controller does.
type Config struct {
	cluster.Config
	// Store is the shape of the store, if this controller is the one to found it.
	Store replicated.ClusterOptions
	// From, if set, is the data folder of an archive that a new cluster goes on from.
	From  string
	Front cluster.HTTPConfig
	// Expire, unless it is zero, is carried out as time passes, by the leader.
	Expire expire.Request
}

type controller struct {
	*cluster.Member
	stores  *cluster.Stores
	front   cluster.HTTPConfig
	expire  expire.Request
	leading atomic.Bool
}

// Run runs a controller until ctx ends.
func Run(ctx context.Context, config Config) error {
	m, err := cluster.Join(ctx, config.Config, cluster.Identity{Role: memberdb.RoleController, Address: config.Front.Listener.Addr().String()})
	if err != nil {
		return err
	}
	defer m.Leave()
	conn, err := m.DialNATS(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if config.From == "" {
		err = initStore(ctx, m, conn, config.Store)
	} else if err = importArchive(ctx, m, conn, config.From, config.Store); err != nil {
		err = fmt.Errorf("moving %s into the cluster: %w", config.From, err)
	}
	if err != nil {
		return err
	}
	c := &controller{Member: m, front: config.Front, expire: config.Expire}
	if c.stores, err = m.OpenArchive(ctx, conn, ""); err != nil {
		return err
	}
	if shards := c.stores.Store.Shards(); config.Store.Shards != 0 && shards != config.Store.Shards {
		m.Log.Warn("the store keeps its number of shards, which only resharding changes", "shards", shards, "asked", config.Store.Shards)
	}
	return errors.Join(c.serve(ctx), c.stores.Close())
}

func (c *controller) serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var campaign sync.WaitGroup
	defer campaign.Wait()
	defer stop()
	campaign.Go(func() { c.competeToLead(ctx) })
	c.front.Viewer.Metrics = collector{c}
	c.front.Viewer.Health = func(ctx context.Context) error {
		return errors.Join(cluster.NATSHealth(c.stores.Conn), c.Catalog.Ping(ctx))
	}
	return c.stores.Serve(ctx, c.front)
}

// competeToLead leads whenever no other controller does. A leader whose duties fail steps down.
func (c *controller) competeToLead(ctx context.Context) {
	failures := cluster.ErrorLog{Log: c.Log, What: "cannot stand for leader"}
	c.SetState("standing by")
	for ; ctx.Err() == nil; _ = retry.Sleep(ctx, time.Second) {
		led, err := c.Catalog.Lead(ctx, c.LeaseTerm, c.lead)
		switch {
		case ctx.Err() != nil:
		case led:
			c.Log.Warn("no longer leading", "error", err)
		default:
			failures.Record(err)
		}
	}
}

func (c *controller) lead(ctx context.Context) error {
	c.Log.Info("leading")
	c.leading.Store(true)
	defer c.leading.Store(false)
	c.SetState("leading")
	defer c.SetState("standing by")

	duties, ctx := errgroup.WithContext(ctx)
	duties.Go(func() error { return publishWanted(ctx, c.Member) })
	duties.Go(func() error { return replicated.MaintainLog(ctx, c.stores.Conn) })
	duties.Go(func() error {
		warn := func(err error) { c.Log.Warn("watches are held up", "error", err) }
		return watch.NewEngine(&c.stores.Archive, watch.Options{Network: c.front.Crawl, NATS: c.stores.Conn, Warn: warn}).Run(ctx)
	})
	duties.Go(func() error {
		sources.New(&c.stores.Archive, nil).Keep(ctx, func(err error) { c.Log.Warn("a step of the sources' schedule failed", "error", err) })
		return nil
	})
	if c.expire.OlderThan > 0 {
		duties.Go(func() error {
			expire.Keep(ctx, &c.stores.Archive, c.expire, func(err error) { c.Log.Warn("expiry is held up", "error", err) })
			return nil
		})
	}
	return duties.Wait()
}
