package catalog

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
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

func (c *Catalog) migrate(ctx context.Context) error {
	if err := c.checkVersion(ctx); !errors.Is(err, errNoVersion) && !errors.Is(err, ErrOutdated) {
		return err
	}
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var steps []*goose.Migration
	for i, file := range files {
		text, err := migrations.ReadFile("migrations/" + file.Name())
		if err != nil {
			return err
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
			return err
		}
		name, options = goose.DialectPostgres, append(options, goose.WithSessionLocker(locker))
	}
	provider, err := goose.NewProvider(name, c.writer, nil, options...)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
