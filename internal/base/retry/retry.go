// Package retry waits between attempts.
package retry

import (
	"context"
	"time"
)

// Sleep waits for d. If ctx has ended by then, it returns the cause.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// A Backoff gives waits that double, from First up to Max.
type Backoff struct {
	First, Max time.Duration
	last       time.Duration
}

// Next returns the next wait.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, b.First), b.Max)
	return b.last
}

// Wait sleeps for the next wait.
func (b *Backoff) Wait(ctx context.Context) error { return Sleep(ctx, b.Next()) }

// Reset starts again from First.
func (b *Backoff) Reset() { b.last = 0 }
