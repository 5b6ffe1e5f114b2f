package ingest

import (
	"runtime"
	"sync/atomic"
)

// A sequence runs tasks on all cores, and lets them take effect in the order in which
// they were started. One goroutine starts them, and must call wait after the last.
type sequence struct {
	// tasks goes to workers that last, since a new goroutine must grow its stack again for each parse.
	tasks   chan func()
	workers int
	last    chan struct{} // closed once the latest task has ended
	failure atomic.Pointer[error]
}

// workersPerCore leaves work for every core while some tasks wait for their turn.
const workersPerCore = 4

func newSequence() *sequence {
	s := &sequence{last: make(chan struct{})}
	close(s.last)
	return s
}

// A turn returns once all earlier tasks have ended, with the error of the first that failed.
// A task calls it before it does anything that can be seen, as often as it likes.
type turn func() error

// atOnce is the turn of work that waits for nothing.
func atOnce() error { return nil }

// start runs a task once few enough are under way. Its error is that of an earlier task.
func (s *sequence) start(task func(turn) error) error {
	previous, done := s.last, make(chan struct{})
	s.last = done
	work := func() {
		err := task(func() error {
			<-previous
			return s.err()
		})
		<-previous
		if err != nil {
			s.failure.CompareAndSwap(nil, &err)
		}
		close(done)
	}
	if s.workers == 0 {
		s.tasks = make(chan func())
	}
	if s.workers < workersPerCore*runtime.GOMAXPROCS(0) {
		s.workers++
		go func(tasks <-chan func()) {
			for work := range tasks {
				work()
			}
		}(s.tasks)
	}
	s.tasks <- work
	return s.err()
}

// wait returns once all tasks have ended, with the error of the first that failed.
func (s *sequence) wait() error {
	if s.workers > 0 {
		close(s.tasks)
		s.workers = 0
	}
	<-s.last
	return s.err()
}

func (s *sequence) err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}
