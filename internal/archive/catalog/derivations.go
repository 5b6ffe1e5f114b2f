package catalog

import (
	"context"
	"fmt"
	"time"
)

// Derived is the kind of a capture that is the answer to a standing CONSTRUCT.
const Derived CaptureKind = "derive"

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
	return []any{&d.Capture, &d.Watch, &d.Position, timeField{&d.Time}, &d.Written}
}

// SaveDerivation records a derivation, or brings its Written up to date.
func (tx *Tx) SaveDerivation(d Derivation) error {
	return tx.exec(`INSERT INTO derivations VALUES (?, ?, ?, ?, ?) ON CONFLICT (capture) DO UPDATE SET written = excluded.written`,
		d.Capture, d.Watch, d.Position, micros(d.Time), d.Written)
}

// Derivation returns the derivation of a capture.
func (r reader) Derivation(ctx context.Context, capture int64) (d Derivation, err error) {
	err = r.one(ctx, selectDerivations+`WHERE capture = ?`, []any{capture}, d.fields()...)
	return d, named(err, fmt.Sprintf("the derivation of capture %d", capture))
}

// LastDerivation returns a watch's latest derivation, or the zero one.
func (r reader) LastDerivation(ctx context.Context, id WatchID) (d Derivation, err error) {
	err = r.one(ctx, selectDerivations+`WHERE watch = ? ORDER BY position DESC, capture DESC LIMIT 1`, []any{id}, d.fields()...)
	return d, ignoreNotFound(err)
}

// DerivationsAcross returns the derivations that were written after one position
// and read another or an earlier one, in the order of their commits.
func (r reader) DerivationsAcross(ctx context.Context, writtenAfter, readBy uint64) ([]Derivation, error) {
	return collect(ctx, r, (*Derivation).fields, selectDerivations+`WHERE written > ? AND position <= ? ORDER BY written`, writtenAfter, readBy)
}
