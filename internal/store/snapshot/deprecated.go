package snapshot

import (
	"context"

	"github.com/lodestone/lodestone/rdf"
)

// Sighting is the former name of StoredVersion.
//
// Deprecated: Use StoredVersion.
type Sighting = StoredVersion

// Feeders is the former name of DocumentsInGraph.
//
// Deprecated: Use DocumentsInGraph.
func (s *Snapshot) Feeders(ctx context.Context, graph rdf.Term) ([]string, error) {
	return s.DocumentsInGraph(ctx, graph)
}
