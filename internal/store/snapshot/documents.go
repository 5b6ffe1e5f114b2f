package snapshot

import (
	"context"
	"encoding/hex"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/rdf"
)

// A Digest identifies one of a document's contents by its quads, in whatever
// order they came. The zero Digest is that of no quads.
type Digest [16]byte

// String returns the digest in hexadecimal.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// A StoredVersion is a version of a document as the store has it. One without quads is a retraction.
type StoredVersion struct {
	Document  string
	Time      time.Time // the event time
	Committed time.Time
	Epoch     Epoch // the first that has it
	Capture   int64
	Run       int
	Digest    Digest
	Quads     int64

	content segment.Content
}

func (s *Snapshot) storedVersion(document string, v segment.Version) StoredVersion {
	return StoredVersion{
		Document: document, Time: time.UnixMicro(v.Time).UTC(), Committed: time.UnixMicro(v.Committed).UTC(),
		Epoch: Epoch{s.epoch.Generation, v.Commit}, Capture: v.Capture, Run: int(v.Run),
		Digest: v.Digest, Quads: v.Quads, content: v.Content,
	}
}

// History returns a document's versions up to the snapshot's time, oldest first.
// The last is the one that the snapshot shows.
func (s *Snapshot) History(ctx context.Context, document string) ([]StoredVersion, error) {
	versions, err := AnyReader(s).Versions(ctx, []string{document})
	if err != nil {
		return nil, err
	}
	return s.appendVersions(nil, document, versions[0]), nil
}

func (s *Snapshot) appendVersions(dst []StoredVersion, document string, versions []segment.Version) []StoredVersion {
	for _, v := range versions {
		if v.Time <= s.at.Time {
			dst = append(dst, s.storedVersion(document, v))
		}
	}
	return dst
}

// Histories calls visit with the History of each document that has one, in no
// particular order. It is valid during the call.
func (s *Snapshot) Histories(ctx context.Context, visit func([]StoredVersion) error) error {
	var history []StoredVersion
	return s.shards[0].Histories(ctx, func(document string, versions []segment.Version) error {
		history = s.appendVersions(history[:0], document, versions)
		if len(history) == 0 {
			return nil
		}
		return visit(history)
	})
}

// Since visits the versions that were committed after an epoch and by the
// snapshot's, at whatever event time, in the order of their commits.
func (s *Snapshot) Since(ctx context.Context, after Epoch, visit func(StoredVersion) error) error {
	return s.shards[0].Since(ctx, after.Position, func(document string, v segment.Version) error { return visit(s.storedVersion(document, v)) })
}

// DocumentsInGraph returns the documents that have quads in a graph.
func (s *Snapshot) DocumentsInGraph(ctx context.Context, graph rdf.Term) ([]string, error) {
	var all []string
	for _, sh := range s.shards {
		documents, err := sh.DocumentsInGraph(ctx, graph)
		if err != nil {
			return nil, err
		}
		all = append(all, documents...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// Quads passes each quad to emit once, grouped by subject. With a graph, it passes only that graph's.
func (s *Snapshot) Quads(ctx context.Context, graph rdf.Term, emit rdf.Handler) error {
	return s.eachShard(func(sh shard.Reader) error { return sh.Export(ctx, graph, true, emit) })
}

// Triples is Quads without the graphs: a triple that several have comes once.
func (s *Snapshot) Triples(ctx context.Context, graph rdf.Term, emit rdf.Handler) error {
	return s.eachShard(func(sh shard.Reader) error { return sh.Export(ctx, graph, false, emit) })
}

func (s *Snapshot) eachShard(read func(shard.Reader) error) error {
	for _, sh := range s.shards {
		if err := read(sh); err != nil {
			return err
		}
	}
	return nil
}

// Stats are the size of a snapshot.
type Stats struct {
	Documents int64 // that have quads
	Quads     int64 // the sum over those documents
	Versions  int64
	// The rest describe the whole store, history included.
	Segments int
	Terms    int64
	Rows     int64
	Bytes    int64
}

// Stats counts what the snapshot holds, in time that grows with its versions.
func (s *Snapshot) Stats(ctx context.Context) (stats Stats, err error) {
	for i, sh := range s.shards {
		usage, err := sh.Usage(ctx, i == 0)
		if err != nil {
			return Stats{}, err
		}
		stats = Stats{
			Documents: stats.Documents + usage.Documents, Quads: stats.Quads + usage.Quads, Versions: stats.Versions + usage.Versions,
			Segments: stats.Segments + usage.Segments, Terms: stats.Terms + usage.Terms, Rows: stats.Rows + usage.Rows, Bytes: stats.Bytes + usage.Bytes,
		}
	}
	return stats, nil
}
