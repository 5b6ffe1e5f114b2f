//go:build unix

package memory

import (
	"math"
	"syscall"
)

// processLimit returns the limit that 'ulimit -d' has set.
func processLimit() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &limit) != nil {
		return math.MaxInt64
	}
	return limit.Cur
}
