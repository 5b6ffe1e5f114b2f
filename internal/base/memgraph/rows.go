package memgraph

import (
	"cmp"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
)

// A row is a triple in some order, and then its graph.
type row [4]index.ID

func (r *row) key() index.Key { return index.Key(r[:3]) }

// positions lists, for each order, where in a quad the ids of a key are.
var positions = [...][3]int{index.SPO: {0, 1, 2}, index.PSO: {1, 0, 2}, index.POS: {1, 2, 0}}

// sortedIn returns quads as the distinct rows of an order.
func sortedIn(order index.Order, quads []row) []row {
	rows, from := make([]row, len(quads)), positions[order]
	for i, q := range quads {
		rows[i] = row{q[from[0]], q[from[1]], q[from[2]], q[3]}
	}
	slices.SortFunc(rows, func(a, b row) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(rows)
}

// rowsWithin returns those of some sorted rows that lie in a range.
func rowsWithin(rows []row, r index.Range) []row {
	first, _ := slices.BinarySearchFunc(rows, r.First, func(a row, k index.Key) int { return slices.Compare(a[:3], k[:]) })
	n, _ := slices.BinarySearchFunc(rows[first:], r.Last, func(a row, k index.Key) int { return cmp.Or(slices.Compare(a[:3], k[:]), -1) })
	return rows[first : first+n]
}

type cursor struct {
	scan index.Scan
	read func(index.Range) ([]row, error)
	rest []row
	last index.Key
	err  error
}

func (c *cursor) Seek(within index.Range) {
	c.rest, c.err = c.read(within)
	c.last = index.Key{}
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
	return len(c.rest) > 0, c.err
}
