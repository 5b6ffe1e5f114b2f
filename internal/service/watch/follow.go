package watch

import (
	"cmp"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/rdfstore"
)

func (t *turn) moment() moment { return moment{t.next.AsOf, t.next.Position} }

// follow takes a watch through the commits up to its limit, one at a time.
func (t *turn) follow() error {
	commits, reached, err := t.commits.next(t.reader, t.next.Position, t.readableUpTo)
	if err != nil {
		return err
	}
	l, err := t.derivationsBetween(t.next.Position, reached)
	if err != nil {
		return err
	}
	for _, c := range commits {
		edits, err := t.editsOf(c, l)
		if err == nil {
			err = t.moveTo(moment{position: c.position}, edits, l)
		}
		if err != nil || t.outOfTime() {
			return err
		}
	}
	t.next.Position = reached
	return nil
}

// editsOf returns a commit's edits as the watch sees them, with derived graphs moved to where they belong.
func (t *turn) editsOf(c *commit, l pendingDerivations) ([]edit, error) {
	edits, err := c.edits(t.reader)
	edits = slices.DeleteFunc(edits, func(e edit) bool {
		return e.version.Document == t.Into || slices.ContainsFunc(l, func(d watchdb.Derivation) bool { return d.Capture == e.version.Capture })
	})
	for _, d := range l {
		if d.Position == c.position {
			graph := t.graphOf(d)
			before := cmp.Or(t.committedLater(l, c.position-1)[graph].Written, c.position-1)
			version := rdfstore.StoredVersion{Document: graph, Capture: d.Capture, Time: d.Time}
			edits = append(edits, edit{version, moment{position: before}, moment{position: d.Written}})
		}
	}
	return edits, err
}

// moveTo takes the watch to a moment that some edits lead to. It evaluates the query only if one can affect it.
func (t *turn) moveTo(m moment, edits []edit, l pendingDerivations) (err error) {
	s, from := step{was: t.answer}, t.moment()
	t.next.AsOf, t.next.Position = m.asOf, m.position
	if s.edits, err = t.relevantEdits(edits); err != nil || len(s.edits) == 0 {
		return err
	}
	if s.before, err = t.viewAt(from, l); err != nil {
		return err
	}
	if s.after, err = t.viewAt(m, l); err != nil {
		return err
	}
	e := Event{Type: ChangeEvent}
	for _, edit := range s.edits {
		e.Time = later(e.Time, edit.version.Time)
	}
	part, err := t.narrowedTo(s)
	if err != nil {
		return err
	}
	if part != nil {
		return t.evaluatePart(*part, s, e)
	}
	if s.was == nil {
		if s.was, err = t.answerIn(s.before); err != nil {
			return err
		}
	}
	return t.evaluateWhole(s, e)
}

// evaluatePart takes a step with a reader of just the part of the answer that it can change.
func (t *turn) evaluatePart(part reader, s step, e Event) (err error) {
	t.evaluations += 2
	if s.was, err = part.evaluate(s.before); err != nil {
		return err
	}
	if s.is, err = part.evaluate(s.after); err != nil {
		return err
	}
	if t.answer != nil {
		t.answer.replace(s.was, s.is)
	}
	return t.report(part, s, e)
}

// evaluateWhole takes a step by evaluating the query at its end.
func (t *turn) evaluateWhole(s step, e Event) (err error) {
	if s.is, err = t.answerIn(s.after); err != nil {
		return err
	}
	t.answer = s.is
	return t.report(t.reader, s, e)
}

// report tells of a step, if it changed anything.
func (t *turn) report(r reader, s step, e Event) error {
	e.Epoch, e.AsOf = t.epoch(t.next.Position), t.next.AsOf
	if err := r.describe(s, &e); err != nil || len(e.Changes) == 0 && e.Type == ChangeEvent {
		return err
	}
	if err := t.emit(e); err != nil || t.Into == "" {
		return err
	}
	return t.derive(s.is, e)
}

// emitInitial gives a watch's first answer.
func (t *turn) emitInitial() error {
	l, err := t.derivationsBetween(t.next.Position, t.next.Position)
	if err != nil {
		return err
	}
	t.next.Phase = phaseRunning
	e := Event{Type: InitialEvent, Time: t.next.AsOf}
	if e.Time.IsZero() {
		if e.Time, err = t.latestCapture(); err != nil {
			return err
		}
	}
	after, err := t.viewAt(t.moment(), l)
	if err != nil {
		return err
	}
	return t.evaluateWhole(step{was: &answer{}, after: after}, e)
}

// latestCapture returns the event time of the latest statements at the watch's
// moment, or that of its creation if there are none.
func (t *turn) latestCapture() (latest time.Time, err error) {
	snapshot, err := t.at(t.moment())
	if err != nil {
		return latest, err
	}
	err = snapshot.Histories(t.ctx, func(history []rdfstore.StoredVersion) error {
		if last := history[len(history)-1]; last.Quads > 0 {
			latest = later(latest, last.Time)
		}
		return nil
	})
	return cmp.Or(latest, t.row.Created), err
}

// replay takes a watch that starts in the past through the event times at which
// documents changed, as far as the archive knew of them when the watch was added.
func (t *turn) replay() error {
	position := t.next.Position
	l, err := t.derivationsBetween(position, position)
	if err == nil && t.toReplay == nil {
		err = t.listPast(l)
	}
	for err == nil && len(t.toReplay) > 0 && !t.outOfTime() {
		var edits []edit
		now := t.toReplay[0].Time
		for ; len(t.toReplay) > 0 && t.toReplay[0].Time.Equal(now); t.toReplay = t.toReplay[1:] {
			known := max(position, t.toReplay[0].Epoch.Position)
			edits = append(edits, edit{t.toReplay[0], moment{justBefore(now), known}, moment{now, known}})
		}
		err = t.moveTo(moment{now, position}, edits, l)
	}
	if len(t.toReplay) == 0 {
		t.next.AsOf, t.toReplay = time.Time{}, nil
	}
	return err
}

func (t *turn) listPast(l pendingDerivations) error {
	snapshot, err := t.at(moment{position: t.next.Position})
	if err != nil {
		return err
	}
	err = snapshot.Histories(t.ctx, func(history []rdfstore.StoredVersion) error {
		var shown rdfstore.Digest
		for i, s := range history {
			if lostTie := i+1 < len(history) && history[i+1].Time.Equal(s.Time); !lostTie && s.Digest != shown {
				shown = s.Digest
				if s.Time.After(t.next.AsOf) {
					t.toReplay = append(t.toReplay, s)
				}
			}
		}
		return nil
	})
	for _, d := range l {
		if d.Time.After(t.next.AsOf) {
			t.toReplay = append(t.toReplay, rdfstore.StoredVersion{Document: t.graphOf(d), Capture: d.Capture, Time: d.Time, Epoch: t.epoch(d.Written)})
		}
	}
	slices.SortFunc(t.toReplay, func(a, b rdfstore.StoredVersion) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Capture, b.Capture))
	})
	return err
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
