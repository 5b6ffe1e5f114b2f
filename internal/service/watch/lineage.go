package watch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/sparql"
)

// The lineage graph changes with the catalog, often without any commit to the store, and its past states
// cannot be read again. So a watch on it keeps its last answer, and compares each new one with that.

// readsLineage reports whether a watch is one of those.
func (s *Spec) readsLineage() bool {
	return lineage.Named(s.Query, nil) && s.Window == 0 && s.Into == ""
}

// lineageRevision returns a text that changes whenever the lineage graph may have.
func lineageRevision(ctx context.Context, a *archive.Archive) (string, error) {
	revision, err := a.Catalog.Watches.LineageRevision(ctx)
	return revision + " " + a.Store.Now().Epoch().String(), err
}

// answerOnLineage answers a watch's query on the present lineage graph, and returns the answer as it is kept too.
func (r reader) answerOnLineage() (a *answer, kept watchdb.Answer, err error) {
	kept.Evaluated = time.Now()
	if err := r.Store.Sync(r.ctx); err != nil {
		return nil, kept, err
	}
	if kept.Revision, err = lineageRevision(r.ctx, r.Archive); err != nil {
		return nil, kept, err
	}
	if a, err = r.evaluate(view{withLineage: true}); err != nil {
		return nil, kept, err
	}
	var rows bytes.Buffer
	err = gob.NewEncoder(&rows).Encode(a.rows)
	kept.Rows = rows.Bytes()
	return a, kept, err
}

// firstAnswer returns what a new watch on the lineage graph compares its next answer with.
func (ws Watches) firstAnswer(ctx context.Context, spec Spec) (kept watchdb.Answer, err error) {
	if !spec.readsLineage() || spec.Initial {
		return kept, nil
	}
	w := &watch{Spec: spec}
	if w.query, err = sparql.Parse(spec.Query, queryBase); err == nil {
		_, kept, err = reader{w, ws.Archive, ctx, sparql.DefaultMemory}.answerOnLineage()
	}
	return kept, err
}

// hasLineageWork reports whether the graph has changed. An answer costs a pass over the
// catalog, so while it keeps changing a watch rests for ten times as long as its last took.
func (s *scheduler) hasLineageWork(r *runner) bool {
	revision, err := lineageRevision(s.ctx, s.archive)
	if err == nil && revision == r.lineageRevision {
		r.progress.Position = s.now.Position
		return false
	}
	return s.settling || time.Now().After(r.restUntil)
}

// followLineage tells of the difference between the kept answer and the present one.
func (t *turn) followLineage() error {
	const leastRest = 500 * time.Millisecond
	before, err := t.Catalog.Watches.Answer(t.ctx, t.row.ID)
	if err != nil {
		return err
	}
	t.evaluations++
	is, kept, err := t.answerOnLineage()
	if err != nil {
		return err
	}
	t.lineageRevision, t.restUntil = kept.Revision, time.Now().Add(max(leastRest, 10*time.Since(kept.Evaluated)))
	was, e := &answer{}, Event{Type: ChangeEvent, Epoch: t.epoch(t.readableUpTo), Time: archive.EventTime(kept.Evaluated)}
	switch {
	case t.next.Phase == phaseInitial:
		e.Type = InitialEvent
	case len(before.Rows) == 0: // it was erased by a forget, or never kept
		was = is
	default:
		err = gob.NewDecoder(bytes.NewReader(before.Rows)).Decode(&was.rows)
	}
	t.next.Position, t.next.Phase, t.next.AsOf = t.readableUpTo, phaseRunning, time.Time{}
	t.writes = append(t.writes, func(tx *catalog.Tx) error { return tx.Watches.SaveAnswer(t.row.ID, kept) })
	if err := cmp.Or(err, t.describe(step{was: was, is: is}, &e)); err != nil || len(e.Changes) == 0 && e.Type == ChangeEvent {
		return err
	}
	return t.emit(e)
}

// lineageEvaluated returns when a watch last answered its query, and whether the graph has changed since.
func (ws Watches) lineageEvaluated(ctx context.Context, id watchdb.WatchID) (at time.Time, isBehind bool, err error) {
	kept, err := ws.Archive.Catalog.Watches.AnswerTime(ctx, id)
	if err != nil {
		return at, false, err
	}
	revision, err := lineageRevision(ctx, ws.Archive)
	return kept.Evaluated, revision != kept.Revision, err
}
