package catalog

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// A failoverGuard holds writes back when Postgres has been restarted or replaced, since
// a standby may lack the last transactions, and would give their ids out again.
type failoverGuard struct {
	check func(context.Context) error // nil if nothing is guarded

	checking sync.Mutex
	checked  atomic.Pointer[checkedServer]
}

type checkedServer struct {
	name string
	at   time.Time
}

// idsInFlight is how many capture ids are left out after a failover. Other members
// may have been given some by the lost server, and be about to store them.
const idsInFlight = 1 << 20

// GuardWrites has check run before the next transaction, and again whenever a connection
// reaches another server. It is for Postgres, and is called before the catalog is shared.
func (c *Catalog) GuardWrites(check func(context.Context) error) { c.failover.check = check }

// A newServerError stops a transaction on a server that has not been checked.
type newServerError struct{ name string }

func (e newServerError) Error() string { return "the catalog is on a server that has not been checked" }

// checkingKey marks the context of a check, with the server that it is for.
type checkingKey struct{}

// admit returns a newServerError unless a connection's server has been checked, or ctx is checking it.
func (g *failoverGuard) admit(ctx context.Context, conn *sql.Conn) error {
	if g.check == nil {
		return nil
	}
	name, err := serverName(ctx, conn)
	if err != nil {
		return err
	}
	if checking, ok := ctx.Value(checkingKey{}).(string); ok {
		if checking != name {
			return sqldb.Failed(errors.New("the server changed again while it was being checked"))
		}
	} else if checked := g.checked.Load(); checked == nil || checked.name != name {
		return newServerError{name}
	}
	return nil
}

// serverName tells one run of a Postgres server from any other. It is asked once for each connection.
func serverName(ctx context.Context, conn *sql.Conn) (name string, err error) {
	err = conn.Raw(func(raw any) error {
		pg := raw.(*stdlib.Conn).Conn()
		name, _ = pg.PgConn().CustomData()["server"].(string)
		if name != "" {
			return nil
		}
		err := pg.QueryRow(ctx, `SELECT CAST(EXTRACT(EPOCH FROM pg_postmaster_start_time()) AS TEXT)`).Scan(&name)
		pg.PgConn().CustomData()["server"] = name
		return err
	})
	return name, sqldb.FailedIf(err)
}

func (c *Catalog) checkServer(ctx context.Context, name string) error {
	g := &c.failover
	g.checking.Lock()
	defer g.checking.Unlock()
	if checked := g.checked.Load(); checked != nil && checked.name == name {
		return nil
	}
	ctx = context.WithValue(AsWorker(ctx, 0), checkingKey{}, name)
	err := c.Update(ctx, func(tx *Tx) error {
		changed, err := tx.db.Affect(`UPDATE settings SET value = ? WHERE name = 'server' AND value <> ?`, name, name)
		if err == nil && changed > 0 {
			err = tx.Captures.SkipIDs(idsInFlight)
		}
		return errors.Join(err, tx.db.Exec(`INSERT INTO settings VALUES ('server', ?) ON CONFLICT DO NOTHING`, name))
	})
	if err == nil {
		err = g.check(ctx)
	}
	if err == nil {
		g.checked.Store(&checkedServer{name, time.Now()})
	}
	return err
}

// MayHaveLost reports whether what was recorded at a time went to another server than the present one.
func (c *Catalog) MayHaveLost(recorded time.Time) bool {
	checked := c.failover.checked.Load()
	return checked != nil && recorded.Before(checked.at)
}
