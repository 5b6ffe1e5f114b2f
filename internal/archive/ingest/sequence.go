package ingest

import (
	"runtime"
	"sync/atomic"
)

// A sequence runs tasks on all cores, and lets them take effect in the order in which
// they were started. One goroutine starts them.
type sequence struct {
	slots   chan struct{}
	last    chan struct{} // closed once the latest task has ended
	failure atomic.Pointer[error]
}

func newSequence() *sequence {
	s := &sequence{slots: make(chan struct{}, 4*runtime.GOMAXPROCS(0)), last: make(chan struct{})}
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
	s.slots <- struct{}{}
	previous, done := s.last, make(chan struct{})
	s.last = done
	go func() {
		err := task(func() error {
			<-previous
			return s.err()
		})
		<-previous
		if err != nil {
			s.failure.CompareAndSwap(nil, &err)
		}
		close(done)
		<-s.slots
	}()
	return s.err()
}

// wait returns once all tasks have ended, with the error of the first that failed.
func (s *sequence) wait() error {
	<-s.last
	return s.err()
}

func (s *sequence) err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}
