package commitlog

import (
	"context"
	"fmt"
	"strings"
)

// A faultLog listens to the embedded server for the reason why it gave up, and drops
// its chatter. A server that cannot write says so only here, and answers no publisher.
type faultLog struct{ fail context.CancelCauseFunc }

func (l faultLog) Fatalf(format string, args ...any) {
	for _, arg := range args {
		if cause, ok := arg.(error); ok && strings.Contains(strings.ToLower(format), "writ") {
			l.fail(cause) // which keeps its type, so that a full disk is known for one
		}
	}
	l.fail(fmt.Errorf(format, args...))
}

func (l faultLog) Errorf(format string, args ...any) {
	if text := strings.ToLower(format); strings.Contains(text, "critical write error") ||
		strings.Contains(text, "will be disabled") || strings.Contains(text, "disabling jetstream") {
		l.Fatalf(format, args...)
	}
}

func (l faultLog) Warnf(format string, args ...any) { l.Errorf(format, args...) }

func (faultLog) Noticef(string, ...any) {}
func (faultLog) Debugf(string, ...any)  {}
func (faultLog) Tracef(string, ...any)  {}
