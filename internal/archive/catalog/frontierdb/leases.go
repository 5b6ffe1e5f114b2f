package frontierdb

import (
	"context"
	"errors"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// ReportFetches records that every capture that a worker has yet to record will
// have an event time at or after oldest.
func (tx *Tx) ReportFetches(w rowid.Worker, oldest time.Time) error {
	if err := tx.db.Exec(`DELETE FROM fetch_marks WHERE worker NOT IN (SELECT id FROM workers)`); err != nil {
		return err
	}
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
// whatever a worker writes, it writes in a transaction that has checked its row.

// ErrEvicted means that a worker was taken for dead, and holds nothing any more.
var ErrEvicted = errors.New("the worker's leases have run out")

// AddWorker registers a worker.
func (tx *Tx) AddWorker(now time.Time) (rowid.Worker, error) {
	id, err := tx.db.Reserve("worker", 1)
	if err != nil {
		return 0, err
	}
	return rowid.Worker(id), tx.db.Exec(`INSERT INTO workers VALUES (?, ?)`, id, sqldb.Micros(now))
}

// Fence returns ErrEvicted unless the worker still holds its leases.
func (tx *Tx) Fence(w rowid.Worker) error {
	alive, err := tx.db.Exists(tx.db.Context(), `SELECT 1 FROM workers WHERE id = ?`, w)
	if err == nil && !alive {
		return ErrEvicted
	}
	return err
}

// Heartbeat renews all of a worker's leases, and evicts the workers that have
// been silent for longer than term.
func (tx *Tx) Heartbeat(w rowid.Worker, now time.Time, term time.Duration) error {
	if err := tx.Fence(w); err != nil {
		return err
	}
	if err := tx.db.Exec(`UPDATE workers SET seen = ? WHERE id = ?`, sqldb.Micros(now), w); err != nil {
		return err
	}
	return tx.db.Exec(`DELETE FROM workers WHERE seen < ?`, sqldb.Micros(now.Add(-term)))
}

// RemoveWorker ends a worker cleanly. The captures that it did not get to are not
// counted as having failed.
func (tx *Tx) RemoveWorker(w rowid.Worker) error {
	if err := tx.db.Exec(`UPDATE pending SET owner = 0 WHERE owner = ?`, w); err != nil {
		return err
	}
	return tx.db.Exec(`DELETE FROM workers WHERE id = ?`, w)
}

// A Lease is the sole right to talk to a host.
type Lease struct {
	Host rowid.Host
	Name string
	// Politeness is what the last holder learned about the host, as JSON.
	Politeness string
	// Abandoned is set if the last holder died, perhaps just after a request.
	Abandoned bool
}

// FreeHosts returns up to n hosts for which a job has URLs due and which no
// live worker holds, the most promising first.
func (r Reader) FreeHosts(ctx context.Context, job rowid.Job, now time.Time, n int) ([]rowid.Host, error) {
	return sqldb.Collect(ctx, r.db, sqldb.Itself[rowid.Host], `SELECT q.host FROM queues q JOIN hosts h ON h.id = q.host
		WHERE q.job = ? AND q.due IS NOT NULL AND q.due <= ? AND h.owner NOT IN (SELECT id FROM workers)
		ORDER BY q.priority DESC, q.due LIMIT ?`, job, sqldb.Micros(now), n)
}

// Acquire leases those of the given hosts that are still free.
func (tx *Tx) Acquire(w rowid.Worker, hosts []rowid.Host) ([]Lease, error) {
	var leases []Lease
	for _, host := range hosts {
		l := Lease{Host: host}
		var owner rowid.Worker
		err := tx.db.One(tx.db.Context(), `SELECT name, manners, owner FROM hosts WHERE id = ? AND owner NOT IN (SELECT id FROM workers)`,
			[]any{host}, &l.Name, &l.Politeness, &owner)
		if errors.Is(err, sqldb.ErrNotFound) {
			continue
		}
		if err == nil {
			err = tx.db.Exec(`UPDATE hosts SET owner = ? WHERE id = ?`, w, host)
		}
		if err != nil {
			return nil, err
		}
		l.Abandoned = owner != 0
		leases = append(leases, l)
	}
	return leases, nil
}

// Release gives a host back, with its new Politeness, and works out when each of its
// queues next needs a worker: not before notBefore.
func (tx *Tx) Release(w rowid.Worker, l Lease, notBefore time.Time) error {
	held, err := tx.db.Affect(`UPDATE hosts SET owner = 0, manners = ? WHERE id = ? AND owner = ?`, sqldb.Clean(l.Politeness), l.Host, w)
	if err != nil || held == 0 {
		return err
	}
	jobs, err := tx.WaitingJobs(tx.db.Context(), l.Host)
	if err != nil {
		return err
	}
	const queued = ` FROM urls WHERE job = ? AND host = ? AND state = 0 `
	for _, job := range jobs {
		var priority int
		var due *int64 // stays nil for an empty queue
		err := tx.db.One(tx.db.Context(), `SELECT priority`+queued+`AND due <= ? ORDER BY priority DESC LIMIT 1`, []any{job, l.Host, sqldb.Micros(notBefore)}, &priority)
		if err == nil {
			due = new(sqldb.Micros(notBefore))
		} else if errors.Is(err, sqldb.ErrNotFound) {
			err = tx.db.One(tx.db.Context(), `SELECT MIN(due), COALESCE(MAX(priority), 0)`+queued, []any{job, l.Host}, &due, &priority)
		}
		if err == nil {
			err = tx.db.Exec(`UPDATE queues SET due = ?, priority = ? WHERE host = ? AND job = ?`, due, priority, l.Host, job)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ResetDueAfter makes the queues that wait until after a time due at once. Their hosts and URLs keep their own waits.
func (tx *Tx) ResetDueAfter(after time.Time) error {
	return tx.db.Exec(`UPDATE queues SET due = 0 WHERE due > ?`, sqldb.Micros(after))
}
