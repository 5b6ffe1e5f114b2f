package catalog

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// asReleased gives an empty database the tables of format 5, with the counts and the captures of a crawl in mid-course.
func asReleased(t *testing.T, db *sql.DB, d sqldb.Dialect) {
	const released = 5
	provider := must((&Catalog{dialect: d, writer: db}).migrator())
	must(provider.UpTo(t.Context(), released))
	must(db.Exec(fmt.Sprintf(`UPDATE counters SET value = 40 WHERE name = 'capture';
		INSERT INTO tallies VALUES (1, 0, 'stored', 3), (1, 0, 'out-of-scope', 2), (1, 0, '+bytes', 9), (1, 7, 'seeds', 1), (1, %d, '+granted', 8)`,
		rowid.Hash("domain "))))
}

func checkMigrated(t *testing.T, c *Catalog) {
	claim := &frontierdb.PageClaim{Job: 1, Limit: 10, Needed: 5}
	id := update(t, c, func(tx *Tx) (int64, error) {
		check(t, tx.Frontier.DrawPages(1, []*frontierdb.PageClaim{claim}))
		return tx.Captures.NewCaptureID()
	})
	equal(t, "counts, seed hosts, pages left and the next capture", "{map[out-of-scope:2 stored:3] map[bytes:9]} [7] 2 41",
		must(c.Frontier.Tally(t.Context(), frontierdb.Queue{Job: 1})), must(c.Frontier.SeedHosts(t.Context(), 1)), claim.Granted, id)
}

func TestAMigrationThatFailsHalfwayIsRepeatedWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "catalog.db")
	db := must(openSQLite(path))
	defer db.Close()
	asReleased(t, db, sqldb.SQLite)
	must(db.Exec(`CREATE TABLE inbox (obstacle BIGINT)`)) // which it meets after it has dropped the old counts
	_, err := Open(t.Context(), path)
	equal(t, "the first attempt", "true", strings.Contains(fmt.Sprint(err), "inbox already exists"))
	must(db.Exec(`DROP TABLE inbox`))
	checkMigrated(t, open(t, path))
}
