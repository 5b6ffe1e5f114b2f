package rdfstore_test

import (
	"errors"
	"maps"
	"slices"
	"syscall"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/internal/testing/vfstest"
	"github.com/lodestone/lodestone/rdfstore"
)

// Each round lets the disk take one more change than the last before it fails,
// somewhere in a commit, a checkpoint or a merge, and then cuts the power.
func TestNoAcknowledgedCommitIsLostWhenTheDiskFailsAndThePowerGoes(t *testing.T) {
	t.Parallel()
	disk := vfstest.New()
	trial := newTrial(t, 6, 2, disk)
	trial.opts = rdfstore.Cramped(2, 30, disk)
	trial.open()
	trial.must(trial.commit(trial.randomVersion()))
	for changes := range 70 {
		disk.FailAfter(changes)
		var inDoubt *modelVersion
		var err error
		for step := 0; err == nil; step++ {
			if step%3 == 2 {
				err = trial.store.Compact(t.Context())
				continue
			}
			v := trial.randomVersion()
			if err = trial.commit(v); err != nil {
				inDoubt = &v
			}
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("after %d changes the error does not name its cause: %v", changes, err)
		}
		trial.store.Crash()
		disk.Crash(trial.r)
		trial.open()

		// A commit that failed may have been stored, but only whole; doing it again settles it.
		if got := storetest.Lines(t, trial.store.Now()); inDoubt != nil {
			without := slices.Sorted(maps.Keys(trial.quads(forever, forever)))
			trial.must(trial.commit(*inDoubt))
			if !slices.Equal(got, without) && !slices.Equal(got, slices.Sorted(maps.Keys(trial.quads(forever, forever)))) {
				t.Fatalf("after %d changes a commit is half there", changes)
			}
		}
		trial.check(forever, forever)
		trial.check(trial.r.IntN(days), forever)
	}
	trial.must(trial.store.Close())
}
