package frontierdb

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// ReportFetches records that every capture that a worker has yet to record will
// have an event time at or after oldest.
func (tx *Tx) ReportFetches(w rowid.Worker, oldest time.Time) error {
	return tx.db.Exec(`INSERT INTO fetch_marks VALUES (?, ?) ON CONFLICT (worker) DO UPDATE SET oldest = excluded.oldest`, w, sqldb.Micros(oldest))
}

// OldestFetch returns the earliest event time of a fetch that a live worker may
// yet record, or the zero time if there is no worker. One that has not reported
// is taken to have begun none before its last sign of life.
func (r Reader) OldestFetch(ctx context.Context) (t time.Time, err error) {
	err = r.db.One(ctx, `SELECT MIN(COALESCE(m.oldest, w.seen)) FROM workers w LEFT JOIN fetch_marks m ON m.worker = w.id`, nil, sqldb.Time(&t))
	return t, err
}

// A worker holds hosts and pending captures for as long as its row stands in
// the table of workers. Ids are never used twice, so the id is also the fence:
// whatever a worker writes, it writes in a transaction that has checked its row,
// and keeps that from being deleted until it ends.

// ErrEvicted means that a worker was taken for dead, and holds nothing any more.
var ErrEvicted = errors.New("the worker's leases have run out")

// AddWorker registers a worker.
func (tx *Tx) AddWorker(now time.Time) (rowid.Worker, error) {
	id, err := tx.db.Reserve("worker", 1)
	if err != nil {
		return 0, err
	}
	return rowid.Worker(id), cmp.Or(tx.db.Exec(`DELETE FROM fetch_marks WHERE worker NOT IN (SELECT id FROM workers)`),
		tx.db.Exec(`INSERT INTO workers VALUES (?, ?)`, id, sqldb.Micros(now)))
}

// Fence fails the transaction with ErrEvicted unless the worker still holds its leases. On Postgres a later statement may say so.
func (tx *Tx) Fence(w rowid.Worker) error {
	return tx.db.Require(ErrEvicted, `SELECT 1 FROM workers WHERE id = ?`+tx.db.Locking(`FOR KEY SHARE`), w)
}

// Heartbeat renews all of a worker's leases, and evicts the workers that have
// been silent for longer than term. One that is in a transaction is left for a later heartbeat.
func (tx *Tx) Heartbeat(w rowid.Worker, now time.Time, term time.Duration) error {
	if err := tx.Fence(w); err != nil {
		return err
	}
	if err := tx.db.Exec(`UPDATE workers SET seen = ? WHERE id = ?`, sqldb.Micros(now), w); err != nil {
		return err
	}
	return tx.db.Exec(`DELETE FROM workers WHERE id IN (SELECT id FROM workers WHERE seen < ?`+tx.db.Locking(`FOR UPDATE SKIP LOCKED`)+`)`, sqldb.Micros(now.Add(-term)))
}

// RemoveWorker ends a worker cleanly. The captures that it did not get to are not
// counted as having failed.
func (tx *Tx) RemoveWorker(w rowid.Worker) error {
	if err := tx.db.Exec(`UPDATE pending SET owner = 0 WHERE owner = ?`, w); err != nil {
		return err
	}
	return tx.db.Exec(`DELETE FROM workers WHERE id = ?`, w)
}
