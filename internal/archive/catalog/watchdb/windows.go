package watchdb

import (
	"context"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// A Window is a stretch of event time in which a watch has seen something.
type Window struct {
	End time.Time
	// Opened is the position of the first commit that fell into it, and Fired
	// the one that its last result was worked out at, or 0.
	Opened, Fired uint64
}

const selectWindows = `SELECT end_time, opened, fired FROM watch_windows `

func (w *Window) fields() []any { return []any{sqldb.Time(&w.End), &w.Opened, &w.Fired} }

// OpenWindow makes a window wait for its result, or for a correction of it.
func (tx *Tx) OpenWindow(id WatchID, w Window) error {
	return tx.db.Exec(`INSERT INTO watch_windows VALUES (?, ?, ?, 0, 1) ON CONFLICT (watch, end_time) DO UPDATE SET waiting = 1`, id, sqldb.Micros(w.End), w.Opened)
}

// ReopenWindowAfter makes the first window that ends after a time wait again.
func (tx *Tx) ReopenWindowAfter(id WatchID, t time.Time) error {
	return tx.db.Exec(`UPDATE watch_windows SET waiting = 1 WHERE watch = ? AND end_time =
		(SELECT MIN(end_time) FROM watch_windows WHERE watch = ? AND end_time > ?)`, id, id, sqldb.Micros(t))
}

// ReopenWindows makes the windows that end after one time, and by another, wait again.
func (tx *Tx) ReopenWindows(id WatchID, after, by time.Time) error {
	return tx.db.Exec(`UPDATE watch_windows SET waiting = 1 WHERE watch = ? AND end_time > ? AND end_time <= ?`, id, sqldb.Micros(after), sqldb.Micros(by))
}

// FireWindow records that a window has given its result.
func (tx *Tx) FireWindow(id WatchID, w Window) error {
	return tx.db.Exec(`UPDATE watch_windows SET fired = ?, waiting = 0 WHERE watch = ? AND end_time = ?`, w.Fired, id, sqldb.Micros(w.End))
}

// WaitingWindow returns the first of a watch's windows that waits, or the zero Window.
func (r Reader) WaitingWindow(ctx context.Context, id WatchID) (w Window, err error) {
	err = r.db.One(ctx, selectWindows+`WHERE watch = ? AND waiting = 1 ORDER BY end_time LIMIT 1`, []any{id}, w.fields()...)
	return w, sqldb.IgnoreNotFound(err)
}

// Window returns the window of a watch that ends at a time.
func (r Reader) Window(ctx context.Context, id WatchID, end time.Time) (w Window, err error) {
	err = r.db.One(ctx, selectWindows+`WHERE watch = ? AND end_time = ?`, []any{id, sqldb.Micros(end)}, w.fields()...)
	return w, sqldb.Named(err, "the window")
}

// WindowsClosed returns the latest event time up to which some watch has fired its windows.
func (r Reader) WindowsClosed(ctx context.Context) (t time.Time, err error) {
	err = r.db.One(ctx, `SELECT MAX(closed) FROM watch_progress`, nil, sqldb.Time(&t))
	return t, err
}
