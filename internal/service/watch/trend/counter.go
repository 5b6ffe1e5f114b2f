// Package trend counts an archive's changes by host, class and predicate in
// windows of event time, and finds the windows that break with the earlier ones.
// The counts follow from the store's history, and are saved only to spare the next process the counting.
package trend

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Dimension is what changes are counted by.
type Dimension string

// Hosts and predicates count quads; classes count rdf:type statements.
const (
	Host      Dimension = "host"
	Class     Dimension = "class"
	Predicate Dimension = "predicate"
)

// ParseDimension reads a dimension's name. The empty one stands for all three.
func ParseDimension(name string) (Dimension, error) {
	if d := Dimension(name); slices.Contains([]Dimension{"", Host, Class, Predicate}, d) {
		return d, nil
	}
	return "", fmt.Errorf("trends are counted by host, class or predicate, not by %q", name)
}

// A Subject is one host, class or predicate.
type Subject struct {
	By  Dimension `json:"by"`
	Key string    `json:"key"`
}

// A windowIndex numbers a window, from the start of 1970.
type windowIndex int64

type changeCount struct{ added, removed int64 }

// perCall is how many documents, or changes, a shard is asked about at once.
const perCall = 500

// maxCells bounds a Counter's memory to about 250 MB.
const maxCells = 4 << 20

// A Counter holds the counts for one size of window, and belongs to one goroutine.
type Counter struct {
	Window time.Duration

	epoch  rdfstore.Epoch // counted so far; zero if nothing is
	counts map[Subject]map[windowIndex]changeCount
	cells  int
	latest time.Time // the last event time of any statement or change

	erasure erasure // the last that the counts reflect
	unsaved int64   // the quads counted since they were saved
}

// NewCounter returns a Counter that has counted nothing yet.
func NewCounter(window time.Duration) *Counter {
	return &Counter{Window: window}
}

func (c *Counter) indexOf(t time.Time) windowIndex {
	micros, size := t.UnixMicro(), c.Window.Microseconds()
	return windowIndex((micros - (micros%size+size)%size) / size)
}

func (c *Counter) start(s windowIndex) time.Time {
	return time.UnixMicro(int64(s) * c.Window.Microseconds()).UTC()
}

// Floor returns the start of the window that holds a time.
func (c *Counter) Floor(t time.Time) time.Time { return c.start(c.indexOf(t)) }

// Latest returns the end of the last window in which anything was captured, or the zero time.
func (c *Counter) Latest() time.Time {
	if c.latest.IsZero() {
		return time.Time{}
	}
	return c.start(c.indexOf(c.latest) + 1)
}

// Update brings the counts up to a snapshot of the present, at a cost that grows
// with what has changed since the last one. A version that arrived out of order
// replaces the change that it splits, so the counts never depend on that order.
func (c *Counter) Update(ctx context.Context, now *rdfstore.Snapshot) error {
	counted := c.epoch
	if counted.Generation != now.Epoch().Generation || counted.Position > now.Epoch().Position {
		counted = rdfstore.Epoch{Generation: now.Epoch().Generation}
		c.counts, c.cells, c.latest = map[Subject]map[windowIndex]changeCount{}, 0, time.Time{}
	}
	c.epoch = rdfstore.Epoch{} // a failure leaves the counts half done
	documents := map[string]bool{}
	err := now.Since(ctx, counted, func(s rdfstore.StoredVersion) error {
		documents[s.Document] = true
		if s.Quads > 0 && s.Time.After(c.latest) {
			c.latest = s.Time
		}
		return nil
	})
	if err != nil {
		return err
	}
	for some := range slices.Chunk(slices.Collect(maps.Keys(documents)), perCall) {
		histories, err := snapshot.HistoriesOf(ctx, now, some)
		if err != nil {
			return err
		}
		var undone, done []snapshot.Change
		for _, history := range histories {
			old := slices.DeleteFunc(slices.Clone(history), func(s rdfstore.StoredVersion) bool { return s.Epoch.Position > counted.Position })
			before, after := transitions(old), transitions(history)
			undone, done = appendExcept(undone, before, after), appendExcept(done, after, before)
		}
		if err := errors.Join(c.count(ctx, now, undone, -1), c.count(ctx, now, done, +1)); err != nil {
			return err
		}
	}
	c.epoch = now.Epoch()
	return nil
}

// A transition is a change of a document's content at an event time.
type transition struct {
	time     int64
	from, to rdfstore.Digest
}

func transitions(history []rdfstore.StoredVersion) map[transition]snapshot.Change {
	all := map[transition]snapshot.Change{}
	var shown rdfstore.StoredVersion
	for i, s := range history {
		if lostTie := i+1 < len(history) && history[i+1].Time.Equal(s.Time); !lostTie && s.Digest != shown.Digest {
			all[transition{s.Time.UnixMicro(), shown.Digest, s.Digest}] = snapshot.Change{From: shown, To: s}
			shown = s
		}
	}
	return all
}

func appendExcept(dst []snapshot.Change, these, except map[transition]snapshot.Change) []snapshot.Change {
	for t, change := range these {
		if _, excepted := except[t]; !excepted {
			dst = append(dst, change)
		}
	}
	return dst
}

// count adds changes to the counts, or with a sign of -1 takes them away.
func (c *Counter) count(ctx context.Context, now *rdfstore.Snapshot, changes []snapshot.Change, sign int64) error {
	for some := range slices.Chunk(changes, perCall) {
		hosts := make([]string, len(some))
		for i, change := range some {
			hosts[i] = hostOf(change.To.Document)
			if change.To.Time.After(c.latest) {
				c.latest = change.To.Time
			}
		}
		err := snapshot.Tally(ctx, now, some, func(t shard.Tally) {
			at, count := some[t.Step].To.Time, changeCount{t.Added, t.Removed}
			c.unsaved += t.Added + t.Removed
			c.add(Subject{Predicate, t.Predicate}, at, count, sign)
			c.add(Subject{Host, hosts[t.Step]}, at, count, sign)
			if t.Class != "" {
				c.add(Subject{Class, t.Class}, at, count, sign)
			}
		})
		if err != nil {
			return err
		}
		if c.cells > maxCells {
			return fmt.Errorf("windows of %v give more than %d counts: choose longer ones", c.Window, maxCells)
		}
	}
	return nil
}

// hostOf returns a document's host. One that has none stands for itself.
func hostOf(document string) string {
	if host := weburl.Host(document); host != "" {
		return host
	}
	return document
}

func (c *Counter) add(subject Subject, at time.Time, f changeCount, sign int64) {
	flows, s := c.counts[subject], c.indexOf(at)
	if flows == nil {
		flows = map[windowIndex]changeCount{}
		c.counts[subject] = flows
	}
	c.cells -= len(flows)
	flows[s] = (changeCount{flows[s].added + sign*f.added, flows[s].removed + sign*f.removed})
	if flows[s] == (changeCount{}) {
		delete(flows, s)
	}
	c.cells += len(flows)
	if len(flows) == 0 {
		delete(c.counts, subject)
	}
}
