package frontierdb

import (
	"context"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// A Queue is the URLs that one job wants from one host.
type Queue struct {
	Job  rowid.Job
	Host rowid.Host
}

// QueueOf returns the queue in which a job keeps a URL.
func QueueOf(job rowid.Job, url string) Queue { return Queue{job, rowid.HostOf(weburl.Host(url))} }

// A Task is a URL that is ready to be fetched or read.
type Task struct {
	ID rowid.URL
	Queue
	URL                           string
	Relation                      Relation
	Flags                         Flags
	Depth, Hops, Priority, Listed int
	Hint                          int64
	Attempts                      int
	// Round is the one that its job is in.
	Round int
	// UnchangedVisits counts the visits in a row that found no change.
	UnchangedVisits int
	// Capture is the URL's latest capture in this job, or 0.
	Capture int64
	// Before is what any earlier fetch of the URL left behind.
	Before capturedb.Document
}

const selectTasks = `SELECT u.id, u.job, u.host, u.url, u.relation, u.flags, u.depth, u.hops, u.priority, u.listed, u.hint, u.attempts, u.calm, u.capture, j.round, ` +
	capturedb.DocumentColumns + ` FROM urls u JOIN jobs j ON j.id = u.job LEFT JOIN documents d ON d.host = u.host AND d.hash = u.hash `

func (t *Task) fields() []any {
	return append([]any{(*int64)(&t.ID), (*int64)(&t.Job), (*int64)(&t.Host), &t.URL, &t.Relation, &t.Flags, &t.Depth, &t.Hops,
		&t.Priority, &t.Listed, &t.Hint, &t.Attempts, &t.UnchangedVisits, &t.Capture, &t.Round}, t.Before.Fields()...)
}

// Task returns a URL by its id, whatever its state.
func (r Reader) Task(ctx context.Context, id rowid.URL) (Task, error) {
	var t Task
	err := r.db.One(ctx, selectTasks+`WHERE u.id = ?`, []any{int64(id)}, t.fields()...)
	return t, err
}

// DueURLs returns the ids of up to n URLs of a queue that are due, the most
// promising first. It marks nothing: the host's lease keeps others away.
func (r Reader) DueURLs(ctx context.Context, q Queue, now time.Time, n int) ([]rowid.URL, error) {
	return sqldb.Collect(ctx, r.db, func(id *rowid.URL) []any { return []any{(*int64)(id)} },
		`SELECT id FROM urls WHERE job = ? AND host = ? AND state = 0 AND due <= ? ORDER BY priority DESC, id LIMIT ?`,
		q.Job, q.Host, sqldb.Micros(now), n)
}

// WaitingJobs returns the jobs that may have URLs queued for a host.
func (r Reader) WaitingJobs(ctx context.Context, host rowid.Host) ([]rowid.Job, error) {
	return sqldb.Collect(ctx, r.db, sqldb.Itself[rowid.Job], `SELECT job FROM queues WHERE host = ? AND due IS NOT NULL ORDER BY job`, host)
}

// Postpone leaves a URL in its queue for another attempt.
func (tx *Tx) Postpone(t Task, until time.Time, status int, reason string) error {
	return tx.db.Exec(`UPDATE urls SET due = ?, attempts = attempts + 1, status = ?, reason = ? WHERE id = ?`,
		sqldb.Micros(until), status, sqldb.Clean(reason), t.ID)
}

// A VisitResult is the end of one visit to a URL.
type VisitResult struct {
	Outcome outcome.Outcome
	Reason  string
	Status  int
	Capture int64
	// Target is where a redirect leads.
	Target string
	Time   time.Time
	// Flags are added to the URL's.
	Flags Flags
	// UnchangedVisits is the new Task.UnchangedVisits, and SkipRounds how many rounds the URL sits out.
	UnchangedVisits, SkipRounds int
}

// FinishVisit records the outcome of a URL, whose links were followed as t
// describes it. If a shorter path has been found since, it is queued for Relink.
func (tx *Tx) FinishVisit(t Task, v VisitResult) error {
	// This is the usual case, in one statement.
	const conclude = `UPDATE urls SET state = 2, outcome = ?, reason = ?, status = ?, capture = ?, target = ?, visited = ?,
		flags = flags | ?, calm = ?, rest = ?, due = 0, attempts = 0 WHERE id = ? AND outcome = 'queued'`
	args := []any{string(v.Outcome), sqldb.Clean(v.Reason), v.Status, v.Capture, v.Target, sqldb.Micros(v.Time), int64(v.Flags), v.UnchangedVisits, v.SkipRounds, int64(t.ID)}
	n, err := tx.db.Affect(conclude+` AND depth = ? AND flags = ?`, append(args, t.Depth, int64(t.Flags))...)
	if err == nil && n == 0 {
		if n, err = tx.db.Affect(conclude, args...); err == nil && n > 0 && v.Capture != 0 {
			err = tx.FinishRelink(t)
		}
	}
	tx.recount(t.Queue, outcome.Queued, v.Outcome, n)
	return err
}

// FinishRelink records that a URL's links have been followed as t describes it.
func (tx *Tx) FinishRelink(t Task) error {
	n, err := tx.db.Affect(fmt.Sprintf(`UPDATE urls SET state = 2, flags = flags & %d WHERE id = ? AND depth >= ? AND flags & %d = ?`, ^Relink, Seed),
		t.ID, t.Depth, t.Flags&Seed)
	if err != nil || n > 0 {
		return err
	}
	tx.markQueued(t.Queue, t.Priority)
	return tx.db.Exec(`UPDATE urls SET state = 0, flags = flags | ? WHERE id = ?`, Relink, t.ID)
}

// ClearMoved records that the earlier version of a redirecting URL is retracted.
func (tx *Tx) ClearMoved(id rowid.URL) error {
	return tx.db.Exec(`UPDATE urls SET flags = flags & ? WHERE id = ?`, ^Moved, id)
}

// Refetch queues a URL afresh, and forgets the body that its document had.
func (tx *Tx) Refetch(t Task) error {
	if err := tx.db.Exec(`UPDATE documents SET capture = 0 WHERE host = ? AND hash = ?`, t.Host, rowid.Hash(t.URL)); err != nil {
		return err
	}
	if err := tx.db.Exec(`UPDATE urls SET state = 2, flags = flags & ? WHERE id = ?`, ^Relink, t.ID); err != nil {
		return err
	}
	_, err := tx.requeue(t.Job, `id = ?`, t.ID)
	return err
}
