// Package replicated is the store of a cluster. Its roles share only NATS: a Client reads and
// writes, RunReplica keeps one copy of one shard, and MaintainLog trims the log behind the replicas.
package replicated

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/roster"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
)

// mapLifetime is how long a client uses the shard map that it last read.
const mapLifetime = time.Second

// A Client reads and writes a store whose shards are in other processes. It implements writer.Store.
type Client struct {
	log     *commitlog.Log
	conn    *nats.Conn
	roster  *roster.Roster
	layout  folder.Layout
	present atomic.Pointer[snapshot.Snapshot]

	mu      sync.Mutex
	shards  int // in the map that was last read
	mapRead time.Time
}

// Connect waits until the cluster is initialised, and returns a client. Closing it leaves conn open.
func Connect(ctx context.Context, conn *nats.Conn) (*Client, error) {
	list, m, err := roster.Open(ctx, conn)
	if err != nil {
		return nil, err
	}
	log, err := commitlog.Join(ctx, conn)
	if err != nil {
		return nil, err
	}
	c := &Client{log: log, conn: conn, roster: list, layout: layoutOf(m), shards: m.Shards, mapRead: time.Now()}
	c.advance(m.Start)
	if err := c.Sync(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func layoutOf(m roster.Map) folder.Layout {
	return folder.Layout{ID: m.ID, Shards: m.Shards, Generation: m.Generation, Ancestors: m.Ancestors}
}

// Log returns the cluster's log.
func (c *Client) Log() *commitlog.Log { return c.log }

// Layout returns the store's identity and ancestry.
func (c *Client) Layout() folder.Layout { return c.layout }

// Now returns the latest snapshot that this client knows of.
func (c *Client) Now() *snapshot.Snapshot { return c.present.Load() }

// Shards returns the number of shards that serve.
func (c *Client) Shards() int { return len(snapshot.Readers(c.Now())) }

// Sync asks the log's leader for its last record, which no acknowledged commit can follow.
func (c *Client) Sync(ctx context.Context) error {
	position, err := c.log.LastRecord(ctx)
	if err == nil {
		err = c.readMap(ctx)
	}
	if err != nil {
		return fmt.Errorf("asking the commit log for its latest epoch: %w", err)
	}
	c.advance(position)
	return nil
}

func (c *Client) readMap(ctx context.Context) error {
	c.mu.Lock()
	due := time.Since(c.mapRead) > mapLifetime
	c.mu.Unlock()
	if !due {
		return nil
	}
	m, err := c.roster.Map(ctx)
	if err == nil && m.Shards > 0 {
		c.mu.Lock()
		c.shards, c.mapRead = m.Shards, time.Now()
		c.mu.Unlock()
	}
	return err
}

// advance moves the present on to a record. Replicas wait until they have applied it before they answer.
func (c *Client) advance(position uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := c.Now(); now != nil {
		position = max(position, now.Epoch().Position)
		if position == now.Epoch().Position && c.shards == c.Shards() {
			return
		}
	}
	c.present.Store(c.snapshotOf(c.shards, shard.AtEpoch(position)))
}

// Past returns the snapshot of a moment that is no later than Now.
func (c *Client) Past(at shard.Moment) *snapshot.Snapshot { return c.snapshotOf(c.Shards(), at) }

func (c *Client) snapshotOf(shards int, at shard.Moment) *snapshot.Snapshot {
	readers := make([]shard.Reader, shards)
	for i := range readers {
		readers[i] = c.shardAt(i, shards, at)
	}
	return snapshot.New(c.layout.Generation, at, shard.Present.Epoch, readers)
}

func (c *Client) shardAt(number, of int, at shard.Moment) remote.Shard {
	return remote.Shard{Conn: c.conn, Address: commitlog.Address{Shard: number, Of: of}, At: at}
}

// shardsAt returns the serving shards, at an epoch.
func (c *Client) shardsAt(epoch snapshot.Epoch) []remote.Shard {
	shards := make([]remote.Shard, c.Shards())
	for i := range shards {
		shards[i] = c.shardAt(i, len(shards), shard.AtEpoch(epoch.Position))
	}
	return shards
}

// askAll asks all shards at once, at the present epoch.
func (c *Client) askAll(ask func(remote.Shard) error) error {
	var group errgroup.Group
	for _, sh := range c.shardsAt(c.Now().Epoch()) {
		group.Go(func() error { return ask(sh) })
	}
	return group.Wait()
}

// Unchanged reports whether every shard says that no commit after a position has changed what was read.
func (c *Client) Unchanged(since uint64, r snapshot.ReadSet) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	question := remote.Request{Method: remote.Unchanged, Position: since, Terms: r.Predicates, Flag: r.AllPredicates}
	if !r.AsOf.IsZero() {
		question.AsOf = &r.AsOf
	}
	return nil == c.askAll(func(sh remote.Shard) error {
		reply, err := sh.Ask(ctx, question)
		if err == nil && !reply.Flag {
			return errChanged
		}
		return err
	})
}

var errChanged = errors.New("changed")

// Close lets go of the log.
func (c *Client) Close() error {
	c.log.Close()
	return nil
}
