package rdfstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/roster"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// An UnavailableError names a shard that no replica answers for.
type UnavailableError = remote.UnavailableError

// mapTerm is how long a client goes by the shard map that it last read.
const mapTerm = time.Second

// A client is a store's way to a cluster's shards.
type client struct {
	store  *Store
	conn   *nats.Conn
	roster *roster.Roster

	mu      sync.Mutex
	shards  int
	mapRead time.Time
}

// Connect returns the store of a cluster, once a controller has founded it.
// Its shards are in other processes; closing it leaves conn open.
func Connect(ctx context.Context, conn *nats.Conn) (*Store, error) {
	list, m, err := roster.Open(ctx, conn)
	if err != nil {
		return nil, err
	}
	s := &Store{folder: &folder{layout: layout{ID: m.ID, Generation: m.Generation, Ancestors: m.Ancestors}}}
	if s.log, err = commitlog.Join(ctx, conn); err != nil {
		return nil, err
	}
	c := &client{store: s, conn: conn, roster: list, shards: m.Shards, mapRead: time.Now()}
	s.cluster, s.writer = c, c
	c.advance(m.Start)
	return s, c.sync(ctx)
}

// sync asks the log's leader for its last record, which no acknowledged commit can follow.
func (c *client) sync(ctx context.Context) error {
	position, err := c.store.log.LastRecord(ctx)
	if err == nil {
		err = c.readMap(ctx)
	}
	if err != nil {
		return fmt.Errorf("asking the commit log for its latest epoch: %w", err)
	}
	c.advance(position)
	return nil
}

func (c *client) readMap(ctx context.Context) error {
	c.mu.Lock()
	due := time.Since(c.mapRead) > mapTerm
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
func (c *client) advance(position uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.store.present.Load()
	if now != nil {
		if position = max(position, now.epoch.Position); position == now.epoch.Position && c.shards == len(now.shards) {
			return
		}
	}
	c.store.present.Store(c.snapshot(c.shards, Epoch{c.store.folder.Generation, position}, shard.Present))
}

func (c *client) snapshot(shards int, epoch Epoch, at shard.Moment) *Snapshot {
	at.Epoch = epoch.Position
	s := &Snapshot{epoch: epoch, known: shard.Present.Epoch, at: at}
	for i := range shards {
		far := remote.Shard{Conn: c.conn, Address: commitlog.Address{Shard: i, Of: shards}, At: at}
		s.shards, s.sources = append(s.shards, far), append(s.sources, index.Remote(far.Query))
	}
	return s
}

// patiently marks a writer's questions, which wait for a shard to come back rather than fail.
func patiently(ctx context.Context) context.Context { return remote.Patiently(ctx) }

// each asks all shards at once, at the present epoch.
func (c *client) each(ask func(remote.Shard) error) error {
	var group errgroup.Group
	for _, sh := range c.store.Now().shards {
		group.Go(func() error { return ask(sh.(remote.Shard)) })
	}
	return group.Wait()
}

func (c *client) unchanged(since Epoch, r Reading) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	question := remote.Request{Method: remote.Unchanged, Position: since.Position, Terms: r.Predicates, Flag: r.AllPredicates}
	if !r.AsOf.IsZero() {
		question.AsOf = &r.AsOf
	}
	return nil == c.each(func(sh remote.Shard) error {
		reply, err := sh.Ask(ctx, question)
		if err == nil && !reply.Flag {
			return errChanged
		}
		return err
	})
}

var errChanged = errors.New("changed")

func (c *client) stream(ctx context.Context, to commitlog.Address, part *wire.Part) error {
	_, err := c.store.log.Append(ctx, commitlog.Entry{To: to, Data: part.Encode()})
	return err
}

func (c *client) settle(ctx context.Context, attempt wire.Attempt) (int64, error) {
	if err := c.store.abort(ctx); err != nil { // an epoch that has all the parts before it
		return 0, err
	}
	var quads atomic.Int64
	err := c.each(func(sh remote.Shard) error {
		reply, err := sh.Ask(patiently(ctx), remote.Request{Method: remote.CountStaged, Documents: []string{string(attempt)}})
		for _, n := range reply.Counts {
			quads.Add(n)
		}
		return err
	})
	return quads.Load(), err
}

func (c *client) drain(context.Context) error { return nil }

func (c *client) flush(ctx context.Context) error {
	return c.each(func(sh remote.Shard) error {
		_, err := sh.Usage(patiently(ctx), false)
		return err
	})
}

func (c *client) await(_ context.Context, position uint64) error {
	c.advance(position)
	return nil
}

func (c *client) awaitNews(ctx context.Context, position uint64) error {
	if err := c.sync(ctx); err != nil || c.store.Now().epoch.Position > position {
		return err
	}
	return sleep(ctx, 100*time.Millisecond)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// compact has every live replica merge its files.
func (c *client) compact(ctx context.Context) error {
	replicas, err := c.store.Replicas(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for _, r := range replicas {
		if r.State == ReplicaServing {
			far := remote.Shard{Conn: c.conn, Address: commitlog.Address{Shard: r.Shard, Of: r.Shards}, Replica: r.Name, At: c.store.Now().at}
			group.Go(func() error {
				_, err := far.Ask(ctx, remote.Request{Method: remote.Compact})
				return err
			})
		}
	}
	return group.Wait()
}

func (c *client) failure() error { return nil }

func (c *client) close() error {
	c.store.log.Close()
	return nil
}
