package blockfile

import (
	"sync"
	"unsafe"
)

type mapping struct {
	name       string
	start, end uintptr
}

// mappings holds a *mapping for each file that is mapped, so that a fault can be traced to its file.
var mappings sync.Map

// register notes a mapping, and returns an unmap that forgets it and may be called more than once.
func register(name string, data []byte, unmap func()) func() {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(data)))
	m := &mapping{name, start, start + uintptr(len(data))}
	mappings.Store(m, nil)
	return sync.OnceFunc(func() {
		mappings.Delete(m)
		unmap()
	})
}

func mappedAt(address uintptr) (name string, found bool) {
	for key := range mappings.Range {
		if m := key.(*mapping); m.start <= address && address < m.end {
			return m.name, true
		}
	}
	return "", false
}
