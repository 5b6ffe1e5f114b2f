package frontierdb

import (
	"context"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// IsPending reports whether a capture is still to be read.
func (r Reader) IsPending(ctx context.Context, capture int64) (bool, error) {
	return r.db.Exists(ctx, `SELECT 1 FROM pending WHERE capture = ?`, capture)
}

// AddPending makes a capture of a URL, which AddCaptures has recorded, the
// worker's to read, by a version of the job's recipe. The URL leaves its queue.
func (tx *Tx) AddPending(w rowid.Worker, c *capturedb.Capture, recipe int64) error {
	tx.countsOf(QueueOf(c.Job, c.Document))
	tx.captured = append(tx.captured, c.URL)
	return tx.db.Add(insertPending, c.ID, int64(c.Job), int64(w), recipe)
}

var (
	insertPending = sqldb.Insert("pending", "capture, job, owner, recipe", "")
	deletePending = sqldb.Delete("pending", "capture")
	markCaptured  = sqldb.Update("urls", "id", fmt.Sprint("state = ", stateCaptured), "")
)

func (tx *Tx) writeCaptured() error {
	for _, id := range tx.captured {
		if err := tx.db.Add(markCaptured, int64(id)); err != nil {
			return err
		}
	}
	return nil
}

// RemovePending records that a capture has been dealt with.
func (tx *Tx) RemovePending(capture int64) error {
	return tx.db.Add(deletePending, capture)
}

// An Orphan is a pending capture that no live worker holds.
type Orphan struct {
	Capture, Recipe int64
	// Deaths counts the workers that died while they held it.
	Deaths int
}

// Orphans returns up to n orphans of a job, or of all jobs if job is 0.
func (r Reader) Orphans(ctx context.Context, job rowid.Job, n int) ([]Orphan, error) {
	return sqldb.Collect(ctx, r.db, func(o *Orphan) []any { return []any{&o.Capture, &o.Recipe, &o.Deaths} },
		`SELECT capture, recipe, attempts + CASE owner WHEN 0 THEN 0 ELSE 1 END FROM pending
		WHERE owner NOT IN (SELECT id FROM workers) AND (job = ? OR CAST(? AS BIGINT) = 0) ORDER BY capture LIMIT ?`, job, job, n)
}

// AdoptOrphans makes up to n orphans the worker's.
func (tx *Tx) AdoptOrphans(w rowid.Worker, job rowid.Job, n int) ([]Orphan, error) {
	orphans, err := tx.Orphans(tx.db.Context(), job, n)
	if err != nil {
		return nil, err
	}
	for _, o := range orphans {
		if err := tx.db.Exec(`UPDATE pending SET owner = ?, attempts = ? WHERE capture = ?`, w, o.Deaths, o.Capture); err != nil {
			return nil, err
		}
	}
	return orphans, nil
}

// OldestPending returns the earliest event time of a capture that is still to
// be read, or the zero time if there is none.
func (r Reader) OldestPending(ctx context.Context) (time.Time, error) {
	var t time.Time
	err := r.db.One(ctx, `SELECT MIN(event_time) FROM captures WHERE id IN (SELECT capture FROM pending)`, nil, sqldb.Time(&t))
	return t, err
}
