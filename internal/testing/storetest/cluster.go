package storetest

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/store/replicated"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Cluster is a real NATS server in the test's process, and what runs on it.
type Cluster struct {
	Conn *nats.Conn
	t    testing.TB
}

// NewCluster founds a cluster that has no replicas yet.
func NewCluster(t testing.TB, opts replicated.ClusterOptions) *Cluster {
	t.Helper()
	srv, err := server.NewServer(&server.Options{
		DontListen: true, NoLog: true, NoSigs: true, JetStream: true, StoreDir: t.TempDir(), JetStreamMaxStore: 1 << 40,
	})
	if err != nil {
		t.Fatal(err)
	}
	srv.Start()
	t.Cleanup(func() {
		srv.Shutdown()
		srv.WaitForShutdown()
	})
	conn, err := nats.Connect("", nats.InProcessServer(srv), nats.Timeout(time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	if err := replicated.InitCluster(context.Background(), conn, opts); err != nil {
		t.Fatal(err)
	}
	return &Cluster{conn, t}
}

// Run runs something until stop is called or the test ends.
func (c *Cluster) Run(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil {
			c.t.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	c.t.Cleanup(stop)
	return stop
}

// Replica runs a replica, and returns once it serves.
func (c *Cluster) Replica(opts replicated.ReplicaOptions) (stop func()) {
	c.t.Helper()
	serving := make(chan struct{}, 1)
	opts.Report = func(s rdfstore.ReplicaStatus) {
		if s.State == rdfstore.ReplicaServing && len(serving) == 0 {
			serving <- struct{}{}
		}
	}
	stop = c.Run(func(ctx context.Context) error { return replicated.RunReplica(ctx, c.Conn, opts) })
	select {
	case <-serving:
	case <-time.After(time.Minute):
		c.t.Fatalf("the replica of shard %d did not come up", opts.Shard)
	}
	return stop
}

// Store returns a client of the cluster.
func (c *Cluster) Store() *rdfstore.Store {
	c.t.Helper()
	store, err := rdfstore.Connect(context.Background(), c.Conn)
	if err != nil {
		c.t.Fatal(err)
	}
	return store
}

// NewRemote returns an empty store whose shards are reached through NATS.
func NewRemote(t testing.TB, shards int) *rdfstore.Store {
	t.Helper()
	c := NewCluster(t, replicated.ClusterOptions{Shards: shards})
	for shard := range shards {
		c.Replica(replicated.ReplicaOptions{Dir: t.TempDir(), Shard: shard})
	}
	return c.Store()
}
