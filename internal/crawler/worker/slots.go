package worker

import (
	"context"
	"slices"
	"sync"
	"time"
)

// slots shares out a worker's connections. When they are short, the next goes to
// the job that has the fewest, and within it to the most promising URL.
type slots struct {
	mu      sync.Mutex
	free    int
	waiting []*waiter
}

// A share is one job's use of the slots, and is guarded by them.
type share struct {
	// window, if not 0, bounds the requests that were started within windowTime.
	// A job with a page budget has one, so that its hosts compete for the pages.
	window         int
	active, recent int
}

// windowTime is how long a request counts against its job's window, so that slow hosts cannot close it.
const windowTime = 250 * time.Millisecond

type waiter struct {
	share    *share
	priority int
	granted  chan struct{}
}

func (s *slots) acquire(ctx context.Context, sh *share, priority int) (release func(), err error) {
	w := &waiter{sh, priority, make(chan struct{})}
	s.update(func() { s.waiting = append(s.waiting, w) })
	select {
	case <-w.granted:
	case <-ctx.Done():
		s.update(func() {
			if i := slices.Index(s.waiting, w); i >= 0 {
				s.waiting = slices.Delete(s.waiting, i, i+1)
			} else {
				s.free, sh.active, sh.recent = s.free+1, sh.active-1, sh.recent-1
			}
		})
		return nil, ctx.Err()
	}
	var aged *time.Timer
	if sh.window > 0 {
		aged = time.AfterFunc(windowTime, func() { s.update(func() { sh.recent-- }) })
	}
	return func() {
		s.update(func() {
			s.free, sh.active = s.free+1, sh.active-1
			if aged == nil || aged.Stop() {
				sh.recent--
			}
		})
	}, nil
}

// update makes a change, and then grants what can be granted.
func (s *slots) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	for s.free > 0 {
		best := -1
		for i, w := range s.waiting {
			if (w.share.window == 0 || w.share.recent < w.share.window) && (best < 0 || w.precedes(s.waiting[best])) {
				best = i
			}
		}
		if best < 0 {
			return
		}
		w := s.waiting[best]
		s.waiting = slices.Delete(s.waiting, best, best+1)
		s.free, w.share.active, w.share.recent = s.free-1, w.share.active+1, w.share.recent+1
		close(w.granted)
	}
}

func (w *waiter) precedes(earlier *waiter) bool {
	if w.share != earlier.share {
		return w.share.active < earlier.share.active
	}
	return w.priority > earlier.priority
}
