package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/store/replicated"
	"github.com/lodestone/lodestone/rdfstore"
)

// RunStore keeps one replica until ctx ends.
func RunStore(ctx context.Context, config Config, replica replicated.ReplicaOptions, listener net.Listener) error {
	m, err := Join(ctx, config, Identity{Role: memberdb.RoleStore, Address: listener.Addr().String()})
	if err != nil {
		return err
	}
	defer m.Leave()
	conn, err := m.DialNATS(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	var status atomic.Pointer[rdfstore.ReplicaStatus]
	status.Store(&rdfstore.ReplicaStatus{})
	replica.Logger = m.Log
	replica.Report = func(s rdfstore.ReplicaStatus) {
		if status.Swap(&s).State != s.State {
			m.SetState(fmt.Sprintf("%s shard %d", s.State, s.Shard))
		}
	}
	monitor := NewMonitor()
	monitor.Add.NewGaugeFunc(prometheus.GaugeOpts{Name: "replica_position", Help: "The last entry of the commit log that the replica has applied."},
		func() float64 { return float64(status.Load().Position) })
	monitor.Add.NewGaugeFunc(prometheus.GaugeOpts{Name: "replica_bytes", Help: "The size of the replica's files."},
		func() float64 { return float64(status.Load().Bytes) })
	defer monitor.Serve(listener, func(context.Context) error {
		if status.Load().State != rdfstore.ReplicaServing {
			return errors.New("the replica has not caught up with its shard")
		}
		return NATSHealth(conn)
	})()

	store, err := m.awaitStore(ctx, conn)
	if err == nil {
		err = store.Close()
	}
	if err != nil {
		return err
	}
	return replicated.RunReplica(ctx, conn, replica)
}
