package cluster

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

// Trouble logs a failure that repeats once a minute, not each time, and logs its end.
type Trouble struct {
	Log  *slog.Logger
	What string
	told time.Time
}

// Note takes the result of one more attempt.
func (t *Trouble) Note(err error) {
	switch {
	case err == nil && !t.told.IsZero():
		t.Log.Info("recovered", "from", t.What)
		t.told = time.Time{}
	case err != nil && time.Since(t.told) > time.Minute:
		t.Log.Warn(t.What, "error", err)
		t.told = time.Now()
	}
}

type final struct{ error }

// Final marks an error that no further attempt of Persist can mend.
func Final(err error) error { return final{err} }

// Persist calls try until it succeeds or fails for good, or ctx ends.
func Persist(ctx context.Context, log *slog.Logger, what string, try func() error) error {
	trouble := Trouble{Log: log, What: what}
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try()
		if last, ok := errors.AsType[final](err); ok {
			return last.error
		}
		if ctx.Err() == nil {
			trouble.Note(err)
		}
		if err == nil {
			return nil
		}
		if !Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// Sleep waits for d, and reports whether ctx has not ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
