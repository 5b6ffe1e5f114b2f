package rdfstore_test

import (
	"slices"
	"testing"

	"github.com/lodestone/lodestone/internal/store/replicated"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdfstore"
)

func (t *trial) checkEveryMoment() {
	t.Helper()
	for asOf := range days {
		t.check(asOf, forever)
		t.check(asOf, 1+t.r.IntN(len(t.epochs)))
	}
}

func TestRebuildingKeepsEveryAnswer(t *testing.T) {
	t.Parallel()
	trial := newTrial(t, 3, 1, nil)
	trial.open()
	for _, shards := range []int{3, 2, 1} {
		trial.play(8)
		trial.must(trial.store.Close())
		trial.must(rdfstore.Reshard(t.Context(), trial.dir, shards))
		trial.opts.Shards = shards
		trial.open()
		trial.checkEveryMoment()
	}
	trial.must(trial.store.Close())
}

func TestAClusterSwitchesToAnotherNumberOfShardsWhileItIsWritten(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t, replicated.ClusterOptions{Shards: 2})
	var stops []func()
	for shard := range 2 {
		stops = append(stops, cluster.Replica(replicated.ReplicaOptions{Dir: t.TempDir(), Shard: shard}))
	}
	trial := newTrial(t, 5, 2, nil)
	trial.store = cluster.Store()
	trial.play(8)

	dirs, switched := []string{t.TempDir(), t.TempDir(), t.TempDir()}, make(chan error, 1)
	go func() {
		for shard, dir := range dirs {
			cluster.Replica(replicated.ReplicaOptions{Dir: dir, Shard: shard, Shards: 3})
		}
		switched <- cluster.Store().Switch(t.Context(), 3, func([]int) {})
	}()
	early := trial.randomVersion() // drafted for the old shards, and committed to the new
	content := trial.store.NewDraft(t.Context(), early.document)
	for _, q := range early.quads {
		trial.must(content.Add(q))
	}
	for len(switched) == 0 {
		trial.play(1)
	}
	trial.must(<-switched)
	trial.must(trial.store.Sync(t.Context()))
	for stop := range slices.Values(stops) {
		stop()
	}
	finished, err := content.Finish()
	trial.must(err)
	receipt, err := trial.store.Commit(t.Context(), []rdfstore.Version{{Document: early.document, Time: day(early.day), Capture: early.capture, Content: finished}})
	trial.must(err)
	early.commit = len(trial.epochs)
	trial.versions, trial.epochs = append(trial.versions, early), append(trial.epochs, receipt.Epoch)
	trial.play(5)
	trial.checkEveryMoment()
	if trial.store.Shards() != 3 {
		t.Errorf("it has %d shards", trial.store.Shards())
	}
}
