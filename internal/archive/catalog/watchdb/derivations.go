package watchdb

import (
	"context"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// A Derivation says what a version of a derived graph was worked out from.
type Derivation struct {
	Capture int64
	Watch   WatchID
	// Position is the commit that was read. Time is the version's event time.
	Position uint64
	Time     time.Time
	// Written is the commit that holds the version, if it counts as part of the one that was read.
	Written uint64
}

const selectDerivations = `SELECT capture, watch, position, event_time, written FROM derivations `

func (d *Derivation) fields() []any {
	return []any{&d.Capture, &d.Watch, &d.Position, sqldb.Time(&d.Time), &d.Written}
}

// SaveDerivation records a derivation, or brings its Written up to date.
func (tx *Tx) SaveDerivation(d Derivation) error {
	return tx.db.Exec(`INSERT INTO derivations VALUES (?, ?, ?, ?, ?) ON CONFLICT (capture) DO UPDATE SET written = excluded.written`,
		d.Capture, d.Watch, d.Position, sqldb.Micros(d.Time), d.Written)
}

// Derivation returns the derivation of a capture.
func (r Reader) Derivation(ctx context.Context, capture int64) (d Derivation, err error) {
	err = r.db.One(ctx, selectDerivations+`WHERE capture = ?`, []any{capture}, d.fields()...)
	return d, sqldb.Named(err, fmt.Sprintf("the derivation of capture %d", capture))
}

// LastDerivation returns a watch's latest derivation, or the zero one.
func (r Reader) LastDerivation(ctx context.Context, id WatchID) (d Derivation, err error) {
	err = r.db.One(ctx, selectDerivations+`WHERE watch = ? ORDER BY position DESC, capture DESC LIMIT 1`, []any{id}, d.fields()...)
	return d, sqldb.IgnoreNotFound(err)
}

// DerivationsAcross returns the derivations that were written after one position
// and read another or an earlier one, in the order of their commits.
func (r Reader) DerivationsAcross(ctx context.Context, writtenAfter, readBy uint64) ([]Derivation, error) {
	return sqldb.Collect(ctx, r.db, (*Derivation).fields, selectDerivations+`WHERE written > ? AND position <= ? ORDER BY written`, writtenAfter, readBy)
}
