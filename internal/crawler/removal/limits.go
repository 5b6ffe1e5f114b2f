package removal

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/snapshot"
)

// maxExamples is how many documents a held loss names.
const maxExamples = 20

// checkLimits holds a source's removals if they would take too much from it, and otherwise records that they may go ahead.
func (r *Round) checkLimits(ctx context.Context) error {
	after := r.quadsAfter()
	if !r.pass.Owner.IsSource() || r.run.Verdict != "" || len(after) == 0 {
		return nil
	}
	loss, err := r.measure(ctx, after)
	if err != nil {
		return err
	}
	limits := r.run.Limits
	allowed := int64(limits.Share * float64(loss.OfDocuments))
	if limits.Documents != nil {
		allowed = *limits.Documents
	}
	if loss.Documents > allowed || float64(loss.Quads) > limits.Share*float64(loss.OfQuads) {
		r.findings.Held = &loss
		return nil
	}
	r.run.Verdict = sourcedb.WithinLimits
	return r.update(ctx, func(tx *catalog.Tx) error { return tx.Sources.SaveRun(r.run) })
}

// quadsAfter returns how many quads each document that is to go or shrink would be left with.
func (r *Round) quadsAfter() map[string]int64 {
	after := map[string]int64{}
	for _, v := range r.withheld {
		after[v.URL] = v.Quads
	}
	for _, m := range r.moved {
		after[m.from.URL] = 0
	}
	for _, name := range r.empty {
		after[name] = 0
	}
	for _, e := range r.unlisted.names {
		after[e.Name] = 0
	}
	return after
}

// measure compares a source with what it was before its removals were first held, or else before this run.
// What it has gained makes up for nothing, except a document that has taken another's place behind a redirect.
func (r *Round) measure(ctx context.Context, after map[string]int64) (loss sourcedb.Loss, err error) {
	source, err := r.catalog.Sources.ByID(ctx, r.run.Source)
	if err != nil {
		return loss, err
	}
	start := cmp.Or(source.HeldSince, r.Job.Created)
	var members []string
	for more := true; more; more = len(members) == batch {
		if members, err = r.catalog.Sources.MembersBefore(ctx, source.ID, start, members, batch); err != nil {
			return loss, err
		}
		histories, err := snapshot.AnyReader(r.Archive.Store.Now()).Versions(ctx, members)
		if err != nil {
			return loss, err
		}
		for i, name := range members {
			was, is := quadsAt(histories[i], start.UnixMicro()), quadsAt(histories[i], math.MaxInt64)
			if was == 0 {
				continue
			}
			delete(r.arrivals, name)
			loss.OfDocuments, loss.OfQuads = loss.OfDocuments+1, loss.OfQuads+was
			if left, affected := after[name]; affected && is > 0 {
				is = left
				if len(loss.Examples) < maxExamples {
					loss.Examples = append(loss.Examples, name)
				}
			}
			loss.Quads += max(was-is, 0)
			if is == 0 {
				loss.Documents++
			}
		}
	}
	for _, quads := range r.arrivals {
		loss.Documents, loss.Quads = max(loss.Documents-1, 0), max(loss.Quads-quads, 0)
	}
	slices.Sort(loss.Examples)
	return loss, nil
}

// quadsAt returns the size of the last version before a time.
func quadsAt(history []segment.Version, before int64) (quads int64) {
	for _, v := range history {
		if v.Time < before {
			quads = v.Quads
		}
	}
	return quads
}

// recordHold keeps the time from which a source's losses are measured. A run that could judge nothing leaves it as it is.
func (r *Round) recordHold(ctx context.Context, tx *catalog.Tx) error {
	source, err := tx.Sources.ByID(ctx, r.run.Source)
	switch isHeld, wasHeld := r.findings.Held != nil, !source.HeldSince.IsZero(); {
	case err != nil:
		return err
	case isHeld && !wasHeld:
		return tx.Sources.SetHeldSince(source.ID, r.Job.Created)
	case wasHeld && !isHeld && !r.Failed:
		return tx.Sources.SetHeldSince(source.ID, time.Time{})
	}
	return nil
}
