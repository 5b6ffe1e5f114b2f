package snapshot

import (
	"context"

	"github.com/lodestone/lodestone/internal/store/shard"
)

// HistoriesOf is History for many documents, in one call to a shard.
func HistoriesOf(ctx context.Context, s *Snapshot, documents []string) ([][]StoredVersion, error) {
	versions, err := AnyReader(s).Versions(ctx, documents)
	histories := make([][]StoredVersion, len(versions))
	for i := range versions {
		histories[i] = s.appendVersions(nil, documents[i], versions[i])
	}
	return histories, err
}

// A Change leads from one version of a document to another. From is zero if there was none before.
type Change struct{ From, To StoredVersion }

// Tally visits the counts of what some changes added and removed, in one call to each shard.
func Tally(ctx context.Context, s *Snapshot, changes []Change, visit func(shard.Tally)) error {
	documents, steps := make([]string, len(changes)), make([]shard.Step, len(changes))
	for i, c := range changes {
		documents[i], steps[i] = c.To.Document, shard.Step{From: c.From.content, To: c.To.content}
	}
	return s.eachShard(func(sh shard.Reader) error {
		tallies, err := sh.Tallies(ctx, documents, steps)
		for _, t := range tallies {
			visit(t)
		}
		return err
	})
}
