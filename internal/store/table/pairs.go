package table

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
)

// pairsPerRun bounds the pairs that are held unpacked.
const pairsPerRun = 1 << 19

var runFormat = blockfile.Format{Magic: "LODEPAIR", Version: 1}

// Pairs collects pairs in any order, to write them as a sorted table without
// repeats. It holds them as packed runs, in a few bytes each.
type Pairs struct {
	rows, scratch []Row
	runs          []*Table
}

// Add adds a pair.
func (p *Pairs) Add(a, b index.ID) {
	if len(p.rows) == pairsPerRun {
		p.pack()
	}
	if len(p.rows) == cap(p.rows) { // append would grow it in smaller steps
		p.rows = slices.Grow(p.rows, min(max(len(p.rows), 16), pairsPerRun-len(p.rows)))
	}
	p.rows = append(p.rows, Row{a, b})
}

func (p *Pairs) pack() {
	out := blockfile.Create(blockfile.Place{}, runFormat)
	p.writeRows(new(Writer), out)
	file, _ := out.Finish() // a file in memory cannot fail
	p.runs = append(p.runs, Open(file, 0))
}

func (p *Pairs) writeRows(w *Writer, out *blockfile.Writer) {
	p.scratch = slices.Grow(p.scratch[:0], len(p.rows))[:len(p.rows)]
	Sort(p.rows, p.scratch)
	w.Begin(out, 2)
	for i := range slices.Compact(p.rows) {
		w.Add(&p.rows[i])
	}
	w.End()
	p.rows = p.rows[:0]
}

// WriteTable writes the pairs as a table and forgets them.
func (p *Pairs) WriteTable(w *Writer, out *blockfile.Writer) {
	if len(p.runs) == 0 {
		p.writeRows(w, out)
		return
	}
	p.pack()
	union := NewUnion(p.runs)
	union.Seek(index.Prefix())
	w.Begin(out, 2)
	last := Row{index.MaxID}
	for _, c, n := union.Next(GroupRows); n > 0; _, c, n = union.Next(GroupRows) {
		seconds := c.Column(1)
		for i, first := range c.Column(0)[:n] {
			if first != last[0] || seconds[i] != last[1] {
				last[0], last[1] = first, seconds[i]
				w.Add(&last)
			}
		}
	}
	w.End()
	p.runs = nil
}

// AppendPaired appends what a table of pairs has paired with first, in order.
func (t *Table) AppendPaired(dst []index.ID, first index.ID) []index.ID {
	c := Cursor{table: t, group: -1}
	end := index.Key{first + 1}
	c.Seek(index.Key{first})
	for n := c.RowsBefore(&end); n > 0; n = c.RowsBefore(&end) {
		dst = append(dst, c.Column(1)[:n]...)
		c.Skip(n)
	}
	return dst
}

// Count returns the number of rows in a range.
func (t *Table) Count(within index.Range) int {
	c := Cursor{table: t, group: -1}
	c.Seek(within.First)
	start := c.Position()
	c.Seek(index.After(within.Last))
	return max(c.Position()-start, 0)
}
