package catalog

import (
	"context"
	"errors"
	"time"
)

// A worker holds hosts and pending captures for as long as its row stands in
// the table of workers. Ids are never used twice, so the id is also the fence:
// whatever a worker writes, it writes in a transaction that has checked its row.

// ErrEvicted means that a worker was taken for dead, and holds nothing any more.
var ErrEvicted = errors.New("the worker's leases have run out")

// AddWorker registers a worker.
func (tx *Tx) AddWorker(now time.Time) (WorkerID, error) {
	id, err := tx.reserve("worker", 1)
	if err != nil {
		return 0, err
	}
	return WorkerID(id), tx.exec(`INSERT INTO workers VALUES (?, ?)`, id, micros(now))
}

// Fence returns ErrEvicted unless the worker still holds its leases.
func (tx *Tx) Fence(w WorkerID) error {
	alive, err := tx.exists(tx.ctx, `SELECT 1 FROM workers WHERE id = ?`, w)
	if err == nil && !alive {
		return ErrEvicted
	}
	return err
}

// Heartbeat renews all of a worker's leases, and evicts the workers that have
// been silent for longer than term.
func (tx *Tx) Heartbeat(w WorkerID, now time.Time, term time.Duration) error {
	if err := tx.Fence(w); err != nil {
		return err
	}
	if err := tx.exec(`UPDATE workers SET seen = ? WHERE id = ?`, micros(now), w); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM workers WHERE seen < ?`, micros(now.Add(-term)))
}

// RemoveWorker ends a worker cleanly. The captures that it did not get to are not
// counted as having failed.
func (tx *Tx) RemoveWorker(w WorkerID) error {
	if err := tx.exec(`UPDATE pending SET owner = 0 WHERE owner = ?`, w); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM workers WHERE id = ?`, w)
}

// A Lease is the sole right to talk to a host.
type Lease struct {
	Host HostID
	Name string
	// Politeness is what the last holder learned about the host, as JSON.
	Politeness string
	// Abandoned is set if the last holder died, perhaps just after a request.
	Abandoned bool
}

// FreeHosts returns up to n hosts for which a job has URLs due and which no
// live worker holds, the most promising first.
func (r reader) FreeHosts(ctx context.Context, job JobID, now time.Time, n int) ([]HostID, error) {
	return collect(ctx, r, itself[HostID], `SELECT q.host FROM queues q JOIN hosts h ON h.id = q.host
		WHERE q.job = ? AND q.due IS NOT NULL AND q.due <= ? AND h.owner NOT IN (SELECT id FROM workers)
		ORDER BY q.priority DESC, q.due LIMIT ?`, job, micros(now), n)
}

// Acquire leases those of the given hosts that are still free.
func (tx *Tx) Acquire(w WorkerID, hosts []HostID) ([]Lease, error) {
	var leases []Lease
	for _, host := range hosts {
		l := Lease{Host: host}
		var owner WorkerID
		err := tx.one(tx.ctx, `SELECT name, manners, owner FROM hosts WHERE id = ? AND owner NOT IN (SELECT id FROM workers)`,
			[]any{host}, &l.Name, &l.Politeness, &owner)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err == nil {
			err = tx.exec(`UPDATE hosts SET owner = ? WHERE id = ?`, w, host)
		}
		if err != nil {
			return nil, err
		}
		l.Abandoned = owner != 0
		leases = append(leases, l)
	}
	return leases, nil
}

// Release gives a host back, with new Manners, and works out when each of its
// queues next needs a worker: not before notBefore.
func (tx *Tx) Release(w WorkerID, l Lease, notBefore time.Time) error {
	held, err := tx.affect(`UPDATE hosts SET owner = 0, manners = ? WHERE id = ? AND owner = ?`, clean(l.Politeness), l.Host, w)
	if err != nil || held == 0 {
		return err
	}
	jobs, err := tx.WaitingJobs(tx.ctx, l.Host)
	if err != nil {
		return err
	}
	const queued = ` FROM urls WHERE job = ? AND host = ? AND state = 0 `
	for _, job := range jobs {
		var priority int
		var due *int64 // stays nil for an empty queue
		err := tx.one(tx.ctx, `SELECT priority`+queued+`AND due <= ? ORDER BY priority DESC LIMIT 1`, []any{job, l.Host, micros(notBefore)}, &priority)
		if err == nil {
			due = new(micros(notBefore))
		} else if errors.Is(err, ErrNotFound) {
			err = tx.one(tx.ctx, `SELECT MIN(due), COALESCE(MAX(priority), 0)`+queued, []any{job, l.Host}, &due, &priority)
		}
		if err == nil {
			err = tx.exec(`UPDATE queues SET due = ?, priority = ? WHERE host = ? AND job = ?`, due, priority, l.Host, job)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ResetDueAfter makes the queues that wait until after a time due at once. Their hosts and URLs keep their own waits.
func (tx *Tx) ResetDueAfter(after time.Time) error {
	return tx.exec(`UPDATE queues SET due = 0 WHERE due > ?`, micros(after))
}

// AddPending makes a capture of a URL, which AddCaptures has recorded, the
// worker's to read, by a version of the job's recipe. The URL leaves its queue.
func (tx *Tx) AddPending(w WorkerID, c *Capture, recipe int64) error {
	if err := tx.exec(`INSERT INTO pending (capture, job, owner, recipe) VALUES (?, ?, ?, ?)`, c.ID, int64(c.Job), int64(w), recipe); err != nil {
		return err
	}
	return tx.exec(`UPDATE urls SET state = ? WHERE id = ?`, stateCaptured, int64(c.URL))
}

// RemovePending records that a capture has been dealt with.
func (tx *Tx) RemovePending(capture int64) error {
	return tx.exec(`DELETE FROM pending WHERE capture = ?`, capture)
}

// An Orphan is a pending capture that no live worker holds.
type Orphan struct {
	Capture, Recipe int64
	// Deaths counts the workers that died while they held it.
	Deaths int
}

// Orphans returns up to n orphans of a job, or of all jobs if job is 0.
func (r reader) Orphans(ctx context.Context, job JobID, n int) ([]Orphan, error) {
	return collect(ctx, r, func(o *Orphan) []any { return []any{&o.Capture, &o.Recipe, &o.Deaths} },
		`SELECT capture, recipe, attempts + CASE owner WHEN 0 THEN 0 ELSE 1 END FROM pending
		WHERE owner NOT IN (SELECT id FROM workers) AND (job = ? OR CAST(? AS BIGINT) = 0) ORDER BY capture LIMIT ?`, job, job, n)
}

// AdoptOrphans makes up to n orphans the worker's.
func (tx *Tx) AdoptOrphans(w WorkerID, job JobID, n int) ([]Orphan, error) {
	orphans, err := tx.Orphans(tx.ctx, job, n)
	if err != nil {
		return nil, err
	}
	for _, o := range orphans {
		if err := tx.exec(`UPDATE pending SET owner = ?, attempts = ? WHERE capture = ?`, w, o.Deaths, o.Capture); err != nil {
			return nil, err
		}
	}
	return orphans, nil
}

// OldestPending returns the earliest event time of a capture that is still to
// be read, or the zero time if there is none.
func (r reader) OldestPending(ctx context.Context) (time.Time, error) {
	var t time.Time
	err := r.one(ctx, `SELECT MIN(event_time) FROM captures WHERE id IN (SELECT capture FROM pending)`, nil, timeField{&t})
	return t, err
}
