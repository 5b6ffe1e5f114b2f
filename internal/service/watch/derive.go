package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// markerDocument never has statements. Its versions are the commits at which derived graphs begin.
const markerDocument = "urn:lodestone:watches"

// beginGraph gives a derived graph a commit of its own to begin at. Other watches
// may be past every earlier one, and must see the graph appear.
func (t *turn) beginGraph() error {
	c := capturedb.Capture{Kind: capturedb.Derived, Document: markerDocument, Time: archive.EventTime(time.Now()), Note: "watch " + t.Name + " begins"}
	w := t.newWrite(c, rdfstore.Content{})
	w.WithCapture = t.checkNotRemoved
	err := t.Commit(t.ctx, []*archive.Write{w}, nil)
	t.next.Position, t.next.Phase = w.Epoch.Position, phaseInitial
	return err
}

// derive makes an answer the next version of the watch's graph, and saves the
// turn. The capture is recorded first: a crash before the end then has the same
// step taken again under the same capture, which the store ignores if it has it.
func (t *turn) derive(a *answer, e Event) error {
	last, err := snapshot.CurrentVersion(t.ctx, t.Store.Now(), t.Into)
	if err != nil {
		return err
	}
	d := watchdb.Derivation{Watch: t.row.ID, Position: e.Epoch.Position, Time: e.Time}
	if last.Time.IsZero() && len(a.rows) == 0 {
		return nil
	} else if t.derivesAtOnce() {
		d.Time = later(d.Time, last.Time) // it must show, however late its cause
	}
	c, err := t.captureOf(d)
	if err != nil {
		return err
	}
	content, err := t.draft(a)
	if err != nil {
		return err
	}
	w := t.newWrite(c, content)
	w.WithCapture = func(tx *catalog.Tx) error {
		d.Capture = w.Capture.ID
		return cmp.Or(t.checkNotRemoved(tx), tx.Watches.SaveDerivation(d))
	}
	if err := t.Commit(t.ctx, []*archive.Write{w}, nil); err != nil {
		return err
	}
	d.Capture = w.Capture.ID
	if t.derivesAtOnce() {
		d.Written = w.Epoch.Position
	}
	t.writes = append(t.writes, func(tx *catalog.Tx) error { return tx.Watches.SaveDerivation(d) })
	return t.save()
}

func (t *turn) draft(a *answer) (rdfstore.Content, error) {
	if len(a.rows) == 0 {
		return rdfstore.Content{}, nil
	}
	draft := t.Store.NewDraft(t.ctx, t.Into)
	for _, triple := range slices.Sorted(maps.Keys(a.rows)) {
		terms := triple.terms()
		if err := draft.Add(rdf.Quad{Subject: terms[0], Predicate: terms[1], Object: terms[2]}); err != nil {
			draft.Discard()
			return rdfstore.Content{}, err
		}
	}
	return draft.Finish()
}

// captureOf returns the capture that a derivation was given before a crash, or else a new one.
func (t *turn) captureOf(d watchdb.Derivation) (capturedb.Capture, error) {
	last, err := t.Catalog.Watches.LastDerivation(t.ctx, d.Watch)
	if err == nil && last.Capture != 0 && last.Position == d.Position && last.Time.Equal(d.Time) {
		return t.Catalog.Captures.Capture(t.ctx, last.Capture)
	}
	note := fmt.Sprintf("derived by watch %s at epoch %s", t.Name, t.epoch(d.Position))
	return capturedb.Capture{Kind: capturedb.Derived, Document: t.Into, Time: d.Time, Note: note}, err
}

// newWrite makes a content the version of a capture of the watch.
func (t *turn) newWrite(c capturedb.Capture, content rdfstore.Content) *archive.Write {
	w := &archive.Write{Capture: c}
	w.SetContent(content, "derive", c.Note)
	w.Result.Decisions = []capturedb.Decision{{Operator: "derive", Input: "the archive", Output: "<" + t.Into + ">", Reason: c.Note}}
	return w
}

func (t *turn) checkNotRemoved(tx *catalog.Tx) error {
	_, err := tx.Watches.Progress(t.ctx, t.row.ID)
	return err
}
