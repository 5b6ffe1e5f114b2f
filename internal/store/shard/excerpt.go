package shard

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/dictionary"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/table"
	"github.com/lodestone/lodestone/internal/store/wordindex"
	"github.com/lodestone/lodestone/rdf"
)

// An Excerpt collects some quads, to be queried in memory. It has no versions.
type Excerpt struct {
	terms dictionary.Dictionary
	rows  staging
}

// NewExcerpt returns an empty Excerpt.
func NewExcerpt() *Excerpt { return &Excerpt{terms: dictionary.New(nil)} }

// Add adds a quad, and returns about how many bytes the excerpt now needs.
func (e *Excerpt) Add(q rdf.Quad) int64 {
	const rowBytes = 96 // with room to grow and to sort
	span := e.rows.spanFor(0, e.terms.Add(q.Graph))
	e.rows.rows = append(e.rows.rows, table.Row{e.terms.Add(q.Subject), e.terms.Add(q.Predicate), e.terms.Add(q.Object), span})
	return int64(rowBytes*len(e.rows.rows) + 2*e.terms.MemoryBytes())
}

// Shard ends the excerpt, and returns it for queries.
func (e *Excerpt) Shard() (index.Shard, error) {
	built, err := segment.Build(blockfile.Place{}, e.rows.rows, make([]table.Row, len(e.rows.rows)), e.rows.spans, nil)
	if err != nil {
		return nil, err
	}
	return (&View{terms: e.terms, words: wordindex.New(nil, ""), segments: []segment.Current{{Segment: built}}}).At(Present), nil
}
