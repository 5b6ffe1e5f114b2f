package capturedb

import (
	"errors"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// SQLite numbers captures from a counter. Postgres has a sequence, on which nobody waits. A capture
// that is recorded after another has a higher number, but two transactions may end in either order.

// NewCaptureID sets a number aside for a capture that is still being read.
func (tx *Tx) NewCaptureID() (int64, error) {
	ids, err := tx.newIDs(1)
	if err != nil {
		return 0, err
	}
	return ids[0], nil
}

// newIDs draws a block of n numbers, in rising order.
func (tx *Tx) newIDs(n int) ([]int64, error) {
	if !tx.db.IsShared() {
		first, err := tx.db.Reserve("capture", n)
		ids := make([]int64, n)
		for i := range ids {
			ids[i] = first + int64(i)
		}
		return ids, err
	}
	if n == 0 {
		return nil, nil
	}
	ids, err := sqldb.Collect(tx.db.Context(), tx.Reader.db, sqldb.Itself[int64], `SELECT nextval('captures_id_seq') FROM generate_series(1, CAST(? AS BIGINT))`, n)
	if err != nil || tx.db.Worker() != 0 {
		return ids, err
	}
	return ids, tx.db.Exec(raiseCounter, ids[n-1], "capture", ids[n-1]) // which tells watches on the lineage graph
}

const raiseCounter = `UPDATE counters SET value = ? WHERE name = ? AND value < ?`

// SkipIDs leaves out the next n numbers for captures, on Postgres.
func (tx *Tx) SkipIDs(n int64) error {
	return tx.db.Exec(`SELECT setval('captures_id_seq', last_value + ?) FROM captures_id_seq`, n)
}

// SkipUsedIDs sees to it that later captures and runs get higher numbers than the given ones.
func (tx *Tx) SkipUsedIDs(capture int64, run int) error {
	err := errors.Join(tx.db.Exec(raiseCounter, capture, "capture", capture), tx.db.Exec(raiseCounter, run, "run", run))
	if err != nil || !tx.db.IsShared() {
		return err
	}
	const behind = ` FROM captures_id_seq WHERE last_value - CAST(NOT is_called AS INTEGER) < ?`
	if isBehind, err := tx.db.Exists(tx.db.Context(), `SELECT 1`+behind, capture); err != nil || !isBehind {
		return err
	}
	return errors.Join(tx.db.ExcludeWorkers(), tx.db.Exec(`SELECT setval('captures_id_seq', ?)`+behind, capture, capture))
}
