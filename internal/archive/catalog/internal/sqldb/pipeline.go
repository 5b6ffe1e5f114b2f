package sqldb

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A pipeline holds back the statements of a Postgres transaction until a result
// is needed, and then sends them together. All of a cluster's writers
// wait for each transaction, so its round trips bound the rate of the crawl.
type pipeline struct {
	conn  *sql.Conn
	batch pgx.Batch
}

// add holds a statement back. expect, if set, says what to do with its result.
func (p *pipeline) add(query string, args []any, expect func(*pgx.QueuedQuery)) error {
	const longest = 1000
	if queued := p.batch.Queue(Postgres.placeholders(query), args...); expect != nil {
		expect(queued)
	}
	if p.batch.Len() >= longest {
		return p.flush()
	}
	return nil
}

// flush runs what is held back. A nil pipeline holds nothing.
func (p *pipeline) flush() error {
	if p == nil || p.batch.Len() == 0 {
		return nil
	}
	batch := p.batch
	p.batch = pgx.Batch{}
	err := p.conn.Raw(func(raw any) error { return raw.(*stdlib.Conn).Conn().SendBatch(context.Background(), &batch).Close() })
	if err != nil {
		return Failed(err)
	}
	return nil
}

// AffectLater is Affect, but sets changed only by the time that the pipeline is flushed.
func (tx *Tx) AffectLater(changed *int64, query string, args ...any) (err error) {
	if tx.pipeline == nil {
		*changed, err = tx.Affect(query, args...)
		return err
	}
	return tx.pipeline.add(query, args, func(q *pgx.QueuedQuery) {
		q.Exec(func(result pgconn.CommandTag) error {
			*changed = result.RowsAffected()
			return nil
		})
	})
}

// OneLater is One, for a row that must exist, but sets fields only by the time that the pipeline is flushed.
func (tx *Tx) OneLater(query string, args []any, fields ...any) error {
	if tx.pipeline == nil {
		return tx.One(tx.ctx, query, args, fields...)
	}
	return tx.pipeline.add(query, args, func(q *pgx.QueuedQuery) {
		q.QueryRow(func(row pgx.Row) error { return row.Scan(fields...) })
	})
}
