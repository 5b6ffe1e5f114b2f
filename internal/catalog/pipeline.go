package catalog

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A pipeline holds back the statements of a Postgres transaction whose results
// nobody needs, and sends them with the next one. All of a cluster's writers
// wait for each transaction, so its round trips bound the rate of the crawl.
type pipeline struct {
	conn  *sql.Conn
	batch pgx.Batch
}

func (p *pipeline) add(query string, args []any) (err error) {
	const longest = 1000
	if p.batch.Queue(query, args...); p.batch.Len() >= longest {
		_, err = p.flush()
	}
	return err
}

// flush runs what is held back, if anything is, and returns how many rows the last statement changed.
func (p *pipeline) flush() (changed int64, err error) {
	if p == nil || p.batch.Len() == 0 {
		return 0, nil
	}
	batch := p.batch
	p.batch = pgx.Batch{}
	batch.QueuedQueries[batch.Len()-1].Exec(func(result pgconn.CommandTag) error {
		changed = result.RowsAffected()
		return nil
	})
	err = p.conn.Raw(func(raw any) error { return raw.(*stdlib.Conn).Conn().SendBatch(context.Background(), &batch).Close() })
	if err != nil {
		return 0, failed(err)
	}
	return changed, nil
}
