package snapshot

import (
	"context"
	"errors"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/rdf"
)

// A Revision is a version of a document, and how it differs from the one before.
type Revision struct {
	Sighting       // a StoredVersion, under the field name that callers know
	Added, Removed int64
}

// Revisions is History, with the quads that each version added and removed counted.
func (s *Snapshot) Revisions(ctx context.Context, document string) ([]Revision, error) {
	history, err := s.History(ctx, document)
	if err != nil || len(history) == 0 {
		return nil, err
	}
	revisions := make([]Revision, len(history))
	var steps []shard.Step
	var places []int
	var before StoredVersion
	for i, version := range history {
		revisions[i].Sighting = version
		if version.content != before.content {
			steps, places = append(steps, shard.Step{From: before.content, To: version.content}), append(places, i)
			revisions[i].Removed = before.Quads - version.Quads
		}
		before = version
	}
	err = s.eachShard(func(sh shard.Reader) error {
		added, err := sh.Additions(ctx, document, steps)
		for i, n := range added {
			revisions[places[i]].Added += n
			revisions[places[i]].Removed += n
		}
		return err
	})
	return revisions, err
}

// Diff passes to emit each quad that s has and from lacks, as added, and each
// that from has and s lacks. Given a document, it compares what that one says.
// From is a snapshot of the same store, taken no later than s was.
func (s *Snapshot) Diff(ctx context.Context, from *Snapshot, document string, emit func(q rdf.Quad, added bool) error) error {
	if from.epoch.Generation != s.epoch.Generation || from.epoch.Position > s.known {
		return errors.New("a diff cannot start from an epoch that is later than the snapshot it ends at")
	}
	return s.eachShard(func(sh shard.Reader) error { return sh.Diff(ctx, from.at, document, emit) })
}

// A Fact is a quad that a document has stated, and when it did.
type Fact struct {
	Quad      rdf.Quad
	Document  string
	Intervals []Interval
	// Latest is the document's last version that has the quad.
	Latest StoredVersion
}

// An Interval runs from one event time until just before another.
// Until is zero if the interval had not ended at the snapshot's time.
type Interval struct{ From, Until time.Time }

// Holds reports whether the document still states the quad at the snapshot's time.
func (f Fact) Holds() bool { return f.Intervals[len(f.Intervals)-1].Until.IsZero() }

// Facts visits each quad that matches a pattern, once for each document that has
// stated it up to the snapshot's time. An empty term in the pattern matches any.
// A fact is valid during the call.
func (s *Snapshot) Facts(ctx context.Context, pattern rdf.Quad, visit func(Fact) error) error {
	const maxRemembered = 1 << 12
	histories := make(map[string][]StoredVersion)
	var intervals []Interval
	withIntervals := func(found shard.Fact) (err error) {
		history, known := histories[found.Document]
		if !known {
			if history, err = s.History(ctx, found.Document); err != nil {
				return err
			}
			if len(histories) == maxRemembered {
				clear(histories)
			}
			histories[found.Document] = history
		}
		fact := Fact{Quad: found.Quad, Document: found.Document}
		intervals, fact.Latest = appendIntervals(intervals[:0], history, found.Runs)
		if len(intervals) == 0 {
			return nil
		}
		fact.Intervals = intervals
		return visit(fact)
	}
	if len(pattern.Subject) > 0 {
		return s.shards[index.ShardOf(pattern.Subject, len(s.shards))].Facts(ctx, pattern, withIntervals)
	}
	return s.eachShard(func(sh shard.Reader) error { return sh.Facts(ctx, pattern, withIntervals) })
}

func appendIntervals(intervals []Interval, history []StoredVersion, runs shard.Runs) (_ []Interval, latest StoredVersion) {
	held := false
	for i := range history {
		version := &history[i]
		if i+1 < len(history) && history[i+1].Time.Equal(version.Time) {
			continue // it lost a tie, and never showed
		}
		holds := runs.Hold(version.content)
		switch {
		case holds && !held:
			intervals = append(intervals, Interval{From: version.Time})
		case held && !holds:
			intervals[len(intervals)-1].Until = version.Time
		}
		held = holds
		if holds {
			latest = *version
		}
	}
	return intervals, latest
}
