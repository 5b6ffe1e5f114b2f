//go:build linux || darwin

package bench

import (
	"math"
	"syscall"
	"time"
)

func diskOf(dir string) disk {
	const tmpfs = 0x01021994
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil {
		return disk{free: math.MaxInt64}
	}
	return disk{free: int64(fs.Bavail * uint64(fs.Bsize)), inMemory: fs.Type == tmpfs}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for other arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
