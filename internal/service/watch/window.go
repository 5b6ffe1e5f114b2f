package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
	"github.com/lodestone/lodestone/rdfstore"
)

// A mark says that the store had everything from before an event time by a position of its log.
type mark struct {
	watermark time.Time
	position  uint64
	// bound is the time up to which windows may fire. It is earlier than the watermark
	// while the watch reads a derived graph whose own window has not fired yet.
	bound time.Time
	// declared is set if a source vouches for the watermark. The clock alone closes
	// no window before a later one has fired, so old data can be loaded in order.
	declared bool
}

func (s *Spec) slide() time.Duration { return time.Duration(cmp.Or(s.Slide, s.Window)) }

// firstEnd returns the end of the first window that holds a time. Windows start
// at whole multiples of the slide since 1970.
func (s *Spec) firstEnd(t time.Time) time.Time {
	start, slide := t.Add(-time.Duration(s.Window)).UnixMicro(), s.slide().Microseconds()
	return time.UnixMicro(start - (start%slide+slide)%slide + slide).Add(time.Duration(s.Window)).UTC()
}

// lastEnd returns the end of the last window that is over by a time.
func (s *Spec) lastEnd(t time.Time) time.Time { return s.firstEnd(t).Add(-s.slide()) }

// isDue reports whether a watch has a window to fire once the watermark is at a time.
func (s *Spec) isDue(p watchdb.Progress, watermark time.Time) bool {
	if s.Trends {
		return s.lastEnd(watermark).After(p.Closed)
	}
	return !p.Due.IsZero() && !p.Due.After(later(watermark, p.Closed))
}

// closesMore reports whether a mark closes windows, though they may be empty.
func (s *Spec) closesMore(p watchdb.Progress, m mark) bool {
	return m.declared && !m.bound.IsZero() && s.lastEnd(m.bound).After(p.Closed)
}

// advanceWindows sorts new versions into windows, and then fires those that the mark has passed.
func (t *turn) advanceWindows() error {
	if err := t.scanCommits(); err != nil || t.next.Position < t.mark.position {
		return err
	}
	for !t.outOfTime() {
		if len(t.writes) > 0 {
			if err := t.save(); err != nil {
				return err
			}
		}
		if !t.isDue(t.next, t.mark.bound) {
			if t.closesMore(t.next, t.mark) {
				t.next.Closed = t.lastEnd(t.mark.bound)
			}
			return nil
		}
		// The next window may read what this one derives, so it waits for a later mark.
		if err := t.fire(); err != nil || t.Into != "" {
			return err
		}
	}
	return nil
}

// fallsInWindows reports whether a version is one that windows hold.
func (w *watch) fallsInWindows(s rdfstore.StoredVersion) bool {
	return s.Quads > 0 && !w.derived[s.Document] && s.Document != w.Into && !s.Time.Before(w.From)
}

func (t *turn) scanCommits() error {
	commits, reached, err := t.commits.next(t.reader, t.next.Position, t.readableUpTo)
	if err != nil {
		return err
	}
	opened, id := map[time.Time]uint64{}, t.row.ID
	for _, c := range commits {
		for _, s := range c.versions {
			switch {
			case t.fallsInWindows(s):
				t.assignWindows(s, opened)
			case t.Late == Drop || !s.Time.Before(t.next.Closed):
			case slices.ContainsFunc(t.inputs, func(w *watch) bool { return w.Into == s.Document }):
				t.writes = append(t.writes, func(tx *catalog.Tx) error { return tx.Watches.ReopenWindowAfter(id, s.Time) })
			case s.Quads == 0: // it may take the place of a version of the same instant, as a replay's does
				t.writes = append(t.writes, func(tx *catalog.Tx) error {
					return tx.Watches.ReopenWindows(id, s.Time, s.Time.Add(time.Duration(t.Window)))
				})
			}
		}
	}
	for _, end := range slices.SortedFunc(maps.Keys(opened), time.Time.Compare) {
		if !end.Equal(t.next.Due) { // which is waiting already
			t.writes = append(t.writes, func(tx *catalog.Tx) error {
				return tx.Watches.OpenWindow(id, watchdb.Window{End: end, Opened: opened[end]})
			})
		}
	}
	t.next.Position = reached
	return nil
}

// assignWindows notes, by their ends, the windows that a version falls into and the first commit that did.
func (t *turn) assignWindows(s rdfstore.StoredVersion, opened map[time.Time]uint64) {
	first := t.firstEnd(s.Time)
	if !first.After(t.next.Closed) {
		t.next.Late++
	}
	for end := first; !end.Add(-time.Duration(t.Window)).After(s.Time); end = end.Add(t.slide()) {
		if opened[end] == 0 && (end.After(t.next.Closed) || t.Late == Correct) {
			opened[end] = s.Epoch.Position
		}
	}
}

