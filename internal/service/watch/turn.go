package watch

import (
	"encoding/json"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
	"github.com/lodestone/lodestone/rdfstore"
)

// turnTime is how long a watch works before it saves what it has and lets others on.
const turnTime = 250 * time.Millisecond

// A cachedState is what a watch remembers between turns, all of which it can work out again.
type cachedState struct {
	answer   *answer                  // at its present moment
	toReplay []rdfstore.StoredVersion // the changes still to replay, by event time
	counter  *trend.Counter
	// For a watch on the lineage graph: the revision that it last read, and when it may read again.
	lineageRevision string
	restUntil       time.Time
}

// A turn moves one watch on for a while, in a goroutine of its own.
type turn struct {
	reader
	cachedState
	commits *commitCache
	// readableUpTo is the position up to which the graphs that the watch reads are up to date.
	readableUpTo uint64
	mark         mark
	until        time.Time

	saved, next watchdb.Progress
	events      [][]byte
	writes      []func(*catalog.Tx) error // to go with the events

	evaluations int
	err         error
}

func (t *turn) run() {
	t.until, t.next.Fault = time.Now().Add(turnTime), ""
	switch {
	case t.Trends:
		t.err = t.reportTrends()
	case t.readsLineage():
		t.err = t.followLineage()
	case t.windowed():
		t.err = t.advanceWindows()
	case t.next.Phase == phaseNoGraphYet:
		t.err = t.beginGraph()
	case t.next.Phase == phaseInitial:
		t.err = t.emitInitial()
	case !t.next.AsOf.IsZero():
		t.err = t.replay()
	default:
		t.err = t.follow()
	}
	if t.err == nil && (len(t.events) > 0 || len(t.writes) > 0 || !onlyPositionChanged(t.saved, t.next)) {
		t.err = t.save()
	}
}

// onlyPositionChanged reports whether a watch has done no more than pass commits by, which can be saved at leisure.
func onlyPositionChanged(from, to watchdb.Progress) bool {
	from.Position = to.Position
	return from == to
}

func (t *turn) outOfTime() bool { return time.Now().After(t.until) }

func (t *turn) answerIn(v view) (*answer, error) {
	t.evaluations++
	return t.evaluate(v)
}

func (t *turn) emit(e Event) error {
	parts, err := e.split()
	if err != nil {
		return err
	}
	for _, part := range parts {
		t.next.Events++
		part.ID, part.Watch = t.next.Events, t.Name
		body, err := json.Marshal(part)
		if err != nil {
			return err
		}
		t.events = append(t.events, body)
	}
	return nil
}

// save makes the events and the progress that they stand for durable together.
func (t *turn) save() error {
	err := t.Catalog.Update(t.ctx, func(tx *catalog.Tx) (err error) {
		for _, write := range t.writes {
			if err := write(tx); err != nil {
				return err
			}
		}
		if t.windowed() {
			waiting, err := tx.Watches.WaitingWindow(t.ctx, t.row.ID)
			t.next.Due = waiting.End
			if err != nil {
				return err
			}
		}
		from := t.saved
		from.Position = max(from.Position, t.next.Position) // SkipCommits may have moved it that far
		return tx.Watches.Advance(from, t.next, t.events)
	})
	if err == nil {
		t.saved, t.events, t.writes = t.next, nil, nil
	}
	return err
}
