package lineage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// Named reports whether a query may name the lineage graph, in its text or in
// the dataset that came with it. It errs towards yes, so that a prefix may be used.
func Named(text string, graphs *sparql.Graphs) bool {
	if graphs != nil && (slices.Contains(graphs.Default, GraphName) || slices.Contains(graphs.Named, GraphName)) {
		return true
	}
	return strings.Contains(text, base) && strings.Contains(text, "lineage")
}

type shards []index.Shard

func (s shards) Shards() []index.Shard { return s }

// Dataset returns the snapshot with as much of the graph beside it as a query
// can see. It takes what that costs from the memory in options.
func (g Graph) Dataset(ctx context.Context, query *sparql.Query, options *sparql.Options) (sparql.Dataset, error) {
	var predicates map[string]bool
	if iris, all := query.Predicates(); !all {
		predicates = make(map[string]bool)
		for _, iri := range iris {
			predicates[string(iri.Value())] = true
		}
	}
	budget, held := cmp.Or(options.Memory, sparql.DefaultMemory), int64(0)
	var overlays []*overlay
	parts := g.Snapshot.Shards()
	if _, local := parts[0].Local(); !local { // an overlay needs a shard's indexes, so what the query reads is copied here
		excerpt, err := g.Snapshot.Excerpt(ctx, dataPatterns(query, options.Graphs), budget/2)
		if err != nil {
			return nil, fmt.Errorf("in a cluster, the data that is joined with the lineage graph must fit in half of a query's memory: %w", err)
		}
		parts, budget = []index.Shard{excerpt}, budget/2
	}
	for _, part := range parts {
		source, _ := part.Local()
		overlays = append(overlays, newOverlay(source, &held))
	}
	err := g.write(ctx, predicates, func(q rdf.Quad) error {
		if err := overlays[index.ShardOf(q.Subject, len(overlays))].add(q); err != nil {
			return err
		}
		if held >= budget {
			return fmt.Errorf("the lineage graph is too large to query in place, so name fewer of its properties or export it: %w",
				&sparql.MemoryError{Budget: budget})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	dataset := make(shards, len(overlays))
	for i, o := range overlays {
		if err := o.seal(); err != nil {
			return nil, err
		}
		dataset[i] = index.InProcess(o)
	}
	options.Memory = max(budget-held, 1)
	return dataset, nil
}

// dataPatterns covers what a query can read outside the lineage graph, in its own dataset or in the given one.
func dataPatterns(query *sparql.Query, given *sparql.Graphs) (patterns []rdf.Quad) {
	patterns, _ = query.Patterns()
	if given != nil {
		predicates, all := query.Predicates()
		patterns = nil
		if all {
			predicates = []rdf.Term{nil}
		}
		for _, graph := range slices.Concat(given.Default, given.Named) {
			for _, predicate := range predicates {
				patterns = append(patterns, rdf.Quad{Predicate: predicate, Graph: rdf.IRI(graph)})
			}
		}
	}
	return slices.DeleteFunc(patterns, func(p rdf.Quad) bool { return p.Graph.Is(GraphName) })
}
