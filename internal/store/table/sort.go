package table

import (
	"math/bits"

	"github.com/lodestone/lodestone/internal/base/index"
)

// fewRows is the length up to which insertion beats a radix sort.
const fewRows = 64

// Sort sorts rows by all their columns. Scratch is at least as long as rows.
func Sort(rows, scratch []Row) { sortFrom(rows, scratch, 0) }

// sortFrom sorts rows that agree in the columns before the given one.
func sortFrom(rows, scratch []Row, column int) {
	if len(rows) <= fewRows {
		insertionSort(rows, column)
		return
	}
	SortBy(rows, scratch, column)
	if column == maxColumns-1 {
		return
	}
	for len(rows) > 0 {
		n := RunLength(rows, column)
		sortFrom(rows[:n], scratch, column+1)
		rows = rows[n:]
	}
}

// RunLength returns how many rows at the start agree in a column.
func RunLength(rows []Row, column int) int {
	column &= maxColumns - 1
	n := 1
	for n < len(rows) && rows[n][column] == rows[0][column] {
		n++
	}
	return n
}

func insertionSort(rows []Row, from int) {
	for i := 1; i < len(rows); i++ {
		row, at := rows[i], i
		for ; at > 0; at-- {
			other, column := &rows[at-1], from&(maxColumns-1)
			for column < maxColumns-1 && row[column] == other[column] {
				column++
			}
			if row[column] >= other[column] {
				break
			}
			rows[at] = *other
		}
		rows[at] = row
	}
}

// SortBy sorts rows by one column, and keeps the order of those that agree in it.
// It is a radix sort that passes over the bits in which all rows agree.
func SortBy(rows, scratch []Row, column int) {
	column &= maxColumns - 1
	var varying index.ID
	sorted := true
	for i := 1; i < len(rows); i++ {
		varying |= rows[i][column] ^ rows[i-1][column]
		sorted = sorted && rows[i-1][column] <= rows[i][column]
	}
	if sorted {
		return
	}
	const maxDigitBits = 11
	var counts [1 << maxDigitBits]uint32
	digitBits := min(bits.Len(uint(len(rows))), maxDigitBits)
	places, mask := counts[:1<<digitBits], index.ID(1)<<digitBits-1
	from, to := rows, scratch[:len(rows)]
	for varying != 0 {
		shift := bits.TrailingZeros64(uint64(varying)) & 63
		varying &^= mask << shift
		clear(places)
		for i := range from {
			places[from[i][column]>>shift&mask]++
		}
		next := uint32(0)
		for digit, count := range places {
			places[digit], next = next, next+count
		}
		for i := range from {
			place := &places[from[i][column]>>shift&mask]
			to[*place] = from[i]
			*place++
		}
		from, to = to, from
	}
	if &from[0] != &rows[0] {
		copy(rows, from)
	}
}
