package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// processTables describe the processes around a database, and do not move with its contents.
var processTables = []string{"goose_db_version", "workers", "page_holders", "worker_labels", "members", "crawlers", "upgrades", "settings", "upkeep_locks"}

// dataTables lists the other tables of a SQLite catalog.
func dataTables(ctx context.Context, db *sqldb.Reader) ([]string, error) {
	tables, err := sqldb.Collect(ctx, db, sqldb.Itself[string], `SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'`)
	return slices.DeleteFunc(tables, func(name string) bool { return slices.Contains(processTables, name) }), err
}

// rowOf returns room for a row of any table, and the fields that scan into it.
func rowOf(columns int) (values, fields []any) {
	values, fields = make([]any, columns), make([]any, columns)
	for i := range values {
		fields[i] = &values[i]
	}
	return values, fields
}

// ErrNotEmpty refuses to import into a catalog that has been used.
var ErrNotEmpty = errors.New("the cluster's catalog already has jobs or captures")

// CheckEmpty returns ErrNotEmpty if the catalog has a job or a capture.
func (c *Catalog) CheckEmpty(ctx context.Context) error {
	used, err := c.db.Exists(ctx, `SELECT 1 WHERE EXISTS (SELECT 1 FROM jobs) OR EXISTS (SELECT 1 FROM captures)`)
	if used {
		return ErrNotEmpty
	}
	return err
}

// Import copies a SQLite catalog, which nothing is writing to, into an unused
// one on Postgres: all of it, or nothing. It returns the number of rows.
func (c *Catalog) Import(ctx context.Context, from *Catalog) (rows int64, err error) {
	tables, err := dataTables(ctx, from.db)
	if err != nil {
		return 0, err
	}
	conn, err := c.writer.Conn(ctx)
	if err != nil {
		return 0, sqldb.Failed(err)
	}
	defer conn.Close()
	err = conn.Raw(func(raw any) error {
		return pgx.BeginFunc(ctx, raw.(*stdlib.Conn).Conn(), func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1), set_config('idle_in_transaction_session_timeout', '0', true)`, sqldb.GeneralLock); err != nil {
				return err
			}
			if err := c.CheckEmpty(ctx); err != nil {
				return err
			}
			var lastWorker int64
			if err := tx.QueryRow(ctx, `SELECT value FROM counters WHERE name = 'worker'`).Scan(&lastWorker); err != nil {
				return err
			}
			for _, table := range tables {
				n, err := copyTable(ctx, from, tx, table)
				rows += n
				if err != nil {
					return fmt.Errorf("copying the table %s: %w", table, err)
				}
			}
			// The archive's workers are gone, and the cluster's may bear their numbers.
			_, err := tx.Exec(ctx, fmt.Sprintf(`UPDATE hosts SET owner = -1 WHERE owner <> 0; UPDATE pending SET owner = 0; UPDATE inbox SET worker = 0;
				UPDATE counters SET value = GREATEST(value, %d) WHERE name = 'worker';
				SELECT setval('captures_id_seq', value) FROM counters WHERE name = 'capture' AND value > 0; ANALYZE`, lastWorker))
			return err
		})
	})
	return rows, err
}

func copyTable(ctx context.Context, from *Catalog, to pgx.Tx, table string) (int64, error) {
	name := pgx.Identifier{table}
	rows, err := from.readers.QueryContext(ctx, `SELECT * FROM `+name.Sanitize())
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	if _, err := to.Exec(ctx, `DELETE FROM `+name.Sanitize()); err != nil {
		return 0, err
	}
	values, fields := rowOf(len(columns))
	n, err := to.CopyFrom(ctx, name, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(fields...)
		for i, value := range values {
			if text, ok := value.(string); ok {
				values[i] = sqldb.Clean(text)
			}
		}
		return values, err
	}))
	if err != nil {
		return 0, err
	}
	// If a table has a serial column, it is the first.
	var sequence *string
	if err := to.QueryRow(ctx, `SELECT pg_get_serial_sequence($1, $2)`, table, columns[0]).Scan(&sequence); err != nil || sequence == nil {
		return n, err
	}
	_, err = to.Exec(ctx, `SELECT setval($1, MAX(`+pgx.Identifier{columns[0]}.Sanitize()+`)) FROM `+name.Sanitize(), *sequence)
	return n, err
}
