package snapshot

import (
	"context"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// Excerpt copies the quads that match any of some patterns into this process, as
// one shard, for a query that must scan them beside data of its own. An empty term
// matches any. If the copy needs more than memory bytes, it fails with a *sparql.MemoryError.
func (s *Snapshot) Excerpt(ctx context.Context, patterns []rdf.Quad, memory int64) (index.Shard, error) {
	excerpt := shard.NewExcerpt()
	for _, pattern := range patterns {
		err := s.Facts(ctx, pattern, func(f Fact) error {
			if f.Holds() && excerpt.Add(f.Quad) > memory {
				return &sparql.MemoryError{Budget: memory}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return excerpt.Shard()
}
