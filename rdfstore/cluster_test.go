package rdfstore_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/store/replicated"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// play makes some commits and checks each against the model.
func (t *trial) play(commits int) {
	t.Helper()
	for range commits {
		t.must(t.commit(t.randomVersion(), t.randomVersion()))
		t.check(forever, forever)
		t.check(t.r.IntN(days), 1+t.r.IntN(len(t.epochs)))
		t.checkHistory(1 + t.r.IntN(len(t.epochs)))
		t.checkUnchanged(forever, max(len(t.epochs)-1, 1))
	}
}

func TestRemoteShardsReadRightWhileReplicasComeAndGo(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t, replicated.ClusterOptions{Shards: 3})
	dirs, stops := make([]string, 3), make([]func(), 3)
	for shard := range dirs {
		dirs[shard] = t.TempDir()
		stops[shard] = cluster.Replica(replicated.ReplicaOptions{Dir: dirs[shard], Shard: shard})
	}
	trial := newTrial(t, 1, 3, nil)
	trial.store = cluster.Store()
	trial.play(15)

	// Restarts save the shards, so that the log is trimmed and a new replica needs a peer's files.
	for shard, stop := range stops {
		stop()
		stops[shard] = cluster.Replica(replicated.ReplicaOptions{Dir: dirs[shard], Shard: shard})
	}
	cluster.Run(func(ctx context.Context) error { return replicated.MaintainLog(ctx, cluster.Conn) })
	trial.play(5)
	stopSecond := cluster.Replica(replicated.ReplicaOptions{Dir: t.TempDir(), Shard: 1})
	stops[1]()
	trial.play(10)
	trial.must(trial.store.Compact(t.Context()))

	stopSecond()
	err := trial.store.Now().Quads(t.Context(), nil, func(rdf.Quad) error { return nil })
	if unavailable := new(rdfstore.UnavailableError); !errors.As(err, &unavailable) || !strings.Contains(err.Error(), "shard 1") {
		t.Errorf("with no replica of shard 1: %v", err)
	}
	cluster.Replica(replicated.ReplicaOptions{Dir: dirs[1], Shard: 1}) // which has commits to catch up with
	trial.store = cluster.Store()
	trial.play(5)
}

func TestAnArchiveMovesIntoACluster(t *testing.T) {
	t.Parallel()
	trial := newTrial(t, 2, 2, nil)
	trial.open()
	trial.play(15)
	trial.must(trial.store.Close())

	cluster := storetest.NewCluster(t, replicated.ClusterOptions{From: trial.dir})
	seeded := make(chan error, 1)
	go func() { seeded <- replicated.SeedReplicas(t.Context(), cluster.Conn, trial.dir) }()
	for _, shard := range []int{0, 1, 0} {
		cluster.Replica(replicated.ReplicaOptions{Dir: t.TempDir(), Shard: shard})
	}
	trial.must(<-seeded)
	trial.store = cluster.Store()
	trial.check(forever, forever)
	trial.play(15)
}

func TestRemoteRequestsAndRepliesMayBeLargerThanAMessage(t *testing.T) {
	t.Parallel()
	store := storetest.NewRemote(t, 2)
	long := rdf.String(strings.Repeat("long ", 700_000))
	quads := []rdf.Quad{{Subject: iri("a", 0), Predicate: iri("p", 0), Object: long}, {Subject: iri("b", 0), Predicate: iri("q", 0), Object: long}}
	for i := range 40_000 {
		quads = append(quads, rdf.Quad{Subject: iri("s", i), Predicate: iri("n", 0), Object: rdf.String(fmt.Sprintf("%0200d", i))})
	}
	if got := storetest.Put(t, store, page, day(0), slices.Concat(quads, quads[:9])).Versions[0].Quads; got != int64(len(quads)) {
		t.Errorf("the receipt counts %d quads", got)
	}
	for text, want := range map[string]int{`SELECT * { ?a :p0 ?o . ?b :q0 ?o }`: 1, `SELECT * { ?s :n0 ?o }`: 40_000, `SELECT * { ?s :n0 ?o } LIMIT 3`: 3} {
		query, err := sparql.Parse("PREFIX : <http://a.test/> "+text, "")
		if err != nil {
			t.Fatal(err)
		}
		result, err := query.Run(t.Context(), store.Now(), sparql.Options{})
		if err != nil {
			t.Fatal(err)
		}
		rows := 0
		for _, err := range result.Rows() {
			rows++
			if err != nil {
				t.Fatal(err)
			}
		}
		if rows != want {
			t.Errorf("%s: %d rows, want %d", text, rows, want)
		}
	}
}

func TestADamagedReplicaPassesQueriesOnAndStartsAgainFromItsPeer(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t, replicated.ClusterOptions{Shards: 1})
	dir := t.TempDir()
	stop := cluster.Replica(replicated.ReplicaOptions{Dir: dir})
	cluster.Replica(replicated.ReplicaOptions{Dir: t.TempDir()})
	var quads []rdf.Quad
	for i := range 40_000 {
		quads = append(quads, rdf.Quad{Subject: iri("s", i), Predicate: iri("n", 0), Object: rdf.String(fmt.Sprint(i * i))})
	}
	store := cluster.Store()
	storetest.Put(t, store, page, day(0), quads)
	stop()
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	damaged := make(map[string][]byte)
	for _, file := range files {
		if data, _ := os.ReadFile(file); len(data) > 100<<10 {
			data[len(data)/2] ^= 1
			damaged[file] = data
			if err := os.WriteFile(file, data, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	if len(damaged) == 0 {
		t.Fatal("no file to damage among", files)
	}
	cluster.Replica(replicated.ReplicaOptions{Dir: dir})
	query, _ := sparql.Parse(`SELECT (SUM(STRLEN(STR(?s)) + STRLEN(?o)) AS ?n) { ?s ?p ?o }`, "")
	for start := time.Now(); len(damaged) > 0; {
		result, err := query.Run(t.Context(), store.Now(), sparql.Options{})
		if err == nil {
			err = results.Write(io.Discard, result, results.JSON)
		}
		if err != nil || time.Since(start) > time.Minute {
			t.Fatalf("with %d files still damaged: %v", len(damaged), err)
		}
		maps.DeleteFunc(damaged, func(file string, data []byte) bool {
			now, _ := os.ReadFile(file)
			return !bytes.Equal(now, data)
		})
	}
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		verified := make(map[string]bool)
		err := store.Verify(t.Context(), func(v rdfstore.Verdict) error {
			verified[v.Replica] = true
			return v.Damage
		})
		if delete(verified, ""); err != nil || time.Since(start) > time.Minute {
			t.Fatal(len(verified), "replicas are verified:", err)
		}
		if len(verified) == 2 {
			return
		}
	}
}
