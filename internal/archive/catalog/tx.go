package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
)

// A Tx is one transaction that writes.
type Tx struct {
	Frontier *frontierdb.Tx
	Captures *capturedb.Tx
	Members  *memberdb.Tx
	Watches  *watchdb.Tx
	Sources  *sourcedb.Tx

	db *sqldb.Tx
}

func (c *Catalog) lockWriter(ctx context.Context) error {
	if c.writer == nil {
		return sqldb.ErrReadOnly
	}
	select {
	case c.writerLock <- struct{}{}: // first come, first served, which a pool of one is not
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Catalog) unlockWriter() { <-c.writerLock }

type workerKey struct{}

// AsWorker returns a context in which Update runs a worker's transactions or, with 0, general ones.
func AsWorker(ctx context.Context, w rowid.Worker) context.Context {
	return context.WithValue(ctx, workerKey{}, w)
}

// Update runs f in a transaction, which is durable when Update returns nil.
//
// General transactions take turns, so they may read a row and then write it. In a cluster, those of
// workers run beside them and beside each other, and so may write only what belongs to a worker's
// leases and captures. They fail with frontierdb.ErrEvicted once it has lost those.
func (c *Catalog) Update(ctx context.Context, f func(*Tx) error) error {
	for {
		err := c.update(ctx, f)
		server, isNew := errors.AsType[newServerError](err)
		if !isNew {
			return err
		}
		if err := c.checkServer(ctx, server.name); err != nil {
			return err
		}
	}
}

func (c *Catalog) update(ctx context.Context, f func(*Tx) error) error {
	if err := c.lockWriter(ctx); err != nil {
		return err
	}
	defer c.unlockWriter()
	worker, _ := ctx.Value(workerKey{}).(rowid.Worker)
	if work := f; worker != 0 {
		f = func(tx *Tx) error {
			if err := tx.Frontier.Fence(worker); err != nil {
				return err
			}
			return work(tx)
		}
	}
	if c.dialect == sqldb.SQLite {
		return c.updateSQLite(ctx, f)
	}
	conn, err := c.writer.Conn(context.Background())
	if err != nil {
		return sqldb.Failed(err)
	}
	defer conn.Close()
	if err := c.failover.admit(ctx, conn); err != nil {
		return err
	}
	db, err := sqldb.BeginOnPostgres(ctx, conn, int64(worker))
	if err != nil {
		return err
	}
	return c.run(db, f)
}

func (c *Catalog) updateSQLite(ctx context.Context, f func(*Tx) error) error {
	db, err := sqldb.BeginOnSQLite(ctx, c.writerConn)
	if err != nil {
		return err
	}
	err = c.run(db, f)
	// The cache is sized for a large crawl, and a quiet server would fill it with pages that it never reads again.
	if time.Since(c.shrunk) > time.Minute {
		c.shrunk = time.Now()
		c.writerConn.Shrink()
	}
	return err
}

// run gives f a transaction that has begun, and ends it.
func (c *Catalog) run(db *sqldb.Tx, f func(*Tx) error) error {
	defer db.Rollback()
	tx := &Tx{frontierdb.NewTx(db), capturedb.NewTx(db), memberdb.NewTx(db), watchdb.NewTx(db), sourcedb.NewTx(db), db}
	if err := f(tx); err != nil {
		return err
	}
	if err := tx.Captures.Finish(); err != nil {
		return err
	}
	change, err := tx.Frontier.Finish()
	if err != nil {
		return err
	}
	if err := db.Commit(); err != nil {
		return err
	}
	c.notify(change)
	return nil
}
