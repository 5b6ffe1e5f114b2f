package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// birthDocument never has statements. Its versions are the commits at which derived graphs begin.
const birthDocument = "urn:lodestone:watches"

// beginGraph gives a derived graph a commit of its own to begin at. Other watches
// may be past every earlier one, and must see the graph appear.
func (t *turn) beginGraph() error {
	c := catalog.Capture{Kind: catalog.Derived, Document: birthDocument, Time: time.Now().UTC().Truncate(time.Microsecond), Note: "watch " + t.Name + " begins"}
	if err := t.Catalog.Update(t.ctx, func(tx *catalog.Tx) error { return t.record(tx, &c, rdfstore.Content{}) }); err != nil {
		return err
	}
	receipt, err := t.Store.Commit(t.ctx, []rdfstore.Version{{Document: c.Document, Time: c.Time, Capture: c.ID}})
	t.next.Position, t.next.Phase = receipt.Epoch.Position, phaseInitial
	return err
}

// derive makes an answer the next version of the watch's graph, and saves the
// turn. The capture is recorded first: a crash before the end then has the same
// step taken again under the same capture, which the store ignores if it has it.
func (t *turn) derive(a *answer, e Event) error {
	history, err := t.Store.Now().History(t.ctx, t.Into)
	if err != nil {
		return err
	}
	d := catalog.Derivation{Watch: t.row.ID, Position: e.Epoch.Position, Time: e.Time}
	if len(history) == 0 && len(a.rows) == 0 {
		return nil
	} else if len(history) > 0 && t.instant() {
		d.Time = later(d.Time, history[len(history)-1].Time) // it must show, however late its cause
	}
	content, err := t.draft(a)
	if err != nil {
		return err
	}
	if err := t.Catalog.Update(t.ctx, func(tx *catalog.Tx) error { return t.announce(tx, &d, content) }); err != nil {
		content.Discard()
		return err
	}
	receipt, err := t.Store.Commit(t.ctx, []rdfstore.Version{{Document: t.Into, Time: d.Time, Capture: d.Capture, Content: content}})
	if err != nil {
		return err
	}
	if t.instant() {
		d.Written = receipt.Epoch.Position
	}
	document := catalog.Document{Checked: d.Time, CurrentDigest: digestOf(content)}
	t.writes = append(t.writes, func(tx *catalog.Tx) error { return cmp.Or(tx.SaveDerivation(d), tx.SaveDocument(t.Into, document)) })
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

// announce gives a derivation its capture.
func (t *turn) announce(tx *catalog.Tx, d *catalog.Derivation, content rdfstore.Content) error {
	last, err := tx.LastDerivation(t.ctx, d.Watch)
	if err != nil {
		return err
	}
	if last.Capture != 0 && last.Position == d.Position && last.Time.Equal(d.Time) {
		d.Capture = last.Capture
		return nil
	}
	c := catalog.Capture{Kind: catalog.Derived, Document: t.Into, Time: d.Time, Note: fmt.Sprintf("derived by watch %s at epoch %s", t.Name, t.epoch(d.Position))}
	if err := t.record(tx, &c, content); err != nil {
		return err
	}
	d.Capture = c.ID
	return tx.SaveDerivation(*d)
}

// record puts a capture and its reading into the catalog, unless the watch has been removed.
func (t *turn) record(tx *catalog.Tx, c *catalog.Capture, content rdfstore.Content) error {
	now := time.Now()
	if _, err := tx.Progress(t.ctx, t.row.ID); err != nil {
		return err
	}
	if err := tx.AddCaptures([]*catalog.Capture{c}, now); err != nil {
		return err
	}
	return tx.SaveParseResult(&catalog.ParseResult{
		Capture: c.ID, Outcome: catalog.Stored, Reason: c.Note, Content: digestOf(content), Quads: content.Quads, Processed: now, Committed: now,
		Decisions: []catalog.Decision{{Operator: "derive", Input: "the archive", Output: "<" + t.Into + ">", Reason: c.Note}},
	})
}

func digestOf(content rdfstore.Content) []byte {
	if content.Quads == 0 {
		return nil
	}
	return content.Digest[:]
}
