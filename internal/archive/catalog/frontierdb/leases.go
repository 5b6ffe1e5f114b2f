package frontierdb

import (
	"cmp"
	"context"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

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

var (
	selectFreeHosts = sqldb.Select("id", `SELECT owner FROM hosts WHERE id = @id AND owner NOT IN (SELECT id FROM workers)`)
	// The owner is compared, since a worker that has joined after the statement began would pass for dead.
	lockFreeHosts = sqldb.Select("id, owner", `SELECT name, manners FROM hosts WHERE id = @id AND owner = @owner FOR UPDATE SKIP LOCKED`)
	leaseHosts    = sqldb.Update("hosts", "id, worker", `owner = @worker`, "")
)

// Acquire leases those of the given hosts that are still free, and that no other worker is leasing just now.
func (tx *Tx) Acquire(w rowid.Worker, hosts []rowid.Host) ([]Lease, error) {
	var asked, free [][]any
	seen := map[rowid.Host]bool{}
	for _, host := range hosts {
		if !seen[host] {
			seen[host], asked = true, append(asked, []any{host})
		}
	}
	var owner int64
	err := cmp.Or(tx.db.FindLater(selectFreeHosts, asked, []any{&owner}, func(i int) { free = append(free, []any{asked[i][0], owner}) }), tx.db.Flush())
	if err != nil {
		return nil, err
	}
	var leases []Lease
	var l Lease
	err = cmp.Or(tx.db.FindLater(lockFreeHosts, free, []any{&l.Name, &l.Politeness}, func(i int) {
		l.Host, l.Abandoned = free[i][0].(rowid.Host), free[i][1].(int64) != 0
		leases = append(leases, l)
	}), tx.db.Flush())
	for _, l := range leases {
		err = cmp.Or(err, tx.db.Add(leaseHosts, l.Host, w))
	}
	return leases, err
}

// Release gives a host back, with its new Politeness, and works out when each of its
// queues next needs a worker: not before notBefore.
func (tx *Tx) Release(w rowid.Worker, l Lease, notBefore time.Time) error {
	tx.gathered.releases = append(tx.gathered.releases, release{l, w, sqldb.Micros(notBefore)})
	return nil
}

type release struct {
	Lease
	worker    rowid.Worker
	notBefore int64
}

// A releasedQueue is a queue that may have URLs, of a host that is being released.
type releasedQueue struct {
	Queue
	notBefore int64
}

var (
	selectHeldQueues = sqldb.Select("host, worker", `SELECT job FROM queues
		WHERE host = @host AND`+mayHaveURLs+`AND (SELECT owner FROM hosts WHERE id = @host) = @worker`)
	selectNextDue = sqldb.Select("job, host", `SELECT MIN(due), COALESCE(MAX(priority), 0) FROM urls WHERE job = @job AND host = @host AND state = 0`)
	setDue        = sqldb.Insert("queues", "host, job, due optional, priority", `ON CONFLICT (host, job) DO UPDATE SET due = excluded.due, priority = excluded.priority`)
	freeHosts     = sqldb.Update("hosts", "id, worker, politeness text", `owner = 0, manners = @politeness`, `owner = @worker`)
)

func (b *batch) findReleasedQueues() error {
	rows := make([][]any, len(b.releases))
	for i, r := range b.releases {
		rows[i] = []any{r.Host, r.worker}
	}
	var job int64
	return b.db.FindLater(selectHeldQueues, rows, []any{&job}, func(i int) {
		q := Queue{rowid.Job(job), b.releases[i].Host}
		b.released, b.queues = append(b.released, releasedQueue{q, b.releases[i].notBefore}), append(b.queues, q)
	})
}

func (b *batch) writeReleases() error {
	if len(b.releases) == 0 {
		return nil
	}
	heads, next := make([][]any, len(b.released)), make([][]any, len(b.released))
	for i, q := range b.released {
		heads[i] = []any{q.Job, q.Host, q.notBefore, 1}
	}
	var priority int64
	err := cmp.Or(b.db.FindLater(selectHeads, heads, []any{new(int64), &priority}, func(i int) {
		q := b.released[i]
		next[i] = []any{q.Host, q.Job, q.notBefore, priority}
	}), b.db.Flush())
	// The others are empty, or have only URLs that wait for another attempt.
	var waiting [][]any
	for i, q := range b.released {
		if next[i] == nil {
			waiting = append(waiting, []any{q.Job, q.Host})
		}
	}
	var due any
	err = cmp.Or(err, b.db.FindLater(selectNextDue, waiting, []any{&due, &priority}, func(i int) {
		next = append(next, []any{waiting[i][1], waiting[i][0], due, priority})
	}), b.db.Flush())
	for _, row := range next {
		if row != nil {
			err = cmp.Or(err, b.db.Add(setDue, row...))
		}
	}
	for _, r := range b.releases {
		err = cmp.Or(err, b.db.Add(freeHosts, r.Host, r.worker, sqldb.Clean(r.Politeness)))
	}
	return err
}

// ResetDueAfter makes the queues that wait until after a time due at once. Their hosts and URLs keep their own waits.
func (tx *Tx) ResetDueAfter(after time.Time) error {
	found, err := tx.db.Exists(tx.db.Context(), `SELECT 1 FROM queues WHERE due > ? LIMIT 1`, sqldb.Micros(after))
	if err != nil || !found {
		return err
	}
	return cmp.Or(tx.writeAlone(), tx.db.Exec(`UPDATE queues SET due = 0 WHERE due > ?`, sqldb.Micros(after)))
}
