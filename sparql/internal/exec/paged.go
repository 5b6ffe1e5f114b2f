package exec

import (
	"fmt"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// Some tables are needed whole, and so cannot be set aside a partition at a time: the nodes that a path has
// visited, the index of computed terms, and lineage. When memory is short they move to a temporary file that is
// mapped, which lets the system keep in memory only as much of them as it can spare.

// A pagedList is items without pointers, in memory or in a mapped file. The zero value is empty.
type pagedList[T ~int32 | ~uint64 | lineageNode] struct {
	items   []T
	mapping *mapping // nil in memory
}

type mapping struct {
	budget *Budget
	bytes  mmap.MMap
}

// newPagedList returns n zeros, in a file if that is asked for. The caller charges for those in memory.
// If the file cannot be had, the evaluation fails.
func newPagedList[T ~int32 | ~uint64 | lineageNode](m *machine, n int, inFile bool) pagedList[T] {
	if inFile && n > 0 {
		mapped, err := m.budget.newMapping(n * int(unsafe.Sizeof(*new(T))))
		m.fail(err)
		if err == nil {
			return pagedList[T]{unsafe.Slice((*T)(unsafe.Pointer(&mapped.bytes[0])), n), mapped}
		}
	}
	return pagedList[T]{items: make([]T, n)}
}

// memoryBytes returns what the list takes of the memory budget.
func (l *pagedList[T]) memoryBytes() int {
	if l.mapping != nil {
		return 0
	}
	return len(l.items) * int(unsafe.Sizeof(*new(T)))
}

// free empties the list. Nothing may refer to its items any longer.
func (l *pagedList[T]) free() {
	l.mapping.close()
	*l = pagedList[T]{}
}

func (b *Budget) newMapping(size int) (*mapping, error) {
	file, err := b.newTempFile()
	if err != nil {
		return nil, err
	}
	defer file.close()
	// Writing the zeros makes a full disk an error now, and not a fault later.
	zeros := make([]byte, min(size, 64<<10))
	for left := size; left > 0; left -= len(zeros) {
		if err := file.append(zeros[:min(left, len(zeros))]); err != nil {
			return nil, err
		}
	}
	bytes, err := mmap.Map(file.file, mmap.RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("mapping a temporary file of the query: %w", err)
	}
	file.size = 0 // the mapping holds the space from now on
	return &mapping{b, bytes}, nil
}

func (m *mapping) close() {
	if m != nil {
		m.budget.onDisk.Add(-int64(len(m.bytes)))
		_ = m.bytes.Unmap() // which fails only for what is not mapped
	}
}
