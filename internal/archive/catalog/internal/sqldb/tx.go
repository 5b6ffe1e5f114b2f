package sqldb

import (
	"context"
	"database/sql"
)

// A Tx is one transaction that writes.
type Tx struct {
	Reader
	ctx      context.Context
	sql      *sql.Tx
	counters map[string]int64 // the last number that Reserve took from each
}

// Begin starts a transaction on a connection. The end of ctx fails its queries, and does not roll it back.
func Begin(ctx context.Context, d Dialect, conn *sql.Conn) (*Tx, error) {
	begun, err := conn.BeginTx(context.Background(), nil)
	if err != nil {
		return nil, Failed(err)
	}
	tx := &Tx{Reader: Reader{dialect: d, on: begun}, ctx: ctx, sql: begun, counters: map[string]int64{}}
	if d == Postgres {
		tx.pipeline = &pipeline{conn: conn}
	}
	return tx, nil
}

// Context returns the context that the transaction was begun with.
func (tx *Tx) Context() context.Context { return tx.ctx }

// Flush runs the statements that are held back.
func (tx *Tx) Flush() error { return tx.pipeline.flush() }

// Commit makes the transaction durable.
func (tx *Tx) Commit() error {
	if err := tx.Flush(); err != nil {
		return err
	}
	return FailedIf(tx.sql.Commit())
}

// Rollback ends the transaction, unless it has been committed.
func (tx *Tx) Rollback() { _ = tx.sql.Rollback() }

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

// Reserve takes n numbers from a counter and returns the first.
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
