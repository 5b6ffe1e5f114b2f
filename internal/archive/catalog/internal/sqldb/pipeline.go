package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A pipeline holds back the statements of a Postgres transaction until a result is needed, and then sends them together.
type pipeline struct {
	conn  *sql.Conn
	batch pgx.Batch
	// gathered holds the rows that come after the batch, for at most one Set of each table.
	gathered []*gatheredRows
	// hasCheck is set if a result of the batch may yet fail the transaction.
	hasCheck bool
	err      error // the first failure
}

type gatheredRows struct {
	set  *Set
	rows [][]any
	keys map[any]bool
}

// gather adds a row to those of its Set.
func (p *pipeline) gather(s *Set, row []any) error {
	const most = 5000
	i := slices.IndexFunc(p.gathered, func(g *gatheredRows) bool { return g.set.table == s.table })
	if i >= 0 {
		switch g := p.gathered[i]; {
		case len(g.rows) >= most:
			if err := p.flush(); err != nil {
				return err
			}
			i = -1
		case g.set != s || s.once && g.keys[row[0]]:
			p.queueGathered()
			i = -1
		}
	}
	if i < 0 {
		i, p.gathered = len(p.gathered), append(p.gathered, &gatheredRows{set: s, keys: map[any]bool{}})
	}
	g := p.gathered[i]
	g.rows = append(g.rows, row)
	if s.once {
		g.keys[row[0]] = true
	}
	return nil
}

func (p *pipeline) queueGathered() {
	for _, g := range p.gathered {
		p.batch.Queue(g.set.postgres, g.set.arrays(g.rows)...)
	}
	p.gathered = nil
}

// add holds a statement back. expect, if set, says what to do with its result.
func (p *pipeline) add(query string, args []any, expect func(*pgx.QueuedQuery)) error {
	const longest = 1000
	p.queueGathered()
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
	if p == nil {
		return nil
	}
	p.queueGathered()
	if p.err != nil || p.batch.Len() == 0 {
		return p.err
	}
	batch := p.batch
	p.batch, p.hasCheck = pgx.Batch{}, false
	p.err = FailedIf(p.conn.Raw(func(raw any) error { return raw.(*stdlib.Conn).Conn().SendBatch(context.Background(), &batch).Close() }))
	return p.err
}

// commit sends COMMIT along with the last statements.
func (p *pipeline) commit() error {
	if p.hasCheck {
		if err := p.flush(); err != nil {
			return err
		}
	}
	err := p.add("COMMIT", nil, func(q *pgx.QueuedQuery) {
		q.Exec(func(result pgconn.CommandTag) error {
			if result.String() != "COMMIT" {
				return pgx.ErrTxCommitRollback
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return p.flush()
}

// Require fails the transaction with missing unless a query has a row, of which it reads
// no column. On Postgres, that may be reported by a later statement, or by Commit.
func (tx *Tx) Require(missing error, query string, args ...any) error {
	if tx.pipeline == nil {
		err := tx.One(tx.ctx, query, args, new(any))
		if errors.Is(err, ErrNotFound) {
			return missing
		}
		return err
	}
	tx.pipeline.hasCheck = true
	return tx.pipeline.add(query, args, func(q *pgx.QueuedQuery) {
		q.Exec(func(result pgconn.CommandTag) error {
			if result.RowsAffected() == 0 {
				return missing
			}
			return nil
		})
	})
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
