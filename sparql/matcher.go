package sparql

import (
	"context"
	"iter"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/rdf"
)

// A Matcher finds quads by pattern. Implement it to query data of your own: see NewDataset.
type Matcher interface {
	// Match yields the quads that have the pattern's terms; an empty term stands for any.
	// They may come in any order and more than once, and those that do not match are ignored.
	// A quad need be valid only until the next. An error ends the query.
	//
	// A quad with an empty Graph is in the default graph, and in no named one.
	Match(ctx context.Context, pattern rdf.Quad) iter.Seq2[rdf.Quad, error]
}

// NewDataset returns the dataset of a Matcher's quads, which must not change during a query.
// Nothing is copied beforehand: a query asks for the patterns that it needs, with the terms
// that it has found so far filled in. Each query calls Match from one goroutine at a time.
func NewDataset(m Matcher) Dataset { return matcherDataset{m, context.Background(), DefaultMemory} }

// A matcherDataset has the context and the memory budget of the query that reads it.
type matcherDataset struct {
	matcher Matcher
	ctx     context.Context
	memory  int64
}

func (d matcherDataset) Shards() []index.Shard {
	match := func(pattern rdf.Quad) iter.Seq2[rdf.Quad, error] { return d.matcher.Match(d.ctx, pattern) }
	check := func(bytes int) error {
		if int64(bytes) > d.memory {
			return &MemoryError{d.memory}
		}
		return context.Cause(d.ctx)
	}
	return []index.Shard{index.InProcess(memgraph.NewLazy(match, check))}
}
