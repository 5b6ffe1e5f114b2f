package snapshot

import (
	"context"
	"math"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/rdf"
)

// DocumentQuads emits what a document says in a snapshot, in whichever graphs.
func DocumentQuads(ctx context.Context, s *Snapshot, document string, emit rdf.Handler) error {
	beforeAll := shard.Moment{Time: math.MinInt64, Epoch: s.at.Epoch}
	return s.eachShard(func(sh shard.Reader) error {
		return sh.Diff(ctx, beforeAll, document, func(q rdf.Quad, _ bool) error { return emit(q) })
	})
}

// CurrentVersions returns the version that a snapshot shows of each of some documents or, given none, of all.
// A document that has no version by then is left out.
func CurrentVersions(ctx context.Context, s *Snapshot, documents []string) (versions []StoredVersion, err error) {
	const perCall = 1000
	if len(documents) == 0 {
		err = s.Histories(ctx, func(history []StoredVersion) error {
			versions = append(versions, history[len(history)-1])
			return nil
		})
		return versions, err
	}
	for some := range slices.Chunk(documents, perCall) {
		found, err := AnyReader(s).Current(ctx, some)
		if err != nil {
			return nil, err
		}
		for i, v := range found {
			if v.Document != index.None {
				versions = append(versions, s.storedVersion(some[i], v))
			}
		}
	}
	return versions, nil
}

// CurrentVersion returns the last of a document's History, without reading the rest. It is zero if there is none.
func CurrentVersion(ctx context.Context, s *Snapshot, document string) (StoredVersion, error) {
	versions, err := CurrentVersions(ctx, s, []string{document})
	if len(versions) == 0 {
		return StoredVersion{}, err
	}
	return versions[0], nil
}
