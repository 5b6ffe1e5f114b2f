package frontier

import (
	"sync"
	"time"
)

// inFlight holds the fetches that have begun, and whose captures are not yet
// recorded. The oldest holds the archive's watermark back.
type inFlight struct {
	mu     sync.Mutex
	starts map[*time.Time]struct{}
}

// begin notes a fetch, until end is first called.
func (f *inFlight) begin() (end func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.starts == nil {
		f.starts = map[*time.Time]struct{}{}
	}
	start := new(time.Now())
	f.starts[start] = struct{}{}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.starts, start)
	}
}

func (f *inFlight) oldest() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	oldest := time.Now()
	for start := range f.starts {
		if start.Before(oldest) {
			oldest = *start
		}
	}
	return oldest
}
