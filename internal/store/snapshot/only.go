package snapshot

import (
	"encoding/hex"
	"time"

	"github.com/lodestone/lodestone/internal/store/shard"
)

// Only returns a snapshot that has nothing of any document but some: no quads, versions or changes.
func Only(s *Snapshot, documents []string) *Snapshot {
	return OnlySet(s, shard.NewDocumentSet(documents))
}

// OnlySet is Only, for a set that is used more than once.
func OnlySet(s *Snapshot, documents *shard.DocumentSet) *Snapshot {
	only := &Snapshot{epoch: s.epoch, known: s.known, at: s.at, shards: make([]shard.Reader, len(s.shards))}
	only.at.Only = s.at.Only.Intersect(documents)
	for i, sh := range s.shards {
		only.shards[i] = sh.Only(only.at.Only)
	}
	return only
}

// Restriction identifies the documents that a snapshot is restricted to, for cache keys. It is "" if it has all.
func Restriction(s *Snapshot) string {
	if s.at.Only == nil {
		return ""
	}
	return hex.EncodeToString(s.at.Only.Digest[:])
}

// AsOf returns a snapshot's event time, which is zero for the present.
func AsOf(s *Snapshot) time.Time {
	if s.at.Time == shard.Present.Time {
		return time.Time{}
	}
	return time.UnixMicro(s.at.Time).UTC()
}
