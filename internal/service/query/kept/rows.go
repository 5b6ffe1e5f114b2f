// Package kept holds the rows of answers so that they can be read again in the
// same order. All but the smallest lie in temporary files that have no name.
package kept

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
	"sync"

	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/rdf"
)

// blockBytes is about how much is read to get at one row.
const blockBytes = 64 << 10

// Rows is a list of rows that only grows. Goroutines may share it.
type Rows struct {
	mu       sync.RWMutex
	maxBytes int64
	spool    *spool.Buffer
	blocks   []block
	tail     []byte // the rows after the last block
	count    int64
	full     bool
}

// A block is some rows in the spool. They end before the row and the byte that it names.
type block struct{ endRow, endByte int64 }

// NewRows returns an empty list that takes about so many bytes, and overflows into a folder.
func NewRows(dir string, maxBytes int64) *Rows {
	return &Rows{maxBytes: maxBytes, spool: spool.New(dir)}
}

// Add appends a row. It reports false, and takes no more rows, once the list or the disk is full.
func (r *Rows) Add(row []rdf.Term) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.tail) >= blockBytes && !r.full {
		if _, err := r.spool.Write(r.tail); err != nil {
			r.full = true
			return false
		}
		r.blocks, r.tail = append(r.blocks, block{r.count, r.spool.Size()}), nil
	}
	r.full = r.full || r.spool.Size()+int64(len(r.tail)) >= r.maxBytes
	if r.full {
		return false
	}
	r.tail = binary.AppendUvarint(r.tail, uint64(len(row)))
	for _, cell := range row {
		r.tail = append(binary.AppendUvarint(r.tail, uint64(len(cell))), cell...)
	}
	r.count++
	return true
}

// Len returns the number of rows.
func (r *Rows) Len() int64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.count
}

// Full reports whether a row has been turned away.
func (r *Rows) Full() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.full
}

// Range yields the rows from one number, counted from 0, until just before another or
// the end. A row is valid until the next, but its terms stay valid. An error comes last.
func (r *Rows) Range(from, to int64) iter.Seq2[[]rdf.Term, error] {
	return func(yield func([]rdf.Term, error) bool) {
		var row []rdf.Term
		for next, end := from, min(to, r.Len()); next < end; {
			packed, number, err := r.blockOf(next)
			if err != nil {
				yield(nil, err)
				return
			}
			for ; len(packed) > 0 && number < end; number++ {
				row, packed = cutRow(row[:0], packed)
				if number >= next && !yield(row, nil) {
					return
				}
			}
			next = number
		}
	}
}

// blockOf returns the packed rows that a row is among, and the number of the first.
func (r *Rows) blockOf(row int64) (packed []byte, first int64, err error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	i := sort.Search(len(r.blocks), func(i int) bool { return r.blocks[i].endRow > row })
	var start block
	if i > 0 {
		start = r.blocks[i-1]
	}
	if i == len(r.blocks) {
		return slices.Clip(r.tail), start.endRow, nil
	}
	packed = make([]byte, r.blocks[i].endByte-start.endByte)
	_, err = r.spool.ReaderAt().ReadAt(packed, start.endByte)
	return packed, start.endRow, err
}

// cutRow appends the cells of the first packed row to row, and returns what follows it.
func cutRow(row []rdf.Term, packed []byte) ([]rdf.Term, []byte) {
	cells, n := binary.Uvarint(packed)
	packed = packed[n:]
	for range cells {
		size, n := binary.Uvarint(packed)
		row, packed = append(row, packed[n:][:size:size]), packed[n:][size:]
	}
	return row, packed
}

// Size returns the number of bytes that the rows take.
func (r *Rows) Size() int64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.spool.Size() + int64(len(r.tail))
}

// Release frees the rows, which must not be read afterwards.
func (r *Rows) Release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spool.Release()
}
