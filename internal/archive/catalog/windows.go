package catalog

import (
	"context"
	"time"
)

// A Window is a stretch of event time in which a watch has seen something.
type Window struct {
	End time.Time
	// Opened is the position of the first commit that fell into it, and Fired
	// the one that its last result was worked out at, or 0.
	Opened, Fired uint64
}

const selectWindows = `SELECT end_time, opened, fired FROM watch_windows `

func (w *Window) fields() []any { return []any{timeField{&w.End}, &w.Opened, &w.Fired} }

// OpenWindow makes a window wait for its result, or for a correction of it.
func (tx *Tx) OpenWindow(id WatchID, w Window) error {
	return tx.exec(`INSERT INTO watch_windows VALUES (?, ?, ?, 0, 1) ON CONFLICT (watch, end_time) DO UPDATE SET waiting = 1`, id, micros(w.End), w.Opened)
}

// ReopenWindowAfter makes the first window that ends after a time wait again.
func (tx *Tx) ReopenWindowAfter(id WatchID, t time.Time) error {
	return tx.exec(`UPDATE watch_windows SET waiting = 1 WHERE watch = ? AND end_time =
		(SELECT MIN(end_time) FROM watch_windows WHERE watch = ? AND end_time > ?)`, id, id, micros(t))
}

// ReopenWindows makes the windows that end after one time, and by another, wait again.
func (tx *Tx) ReopenWindows(id WatchID, after, by time.Time) error {
	return tx.exec(`UPDATE watch_windows SET waiting = 1 WHERE watch = ? AND end_time > ? AND end_time <= ?`, id, micros(after), micros(by))
}

// FireWindow records that a window has given its result.
func (tx *Tx) FireWindow(id WatchID, w Window) error {
	return tx.exec(`UPDATE watch_windows SET fired = ?, waiting = 0 WHERE watch = ? AND end_time = ?`, w.Fired, id, micros(w.End))
}

// WaitingWindow returns the first of a watch's windows that waits, or the zero Window.
func (r reader) WaitingWindow(ctx context.Context, id WatchID) (w Window, err error) {
	err = r.one(ctx, selectWindows+`WHERE watch = ? AND waiting = 1 ORDER BY end_time LIMIT 1`, []any{id}, w.fields()...)
	return w, ignoreNotFound(err)
}

// Window returns the window of a watch that ends at a time.
func (r reader) Window(ctx context.Context, id WatchID, end time.Time) (w Window, err error) {
	err = r.one(ctx, selectWindows+`WHERE watch = ? AND end_time = ?`, []any{id, micros(end)}, w.fields()...)
	return w, named(err, "the window")
}

// WindowsClosed returns the latest event time up to which some watch has fired its windows.
func (r reader) WindowsClosed(ctx context.Context) (t time.Time, err error) {
	err = r.one(ctx, `SELECT MAX(closed) FROM watch_progress`, nil, timeField{&t})
	return t, err
}
