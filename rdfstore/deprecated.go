package rdfstore

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/replicated"
)

// Sighting is the former name of StoredVersion.
//
// Deprecated: Use StoredVersion.
type Sighting = StoredVersion

// Reading is the former name of ReadSet.
//
// Deprecated: Use ReadSet.
type Reading = ReadSet

// ClusterOptions say how a cluster's store begins.
//
// Deprecated: Use the command "lodestone controller".
type ClusterOptions = replicated.ClusterOptions

// ReplicaOptions say which replica to run.
//
// Deprecated: Use the command "lodestone store".
type ReplicaOptions = replicated.ReplicaOptions

// Found makes a cluster's log and publishes its shard map, unless it has them already.
//
// Deprecated: Use the command "lodestone controller".
func Found(ctx context.Context, conn *nats.Conn, opts ClusterOptions) error {
	return replicated.InitCluster(ctx, conn, opts)
}

// Offer hands the files of the store in dir to a new cluster's replicas.
//
// Deprecated: Use the command "lodestone controller".
func Offer(ctx context.Context, conn *nats.Conn, dir string) error {
	return replicated.SeedReplicas(ctx, conn, dir)
}

// Tend trims a cluster's log and evicts lagging replicas, until ctx ends.
//
// Deprecated: Use the command "lodestone controller".
func Tend(ctx context.Context, conn *nats.Conn) error { return replicated.MaintainLog(ctx, conn) }

// RunReplica keeps one replica of one shard of a cluster, until ctx ends.
//
// Deprecated: Use the command "lodestone store".
func RunReplica(ctx context.Context, conn *nats.Conn, opts ReplicaOptions) error {
	return replicated.RunReplica(ctx, conn, opts)
}

// Restore makes a store of a folder that holds the files of an Image.
//
// Deprecated: Use the command "lodestone restore".
func Restore(ctx context.Context, dir string) error { return folder.Restore(ctx, dir) }

// VerifyFiles reads every file of a store that nobody holds, even one that Open refuses.
//
// Deprecated: Use the command "lodestone check".
func VerifyFiles(ctx context.Context, dir string, report func(Verdict) error) error {
	return folder.VerifyFiles(ctx, dir, report)
}
