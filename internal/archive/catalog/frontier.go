package catalog

import (
	"context"
	"fmt"
	"time"
)

// A Task is a URL that is ready to be fetched or read.
type Task struct {
	ID URLID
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
	Before Document
}

const selectTasks = `SELECT u.id, u.job, u.host, u.url, u.relation, u.flags, u.depth, u.hops, u.priority, u.listed, u.hint, u.attempts, u.calm, u.capture, j.round, ` +
	documentColumns + ` FROM urls u JOIN jobs j ON j.id = u.job LEFT JOIN documents d ON d.host = u.host AND d.hash = u.hash `

func (t *Task) fields() []any {
	return append([]any{(*int64)(&t.ID), (*int64)(&t.Job), (*int64)(&t.Host), &t.URL, &t.Relation, &t.Flags, &t.Depth, &t.Hops,
		&t.Priority, &t.Listed, &t.Hint, &t.Attempts, &t.UnchangedVisits, &t.Capture, &t.Round}, t.Before.fields()...)
}

// Task returns a URL by its id, whatever its state.
func (r reader) Task(ctx context.Context, id URLID) (Task, error) {
	var t Task
	err := r.one(ctx, selectTasks+`WHERE u.id = ?`, []any{int64(id)}, t.fields()...)
	return t, err
}

// DueURLs returns the ids of up to n URLs of a queue that are due, the most
// promising first. It marks nothing: the host's lease keeps others away.
func (r reader) DueURLs(ctx context.Context, q Queue, now time.Time, n int) ([]URLID, error) {
	return collect(ctx, r, func(id *URLID) []any { return []any{(*int64)(id)} },
		`SELECT id FROM urls WHERE job = ? AND host = ? AND state = 0 AND due <= ? ORDER BY priority DESC, id LIMIT ?`,
		q.Job, q.Host, micros(now), n)
}

// WaitingJobs returns the jobs that may have URLs queued for a host.
func (r reader) WaitingJobs(ctx context.Context, host HostID) ([]JobID, error) {
	return collect(ctx, r, itself[JobID], `SELECT job FROM queues WHERE host = ? AND due IS NOT NULL ORDER BY job`, host)
}

// Postpone leaves a URL in its queue for another attempt.
func (tx *Tx) Postpone(t Task, until time.Time, status int, reason string) error {
	return tx.exec(`UPDATE urls SET due = ?, attempts = attempts + 1, status = ?, reason = ? WHERE id = ?`,
		micros(until), status, clean(reason), t.ID)
}

// A VisitResult is the end of one visit to a URL.
type VisitResult struct {
	Outcome Outcome
	Reason  string
	Status  int
	Capture int64
	// Target is where a redirect leads.
	Target string
	Time   time.Time
	// Flags are added to the URL's.
	Flags Flags
	// UnchangedVisits is the new Task.Calm, and Rest how many rounds the URL sits out.
	UnchangedVisits, SkipRounds int
}

// FinishVisit records the outcome of a URL, whose links were followed as t
// describes it. If a shorter path has been found since, it is queued for Relink.
func (tx *Tx) FinishVisit(t Task, v VisitResult) error {
	// This is the usual case, in one statement.
	const conclude = `UPDATE urls SET state = 2, outcome = ?, reason = ?, status = ?, capture = ?, target = ?, visited = ?,
		flags = flags | ?, calm = ?, rest = ?, due = 0, attempts = 0 WHERE id = ? AND outcome = 'queued'`
	args := []any{string(v.Outcome), clean(v.Reason), v.Status, v.Capture, v.Target, micros(v.Time), int64(v.Flags), v.UnchangedVisits, v.SkipRounds, int64(t.ID)}
	n, err := tx.affect(conclude+` AND depth = ? AND flags = ?`, append(args, t.Depth, int64(t.Flags))...)
	if err == nil && n == 0 {
		if n, err = tx.affect(conclude, args...); err == nil && n > 0 && v.Capture != 0 {
			err = tx.FinishRelink(t)
		}
	}
	tx.recount(t.Queue, Queued, v.Outcome, n)
	return err
}

// FinishRelink records that a URL's links have been followed as t describes it.
func (tx *Tx) FinishRelink(t Task) error {
	n, err := tx.affect(fmt.Sprintf(`UPDATE urls SET state = 2, flags = flags & %d WHERE id = ? AND depth >= ? AND flags & %d = ?`, ^Relink, Seed),
		t.ID, t.Depth, t.Flags&Seed)
	if err != nil || n > 0 {
		return err
	}
	tx.markQueued(t.Queue, t.Priority)
	return tx.exec(`UPDATE urls SET state = 0, flags = flags | ? WHERE id = ?`, Relink, t.ID)
}

// ClearMoved records that the earlier version of a redirecting URL is retracted.
func (tx *Tx) ClearMoved(id URLID) error {
	return tx.exec(`UPDATE urls SET flags = flags & ? WHERE id = ?`, ^Moved, id)
}

// A RobotsFile is a site's robots.txt. The body is empty if the site has none.
type RobotsFile struct {
	Origin           string
	Fetched, Expires time.Time
	Body             []byte
}

// Robots returns the robots.txt that was last fetched from an origin.
func (r reader) Robots(ctx context.Context, origin string) (RobotsFile, error) {
	f := RobotsFile{Origin: origin}
	err := r.one(ctx, `SELECT fetched, expires, body FROM robots WHERE origin = ?`, []any{origin},
		timeField{&f.Fetched}, timeField{&f.Expires}, &f.Body)
	return f, err
}

// SaveRobots keeps a robots.txt for whichever worker has its host next.
func (tx *Tx) SaveRobots(f RobotsFile) error {
	return tx.exec(`INSERT INTO robots VALUES (?, ?, ?, ?)
		ON CONFLICT (origin) DO UPDATE SET fetched = excluded.fetched, expires = excluded.expires, body = excluded.body`,
		f.Origin, micros(f.Fetched), micros(f.Expires), f.Body)
}

// Refetch queues a URL afresh, and forgets the body that its document had.
func (tx *Tx) Refetch(t Task) error {
	if err := tx.exec(`UPDATE documents SET capture = 0 WHERE host = ? AND hash = ?`, t.Host, hashOf(t.URL)); err != nil {
		return err
	}
	if err := tx.exec(`UPDATE urls SET state = 2, flags = flags & ? WHERE id = ?`, ^Relink, t.ID); err != nil {
		return err
	}
	_, err := tx.requeue(t.Job, `id = ?`, t.ID)
	return err
}
