// Package hugepage makes the large slices of a bulk load. They are touched once and then
// at random, so huge pages spare them most page faults and misses of the address cache.
package hugepage

import "unsafe"

const hugePage = 2 << 20

// Make is make([]T, length, capacity), for a T without pointers.
func Make[T any](length, capacity int) []T {
	s := make([]T, length, capacity)
	if size := capacity * int(unsafe.Sizeof(*new(T))); size >= 2*hugePage {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), size))
	}
	return s
}

// Grow returns s with room for n more. It at least doubles, where append would grow a large slice by a quarter.
func Grow[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(Make[T](0, 2*len(s)+n), s...)
}
