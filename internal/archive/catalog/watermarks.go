package catalog

import (
	"context"
	"time"
)

// A SourceMark is a source's promise that it has nothing more from before an event time.
type SourceMark struct {
	Name      string    `json:"name"`
	Watermark time.Time `json:"watermark"`
	// Expires, if set, is when it lapses.
	Expires time.Time `json:"expires,omitzero"`
}

// SourceMarks returns the marks that hold, by name.
func (r reader) SourceMarks(ctx context.Context, now time.Time) ([]SourceMark, error) {
	return collect(ctx, r, func(m *SourceMark) []any { return []any{&m.Name, timeField{&m.Watermark}, timeField{&m.Expires}} },
		`SELECT name, watermark, expires FROM source_marks WHERE expires = 0 OR expires > ? ORDER BY name`, micros(now))
}

// SetSourceMark records a mark in place of the source's last, and forgets those that have lapsed.
func (tx *Tx) SetSourceMark(m SourceMark, now time.Time) error {
	if err := tx.exec(`DELETE FROM source_marks WHERE expires <> 0 AND expires <= ?`, micros(now)); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO source_marks VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE SET watermark = excluded.watermark, expires = excluded.expires`,
		clean(m.Name), micros(m.Watermark), micros(m.Expires))
}

// RemoveSourceMark forgets a source, and reports whether there was one.
func (tx *Tx) RemoveSourceMark(name string) (bool, error) {
	n, err := tx.affect(`DELETE FROM source_marks WHERE name = ?`, clean(name))
	return n > 0, err
}

// ReportFetches records that every capture that a worker has yet to record will
// have an event time at or after oldest.
func (tx *Tx) ReportFetches(w WorkerID, oldest time.Time) error {
	if err := tx.exec(`DELETE FROM fetch_marks WHERE worker NOT IN (SELECT id FROM workers)`); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO fetch_marks VALUES (?, ?) ON CONFLICT (worker) DO UPDATE SET oldest = excluded.oldest`, w, micros(oldest))
}

// OldestFetch returns the earliest event time of a fetch that a live worker may
// yet record, or the zero time if there is no worker. One that has not reported
// is taken to have begun none before its last sign of life.
func (r reader) OldestFetch(ctx context.Context) (t time.Time, err error) {
	err = r.one(ctx, `SELECT MIN(COALESCE(m.oldest, w.seen)) FROM workers w LEFT JOIN fetch_marks m ON m.worker = w.id`, nil, timeField{&t})
	return t, err
}
