// Package sqldb runs the catalog's statements, which are written once, on SQLite and on Postgres.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// A Reader runs queries, on a pool of connections or in a transaction.
type Reader struct {
	dialect  Dialect
	on       queryer
	prepared *sync.Map // query text to *sql.Stmt, on SQLite
	lookups  *sync.Map // a Lookup's *Set to its *lookupQueue, outside transactions on Postgres
	pipeline *pipeline // set in a transaction on Postgres
}

type queryer interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// NewReader returns a Reader for queries outside transactions.
func NewReader(d Dialect, db *sql.DB) *Reader {
	if d == Postgres {
		return &Reader{dialect: d, on: db, lookups: new(sync.Map)}
	}
	return &Reader{dialect: d, on: db, prepared: new(sync.Map)}
}

// Query returns the rows of a query. It takes no context: statements are short,
// and database/sql starts a goroutine for each one that can be cancelled.
func (r *Reader) Query(query string, args []any) (rows *sql.Rows, err error) {
	if r.dialect == Postgres { // whose driver keeps statements prepared
		if err := r.pipeline.flush(); err != nil {
			return nil, err
		}
		rows, err = r.on.QueryContext(context.Background(), r.dialect.placeholders(query), args...)
	} else {
		var stmt *sql.Stmt
		if stmt, err = r.prepare(query); err != nil {
			return nil, err
		}
		rows, err = stmt.Query(args...)
	}
	if err != nil {
		return nil, Failed(err)
	}
	return rows, nil
}

func (r *Reader) prepare(query string) (*sql.Stmt, error) {
	if stmt, ok := r.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := r.on.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, Failed(err)
	}
	if first, raced := r.prepared.LoadOrStore(query, stmt); raced {
		stmt.Close()
		return first.(*sql.Stmt), nil
	}
	return stmt, nil
}

// Each runs a query, and for every row scans into fields and then calls f,
// which must not use the catalog.
func (r *Reader) Each(ctx context.Context, query string, args, fields []any, f func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	rows, err := r.Query(query, args)
	if err != nil {
		return err
	}
	return scanAll(rows, fields, f)
}

func scanAll(rows *sql.Rows, fields []any, f func()) error {
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return Failed(err)
		}
		f()
	}
	if err := rows.Err(); err != nil {
		return Failed(err)
	}
	return nil
}

// One scans the only row of a query into fields, or returns ErrNotFound.
func (r *Reader) One(ctx context.Context, query string, args []any, fields ...any) error {
	missing := ErrNotFound
	if err := r.Each(ctx, query, args, fields, func() { missing = nil }); err != nil {
		return err
	}
	return missing
}

// Exists reports whether a query of one integer column has a row.
func (r *Reader) Exists(ctx context.Context, query string, args ...any) (bool, error) {
	err := r.One(ctx, query, args, new(int64))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Collect returns the rows of a query; fields says where in a T the columns go.
func Collect[T any](ctx context.Context, r *Reader, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var row T
	var all []T
	err := r.Each(ctx, query, args, fields(&row), func() { all = append(all, row) })
	return all, err
}
