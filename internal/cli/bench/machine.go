package bench

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/klauspost/cpuid/v2"
)

// Hardware describes the machine that the benchmark ran on.
type Hardware struct {
	Processor string `json:"processor"`
	// Cores counts those that the process may use.
	Cores       int    `json:"cores"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
	System      string `json:"system"`
	// MemoryDisk says that the archives were on a file system in memory.
	MemoryDisk bool `json:"memory_disk,omitempty"`
}

func hardware() Hardware {
	h := Hardware{
		Processor: cmp.Or(strings.TrimSpace(cpuid.CPU.BrandName), "an unnamed processor"),
		Cores:     runtime.GOMAXPROCS(0), System: runtime.GOOS + "/" + runtime.GOARCH,
	}
	if info, err := os.ReadFile("/proc/meminfo"); err == nil {
		_, _ = fmt.Sscanf(string(info), "MemTotal: %d", &h.MemoryBytes) // or it stays unknown
		h.MemoryBytes <<= 10
	}
	return h
}

// A disk is what is known of a file system.
type disk struct {
	free     int64 // math.MaxInt64 if it is not known
	inMemory bool
}

// A Cost is what some work took of this process.
type Cost struct {
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpu_seconds,omitempty"`
	// PeakHeapBytes includes garbage that was not yet collected.
	PeakHeapBytes int64 `json:"peak_heap_bytes,omitempty"`
}

func costOf(work func() error) (Cost, error) {
	done, peak := make(chan struct{}), make(chan int64)
	go func() {
		ticker := time.NewTicker(20 * time.Millisecond)
		defer ticker.Stop()
		for highest := heapInUse(); ; {
			select {
			case <-ticker.C:
				highest = max(highest, heapInUse())
			case <-done:
				peak <- max(highest, heapInUse())
				return
			}
		}
	}()
	start, cpu := time.Now(), cpuTime()
	err := work()
	cost := Cost{Seconds: time.Since(start).Seconds(), CPUSeconds: (cpuTime() - cpu).Seconds()}
	close(done)
	cost.PeakHeapBytes = <-peak
	return cost, err
}

func heapInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/unused:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() + samples[1].Value.Uint64())
}
