package commitlog

import (
	"context"
	"fmt"
	"strings"
)

// A failureLogger is the embedded server's logger. It reports why the server gave up, and drops all else.
// A server that cannot write says so only in its log, and answers no publisher.
type failureLogger struct{ fail context.CancelCauseFunc }

func (l failureLogger) Fatalf(format string, args ...any) {
	for _, arg := range args {
		if cause, ok := arg.(error); ok && strings.Contains(strings.ToLower(format), "writ") {
			l.fail(cause) // which keeps its type, so that a full disk is known for one
		}
	}
	l.fail(fmt.Errorf(format, args...))
}

func (l failureLogger) Errorf(format string, args ...any) {
	if text := strings.ToLower(format); strings.Contains(text, "critical write error") ||
		strings.Contains(text, "will be disabled") || strings.Contains(text, "disabling jetstream") {
		l.Fatalf(format, args...)
	}
}

func (l failureLogger) Warnf(format string, args ...any) { l.Errorf(format, args...) }

func (failureLogger) Noticef(string, ...any) {}
func (failureLogger) Debugf(string, ...any)  {}
func (failureLogger) Tracef(string, ...any)  {}
