package sparqltest

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/replicated"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// countedShards is a dataset that counts the requests to its shards.
type countedShards struct {
	sparql.Dataset
	requests *atomic.Int32
}

func (d countedShards) Shards() (shards []index.Shard) {
	for _, shard := range d.Dataset.Shards() {
		shards = append(shards, countedShard{shard, d.requests})
	}
	return shards
}

type countedShard struct {
	index.Shard
	requests *atomic.Int32
}

func (s countedShard) Do(ctx context.Context, request index.Request) error {
	s.requests.Add(1)
	return s.Shard.Do(ctx, request)
}

func TestAFragmentIsSentOnceAndOutlivesItsReplica(t *testing.T) {
	t.Parallel()
	const nodes = 150
	cluster := storetest.NewCluster(t, replicated.ClusterOptions{Shards: 2})
	stopFirst := cluster.Replica(replicated.ReplicaOptions{Dir: t.TempDir(), Shard: 0})
	cluster.Replica(replicated.ReplicaOptions{Dir: t.TempDir(), Shard: 1})
	store := cluster.Store()
	storetest.Put(t, store, "x:document", time.Now(), must(rdftest.Parse(rdf.TriG, []byte(prologue+chain(nodes)), rdf.ReadOptions{}))(t))

	// Each hop of the path is a batch of its own.
	follow := func(halfway func()) (requests int32) {
		var counter atomic.Int32
		result := fixture{T: t, dataset: countedShards{store.Now(), &counter}}.run(`SELECT ?b { :n0 :next+ ?b }`)
		counter.Store(0)
		rows := 0
		for _, err := range result.Rows() {
			if err != nil {
				t.Fatal(err)
			}
			rows++
			if rows == nodes/2 {
				halfway()
			}
		}
		if rows != nodes {
			t.Errorf("got %d rows", rows)
		}
		return counter.Load()
	}
	if requests := follow(func() {}); requests != 2 {
		t.Errorf("two shards had %d requests", requests)
	}
	requests := follow(func() {
		cluster.Replica(replicated.ReplicaOptions{Dir: t.TempDir(), Shard: 0})
		stopFirst()
	})
	if requests != 3 {
		t.Errorf("two shards and a new replica had %d requests", requests)
	}
}
