// Package memgraph gives SPARQL quads that are not in a store: a Graph holds one document's
// in memory, and a Lazy fetches another program's as a query needs them.
package memgraph

import (
	"slices"
	"sync"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// A Graph takes quads until it is first read, and never changes after that.
type Graph struct {
	dictionary
	name index.ID
	rows []row

	orders [3]struct {
		once sync.Once
		rows []row
	}
}

// New returns an empty graph. Quads that have no graph are put in the one that is named.
func New(name string) *Graph {
	const usual = 32
	g := &Graph{dictionary: newDictionary(), rows: make([]row, 0, usual)}
	g.name = g.intern(rdf.IRI(name))
	return g
}

// Add adds a quad, and keeps none of its memory.
func (g *Graph) Add(q rdf.Quad) {
	const rowBytes = 4 * 32 // as it came, and in three orders
	r := row{g.intern(q.Subject), g.intern(q.Predicate), g.intern(q.Object), g.name}
	if len(q.Graph) > 0 {
		r[3] = g.intern(q.Graph)
	}
	g.rows, g.bytes = append(g.rows, r), g.bytes+rowBytes
}

// Bytes returns about how much memory the graph needs.
func (g *Graph) Bytes() int { return g.bytes }

func (g *Graph) sorted(order index.Order) []row {
	o := &g.orders[order]
	o.once.Do(func() { o.rows = sortedIn(order, g.rows) })
	return o.rows
}

func (g *Graph) within(order index.Order, r index.Range) []row { return rowsWithin(g.sorted(order), r) }

// Shards implements sparql.Dataset.
func (g *Graph) Shards() []index.Shard { return []index.Shard{index.InProcess(g)} }

// Lookup implements index.Source.
func (g *Graph) Lookup(term rdf.Term) (index.ID, error) { return g.find(term), nil }

// Cursor implements index.Source.
func (g *Graph) Cursor(scan index.Scan) index.Cursor {
	return &cursor{scan: scan, read: func(r index.Range) ([]row, error) { return g.within(scan.Order, r), nil }}
}

// Count implements index.Source.
func (g *Graph) Count(order index.Order, within index.Range) (int64, bool, error) {
	return int64(len(g.within(order, within))), false, nil
}

// Predicates implements index.Source.
func (g *Graph) Predicates() (all []index.Statistics, err error) {
	for _, id := range g.column(1, func(row) bool { return true }) {
		s, _ := g.Predicate(id)
		all = append(all, s)
	}
	return all, nil
}

// Predicate implements index.Source.
func (g *Graph) Predicate(id index.ID) (index.Statistics, error) {
	distinct := func(order index.Order) (n int64) {
		last := index.None
		for _, r := range g.within(order, index.Prefix(id)) {
			if r[1] != last {
				n, last = n+1, r[1]
			}
		}
		return n
	}
	triples := int64(len(g.within(index.PSO, index.Prefix(id))))
	return index.Statistics{Predicate: id, Triples: triples, Subjects: distinct(index.PSO), Objects: distinct(index.POS)}, nil
}

// column returns, in ascending order, the distinct ids that the wanted quads have in one position.
func (g *Graph) column(position int, wanted func(row) bool) (ids []index.ID) {
	for _, r := range g.rows {
		if wanted(r) {
			ids = append(ids, r[position])
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// AppendPredicatesOf implements index.Source.
func (g *Graph) AppendPredicatesOf(dst []index.ID, object index.ID) ([]index.ID, error) {
	for rows := g.sorted(index.POS); len(rows) > 0; {
		predicate := rows[0][0]
		if len(g.within(index.POS, index.Prefix(predicate, object))) > 0 {
			dst = append(dst, predicate)
		}
		rows = rows[len(g.within(index.POS, index.Prefix(predicate))):]
	}
	return dst, nil
}

// Graphs implements index.Source.
func (g *Graph) Graphs() ([]index.ID, error) { return g.column(3, func(row) bool { return true }), nil }

// Subjects implements index.Source.
func (g *Graph) Subjects(graph index.ID, limit int) ([]index.ID, bool, error) {
	subjects := g.column(0, func(r row) bool { return r[3] == graph })
	return subjects, len(subjects) <= limit, nil
}
