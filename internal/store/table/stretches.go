package table

import (
	"encoding/binary"
	"math/bits"

	"github.com/lodestone/lodestone/internal/base/index"
)

// A stretch is rows of a group that agree in their first columns. Those columns are mostly stored
// a stretch at a time, so counting rows, or finding those of a key, need not unpack each.

// SetTally makes the cursor show stretches that agree in one or two columns or, with 0, rows. It must then Seek.
func (c *Cursor) SetTally(columns int) {
	if c.tally != columns {
		c.tally, c.group, c.size, c.at = columns, -1, 0, 0
		clear(c.columns[1:3])
	}
}

// Tallies reports whether the cursor shows stretches.
func (c *Cursor) Tallies() bool { return c.tally > 0 }

// AppendCounts appends how many rows each of the next n stretches has.
func (c *Cursor) AppendCounts(counts []int64, n int) []int64 {
	starts := c.starts[c.at:][:n+1]
	for i := range n {
		counts = append(counts, int64(starts[i+1]-starts[i]))
	}
	return counts
}

// constantOf returns the value of a column that has only one.
func constantOf(in []byte) (value index.ID, constant bool) {
	if in[0] != asOffsets {
		return 0, false
	}
	value, width, _ := cutFrame(in[1:])
	return value, width == 0
}

func (c *Cursor) decodeStretches() {
	rows, last := c.size, &c.columns[c.tally-1]
	in := c.table.columnBytes(c.encoded, c.tally-1)
	first, uniform := constantOf(c.table.columnBytes(c.encoded, 0))
	value, constant := constantOf(in)
	n := 0
	switch {
	case c.tally == 2 && !uniform:
		c.decode(0)
		c.decode(1)
		for row := range rows {
			if a, b := c.columns[0][row], last[row]; row == 0 || a != c.columns[0][n-1] || b != last[n-1] {
				c.columns[0][n], last[n], c.starts[n] = a, b, uint8(row)
				n++
			}
		}
	case constant:
		last[0], c.starts[0], n = value, 0, 1
	case in[0]&withRuns != 0:
		for half := range 2 {
			for changes := binary.LittleEndian.Uint64(in[1+8*half:]); changes != 0; changes &= changes - 1 {
				c.starts[n%GroupRows] = uint8(64*half + bits.TrailingZeros64(changes))
				n++
			}
		}
		decodeValues(last[:n], in[0]&^withRuns, in[17:])
	default:
		decodeValues(last[:rows], in[0], in[1:])
		previous := ^last[0]
		for row, v := range last[:rows] {
			last[n%GroupRows], c.starts[n%GroupRows] = v, uint8(row)
			n += oneIf(v != previous)
			previous = v
		}
	}
	if c.tally == 2 && uniform {
		for i := range c.columns[0][:n] {
			c.columns[0][i] = first
		}
	}
	c.size, c.starts[n] = n, uint8(rows)
}

// oneIf lets a loop do without a branch that would often be guessed wrong.
func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
