package rdfstore

import (
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/local"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/replicated"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/writer"
)

// Errors that callers act on.
var (
	ErrInUse          = folder.ErrInUse         // another process has the store open for writing
	ErrNeedsRecovery  = folder.ErrNeedsRecovery // it was not closed cleanly, so it cannot be opened read-only
	ErrReadOnly       = writer.ErrReadOnly
	ErrClosed         = local.ErrClosed
	ErrUnknownEpoch   = snapshot.ErrUnknownEpoch // the store has not had the epoch
	ErrUnknownContent = writer.ErrUnknownContent // a Content has only a Digest, which its document never had
)

type (
	// A Snapshot is the store at one epoch, as of one event time. It is a sparql.Dataset.
	Snapshot = snapshot.Snapshot
	// An Epoch is a point in a store's sequence of commits. The zero Epoch means the latest.
	Epoch = snapshot.Epoch
	// A StoredVersion is a version of a document as the store has it. One without quads is a retraction.
	StoredVersion = snapshot.StoredVersion
	// A Revision is a StoredVersion, with the numbers of quads that it added and removed.
	Revision = snapshot.Revision
	// A Fact is a quad that a document has stated, and when it did.
	Fact = snapshot.Fact
	// An Interval runs from one event time until just before another.
	Interval = snapshot.Interval
	// A Digest identifies one of a document's contents by its quads.
	Digest = snapshot.Digest
	// A ReadSet says what part of the store an answer was drawn from.
	ReadSet = snapshot.ReadSet
	// Stats are the size of a snapshot.
	Stats = snapshot.Stats
	// A Draft collects what a document says. It ends with Finish or Discard.
	Draft = writer.Draft
	// A Content is a set of quads, ready for one Commit.
	Content = writer.Content
	// A Version is what a document said at one event time, to be committed.
	Version = writer.Version
	// A Receipt says what a commit did.
	Receipt = writer.Receipt
	// An Outcome says what a commit did with one version.
	Outcome = writer.Outcome
	// An Image is the store at one epoch, as files for a backup.
	Image = folder.Image
	// A Verdict is what Verify found of one file, or of the shards together.
	Verdict = folder.Verdict
	// A ReplicaStatus is the state and progress of a replica in a cluster.
	ReplicaStatus = replicated.ReplicaStatus
	// A ReplicaState says what a replica is doing.
	ReplicaState = replicated.ReplicaState
	// An UnavailableError names a shard that no replica answers for.
	UnavailableError = remote.UnavailableError
)

// The states of a replica.
const (
	ReplicaJoining = replicated.ReplicaJoining
	ReplicaServing = replicated.ReplicaServing
	ReplicaSilent  = replicated.ReplicaSilent
	ReplicaEvicted = replicated.ReplicaEvicted
)
