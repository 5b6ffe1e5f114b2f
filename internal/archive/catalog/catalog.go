// Package catalog is the archive's book-keeping in SQL: jobs, the frontier,
// leases, captures, and what was decided about each. It runs on SQLite for one
// machine and on Postgres for a cluster, with the same statements.
//
// Reads are methods of Catalog. Writes that belong together are methods of Tx,
// so that a caller can put many documents into one durable transaction.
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
)

// ErrNotFound is wrapped by the error for a job, URL or capture that does not exist.
var ErrNotFound = errors.New("not found")

func ignoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// ErrReadOnly is returned by every write to a catalog from OpenReadOnly.
var ErrReadOnly = errors.New("the catalog is open for reading only")

// A Catalog is safe for concurrent use.
type Catalog struct {
	reader
	readers *sql.DB
	writer  *sql.DB // nil if read-only

	writerLock chan struct{} // held by the one transaction that may write
	shrunk     time.Time     // when the writer last emptied its cache; it belongs to whoever has the turn
	mu         sync.Mutex
	listeners  map[*func(Change)]struct{}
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
		"_pragma=cache_size(-65536)", "_pragma=wal_autocheckpoint(8192)", "_pragma=journal_size_limit(67108864)")
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	readers, err := openSQLite(path, "_pragma=query_only(1)")
	if err != nil {
		writer.Close()
		return nil, err
	}
	c := newCatalog(sqlite, readers, writer)
	if err = c.migrate(ctx); err == nil {
		err = c.Update(ctx, func(tx *Tx) error { return tx.exec(`DELETE FROM workers`) })
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("open the catalog %s: %w", path, withLikelyCause(err))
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
	c := newCatalog(sqlite, readers, nil)
	if err := c.checkVersion(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// OnPostgres makes a catalog of a Postgres database, migrating it. Closing the
// catalog closes db.
func OnPostgres(ctx context.Context, db *sql.DB) (*Catalog, error) {
	c := newCatalog(postgres, db, db)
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

func newCatalog(d dialect, readers, writer *sql.DB) *Catalog {
	return &Catalog{
		reader:     reader{&statements{dialect: d, on: readers}},
		readers:    readers,
		writer:     writer,
		writerLock: make(chan struct{}, 1),
		listeners:  map[*func(Change)]struct{}{},
	}
}

// Close closes the catalog. The writer goes last, and folds SQLite's log into the file.
func (c *Catalog) Close() error {
	err := c.readers.Close()
	if c.writer != nil {
		err = errors.Join(err, c.writer.Close())
	}
	return err
}

// A Change tells a worker in this process what a transaction did, sooner than
// it would find out by asking.
type Change struct {
	// Jobs is set if a job was added or changed its state.
	Jobs bool
	// Queues holds the queues that gained URLs, each with the best new priority.
	Queues map[Queue]int
}

// OnChange calls f after each transaction of this process that made a Change,
// until stop is called. f must not block.
func (c *Catalog) OnChange(f func(Change)) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners[&f] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.listeners, &f)
	}
}

func (c *Catalog) notify(change Change) {
	if !change.Jobs && len(change.Queues) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for f := range c.listeners {
		(*f)(change)
	}
}