// fire gives the result of the first window that waits, or corrects it.
func (t *turn) fire() error {
	w, err := t.Catalog.Watches.Window(t.ctx, t.row.ID, t.next.Due)
	if err != nil {
		return err
	}
	s := step{was: &answer{}}
	e := Event{Type: WindowEvent, Epoch: t.epoch(t.next.Position), Time: w.End, Window: &Window{Start: w.End.Add(-time.Duration(t.Window)), End: w.End}}
	if !w.End.After(t.next.Closed) {
		e.Type = CorrectionEvent
	}
	if w.Fired != 0 {
		if s.before, err = t.windowAt(w, w.Fired); err == nil {
			s.was, err = t.answerIn(s.before)
		}
		e.Window.Corrects = t.epoch(w.Fired)
		if err != nil {
			return err
		}
	}
	if s.after, err = t.windowAt(w, t.next.Position); err == nil {
		s.is, err = t.answerIn(s.after)
	}
	if err != nil {
		return err
	}
	news := slices.DeleteFunc(slices.Clone(s.after.with), func(e edit) bool { return e.version.Epoch.Position <= w.Fired })
	if s.edits, err = t.relevantEdits(news); err == nil {
		err = t.describe(s, &e)
	}
	if err != nil {
		return err
	}
	w.Fired, t.next.Closed = t.next.Position, later(t.next.Closed, w.End)
	t.writes = append(t.writes, func(tx *catalog.Tx) error { return tx.Watches.FireWindow(t.row.ID, w) })
	if e.Type == CorrectionEvent && len(e.Changes) == 0 {
		return nil
	}
	if err := t.emit(e); err != nil || t.Into == "" {
		return err
	}
	return t.derive(s.is, e)
}

// windowAt returns what a window held at a position: every version captured in
// it, and the derived graphs as they stood just before its end.
func (r reader) windowAt(w watchdb.Window, position uint64) (v view, err error) {
	snapshot, err := r.at(moment{position: position})
	if err != nil {
		return v, err
	}
	type instant struct {
		document string
		time     time.Time
	}
	start, shown := w.End.Add(-time.Duration(r.Window)), map[instant]rdfstore.StoredVersion{}
	err = snapshot.Since(r.ctx, r.epoch(w.Opened-1), func(s rdfstore.StoredVersion) error {
		if key := (instant{s.Document, s.Time}); !s.Time.Before(start) && s.Time.Before(w.End) && s.Capture >= shown[key].Capture {
			shown[key] = s
		}
		return nil
	})
	if err != nil {
		return v, err
	}
	for _, s := range shown {
		if r.fallsInWindows(s) {
			v.with = append(v.with, edit{version: s, after: moment{s.Time, position}})
		}
	}
	slices.SortFunc(v.with, func(a, b edit) int {
		return cmp.Or(a.version.Time.Compare(b.version.Time), cmp.Compare(a.version.Document, b.version.Document))
	})

	l, err := r.derivationsBetween(position, position)
	ahead := r.committedLater(l, position)
	for _, input := range r.inputs {
		if err == nil && (!input.removed() || input == r.watch) {
			err = r.include(&v, input.Into, moment{justBefore(w.End), cmp.Or(ahead[input.Into].Written, position)})
		}
	}
	return v, err
}

// reportTrends tells of the spikes and dips in the windows that the mark has passed.
func (t *turn) reportTrends() error {
	if t.counter == nil {
		t.counter = trend.NewCounter(time.Duration(t.Window))
	}
	now, err := t.counter.Refresh(t.ctx, t.Archive)
	if err != nil {
		return err
	}
	closed := later(t.next.Closed, t.lastEnd(t.mark.bound))
	findings := t.counter.Findings(trend.Selection{Subject: trend.Subject{By: t.By, Key: t.Key}, From: t.next.Closed, To: closed})
	for len(findings) > 0 {
		first, n := findings[0], 1
		for n < min(len(findings), maxChanges) && findings[n].End.Equal(first.End) {
			n++
		}
		e := Event{Type: TrendEvent, Epoch: now.Epoch(), Time: first.End, Window: &Window{Start: first.Start, End: first.End}, Findings: findings[:n]}
		findings = findings[n:]
		e.More = len(findings) > 0 && findings[0].End.Equal(first.End)
		if err := t.emit(e); err != nil {
			return err
		}
	}
	t.next.Closed, t.next.Position = closed, t.readableUpTo
	return nil
}
