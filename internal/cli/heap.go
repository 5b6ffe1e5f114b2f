package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// heapHeadroom is the least that the heap may grow between two collections. The data is in
// mapped files, so the heap is small, and by Go's default a crawl would spend a tenth of its time on them.
const heapHeadroom = 64 << 20

// collectLessOften keeps that headroom from now on, unless the user has set GOGC.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		keepHeadroom(struct{}{})
	}
}

// keepHeadroom runs again after each collection.
func keepHeadroom(struct{}) {
	const smallestGoal = 4 << 20 // the runtime's, at 100%
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(100, 100*heapHeadroom/max(live[0].Value.Uint64(), smallestGoal))))
	runtime.AddCleanup(new(*byte), keepHeadroom, struct{}{})
}
