package cluster

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/lodestone/lodestone/internal/base/retry"
)

// An ErrorLog logs a failure that repeats once a minute, not each time, and logs its end.
type ErrorLog struct {
	Log        *slog.Logger
	What       string
	lastLogged time.Time
}

// Record takes the result of one more attempt.
func (t *ErrorLog) Record(err error) {
	switch {
	case err == nil && !t.lastLogged.IsZero():
		t.Log.Info("recovered", "from", t.What)
		t.lastLogged = time.Time{}
	case err != nil && time.Since(t.lastLogged) > time.Minute:
		t.Log.Warn(t.What, "error", err)
		t.lastLogged = time.Now()
	}
}

type permanentError struct{ error }

// Permanent marks an error that no further attempt of Retry can mend.
func Permanent(err error) error { return permanentError{err} }

// Retry calls try until it succeeds or fails for good, or ctx ends.
func Retry(ctx context.Context, log *slog.Logger, what string, try func() error) error {
	failures := ErrorLog{Log: log, What: what}
	backoff := retry.Backoff{First: 50 * time.Millisecond, Max: time.Second}
	for {
		err := try()
		if last, ok := errors.AsType[permanentError](err); ok {
			return last.error
		}
		if ctx.Err() == nil {
			failures.Record(err)
		}
		if err == nil {
			return nil
		}
		if backoff.Wait(ctx) != nil {
			return ctx.Err()
		}
	}
}
