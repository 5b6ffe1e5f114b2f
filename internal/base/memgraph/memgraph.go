// Package memgraph holds one document's quads in memory, as a dataset that SPARQL can be asked of.
package memgraph

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// A Graph takes quads until it is first read, and never changes after that.
type Graph struct {
	name  index.ID
	ids   map[string]index.ID
	terms []string // by number, from 1
	rows  []row
	bytes int

	orders [3]struct {
		once sync.Once
		rows []row
	}
}

// A row is a triple in some order, and then its graph.
type row [4]index.ID

func (r *row) key() index.Key { return index.Key(r[:3]) }

// New returns an empty graph. Quads that have no graph are put in the one that is named.
func New(name string) *Graph {
	const usual = 32
	g := &Graph{ids: make(map[string]index.ID, usual), terms: make([]string, 1, usual), rows: make([]row, 0, usual)}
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

func (g *Graph) intern(term rdf.Term) index.ID {
	const termBytes = 64
	id, _ := g.Lookup(term)
	if id == index.None {
		text := string(term)
		id = index.NewID(index.DictionaryTag(term), uint64(len(g.terms)))
		g.ids[text], g.terms, g.bytes = id, append(g.terms, text), g.bytes+len(text)+termBytes
	}
	return id
}

func (g *Graph) sorted(order index.Order) []row {
	o := &g.orders[order]
	o.once.Do(func() {
		from := [...][3]int{index.SPO: {0, 1, 2}, index.PSO: {1, 0, 2}, index.POS: {1, 2, 0}}[order]
		o.rows = make([]row, len(g.rows))
		for i, r := range g.rows {
			o.rows[i] = row{r[from[0]], r[from[1]], r[from[2]], r[3]}
		}
		slices.SortFunc(o.rows, func(a, b row) int { return slices.Compare(a[:], b[:]) })
		o.rows = slices.Compact(o.rows)
	})
	return o.rows
}

func (g *Graph) within(order index.Order, r index.Range) []row {
	rows := g.sorted(order)
	first, _ := slices.BinarySearchFunc(rows, r.First, func(a row, k index.Key) int { return slices.Compare(a[:3], k[:]) })
	n, _ := slices.BinarySearchFunc(rows[first:], r.Last, func(a row, k index.Key) int { return cmp.Or(slices.Compare(a[:3], k[:]), -1) })
	return rows[first : first+n]
}

// Shards implements sparql.Dataset.
func (g *Graph) Shards() []index.Source { return []index.Source{g} }

// Lookup implements index.Source.
func (g *Graph) Lookup(term rdf.Term) (index.ID, error) {
	if id, ok := index.Inline(term); ok {
		return id, nil
	}
	return g.ids[string(term)], nil
}

// AppendTerm implements index.Source.
func (g *Graph) AppendTerm(dst []byte, id index.ID) ([]byte, error) {
	if id.IsInline() {
		return index.AppendInline(dst, id), nil
	}
	if id.Payload() >= uint64(len(g.terms)) {
		return nil, fmt.Errorf("no term has the id %#x", uint64(id))
	}
	return append(dst, g.terms[id.Payload()]...), nil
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

// Cursor implements index.Source.
func (g *Graph) Cursor(scan index.Scan) index.Cursor { return &cursor{graph: g, scan: scan} }

type cursor struct {
	graph *Graph
	scan  index.Scan
	rest  []row
	last  index.Key
}

func (c *cursor) Seek(within index.Range) {
	c.rest, c.last = c.graph.within(c.scan.Order, within), index.Key{}
}

func (c *cursor) Next(b *index.Batch, limit int) (bool, error) {
	for ; len(c.rest) > 0 && b.Len() < limit; c.rest = c.rest[1:] {
		r := &c.rest[0]
		if c.scan.Graphs != nil && !slices.Contains(c.scan.Graphs, r[3]) || !c.scan.Quads && r.key() == c.last {
			continue
		}
		c.last = r.key()
		for i, id := range c.last {
			b.Keys[i] = append(b.Keys[i], id)
		}
		if c.scan.Quads {
			b.Graphs = append(b.Graphs, r[3])
		}
	}
	return len(c.rest) > 0, nil
}
