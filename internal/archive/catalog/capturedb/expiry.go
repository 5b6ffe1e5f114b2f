package capturedb

import (
	"context"
	"errors"
	"iter"
	"math"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A Visit is a capture with what its first run made of it. The Outcome is empty while that is unknown.
type Visit struct {
	Capture
	Outcome outcome.Outcome
	Reason  string
	// Committed is set if the store has acknowledged its version.
	Committed bool
}

// RevisitedDocuments yields the documents that have several captures, the first before a time.
func (r Reader) RevisitedDocuments(ctx context.Context, before time.Time) iter.Seq2[string, error] {
	type row struct {
		hash     int64
		document string
	}
	return func(yield func(string, error) bool) {
		for after := int64(math.MinInt64); ; {
			page, err := sqldb.Collect(ctx, r.db, func(r *row) []any { return []any{&r.hash, &r.document} },
				`SELECT hash, MIN(document) FROM captures WHERE hash > ? GROUP BY hash HAVING COUNT(*) > 1 AND MIN(event_time) < ? ORDER BY hash LIMIT 1000`,
				after, sqldb.Micros(before))
			if err != nil {
				yield("", err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, found := range page {
				after = found.hash
				if !yield(found.document, nil) {
					return
				}
			}
		}
	}
}

// VisitsOf returns the captures of a document with their outcomes, by event time.
func (r Reader) VisitsOf(ctx context.Context, document string) ([]Visit, error) {
	return sqldb.Collect(ctx, r.db, func(v *Visit) []any {
		return append(v.fields(), sqldb.Optional(&v.Outcome), sqldb.Optional(&v.Reason), &v.Committed)
	}, `SELECT c.*, r.outcome, r.reason, COALESCE(r.committed, 0) <> 0 FROM (`+selectCaptures+`WHERE hash = ? AND document = ?) c
		LEFT JOIN readings r ON r.capture = c.id AND r.run = 0 ORDER BY c.event_time, c.id`, rowid.Hash(document), sqldb.Clean(document))
}

// BeginExpiry deletes a capture's results, and counts it with the earlier visit that stays in its place.
// Its own row stays until EndExpiry, because the store still has its version.
func (tx *Tx) BeginExpiry(c Capture, kept int64) error {
	return errors.Join(
		tx.db.Exec(`DELETE FROM readings WHERE capture = ?`, c.ID),
		tx.db.Exec(`DELETE FROM problems WHERE capture = ?`, c.ID),
		tx.db.Exec(`INSERT INTO expiring VALUES (?)`, c.ID),
		tx.db.Exec(`UPDATE captures SET expired_visits = expired_visits + ? WHERE id = ?`, 1+c.ExpiredVisits, kept))
}

// Expiring returns the first n captures whose expiry has begun.
func (r Reader) Expiring(ctx context.Context, n int) ([]int64, error) {
	return sqldb.Collect(ctx, r.db, sqldb.Itself[int64], `SELECT capture FROM expiring ORDER BY capture LIMIT ?`, n)
}

// EndExpiry deletes the captures up to an id whose expiry has begun.
func (tx *Tx) EndExpiry(last int64) error {
	const ended = `id IN (SELECT capture FROM expiring WHERE capture <= ?)`
	return errors.Join(
		tx.countExpiredRecords(ended, last),
		tx.db.Exec(`DELETE FROM captures WHERE `+ended, last),
		tx.db.Exec(`DELETE FROM expiring WHERE capture <= ?`, last))
}

// ExpireBody lets go of a capture's WARC record.
func (tx *Tx) ExpireBody(capture int64) error {
	return errors.Join(tx.countExpiredRecords(`id = ?`, capture),
		tx.db.Exec(`UPDATE captures SET warc_file = '', warc_offset = 0, body_expired = 1 WHERE id = ?`, capture))
}

func (tx *Tx) countExpiredRecords(where string, id int64) error {
	return tx.db.Exec(`INSERT INTO warc_files SELECT warc_file, COUNT(*), 0 FROM captures WHERE warc_file <> '' AND `+where+` GROUP BY warc_file
		ON CONFLICT (name) DO UPDATE SET expired = warc_files.expired + excluded.expired`, id)
}

// SharedBodies returns the captures that those of other documents repeat, as in a WARC file that was loaded.
func (r Reader) SharedBodies(ctx context.Context) (map[int64]bool, error) {
	shared := map[int64]bool{}
	var id int64
	return shared, r.db.Each(ctx, `SELECT DISTINCT o.id FROM captures c JOIN captures o ON o.id = c.original WHERE c.kind = 'warc' AND o.hash <> c.hash`,
		nil, []any{&id}, func() { shared[id] = true })
}
