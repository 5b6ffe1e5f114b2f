package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	sqlitedriver "modernc.org/sqlite"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// Copy writes the catalog to a new SQLite file, as it is while meanwhile runs.
// Other writers wait for that call, and not for the copying.
func (c *Catalog) Copy(ctx context.Context, path string, meanwhile func() error) error {
	conn, err := c.readers.Conn(ctx)
	if err != nil {
		return sqldb.Failed(err)
	}
	defer conn.Close()
	// The connection ends, and its transaction with it.
	defer func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }()
	begin := `BEGIN; SELECT COUNT(*) FROM counters`
	if c.dialect == sqldb.Postgres {
		begin = `SET idle_in_transaction_session_timeout = 0; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1`
	}
	snapshot := func() error {
		for statement := range strings.SplitSeq(begin, "; ") {
			if _, err := conn.ExecContext(ctx, statement); err != nil {
				return sqldb.Failed(err)
			}
		}
		return meanwhile()
	}
	if c.writer == nil {
		err = snapshot()
	} else {
		err = c.Update(ctx, func(tx *Tx) error {
			if err := cmp.Or(tx.db.ExcludeWorkers(), tx.db.Flush()); err != nil {
				return err
			}
			return snapshot()
		})
	}
	if err != nil {
		return err
	}
	if c.dialect == sqldb.SQLite {
		if err := copyPages(ctx, conn, path); err != nil {
			return fmt.Errorf("copying the catalog: %w", err)
		}
	}
	copied, err := Open(ctx, path)
	if err != nil {
		return err
	}
	if c.dialect == sqldb.Postgres {
		err = copied.Update(ctx, func(tx *Tx) error { return tx.copyRows(conn) })
	} else if faults, _ := copied.IntegrityFaults(ctx); len(faults) > 0 {
		err = fmt.Errorf("the catalog is damaged: %s", faults[0])
	}
	return errors.Join(err, copied.Close())
}

func copyPages(ctx context.Context, from *sql.Conn, path string) error {
	name, err := sqliteName(path)
	if err != nil {
		return err
	}
	return from.Raw(func(raw any) error {
		pages, err := raw.(interface {
			NewBackup(string) (*sqlitedriver.Backup, error)
		}).NewBackup(name)
		if err != nil {
			return err
		}
		for more := true; more && err == nil; {
			if more, err = pages.Step(4096); err == nil {
				err = ctx.Err()
			}
		}
		return errors.Join(err, pages.Finish())
	})
}

func (tx *Tx) copyRows(from *sql.Conn) error {
	tables, err := dataTables(tx.db.Context(), &tx.db.Reader)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := tx.copyRowsOf(from, table); err != nil {
			return fmt.Errorf("copying the table %s: %w", table, err)
		}
	}
	var lastCapture int64
	if err := from.QueryRowContext(tx.db.Context(), `SELECT last_value FROM captures_id_seq`).Scan(&lastCapture); err != nil {
		return sqldb.Failed(err)
	}
	return tx.Captures.SkipUsedIDs(lastCapture, 0)
}

func (tx *Tx) copyRowsOf(from *sql.Conn, table string) error {
	if err := tx.db.Exec(`DELETE FROM ` + table); err != nil {
		return err
	}
	rows, err := from.QueryContext(tx.db.Context(), `SELECT * FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	values, fields := rowOf(len(columns))
	insert := `INSERT INTO ` + table + ` VALUES (?` + strings.Repeat(", ?", len(columns)-1) + `)`
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		if err := tx.db.Exec(insert, values...); err != nil {
			return err
		}
	}
	return rows.Err()
}
