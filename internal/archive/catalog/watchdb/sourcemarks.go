package watchdb

import (
	"context"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// A SourceMark is a source's promise that it has nothing more from before an event time.
type SourceMark struct {
	Name      string    `json:"name"`
	Watermark time.Time `json:"watermark"`
	// Expires, if set, is when it lapses.
	Expires time.Time `json:"expires,omitzero"`
}

// SourceMarks returns the marks that hold, by name.
func (r Reader) SourceMarks(ctx context.Context, now time.Time) ([]SourceMark, error) {
	return sqldb.Collect(ctx, r.db, func(m *SourceMark) []any { return []any{&m.Name, sqldb.Time(&m.Watermark), sqldb.Time(&m.Expires)} },
		`SELECT name, watermark, expires FROM source_marks WHERE expires = 0 OR expires > ? ORDER BY name`, sqldb.Micros(now))
}

// SetSourceMark records a mark in place of the source's last, and forgets those that have lapsed.
func (tx *Tx) SetSourceMark(m SourceMark, now time.Time) error {
	if err := tx.db.Exec(`DELETE FROM source_marks WHERE expires <> 0 AND expires <= ?`, sqldb.Micros(now)); err != nil {
		return err
	}
	return tx.db.Exec(`INSERT INTO source_marks VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE SET watermark = excluded.watermark, expires = excluded.expires`,
		sqldb.Clean(m.Name), sqldb.Micros(m.Watermark), sqldb.Micros(m.Expires))
}

// RemoveSourceMark forgets a source, and reports whether there was one.
func (tx *Tx) RemoveSourceMark(name string) (bool, error) {
	n, err := tx.db.Affect(`DELETE FROM source_marks WHERE name = ?`, sqldb.Clean(name))
	return n > 0, err
}
