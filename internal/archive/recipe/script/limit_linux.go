package script

import (
	"fmt"
	"os"
	"syscall"
)

// executable still names this program after its file has been replaced.
func executable() (string, error) { return "/proc/self/exe", nil }

// limitAddressSpace has the kernel refuse an allocation so large that watch would see it too late.
func limitAddressSpace(memory int64) {
	const reserved = 512 << 20 // for threads, and the runtime's untouched arenas
	var pages uint64
	statm, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(statm), &pages); err == nil {
		limit := pages*uint64(os.Getpagesize()) + uint64(memory) + reserved
		_ = syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}) // it fails only if a lower limit is set
	}
}
