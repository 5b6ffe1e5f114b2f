// Package push delivers a watch's events to a webhook or a NATS subject: in
// order, at least once, and each under an id that stays the same.
package push

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/base/retry"
)

// A Receiver takes messages. It may get one again after a failure or a crash.
type Receiver interface {
	Send(ctx context.Context, id string, body []byte) error
}

const (
	sendTimeout           = 30 * time.Second
	firstRetry, lastRetry = 250 * time.Millisecond, 5 * time.Minute
	batch                 = 32
)

// A Sender takes one watch's events to its receiver.
type Sender struct {
	Catalog  *catalog.Catalog
	Watch    watchdb.WatchID
	Receiver Receiver
	// IDPrefix comes before an event's number, to make an id that no other watch or archive has.
	IDPrefix string
	// Wake tells of new events.
	Wake chan struct{}
}

// Run delivers until ctx ends. It never gives an event up, and sends no later one before it.
func (c *Sender) Run(ctx context.Context) {
	backoff := retry.Backoff{First: firstRetry, Max: lastRetry}
	for ctx.Err() == nil {
		sent, err := c.deliver(ctx)
		if sent > 0 {
			backoff.Reset()
		}
		switch {
		case err != nil:
			wait := backoff.Next()
			if refused, ok := errors.AsType[*statusError](err); ok {
				wait = max(wait, refused.wait)
			}
			_ = retry.Sleep(ctx, wait)
		case sent == 0:
			select {
			case <-c.Wake:
			case <-ctx.Done():
			}
		}
	}
}

// idOf has a hash of the event, because after a restore its number is given to another.
func (c *Sender) idOf(event watchdb.WatchEvent) string {
	return fmt.Sprintf("%s%016x_%d", c.IDPrefix, xxh3.Hash(event.Body), event.ID)
}

// deliver sends the next few events, and records how that went.
func (c *Sender) deliver(ctx context.Context) (sent int64, err error) {
	progress, err := c.Catalog.Watches.Progress(ctx, c.Watch)
	if err != nil {
		return 0, err
	}
	events, err := c.Catalog.Watches.WatchEvents(ctx, c.Watch, progress.Delivered, batch)
	if err != nil || len(events) == 0 {
		return 0, err
	}
	fault := ""
	for _, event := range events {
		sending, cancel := context.WithTimeout(ctx, sendTimeout)
		err = c.Receiver.Send(sending, c.idOf(event), event.Body)
		cancel()
		if err != nil {
			break
		}
		sent++
	}
	if err != nil && ctx.Err() == nil {
		fault = err.Error()
	}
	if sent == 0 && (fault == "" || fault == progress.DeliveryFault) {
		return 0, err
	}
	record := func(tx *catalog.Tx) error { return tx.Watches.SetDelivered(c.Watch, progress.Delivered+sent, fault) }
	return sent, errors.Join(err, c.Catalog.Update(context.WithoutCancel(ctx), record))
}
