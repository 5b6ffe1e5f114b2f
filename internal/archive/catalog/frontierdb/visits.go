package frontierdb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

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
	tx.gathered.visits, tx.gathered.queues = append(tx.gathered.visits, finishedVisit{t, v}), append(tx.gathered.queues, t.Queue)
	return nil
}

type finishedVisit struct {
	task   Task
	result VisitResult
}

func concludeVisits(condition string) *sqldb.Set {
	return sqldb.Update("urls", "id, result text, why text, code, taken, leads_to text, time, added, unchanged, skipped, at_depth, with_flags",
		`state = 2, outcome = @result, reason = @why, status = @code, capture = @taken, target = @leads_to, visited = @time,
		flags = flags | @added, calm = @unchanged, rest = @skipped, due = 0, attempts = 0`, `outcome = 'queued'`+condition)
}

var (
	concludeAsRead  = concludeVisits(` AND depth = @at_depth AND flags = @with_flags`)
	concludeRevised = concludeVisits("")
)

func (b *batch) writeVisits() error {
	left, err := b.conclude(concludeAsRead, b.visits, func(finishedVisit) {})
	if err != nil {
		return err
	}
	revised := b.relinked
	_, err = b.conclude(concludeRevised, left, func(v finishedVisit) {
		if v.result.Capture != 0 {
			revised = append(revised, v.task)
		}
	})
	return cmp.Or(err, b.finishRelinks(revised))
}

// conclude returns the visits whose URLs did not meet the condition of the statement, and tells concluded of the others.
func (b *batch) conclude(statement *sqldb.Set, visits []finishedVisit, concluded func(finishedVisit)) (left []finishedVisit, err error) {
	if len(visits) == 0 {
		return nil, nil
	}
	rows, done := make([][]any, len(visits)), make([]bool, len(visits))
	for i := range visits {
		t, v := &visits[i].task, &visits[i].result
		rows[i] = []any{int64(t.ID), string(v.Outcome), sqldb.Clean(v.Reason), v.Status, v.Capture, v.Target, sqldb.Micros(v.Time),
			int64(v.Flags), v.UnchangedVisits, v.SkipRounds, t.Depth, int64(t.Flags)}
	}
	if err := cmp.Or(b.db.Change(statement, rows, func(i int) { done[i] = true }), b.db.Flush()); err != nil {
		return nil, err
	}
	for i, v := range visits {
		if done[i] {
			b.recount(v.task.Queue, outcome.Queued, v.result.Outcome, 1)
			concluded(v)
		} else {
			left = append(left, v)
		}
	}
	return left, nil
}

// Redirects is Reader.Redirects, but follows the targets of the visits that this transaction has finished too.
func (tx *Tx) Redirects(ctx context.Context, job rowid.Job, url string) ([]Visit, error) {
	return followRedirects(url, func(url string) (Visit, error) {
		v, err := tx.Visit(ctx, job, url)
		if i := slices.IndexFunc(tx.gathered.visits, func(f finishedVisit) bool { return f.task.ID == v.ID }); i >= 0 {
			v.Target, v.Time = tx.gathered.visits[i].result.Target, tx.gathered.visits[i].result.Time
		}
		return v, err
	})
}

// FinishRelink records that a URL's links have been followed as t describes it.
func (tx *Tx) FinishRelink(t Task) error {
	tx.gathered.relinked, tx.gathered.queues = append(tx.gathered.relinked, t), append(tx.gathered.queues, t.Queue)
	return nil
}

var (
	endRelinks = sqldb.Update("urls", "id, at_depth, seed", fmt.Sprintf("state = 2, flags = flags & %d", ^Relink),
		fmt.Sprintf("depth >= @at_depth AND flags & %d = @seed", Seed))
	queueRelinks = sqldb.Update("urls", "id", fmt.Sprintf("state = 0, flags = flags | %d", Relink), "")
)

// finishRelinks queues again those of the tasks to which a shorter path has been found since they were read.
func (b *batch) finishRelinks(tasks []Task) error {
	if len(tasks) == 0 {
		return nil
	}
	rows, done := make([][]any, len(tasks)), make([]bool, len(tasks))
	for i, t := range tasks {
		rows[i] = []any{t.ID, t.Depth, t.Flags & Seed}
	}
	err := cmp.Or(b.db.Change(endRelinks, rows, func(i int) { done[i] = true }), b.db.Flush())
	for i, t := range tasks {
		if err == nil && !done[i] {
			b.markQueued(t.Queue, t.Priority)
			err = b.db.Add(queueRelinks, t.ID)
		}
	}
	return err
}

// ClearMoved records that the earlier version of a redirecting URL is retracted.
func (tx *Tx) ClearMoved(q Queue, id rowid.URL) error {
	return tx.later(q, func() error { return tx.db.Exec(`UPDATE urls SET flags = flags & ? WHERE id = ?`, ^Moved, id) })
}

// Refetch queues a URL afresh, and forgets the body that its document had.
func (tx *Tx) Refetch(t Task) error {
	return tx.later(t.Queue, func() error {
		err := cmp.Or(tx.db.Exec(`UPDATE documents SET capture = 0 WHERE host = ? AND hash = ?`, t.Host, rowid.Hash(t.URL)),
			tx.db.Exec(`UPDATE urls SET state = 2, flags = flags & ? WHERE id = ?`, ^Relink, t.ID))
		if err == nil {
			_, err = tx.requeue(t.Job, `id = ?`, t.ID)
		}
		return err
	})
}
