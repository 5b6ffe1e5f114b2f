package frontierdb

import (
	"context"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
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

var selectTasksByID = sqldb.Select("id", selectTasks+`WHERE u.id = @id`)

// Tasks is Task for several URLs. It leaves the zero Task for one that does not exist.
func (r Reader) Tasks(ctx context.Context, ids []rowid.URL) ([]Task, error) {
	rows, tasks := make([][]any, len(ids)), make([]Task, len(ids))
	for i, id := range ids {
		rows[i] = []any{int64(id)}
	}
	var t Task
	return tasks, r.db.Find(ctx, selectTasksByID, rows, t.fields(), func(i int) { tasks[i] = t })
}

// A Head is the start of a queue: up to Limit of its URLs that are due, the most promising first.
type Head struct {
	Queue
	Limit int
	URLs  []DueURL
}

// A DueURL is a URL in a Head.
type DueURL struct {
	ID       rowid.URL
	Priority int
}

var selectHeads = sqldb.Select("job, host, now, n",
	`SELECT id, priority FROM urls WHERE job = @job AND host = @host AND state = 0 AND due <= @now ORDER BY priority DESC, id LIMIT @n`)

// ReadHeads fills in the URLs of heads. It marks nothing: the host's lease keeps others away.
func (r Reader) ReadHeads(ctx context.Context, heads []*Head, now time.Time) error {
	rows := make([][]any, len(heads))
	for i, h := range heads {
		rows[i] = []any{int64(h.Job), int64(h.Host), sqldb.Micros(now), h.Limit}
	}
	var u DueURL
	return r.db.Find(ctx, selectHeads, rows, []any{(*int64)(&u.ID), &u.Priority}, func(i int) { heads[i].URLs = append(heads[i].URLs, u) })
}

// mayHaveURLs is "due IS NOT NULL", in words that keep Postgres from reading the index of all such queues.
const mayHaveURLs = ` COALESCE(due, -1) >= 0 `

var selectWaitingJobs = sqldb.Select("host", `SELECT job FROM queues WHERE host = @host AND`+mayHaveURLs+`ORDER BY job`)

// WaitingJobs returns, for each host, the jobs that may have URLs queued for it.
func (r Reader) WaitingJobs(ctx context.Context, hosts []rowid.Host) ([][]rowid.Job, error) {
	rows, jobs := make([][]any, len(hosts)), make([][]rowid.Job, len(hosts))
	for i, host := range hosts {
		rows[i] = []any{int64(host)}
	}
	var job rowid.Job
	return jobs, r.db.Find(ctx, selectWaitingJobs, rows, []any{(*int64)(&job)}, func(i int) { jobs[i] = append(jobs[i], job) })
}

// Postpone leaves a URL in its queue for another attempt.
func (tx *Tx) Postpone(t Task, until time.Time, status int, reason string) error {
	return tx.later(t.Queue, func() error {
		return tx.db.Exec(`UPDATE urls SET due = ?, attempts = attempts + 1, status = ?, reason = ? WHERE id = ?`,
			sqldb.Micros(until), status, sqldb.Clean(reason), t.ID)
	})
}
