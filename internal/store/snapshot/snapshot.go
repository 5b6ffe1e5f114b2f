// Package snapshot reads a store at one moment: its quads, its documents' versions, and
// what changed. It sees only shard.Readers, so it is the same on one machine and in a cluster.
//
// Package rdfstore publishes its types. What only the store needs is therefore a function, not a method.
package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/rdf"
)

// ErrUnknownEpoch is the error for an epoch that the store has not had.
var ErrUnknownEpoch = errors.New("the archive has not had that epoch")

// A Snapshot is the store at one epoch, as of one event time. It never changes,
// goroutines may share it, and it needs no closing.
type Snapshot struct {
	epoch  Epoch
	known  uint64 // the last position of the log that its shards can answer for
	at     shard.Moment
	shards []shard.Reader
}

// New returns the snapshot of shards that are all read at one moment, and know the log up to a position.
func New(generation uint32, at shard.Moment, known uint64, shards []shard.Reader) *Snapshot {
	return &Snapshot{epoch: Epoch{generation, at.Epoch}, known: known, at: at, shards: shards}
}

// Readers returns a snapshot's shards.
func Readers(s *Snapshot) []shard.Reader { return s.shards }

// AnyReader returns a shard at random, to spread the questions about versions, which every shard can answer.
func AnyReader(s *Snapshot) shard.Reader { return s.shards[rand.IntN(len(s.shards))] }

// Epoch returns the snapshot's epoch.
func (s *Snapshot) Epoch() Epoch { return s.epoch }

// Shards makes a Snapshot a dataset for package sparql.
func (s *Snapshot) Shards() []index.Shard {
	shards := make([]index.Shard, len(s.shards))
	for i, sh := range s.shards {
		shards[i] = sh
	}
	return shards
}

// Resolve returns the moment that an event time and an epoch select, in a store whose latest
// epoch is now. Ancestors gives the last position of each generation that it was restored from.
func Resolve(asOf time.Time, epoch, now Epoch, ancestors map[uint32]uint64) (shard.Moment, error) {
	epoch = cmp.Or(epoch, now)
	if last, shared := ancestors[epoch.Generation]; shared && epoch.Position <= last {
		epoch.Generation = now.Generation
	}
	if epoch.Generation != now.Generation || epoch.Position > now.Position {
		return shard.Moment{}, fmt.Errorf("%w: %s was asked for, and the latest is %s", ErrUnknownEpoch, epoch, now)
	}
	at := shard.AtEpoch(epoch.Position)
	if !asOf.IsZero() {
		at.Time = asOf.UnixMicro()
	}
	return at, nil
}

// A ReadSet says what part of the store an answer was drawn from.
type ReadSet struct {
	// AsOf is the event time that was read; zero for the present.
	AsOf time.Time
	// Predicates are those whose triples were read, unless AllPredicates is set.
	Predicates    []rdf.Term
	AllPredicates bool
	// Pinned says that a given epoch was read, which nothing but Forget can change.
	Pinned bool
}
