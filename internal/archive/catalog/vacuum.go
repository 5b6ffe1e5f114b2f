package catalog

import (
	"context"
	"errors"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// IntegrityFaults returns what SQLite finds wrong with its pages and indexes. Postgres looks after its own.
func (c *Catalog) IntegrityFaults(ctx context.Context) ([]string, error) {
	if c.dialect == sqldb.Postgres {
		return nil, nil
	}
	faults, err := sqldb.Collect(ctx, c.db, sqldb.Itself[string], `PRAGMA integrity_check(10)`)
	if err != nil && ctx.Err() == nil {
		return append(faults, strings.TrimPrefix(err.Error(), "catalog: ")), nil
	}
	if len(faults) == 1 && faults[0] == "ok" {
		return nil, nil
	}
	return faults, err
}

// Vacuum has the database give up the room of deleted rows. SQLite writes its file anew, so their bytes are gone.
func (c *Catalog) Vacuum(ctx context.Context) error {
	if c.dialect == sqldb.Postgres {
		_, err := c.writer.ExecContext(ctx, `VACUUM captures, readings, problems, documents, model_replies, robots, urls, watch_events`)
		return sqldb.FailedIf(err)
	}
	if err := c.lockWriter(ctx); err != nil {
		return err
	}
	defer c.unlockWriter()
	if _, err := c.writer.ExecContext(ctx, `VACUUM`); err != nil {
		return sqldb.Failed(err)
	}
	var blocked bool
	if err := c.writer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&blocked, new(int64), new(int64)); err != nil {
		return sqldb.Failed(err)
	}
	if blocked {
		return sqldb.Failed(errors.New("a long read, such as a backup's, keeps its old pages in use"))
	}
	return nil
}

// IsDamaged reports whether an error says that the SQLite file is corrupt.
func IsDamaged(err error) bool { return sqldb.IsDamaged(err) }

// IsOutOfRoom reports whether an error says that the SQLite file could not be written, as on a full disk.
func IsOutOfRoom(err error) bool { return sqldb.IsOutOfRoom(err) }
