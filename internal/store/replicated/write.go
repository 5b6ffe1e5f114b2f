package replicated

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// Record appends a record, and makes it the present.
func (c *Client) Record(ctx context.Context, record *wire.Record) (uint64, error) {
	position, err := c.log.AppendRecord(ctx, record)
	if err == nil {
		c.advance(position)
	}
	return position, err
}

// AwaitChange asks the log for its last record, and pauses if that is not past position.
func (c *Client) AwaitChange(ctx context.Context, position uint64) error {
	if err := c.Sync(ctx); err != nil || c.Now().Epoch().Position > position {
		return err
	}
	return retry.Sleep(ctx, 100*time.Millisecond)
}

// StreamPart appends a part to the log.
func (c *Client) StreamPart(ctx context.Context, to commitlog.Address, part *wire.Part) error {
	_, err := c.log.Append(ctx, commitlog.Entry{To: to, Data: part.Encode()})
	return err
}

// Drain has nothing to wait for: a part is in the log when StreamPart returns.
func (c *Client) Drain(context.Context) error { return nil }

// SaveAttempt counts an attempt's quads. Its parts are durable already, in the log.
func (c *Client) SaveAttempt(ctx context.Context, attempt wire.Attempt) (int64, error) {
	if _, err := c.Record(ctx, wire.Abort()); err != nil { // an epoch that has all the parts before it
		return 0, err
	}
	var quads atomic.Int64
	err := c.askAll(func(sh remote.Shard) error {
		reply, err := sh.Ask(remote.ForWriter(ctx), remote.Request{Method: remote.CountStaged, Documents: []string{string(attempt)}})
		for _, n := range reply.Counts {
			quads.Add(n)
		}
		return err
	})
	return quads.Load(), err
}

// Abandon leaves the attempts for MaintainLog to abort, since their record may still be on its way.
func (c *Client) Abandon(context.Context, []wire.Attempt) {}

// Flush waits until every shard has applied the present epoch.
func (c *Client) Flush(ctx context.Context) error {
	return c.askAll(func(sh remote.Shard) error {
		_, err := sh.Usage(remote.ForWriter(ctx), false)
		return err
	})
}

// Err is always nil: each write finds out for itself whether the cluster takes it.
func (c *Client) Err() error { return nil }
