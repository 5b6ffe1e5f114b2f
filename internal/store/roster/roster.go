// Package roster is what the processes of a cluster's store know of one another:
// the shard map, and an entry for each replica, in a JetStream key-value bucket.
package roster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/wire"
)

const (
	bucket        = "LODESTONE_ROSTER"
	mapKey        = "map"
	replicaPrefix = "replica."
	formatVersion = 1
)

// ErrChanged says that another process wrote to the roster first.
var ErrChanged = errors.New("the roster has changed")

// A Map says how the cluster's store is divided.
type Map struct {
	Format     int    `json:"format"`
	ID         string `json:"id"`
	Generation uint32 `json:"generation"`
	Shards     int    `json:"shards"`
	// Ancestors gives the last position of each generation that this one was restored from.
	Ancestors map[uint32]uint64 `json:"ancestors,omitempty"`
	// Start is the position after which this cluster's log began.
	Start uint64 `json:"start"`

	revision uint64
}

// A Replica is a replica's own account of itself.
type Replica struct {
	Name   string `json:"name"`
	Shard  int    `json:"shard"`
	Shards int    `json:"shards"`
	// Saved is the position that it needs the log after, and Applied the last that it has applied.
	Saved   uint64 `json:"saved"`
	Applied uint64 `json:"applied"`
	Serving bool   `json:"serving"`
	Bytes   int64  `json:"bytes"`
	// Idle lists the attempts that it has staged and long heard nothing of.
	Idle []wire.Attempt `json:"idle,omitempty"`
	// Evicted is set by whoever maintains the log: it will not be kept for this replica.
	Evicted bool `json:"evicted,omitempty"`

	Revision uint64    `json:"-"` // 0 if it is not on the roster
	Written  time.Time `json:"-"`
}

// A Roster is a connection to the bucket.
type Roster struct{ kv jetstream.KeyValue }

// Create makes the bucket, with so many copies, if there is none.
func Create(ctx context.Context, conn *nats.Conn, copies int) (*Roster, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	r := new(Roster)
	return r, commitlog.Retry(ctx, func(ctx context.Context) (err error) {
		if r.kv, err = js.KeyValue(ctx, bucket); errors.Is(err, jetstream.ErrBucketNotFound) {
			r.kv, err = js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucket, Replicas: copies, MaxBytes: 64 << 20})
		}
		return err
	})
}

// Open waits until a controller has initialised the cluster, and returns its roster and map.
func Open(ctx context.Context, conn *nats.Conn) (*Roster, Map, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, Map{}, err
	}
	for r := new(Roster); ; {
		var m Map
		err := commitlog.Retry(ctx, func(ctx context.Context) (err error) {
			r.kv, err = js.KeyValue(ctx, bucket)
			return err
		})
		if err == nil {
			m, err = r.Map(ctx)
		}
		if err != nil && !errors.Is(err, jetstream.ErrBucketNotFound) {
			return nil, Map{}, err
		}
		if m.Shards > 0 {
			return r, m, nil
		}
		if err := retry.Sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, Map{}, fmt.Errorf("waiting for a controller to found the cluster: %w", err)
		}
	}
}

// Map returns the shard map, which has no shards if there is none yet.
func (r *Roster) Map(ctx context.Context) (m Map, err error) {
	err = commitlog.Retry(ctx, func(ctx context.Context) error {
		entry, err := r.kv.Get(ctx, mapKey)
		if err == nil {
			m.revision, err = entry.Revision(), json.Unmarshal(entry.Value(), &m)
		}
		return err
	})
	if err == nil && m.Format != formatVersion {
		return Map{}, fmt.Errorf("the cluster's shard map has format version %d, and this program reads version %d: use a newer Lodestone", m.Format, formatVersion)
	}
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return Map{}, nil
	}
	return m, err
}

// SetMap replaces the map that m was read as.
func (r *Roster) SetMap(ctx context.Context, m Map) error {
	m.Format = formatVersion
	return commitlog.Retry(ctx, func(ctx context.Context) error {
		_, err := update(ctx, r.kv, mapKey, m, m.revision)
		return err
	})
}

func update[T any](ctx context.Context, kv jetstream.KeyValue, key string, value T, revision uint64) (uint64, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return 0, err
	}
	if revision == 0 {
		revision, err = kv.Create(ctx, key, data)
	} else {
		revision, err = kv.Update(ctx, key, data, revision)
	}
	if refusal := new(jetstream.APIError); errors.As(err, &refusal) && refusal.Code == 400 {
		err = errors.Join(ErrChanged, err)
	}
	return revision, err
}

// Replicas returns every replica's entry.
func (r *Roster) Replicas(ctx context.Context) (replicas []Replica, err error) {
	err = commitlog.Retry(ctx, func(ctx context.Context) error {
		watcher, err := r.kv.Watch(ctx, replicaPrefix+"*", jetstream.IgnoreDeletes())
		if err != nil {
			return err
		}
		defer func() { _ = watcher.Stop() }()
		latest := make(map[string]int)
		for replicas = nil; ; {
			entry, open := <-watcher.Updates()
			if !open { // a list that was cut short must not pass for the whole
				return context.DeadlineExceeded
			}
			if entry == nil {
				return nil
			}
			replica, err := decode(entry)
			if err != nil {
				return err
			}
			if i, again := latest[replica.Name]; again {
				replicas[i] = replica
			} else {
				latest[replica.Name], replicas = len(replicas), append(replicas, replica)
			}
		}
	})
	return replicas, err
}

func decode(entry jetstream.KeyValueEntry) (Replica, error) {
	replica := Replica{Name: strings.TrimPrefix(entry.Key(), replicaPrefix), Revision: entry.Revision(), Written: entry.Created()}
	err := json.Unmarshal(entry.Value(), &replica)
	return replica, err
}

// Replica returns one replica's entry, whose Revision is 0 if it has none.
func (r *Roster) Replica(ctx context.Context, name string) (replica Replica, err error) {
	err = commitlog.Retry(ctx, func(ctx context.Context) error {
		entry, err := r.kv.Get(ctx, replicaPrefix+name)
		if err == nil {
			replica, err = decode(entry)
		}
		return err
	})
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return Replica{Name: name}, nil
	}
	return replica, err
}

// Write replaces the entry that this one was read as, and updates its Revision.
func (r *Roster) Write(ctx context.Context, replica *Replica) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	revision, err := update(ctx, r.kv, replicaPrefix+replica.Name, replica, replica.Revision)
	if err == nil {
		replica.Revision = revision
	}
	return err
}

// Remove takes an entry off the roster, unless it has changed.
func (r *Roster) Remove(ctx context.Context, replica Replica) error {
	return r.kv.Delete(ctx, replicaPrefix+replica.Name, jetstream.LastRevision(replica.Revision))
}
