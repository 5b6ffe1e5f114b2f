package textquery

import (
	"context"
	"math"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// Fill runs a query's searches, and returns a copy of it that has their hits. Graphs is nil for all.
func Fill(ctx context.Context, q *algebra.Query, calls []*Call, shards []index.Shard, graphs *algebra.Dataset, memory int64) (*algebra.Query, error) {
	if len(calls) == 0 {
		return q, nil
	}
	rows := make(map[algebra.Var][][]rdf.Term)
	for _, c := range calls {
		var err error
		if rows[c.marker], err = c.run(ctx, shards, graphs, memory/int64(2*len(calls))); err != nil {
			return nil, err
		}
	}
	filled := *q
	filled.Root = withRows(q.Root, rows)
	return &filled, nil
}

func withRows(n *algebra.Node, rows map[algebra.Var][][]rdf.Term) *algebra.Node {
	inputs := make([]*algebra.Node, len(n.Inputs))
	for i, input := range n.Inputs {
		inputs[i] = withRows(input, rows)
	}
	n = n.Over(inputs...)
	fillExists := func(pattern *algebra.Node) *algebra.Expr { return &algebra.Expr{Exists: withRows(pattern, rows)} }
	n.Expr, n.Aggregates = n.Expr.MapExists(fillExists), slices.Clone(n.Aggregates)
	for i := range n.Aggregates {
		n.Aggregates[i].Arg = n.Aggregates[i].Arg.MapExists(fillExists)
	}
	if found, isCall := rows[n.Var]; isCall {
		n.Var, n.Rows = 0, found
	}
	return n
}

func (c *Call) run(ctx context.Context, shards []index.Shard, graphs *algebra.Dataset, memory int64) ([][]rdf.Term, error) {
	s := c.search
	s.Memory = memory
	for _, graph := range c.graphsIn(graphs) {
		s.Graphs = append(s.Graphs, string(graph.Value()))
	}
	if c.columns != nil {
		hits, err := s.Statements(ctx, shards)
		rows := make([][]rdf.Term, len(hits))
		for i, hit := range hits {
			rows[i] = c.columns(hit)
		}
		return rows, err
	}
	// A literal may be in many statements, so it can take several tries to reach a rank.
	for limit := 4 * max(c.literals.maxRank, 1); ; limit *= 16 {
		s.Limit = int(min(limit, math.MaxInt32))
		hits, err := s.Statements(ctx, shards)
		if rows, complete := c.literals.rows(hits); err != nil || complete || len(hits) < s.Limit {
			return rows, err
		}
	}
}

// graphsIn returns the graphs that the call reads, or nil for all.
func (c *Call) graphsIn(dataset *algebra.Dataset) []rdf.Term {
	switch {
	case len(c.graph.Term) > 0 && !c.graph.IsUnion():
		return []rdf.Term{c.graph.Term}
	case dataset == nil:
		return nil
	case !c.graph.IsZero():
		return dataset.Named
	}
	return dataset.Default
}
