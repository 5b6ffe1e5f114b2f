// Package excerpt holds quads in memory as a dataset for package sparql. It
// serves the views of an archive that no one snapshot gives.
package excerpt

import (
	"fmt"
	"slices"
	"sort"

	"github.com/lodestone/lodestone/internal/index"
	"github.com/lodestone/lodestone/rdf"
)

// A row is a quad's ids: a triple in some order, then the graph.
type row [4]index.ID

// About what a term and a quad cost, besides the term's text.
const termBytes, quadBytes = 64, 3 * 32

// A Builder collects quads.
type Builder struct {
	d    Dataset
	rows []row
	size int64
}

// Add adds a quad that has a graph.
func (b *Builder) Add(q rdf.Quad) {
	b.rows = append(b.rows, row{b.id(q.Subject), b.id(q.Predicate), b.id(q.Object), b.id(q.Graph)})
	b.size += quadBytes
}

// Size returns about how many bytes the dataset will take.
func (b *Builder) Size() int64 { return b.size }

func (b *Builder) id(term rdf.Term) index.ID {
	id, _ := b.d.Lookup(term)
	if id == index.None {
		if b.d.ids == nil {
			b.d.ids = map[string]index.ID{}
		}
		text := string(term)
		b.d.terms = append(b.d.terms, text)
		id = index.NewID(index.DictionaryTag(term), uint64(len(b.d.terms)))
		b.d.ids[text] = id
		b.size += termBytes + int64(len(text))
	}
	return id
}

// Finish returns the dataset, and ends the Builder.
func (b *Builder) Finish() *Dataset {
	d := &b.d
	d.orders[index.SPO] = sorted(b.rows)
	for _, r := range d.orders[index.SPO] {
		d.orders[index.PSO] = append(d.orders[index.PSO], row{r[1], r[0], r[2], r[3]})
		d.orders[index.POS] = append(d.orders[index.POS], row{r[1], r[2], r[0], r[3]})
		d.graphs = append(d.graphs, r[3])
	}
	sorted(d.orders[index.PSO])
	sorted(d.orders[index.POS])
	slices.Sort(d.graphs)
	d.graphs = slices.Clone(slices.Compact(d.graphs))
	d.measure()
	return d
}

func sorted(rows []row) []row {
	slices.SortFunc(rows, func(a, b row) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(rows)
}

// A Dataset is a set of quads, as one shard. It never changes.
type Dataset struct {
	ids        map[string]index.ID
	terms      []string
	orders     [3][]row
	graphs     []index.ID
	statistics []index.Statistics
}

func (d *Dataset) measure() {
	var pso, pos row
	for i, next := range d.orders[index.PSO] {
		if next[0] != pso[0] {
			d.statistics = append(d.statistics, index.Statistics{Predicate: next[0], Exact: true})
			pso, pos = row{}, row{}
		}
		s := &d.statistics[len(d.statistics)-1]
		if index.Key(next[:3]) != index.Key(pso[:3]) {
			s.Triples++
		}
		if next[1] != pso[1] {
			s.Subjects++
		}
		if d.orders[index.POS][i][1] != pos[1] {
			s.Objects++
		}
		pso, pos = next, d.orders[index.POS][i]
	}
}

// Shards implements sparql.Dataset.
func (d *Dataset) Shards() []index.Source { return []index.Source{d} }

// Lookup implements index.Source.
func (d *Dataset) Lookup(term rdf.Term) (index.ID, error) {
	if id, ok := index.Inline(term); ok {
		return id, nil
	}
	return d.ids[string(term)], nil
}

// AppendTerm implements index.Source.
func (d *Dataset) AppendTerm(dst []byte, id index.ID) ([]byte, error) {
	if id.IsInline() {
		return index.AppendInline(dst, id), nil
	}
	if n := id.Payload(); n >= 1 && n <= uint64(len(d.terms)) {
		return append(dst, d.terms[n-1]...), nil
	}
	return dst, fmt.Errorf("no term has the id %#x", uint64(id))
}

func within(rows []row, r index.Range) []row {
	rows = rows[sort.Search(len(rows), func(i int) bool { return slices.Compare(rows[i][:3], r.First[:]) >= 0 }):]
	return rows[:sort.Search(len(rows), func(i int) bool { return slices.Compare(rows[i][:3], r.Last[:]) > 0 })]
}

// Count implements index.Source.
func (d *Dataset) Count(order index.Order, r index.Range) (n int64, exact bool, err error) {
	n = int64(len(within(d.orders[order], r)))
	return n, n <= 1 || len(d.graphs) == 1, nil
}

// Predicates implements index.Source.
func (d *Dataset) Predicates() ([]index.Statistics, error) { return slices.Clone(d.statistics), nil }

// Predicate implements index.Source.
func (d *Dataset) Predicate(id index.ID) (index.Statistics, error) {
	i := sort.Search(len(d.statistics), func(i int) bool { return d.statistics[i].Predicate >= id })
	if i < len(d.statistics) && d.statistics[i].Predicate == id {
		return d.statistics[i], nil
	}
	return index.Statistics{Predicate: id, Exact: true}, nil
}

// AppendPredicatesOf implements index.Source.
func (d *Dataset) AppendPredicatesOf(dst []index.ID, _ index.ID) ([]index.ID, error) {
	for _, s := range d.statistics {
		dst = append(dst, s.Predicate)
	}
	return dst, nil
}

// Graphs implements index.Source.
func (d *Dataset) Graphs() ([]index.ID, error) { return slices.Clone(d.graphs), nil }

// Subjects implements index.Source. It always gives up, since a scan of memory is cheap.
func (d *Dataset) Subjects(index.ID, int) (subjects []index.ID, ok bool, err error) {
	return nil, false, nil
}

// Cursor implements index.Source.
func (d *Dataset) Cursor(scan index.Scan) index.Cursor {
	return &cursor{scan: scan, all: d.orders[scan.Order]}
}

type cursor struct {
	scan      index.Scan
	all, rest []row
	last      index.Key
}

func (c *cursor) Seek(r index.Range) { c.rest, c.last = within(c.all, r), index.Key{} }

func (c *cursor) Next(b *index.Batch, limit int) (more bool, err error) {
	for ; len(c.rest) > 0 && b.Len() < limit; c.rest = c.rest[1:] {
		key, graph := index.Key(c.rest[0][:3]), c.rest[0][3]
		if _, wanted := slices.BinarySearch(c.scan.Graphs, graph); !wanted && c.scan.Graphs != nil || key == c.last && !c.scan.Quads {
			continue
		}
		for i, id := range key {
			b.Keys[i] = append(b.Keys[i], id)
		}
		if c.last = key; c.scan.Quads {
			b.Graphs = append(b.Graphs, graph)
		}
	}
	return len(c.rest) > 0, nil
}
