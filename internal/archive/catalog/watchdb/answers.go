package watchdb

import (
	"context"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// An Answer is the last answer of a watch on the lineage graph.
type Answer struct {
	// Revision stands for the state of the archive when the answer was begun, at the time Evaluated.
	Revision  string
	Evaluated time.Time
	Rows      []byte
}

// LineageRevision returns a text that changes when a capture is recorded or read, and when a job begins or ends a round.
func (r Reader) LineageRevision(ctx context.Context) (string, error) {
	var n [6]int64
	const active = ` FROM jobs WHERE state IN ('queued', 'running'))`
	err := r.db.One(ctx, `SELECT (SELECT value FROM counters WHERE name = 'capture'), (SELECT value FROM counters WHERE name = 'stamp'),
		(SELECT COUNT(*) FROM pending), (SELECT COUNT(*)`+active+`, (SELECT COUNT(NULLIF(next_round, 0))`+active+`,
		(SELECT CAST(COALESCE(SUM(sum_fetched), 0) AS BIGINT) FROM counts WHERE host = 0 AND job IN (SELECT id`+active+`)`,
		nil, &n[0], &n[1], &n[2], &n[3], &n[4], &n[5])
	return fmt.Sprint(n), err
}

// Answer returns a watch's last answer, which is zero if it has none.
func (r Reader) Answer(ctx context.Context, id WatchID) (a Answer, err error) {
	err = r.db.One(ctx, `SELECT revision, evaluated, answer FROM watch_answers WHERE watch = ?`, []any{id}, &a.Revision, sqldb.Time(&a.Evaluated), &a.Rows)
	return a, sqldb.IgnoreNotFound(err)
}

// AnswerTime is Answer without the rows.
func (r Reader) AnswerTime(ctx context.Context, id WatchID) (a Answer, err error) {
	err = r.db.One(ctx, `SELECT revision, evaluated FROM watch_answers WHERE watch = ?`, []any{id}, &a.Revision, sqldb.Time(&a.Evaluated))
	return a, sqldb.IgnoreNotFound(err)
}

// SaveAnswer keeps a watch's answer.
func (tx *Tx) SaveAnswer(id WatchID, a Answer) error {
	return tx.db.Exec(`INSERT INTO watch_answers VALUES (?, ?, ?, ?) ON CONFLICT (watch) DO UPDATE SET
		revision = excluded.revision, evaluated = excluded.evaluated, answer = excluded.answer`, id, a.Revision, sqldb.Micros(a.Evaluated), a.Rows)
}

// EraseAnswers deletes the rows of all kept answers, so that their watches start afresh from their next.
func (tx *Tx) EraseAnswers() error {
	return tx.db.Exec(`UPDATE watch_answers SET answer = NULL, revision = ''`)
}
