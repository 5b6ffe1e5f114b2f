package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// PostgresOptions say how to use a Postgres server.
type PostgresOptions struct {
	// Name is the application_name that the server shows.
	Name string
	// Connections bounds the open connections. A worker needs 2, and any other process 3.
	Connections int
	// IdleTimeout is how long the server lets this process be silent in a transaction,
	// as it is when it freezes. Until then it holds its locks.
	IdleTimeout time.Duration
}

// DialPostgres returns a pool for OnPostgres, which connects when it is first
// used. The URL is libpq's, with its TLS parameters and PG* environment.
func DialPostgres(url string, opts PostgresOptions) (*sql.DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	config.RuntimeParams["application_name"] = opts.Name
	config.RuntimeParams["idle_in_transaction_session_timeout"] = strconv.FormatInt(opts.IdleTimeout.Milliseconds(), 10)
	// A plan is kept for the life of a connection, and one that was made while
	// a table was small must not go on scanning it.
	config.RuntimeParams["enable_seqscan"] = "off"
	config.RuntimeParams["plan_cache_mode"] = "force_generic_plan"
	config.RuntimeParams["jit"] = "off"
	failIfSilent(&config.Config)
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(opts.Connections)
	db.SetMaxIdleConns(opts.Connections)
	db.SetConnMaxIdleTime(time.Minute)
	return db, nil
}

// ErrLostLeadership is the cause with which the context of a leader ends when it loses the lock.
var ErrLostLeadership = errors.New("the leader's lock is lost")

// Lead runs lead if no other process leads, and reports whether it did. The
// server ends the session of a leader that is silent for a term; lead's context
// ends before that, unless the whole process stands still.
func (c *Catalog) Lead(ctx context.Context, term time.Duration, lead func(context.Context) error) (led bool, err error) {
	conn, err := c.writer.Conn(ctx)
	if err != nil {
		return false, sqldb.Failed(err)
	}
	defer conn.Close()
	if err := conn.QueryRowContext(ctx, `SELECT pg_try_advisory_lock($1)`, sqldb.LeaderLock).Scan(&led); err != nil || !led {
		return false, err
	}
	// The lock ends with the session, which must not go back to the pool.
	defer func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }()
	if _, err := conn.ExecContext(ctx, fmt.Sprintf(`SET idle_session_timeout = %d`, term.Milliseconds())); err != nil {
		return false, sqldb.Failed(err)
	}
	reign, depose := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer depose(nil)
	watching.Go(func() { depose(keepSession(reign, conn, term)) })
	err = lead(reign)
	if cause := context.Cause(reign); errors.Is(cause, ErrLostLeadership) && ctx.Err() == nil {
		err = cause
	}
	return true, err
}

func keepSession(ctx context.Context, conn *sql.Conn, term time.Duration) error {
	for tick := time.Tick(term / 10); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		ping, cancel := context.WithTimeout(context.WithoutCancel(ctx), term/2)
		err := conn.PingContext(ping)
		cancel()
		if err != nil {
			return fmt.Errorf("%w: %w", ErrLostLeadership, err)
		}
	}
}

// Ping fails if the database cannot be reached.
func (c *Catalog) Ping(ctx context.Context) error {
	if err := c.readers.PingContext(ctx); err != nil {
		return sqldb.Failed(err)
	}
	return nil
}
