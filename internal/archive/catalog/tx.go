package catalog

import (
	"context"
	"time"
)

// A Tx is one transaction that writes. It gathers changes to counts and queues
// in memory, so that a batch of documents updates each such row once.
type Tx struct {
	reader
	ctx     context.Context
	change  Change
	tallies map[tallyKey]int64

	// What the transaction has already looked up or written.
	hosts      map[HostID]bool
	predicates map[string]int64
	scopes     map[scopeKey]bool
	counters   map[string]int64
}

// writeLock is the Postgres advisory lock under which transactions take turns,
// as they do in SQLite. They read a row and then write it, and rely on that.
const writeLock = 0x6c6f6465

func (c *Catalog) lockWriter(ctx context.Context) error {
	if c.writer == nil {
		return ErrReadOnly
	}
	select {
	case c.writerLock <- struct{}{}: // first come, first served, which a pool of one is not
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Catalog) unlockWriter() { <-c.writerLock }

// Update runs f in a transaction, which is durable when Update returns nil.
func (c *Catalog) Update(ctx context.Context, f func(*Tx) error) error {
	if err := c.lockWriter(ctx); err != nil {
		return err
	}
	defer c.unlockWriter()
	conn, err := c.writer.Conn(context.Background())
	if err != nil {
		return failed(err)
	}
	defer conn.Close()
	sqlTx, err := conn.BeginTx(context.Background(), nil)
	if err != nil {
		return failed(err)
	}
	defer func() { _ = sqlTx.Rollback() }()
	tx := &Tx{
		reader:     reader{&statements{dialect: c.dialect, on: sqlTx}},
		ctx:        ctx,
		change:     Change{Queues: map[Queue]int{}},
		tallies:    map[tallyKey]int64{},
		hosts:      map[HostID]bool{},
		predicates: map[string]int64{},
		scopes:     map[scopeKey]bool{},
		counters:   map[string]int64{},
	}
	if c.dialect == postgres {
		tx.pipeline = &pipeline{conn: conn}
		if err := tx.exec(`SELECT pg_advisory_xact_lock(?)`, writeLock); err != nil {
			return err
		}
	}
	if err := f(tx); err != nil {
		return err
	}
	if err := tx.writeQueues(); err != nil {
		return err
	}
	if err := tx.writeTallies(); err != nil {
		return err
	}
	if err := tx.pipeline.flush(); err != nil {
		return err
	}
	if err := sqlTx.Commit(); err != nil {
		return failed(err)
	}
	c.notify(tx.change)
	// SQLite's cache is sized for a large crawl, and a quiet server would fill it with pages that it never reads again.
	if c.dialect == sqlite && time.Since(c.shrunk) > time.Minute {
		c.shrunk = time.Now()
		_, _ = conn.ExecContext(context.Background(), `PRAGMA shrink_memory`) // the transaction stands either way
	}
	return nil
}

// exec runs a statement. On Postgres, a failure may be reported by a later one.
func (tx *Tx) exec(query string, args ...any) error {
	if tx.pipeline != nil {
		return tx.pipeline.add(query, args, nil)
	}
	_, err := tx.affect(query, args...)
	return err
}

// affect runs a statement and returns how many rows it changed.
func (tx *Tx) affect(query string, args ...any) (changed int64, err error) {
	if tx.pipeline != nil {
		if err = tx.affectLater(&changed, query, args...); err == nil {
			err = tx.pipeline.flush()
		}
		return changed, err
	}
	stmt, err := tx.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, failed(err)
	}
	return result.RowsAffected()
}

// reserve takes n numbers from a counter and returns the first.
func (tx *Tx) reserve(counter string, n int) (int64, error) {
	const add = `UPDATE counters SET value = value + ? WHERE name = ?`
	var err error
	last, known := tx.counters[counter]
	if known {
		last, err = last+int64(n), tx.exec(add, n, counter)
	} else {
		err = tx.one(tx.ctx, add+` RETURNING value`, []any{n, counter}, &last)
	}
	tx.counters[counter] = last
	return last - int64(n) + 1, err
}
