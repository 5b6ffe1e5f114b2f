package frontierdb

import (
	"context"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// SetLabels records that a worker serves every job that asks for no label, or for one of these.
func (tx *Tx) SetLabels(w rowid.Worker, labels []string) error {
	if err := tx.db.Exec(`DELETE FROM worker_labels WHERE worker NOT IN (SELECT id FROM workers)`); err != nil {
		return err
	}
	for _, label := range append([]string{""}, labels...) {
		if err := tx.db.Exec(`INSERT INTO worker_labels VALUES (?, ?) ON CONFLICT DO NOTHING`, w, label); err != nil {
			return err
		}
	}
	return nil
}

// WorkersByLabel counts the workers that have been heard from since a time, by label. All have the label "".
func (r Reader) WorkersByLabel(ctx context.Context, since time.Time) (map[string]int, error) {
	offers := map[string]int{}
	var label string
	var n int
	err := r.db.Each(ctx, `SELECT label, COUNT(*) FROM worker_labels l JOIN workers w ON w.id = l.worker WHERE w.seen >= ? GROUP BY label`,
		[]any{sqldb.Micros(since)}, []any{&label, &n}, func() { offers[label] = n })
	return offers, err
}

// DueHosts counts, up to limit, the hosts for which a job has URLs due, leased or not.
func (r Reader) DueHosts(ctx context.Context, job rowid.Job, now time.Time, limit int) (n int, err error) {
	err = r.db.One(ctx, `SELECT COUNT(*) FROM (SELECT 1 FROM queues WHERE job = ? AND due IS NOT NULL AND due <= ? LIMIT ?) some_hosts`,
		[]any{job, sqldb.Micros(now), limit}, &n)
	return n, err
}

// Evict ends the leases of a worker that is known to have died, without waiting for them to run out.
func (tx *Tx) Evict(w rowid.Worker) error { return tx.db.Exec(`DELETE FROM workers WHERE id = ?`, w) }
