// Package catalog is the archive's book-keeping in SQL: jobs, the frontier,
// leases, captures, and what was decided about each. It runs on SQLite for one
// machine and on Postgres for a cluster, with the same statements.
//
// Each subject has a package below this one. A Catalog gives their reads and a
// Tx their writes, so that one durable transaction can hold many documents.
package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	_ "modernc.org/sqlite" // the driver "sqlite"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
)

// The errors that all subjects share.
var (
	ErrNotFound = sqldb.ErrNotFound // of a job, URL or capture that does not exist
	ErrReadOnly = sqldb.ErrReadOnly // of a write to a catalog from OpenReadOnly
	ErrDatabase = sqldb.ErrDatabase // of anything that the database reports, such as a lost connection
)

// IgnoreNotFound turns ErrNotFound into nil.
func IgnoreNotFound(err error) error { return sqldb.IgnoreNotFound(err) }

// A Catalog is safe for concurrent use.
type Catalog struct {
	Frontier frontierdb.Reader
	Captures capturedb.Reader
	Members  memberdb.Tables
	Watches  watchdb.Reader
	Sources  sourcedb.Reader

	dialect sqldb.Dialect
	db      *sqldb.Reader
	readers *sql.DB
	writer  *sql.DB // nil if read-only
	// writerConn is the connection for transactions on SQLite.
	writerConn *sqldb.Conn

	writerLock chan struct{} // held by the one transaction that may write
	shrunk     time.Time     // when the writer last emptied its cache; guarded by writerLock
	failover   failoverGuard
	mu         sync.Mutex
	listeners  map[*func(frontierdb.Change)]struct{}
}

// Open opens the SQLite catalog in a file, creating or migrating it. The caller
// must be the only process that writes to it: whatever earlier workers held is
// free again on return.
func Open(ctx context.Context, path string) (*Catalog, error) {
	// The file holds the credentials of jobs.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the catalog: %w", err)
	}
	f.Close()
	writer, err := openSQLite(path, "_txlock=immediate", "_pragma=journal_mode(WAL)", "_pragma=synchronous(FULL)",
		"_pragma=fullfsync(1)", // on macOS a plain sync leaves the data in the drive's cache
		"_pragma=cache_size(-65536)", "_pragma=wal_autocheckpoint(8192)", "_pragma=journal_size_limit(67108864)")
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(2) // for transactions, and for statements that need none
	readers, err := openSQLite(path, "_pragma=query_only(1)")
	if err != nil {
		writer.Close()
		return nil, err
	}
	c := newCatalog(sqldb.SQLite, readers, writer)
	if err = c.migrate(ctx); err == nil {
		c.writerConn, err = sqldb.Connect(ctx, writer)
	}
	if err == nil {
		err = c.Update(ctx, func(tx *Tx) error {
			return errors.Join(tx.db.Exec(`DELETE FROM workers`), tx.db.Exec(`DELETE FROM upkeep_locks`))
		})
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("open the catalog %s: %w", path, sqldb.WithLikelyCause(err))
	}
	return c, nil
}

// OpenReadOnly opens an existing SQLite catalog for reading. It runs no
// migration and writes nothing, so it works in a read-only folder.
func OpenReadOnly(ctx context.Context, path string) (*Catalog, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("open the catalog: %w", err)
	}
	c, err := openForReading(ctx, path, "mode=ro")
	if _, logErr := os.Stat(path + "-wal"); err != nil && errors.Is(logErr, os.ErrNotExist) {
		// SQLite could not make its shared-memory file. With no log
		// beside the database, there is no writer to share it with.
		c, err = openForReading(ctx, path, "mode=ro", "immutable=1")
	}
	if err != nil {
		return nil, fmt.Errorf("open the catalog %s: %w", path, err)
	}
	return c, nil
}

func openForReading(ctx context.Context, path string, options ...string) (*Catalog, error) {
	readers, err := openSQLite(path, options...)
	if err != nil {
		return nil, err
	}
	c := newCatalog(sqldb.SQLite, readers, nil)
	if err := c.checkVersion(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// OnPostgres makes a catalog of a Postgres database, migrating it. Closing the
// catalog closes db.
func OnPostgres(ctx context.Context, db *sql.DB) (*Catalog, error) {
	c := newCatalog(sqldb.Postgres, db, db)
	if err := c.migrate(ctx); err != nil {
		return nil, fmt.Errorf("open the catalog: %w", err)
	}
	return c, nil
}

func sqliteName(path string, options ...string) (string, error) {
	abs, err := filepath.Abs(path)
	name := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/"),
		RawQuery: strings.Join(append([]string{"_pragma=busy_timeout(30000)"}, options...), "&"),
	}
	return name.String(), err
}

func openSQLite(path string, options ...string) (*sql.DB, error) {
	name, err := sqliteName(path, options...)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", name)
	if err != nil {
		return nil, fmt.Errorf("open the catalog %s: %w", path, err)
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	return db, nil
}

func newCatalog(d sqldb.Dialect, readers, writer *sql.DB) *Catalog {
	db := sqldb.NewReader(d, readers)
	return &Catalog{
		Frontier: frontierdb.NewReader(db), Captures: capturedb.NewReader(db), Watches: watchdb.NewReader(db),
		Sources: sourcedb.NewReader(db), Members: memberdb.NewTables(db, sqldb.Direct{Dialect: d, DB: writer}),
		dialect: d, db: db, readers: readers, writer: writer,
		writerLock: make(chan struct{}, 1), listeners: map[*func(frontierdb.Change)]struct{}{},
	}
}

// IsShared reports whether the catalog is a cluster's, which other processes write to.
func (c *Catalog) IsShared() bool { return c.dialect == sqldb.Postgres }

// Close closes the catalog. The writer goes last, and folds SQLite's log into the file.
func (c *Catalog) Close() error {
	err := c.readers.Close()
	if c.writerConn != nil {
		_ = c.lockWriter(context.Background()) // which waits for a transaction that is under way
		defer c.unlockWriter()
		_ = c.writerConn.Close() // it fails if it is closed already
	}
	if c.writer != nil {
		err = errors.Join(err, c.writer.Close())
	}
	return err
}

// OnChange calls f after each transaction of this process that made a Change,
// until stop is called. f must not block.
func (c *Catalog) OnChange(f func(frontierdb.Change)) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners[&f] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.listeners, &f)
	}
}

func (c *Catalog) notify(change frontierdb.Change) {
	if !change.Jobs && len(change.Queues) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for f := range c.listeners {
		(*f)(change)
	}
}
