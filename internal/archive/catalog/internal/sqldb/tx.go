package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"sync"
)

// A Tx is one transaction that writes.
type Tx struct {
	Reader
	ctx      context.Context
	ended    bool
	worker   int64
	alone    bool             // ExcludeWorkers has been called
	counters map[string]int64 // the last number that Reserve took from each
}

// BeginOnSQLite starts a transaction on the connection that writes. The end of ctx fails its queries, and does not roll it back.
func BeginOnSQLite(ctx context.Context, conn *Conn) (*Tx, error) {
	tx := &Tx{Reader: Reader{dialect: SQLite, on: conn.sql, prepared: &conn.prepared}, ctx: ctx, counters: map[string]int64{}}
	return tx, tx.Exec(`BEGIN IMMEDIATE`)
}

// BeginOnPostgres starts a worker's transaction or, with 0, a general one.
func BeginOnPostgres(ctx context.Context, conn *sql.Conn, worker int64) (*Tx, error) {
	tx := &Tx{Reader: Reader{dialect: Postgres, on: conn, pipeline: &pipeline{conn: conn}}, ctx: ctx, worker: worker, counters: map[string]int64{}}
	return tx, cmp.Or(tx.Exec(`BEGIN`), tx.takeTurn())
}

// A Conn is a connection to SQLite that keeps its statements prepared from one transaction to the next.
type Conn struct {
	sql      *sql.Conn
	prepared sync.Map
}

// Connect takes a connection from a pool, until Close.
func Connect(ctx context.Context, db *sql.DB) (*Conn, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, Failed(err)
	}
	return &Conn{sql: conn}, nil
}

// Shrink empties the connection's cache of pages.
func (c *Conn) Shrink() { _, _ = c.sql.ExecContext(context.Background(), `PRAGMA shrink_memory`) }

// Close gives the connection back. No transaction may be open.
func (c *Conn) Close() error {
	for _, stmt := range c.prepared.Range {
		stmt.(*sql.Stmt).Close()
	}
	return c.sql.Close()
}

// Context returns the context that the transaction was begun with.
func (tx *Tx) Context() context.Context { return tx.ctx }

// Flush runs the statements that are held back.
func (tx *Tx) Flush() error { return tx.pipeline.flush() }

// Commit makes the transaction durable.
func (tx *Tx) Commit() (err error) {
	if tx.pipeline != nil {
		err = tx.pipeline.commit()
	} else {
		err = tx.Exec(`COMMIT`)
	}
	tx.ended = err == nil
	return err
}

// Rollback ends the transaction, unless it has been committed.
func (tx *Tx) Rollback() {
	if !tx.ended { // it fails only if the database has ended the transaction itself
		_, _ = tx.on.(*sql.Conn).ExecContext(context.Background(), `ROLLBACK`)
	}
}

// A Direct runs statements that read nothing, and so need no transaction and no lock.
type Direct struct {
	Dialect Dialect
	DB      *sql.DB // nil if the catalog is read-only
}

// Exec runs a statement.
func (d Direct) Exec(ctx context.Context, query string, args ...any) error {
	if d.DB == nil {
		return ErrReadOnly
	}
	_, err := d.DB.ExecContext(ctx, d.Dialect.placeholders(query), args...)
	return FailedIf(err)
}

// Exec runs a statement. On Postgres, a failure may be reported by a later one.
func (tx *Tx) Exec(query string, args ...any) error {
	if tx.pipeline != nil {
		return tx.pipeline.add(query, args, nil)
	}
	_, err := tx.Affect(query, args...)
	return err
}

// Affect runs a statement and returns how many rows it changed.
func (tx *Tx) Affect(query string, args ...any) (changed int64, err error) {
	if tx.pipeline != nil {
		if err = tx.AffectLater(&changed, query, args...); err == nil {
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
		return 0, Failed(err)
	}
	return result.RowsAffected()
}

// Reserve takes n numbers from a counter and returns the first. It is for general transactions.
func (tx *Tx) Reserve(counter string, n int) (int64, error) {
	const add = `UPDATE counters SET value = value + ? WHERE name = ?`
	var err error
	last, known := tx.counters[counter]
	if known {
		last, err = last+int64(n), tx.Exec(add, n, counter)
	} else {
		err = tx.One(tx.ctx, add+` RETURNING value`, []any{n, counter}, &last)
	}
	tx.counters[counter] = last
	return last - int64(n) + 1, err
}
