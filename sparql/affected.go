package sparql

import (
	"context"
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/impact"
)

// maxAffected is the most groups or solutions that a query is narrowed to.
const maxAffected = 50_000

// Affected narrows the query to the part of its answer that may differ between two datasets. Changed must have
// every quad that matches one of its Patterns and is in only one of them, each with its graph. The narrowed
// query's two answers differ by just the rows that the whole answers do, and it takes time in proportion to the change.
//
// It returns q itself if that cannot be narrowed, as with LIMIT, a subquery, an aggregate over everything,
// a change to the steps of a path, or one that reaches very many rows.
func (q *Query) Affected(ctx context.Context, changed []rdf.Quad, before, after Dataset, options Options) (*Query, error) {
	keyed := impact.Analyse(q.parsed)
	if keyed == nil || len(q.searches) > 0 || q.Volatile() {
		return q, nil
	}
	finder := &Query{parsed: keyed.Keys(changed, maxAffected+1)}
	if finder.parsed == nil {
		return q, nil
	}
	var keys [][]rdf.Term
	seen := map[string]bool{}
	for _, dataset := range []Dataset{before, after} {
		result, err := finder.Run(ctx, dataset, options)
		if err != nil {
			return nil, err
		}
		for row, err := range result.Rows() {
			if err != nil {
				return nil, err
			}
			if text := fmt.Sprint(row); !seen[text] {
				key := slices.Clone(row)
				for i, term := range key {
					key[i] = term.Clone()
				}
				seen[text], keys = true, append(keys, key)
			}
		}
		if len(keys) > maxAffected {
			return q, nil
		}
	}
	return &Query{parsed: keyed.Only(keys)}, nil
}
