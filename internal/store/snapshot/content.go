package snapshot

import (
	"context"
	"math"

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
	keepLast := func(history []StoredVersion) error {
		versions = append(versions, history[max(0, len(history)-1):]...)
		return nil
	}
	if len(documents) == 0 {
		err = s.Histories(ctx, keepLast)
		return versions, err
	}
	for _, document := range documents {
		history, err := s.History(ctx, document)
		if err != nil {
			return nil, err
		}
		_ = keepLast(history)
	}
	return versions, nil
}
