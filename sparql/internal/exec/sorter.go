package exec

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
)

// A sorter sorts row numbers by columns of ids. It keeps its buffer between calls.
type sorter struct{ spare []int32 }

// radixRows is the fewest rows for which a radix sort beats comparisons.
const radixRows = 64

// sort is stable.
func (s *sorter) sort(rows []int32, columns [][]index.ID) {
	compare := func(a, b int32) int {
		for _, col := range columns {
			if col[a] != col[b] {
				return cmp.Compare(col[a], col[b])
			}
		}
		return 0
	}
	switch {
	case len(columns) == 0 || len(columns) == 1 && isSortedBy(rows, columns[0]) || len(columns) > 1 && slices.IsSortedFunc(rows, compare):
	case len(rows) < radixRows:
		slices.SortStableFunc(rows, compare)
	default:
		for _, col := range slices.Backward(columns) {
			s.radix(rows, col)
		}
	}
}

func isSortedBy(rows []int32, col []index.ID) bool {
	previous := index.None
	for _, row := range rows {
		if col[row] < previous {
			return false
		}
		previous = col[row]
	}
	return true
}

// radix sorts a byte at a time, skipping the bits that all the ids share.
func (s *sorter) radix(rows []int32, col []index.ID) {
	var differing uint64
	for _, row := range rows {
		differing |= uint64(col[row] ^ col[rows[0]])
	}
	s.spare = resized(s.spare, len(rows))
	from, to := rows, s.spare
	for differing != 0 {
		shift := bits.TrailingZeros64(differing)
		differing &^= 0xFF << shift
		var offsets [256]int32
		for _, row := range from {
			offsets[byte(col[row]>>shift)]++
		}
		var total int32
		for digit, n := range offsets {
			offsets[digit], total = total, total+n
		}
		for _, row := range from {
			digit := byte(col[row] >> shift)
			to[offsets[digit]] = row
			offsets[digit]++
		}
		from, to = to, from
	}
	copy(rows, from)
}
