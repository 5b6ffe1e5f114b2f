package trend

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdfstore"
)

// Name is what people would call a finding. A fall in size is a loss, and so is a spike that is mostly of removals.
func (f Finding) Name() string {
	if f.Measure == Size || f.Kind == Spike && f.Removed > factor*f.Added {
		return "loss"
	}
	return string(f.Kind)
}

// Text says what was found, and what was expected.
func (f Finding) Text() string {
	if f.Measure == Size {
		return fmt.Sprintf("fell from %s to %s", units.Count(f.Expected, "quad"), units.Number(f.Value))
	}
	return fmt.Sprintf("%s (+%s -%s), against the usual %s", units.Count(f.Value, "change"), units.Number(f.Added), units.Number(f.Removed), units.Number(f.Expected))
}

// A Cause is what one document added to a subject's counts, and removed from them.
type Cause struct {
	Document       string
	Added, Removed int64
}

// Causes returns the documents behind a subject's counts from one time until just before another, those with most changes first.
func Causes(ctx context.Context, now *rdfstore.Snapshot, subject Subject, from, until time.Time) ([]Cause, error) {
	var changes []snapshot.Change
	err := now.Histories(ctx, func(history []rdfstore.StoredVersion) error {
		if subject.By != Host || hostOf(history[0].Document) == subject.Key {
			for _, change := range transitions(history) {
				if !change.To.Time.Before(from) && change.To.Time.Before(until) {
					changes = append(changes, change)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	counts := make(map[string]changeCount)
	for some := range slices.Chunk(changes, perCall) {
		err := snapshot.Tally(ctx, now, some, func(t shard.Tally) {
			if document := some[t.Step].To.Document; subject.By == Host || subject == (Subject{Predicate, t.Predicate}) || subject == (Subject{Class, t.Class}) {
				counts[document] = changeCount{counts[document].added + t.Added, counts[document].removed + t.Removed}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	var causes []Cause
	for document, count := range counts {
		causes = append(causes, Cause{document, count.added, count.removed})
	}
	slices.SortFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.Added+b.Removed, a.Added+a.Removed), cmp.Compare(a.Document, b.Document))
	})
	return causes, nil
}
