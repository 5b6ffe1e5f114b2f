package validation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// copyBelow is the number of quads under which a document is validated fastest as a copy in memory.
const copyBelow = 50_000

// Documents validates some documents of a snapshot or, given none, all: each by itself.
func (r *Run) Documents(ctx context.Context, s *rdfstore.Snapshot, documents []string) error {
	versions, err := snapshot.CurrentVersions(ctx, s, documents)
	if err != nil {
		return err
	}
	slices.SortFunc(versions, func(a, b rdfstore.StoredVersion) int { return cmp.Compare(a.Document, b.Document) })
	for _, version := range versions {
		if err := r.Version(ctx, s, version); err != nil {
			return err
		}
	}
	return nil
}

// Version validates the document whose version a snapshot shows, unless that is a retraction.
func (r *Run) Version(ctx context.Context, s *rdfstore.Snapshot, version rdfstore.StoredVersion) error {
	if version.Quads == 0 {
		return nil
	}
	data, graphs := sparql.Dataset(s), []string{version.Document}
	inPlace, err := isLargeGraph(ctx, s, version)
	if err == nil && !inPlace {
		graphs = nil
		data, err = r.copyOf(ctx, s, version.Document)
	}
	if err == nil {
		err = r.Check(ctx, version, data, graphs)
	}
	if err != nil {
		return fmt.Errorf("validating <%s>: %w", version.Document, err)
	}
	return nil
}

// Union validates some documents of a snapshot or, given none, all, as one graph.
func (r *Run) Union(ctx context.Context, s *rdfstore.Snapshot, documents []string) (err error) {
	data := sparql.Dataset(s)
	if len(documents) > 0 {
		if data, err = r.copyOf(ctx, s, documents...); err != nil {
			return err
		}
	}
	return r.Check(ctx, rdfstore.StoredVersion{}, data, nil)
}

func (r *Run) copyOf(ctx context.Context, s *rdfstore.Snapshot, documents ...string) (sparql.Dataset, error) {
	copied, budget := memgraph.New(documents[0]), cmp.Or(r.Memory, sparql.DefaultMemory)
	for _, document := range documents {
		err := snapshot.DocumentQuads(ctx, s, document, func(q rdf.Quad) error {
			copied.Add(q)
			if int64(copied.Bytes()) > budget {
				return &sparql.MemoryError{Budget: budget}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return copied, nil
}

// isLargeGraph reports whether a version is large, and is exactly the graph that has its document's name.
func isLargeGraph(ctx context.Context, s *rdfstore.Snapshot, version rdfstore.StoredVersion) (bool, error) {
	if version.Quads < copyBelow {
		return false, nil
	}
	documents, err := s.DocumentsInGraph(ctx, rdf.IRI(version.Document))
	if err != nil || !slices.Equal(documents, []string{version.Document}) {
		return false, err
	}
	count, err := sparql.Parse("ASK { { SELECT (COUNT(*) AS ?n) { ?s ?p ?o } } FILTER (?n = "+strconv.FormatInt(version.Quads, 10)+") }", "")
	if err != nil {
		return false, err
	}
	result, err := count.Run(ctx, s, sparql.Options{Graphs: &sparql.Graphs{Default: documents}})
	if err != nil {
		return false, err
	}
	return result.Boolean()
}
