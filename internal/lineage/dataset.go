package lineage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/index"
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

// ErrRemote is the error for a query of the graph where shards are on other machines.
var ErrRemote = errors.New("a cluster cannot query the lineage graph in place: export the graph " + GraphName + " instead")

type shards []index.Source

func (s shards) Shards() []index.Source { return s }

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
	for _, source := range g.Snapshot.Shards() {
		if _, remote := source.(index.Remote); remote {
			return nil, ErrRemote
		}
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
		dataset[i] = o
	}
	options.Memory = max(budget-held, 1)
	return dataset, nil
}
