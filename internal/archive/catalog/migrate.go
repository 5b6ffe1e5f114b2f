package catalog

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Version is the format version of the catalog: the number of its last migration.
var Version = func() int64 {
	files, _ := migrations.ReadDir("migrations") // they are built in
	return int64(len(files))
}()

// ErrOutdated is the error of OpenReadOnly for a catalog that Open would migrate.
var ErrOutdated = errors.New("it is in an older format")

// checkVersion fails unless the catalog has exactly this program's format.
func (c *Catalog) checkVersion(ctx context.Context) error {
	var version int64
	if err := c.readers.QueryRowContext(ctx, `SELECT MAX(version_id) FROM goose_db_version`).Scan(&version); err != nil {
		return fmt.Errorf("%w: %w", errNoVersion, err)
	}
	switch {
	case version > Version:
		return fmt.Errorf("it has format %d, and this program reads up to %d: use a newer Lodestone", version, Version)
	case version < Version:
		return ErrOutdated
	}
	return nil
}

var errNoVersion = errors.New("cannot read its format version")

// ErrOlderMembers is wrapped by the refusal to migrate a cluster's catalog under the programs that write to it.
var ErrOlderMembers = errors.New("stop the crawlers, viewers and controllers of the older release first")

func (c *Catalog) checkNoOlderWriters(ctx context.Context) error {
	const firstWithMembers = 2
	if found, err := c.db.Exists(ctx, `SELECT 1 FROM goose_db_version WHERE version_id = ?`, firstWithMembers); err != nil || !found {
		return err
	}
	names, err := sqldb.Collect(ctx, c.db, sqldb.Itself[string], `SELECT name FROM members WHERE role <> ? AND seen > ? ORDER BY name LIMIT 5`,
		memberdb.RoleStore, sqldb.Micros(time.Now().Add(-memberdb.MemberTimeout)))
	if err != nil || len(names) == 0 || c.checkVersion(ctx) == nil { // they may have joined since another process migrated it
		return err
	}
	return fmt.Errorf("its format must be raised to %d, and it is in use by %s: %w", Version, strings.Join(names, ", "), ErrOlderMembers)
}

func (c *Catalog) migrate(ctx context.Context) error {
	err := c.checkVersion(ctx)
	if !errors.Is(err, errNoVersion) && !errors.Is(err, ErrOutdated) {
		return err
	}
	if errors.Is(err, ErrOutdated) && c.IsShared() {
		if err := c.checkNoOlderWriters(ctx); err != nil {
			return err
		}
	}
	provider, err := c.migrator()
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// migrator runs each migration in a transaction of its own.
func (c *Catalog) migrator() (*goose.Provider, error) {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return nil, err
	}
	var steps []*goose.Migration
	for i, file := range files {
		text, err := migrations.ReadFile("migrations/" + file.Name())
		if err != nil {
			return nil, err
		}
		up := &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, c.dialect.Schema(string(text)))
			return err
		}}
		steps = append(steps, goose.NewGoMigration(int64(i+1), up, nil))
	}
	name := goose.DialectSQLite3
	options := []goose.ProviderOption{goose.WithGoMigrations(steps...), goose.WithDisableGlobalRegistry(true)}
	if c.dialect == sqldb.Postgres {
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 3600))
		if err != nil {
			return nil, err
		}
		name, options = goose.DialectPostgres, append(options, goose.WithSessionLocker(locker))
	}
	return goose.NewProvider(name, c.writer, nil, options...)
}
