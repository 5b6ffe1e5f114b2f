package commitlog

import (
	"fmt"
	"sync/atomic"
)

// A fatalLog keeps the reason why the embedded server gave up, and drops its chatter.
type fatalLog struct{ cause atomic.Pointer[string] }

func (l *fatalLog) Fatalf(format string, args ...any) {
	cause := fmt.Sprintf(format, args...)
	l.cause.CompareAndSwap(nil, &cause)
}

func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
