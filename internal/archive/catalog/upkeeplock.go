package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/base/retry"
)

// upkeepLockTerm is how long an upkeep lock outlasts a process of a cluster that died.
const upkeepLockTerm = 30 * time.Second

var errUpkeepLockLost = errors.New("the lock on the archive's upkeep could not be renewed")

// ExcludingExpiry runs work while nothing expires, and first waits for an expiry that is under way.
// It is for work that needs captures and their records to stay where they are.
func (c *Catalog) ExcludingExpiry(ctx context.Context, work func(context.Context) error) error {
	return c.withUpkeepLock(ctx, false, work)
}

// Expiring runs work once no other expiry, and no work that excludes it, is under way.
func (c *Catalog) Expiring(ctx context.Context, work func(context.Context) error) error {
	return c.withUpkeepLock(ctx, true, work)
}

func (c *Catalog) withUpkeepLock(ctx context.Context, exclusive bool, work func(context.Context) error) error {
	name := rand.Text()
	for {
		locked, err := c.tryUpkeepLock(ctx, name, exclusive)
		if err != nil && !exclusive && c.dialect == sqldb.SQLite {
			return work(ctx) // in a catalog that cannot be written, as on a full disk, nothing expires either
		}
		if err != nil {
			return err
		}
		if locked {
			break
		}
		if err := retry.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	held, lose := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for c.dialect == sqldb.Postgres && retry.Sleep(held, upkeepLockTerm/4) == nil {
			if locked, _ := c.tryUpkeepLock(held, name, exclusive); !locked {
				lose(errUpkeepLockLost)
			}
		}
	})
	err := work(held)
	if cause := context.Cause(held); errors.Is(cause, errUpkeepLockLost) {
		err = cause
	}
	lose(nil)
	renewing.Wait()
	// If this fails, the lock lapses, or ends with the process.
	_ = c.Update(context.WithoutCancel(ctx), func(tx *Tx) error { return tx.db.Exec(`DELETE FROM upkeep_locks WHERE name = ?`, name) })
	return err
}

// tryUpkeepLock takes or renews a lock. On one machine locks do not lapse, since opening the catalog clears them.
func (c *Catalog) tryUpkeepLock(ctx context.Context, name string, exclusive bool) (locked bool, err error) {
	now, level := time.Now(), 0
	if exclusive {
		level = 1
	}
	err = c.Update(ctx, func(tx *Tx) error {
		if c.dialect == sqldb.Postgres {
			if err := tx.db.Exec(`DELETE FROM upkeep_locks WHERE expires < ?`, sqldb.Micros(now)); err != nil {
				return err
			}
		}
		taken, err := tx.db.Exists(ctx, `SELECT 1 FROM upkeep_locks WHERE name <> ? AND exclusive + ? > 0`, name, level)
		if err != nil || taken {
			return err
		}
		locked = true
		return tx.db.Exec(`INSERT INTO upkeep_locks VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE SET expires = excluded.expires`,
			name, level, sqldb.Micros(now.Add(upkeepLockTerm)))
	})
	return locked && err == nil, err
}
