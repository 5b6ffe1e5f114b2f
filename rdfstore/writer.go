package rdfstore

import (
	"context"
	"errors"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// A writer is what differs between writing to shards in this process, which an
// applier does, and to shards in others, which a client does.
type writer interface {
	// stream sends a part of a large draft.
	stream(ctx context.Context, to commitlog.Address, part *wire.Part) error
	// settle makes an attempt's streamed parts durable, and counts their distinct quads.
	settle(ctx context.Context, attempt wire.Attempt) (quads int64, err error)
	// drain waits until a record cannot overtake the parts that were streamed.
	drain(ctx context.Context) error
	// await waits until snapshots hold the log up to a position.
	await(ctx context.Context, position uint64) error
	// awaitNews returns when the epoch may have moved on from a position.
	awaitNews(ctx context.Context, position uint64) error
	compact(ctx context.Context) error
	// flush waits until every shard has applied the present epoch, and on one machine saved it.
	flush(ctx context.Context) error
	failure() error
	close() error
}

// stream hands a part straight to its shard. That has no replicas, so the part can bypass the log.
func (a *applier) stream(ctx context.Context, to commitlog.Address, part *wire.Part) error {
	return a.enqueue(ctx, func() error { return a.shards[to.Shard].Stage(shard.Place(to), part) })
}

func (a *applier) settle(ctx context.Context, attempt wire.Attempt) (quads int64, err error) {
	staged := make([]*shard.View, len(a.shards))
	err = a.do(ctx, func() error {
		err := a.checkpoint()
		for i, sh := range a.shards {
			staged[i] = sh.Staged(attempt)
		}
		return err
	})
	for i := 0; err == nil && i < len(staged); i++ {
		var n int64
		n, err = staged[i].CountQuads()
		quads += n
	}
	return quads, err
}

func (a *applier) drain(ctx context.Context) error { return a.do(ctx, func() error { return nil }) }

func (a *applier) flush(ctx context.Context) error { return a.do(ctx, a.save) }

func (a *applier) applied() uint64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.position
}

func (a *applier) awaitNews(ctx context.Context, position uint64) error {
	if applied := a.applied(); a.store.Now().epoch.Position <= position {
		return a.await(ctx, applied+1)
	}
	return nil
}

func (a *applier) close() error {
	s := a.store
	err := s.abort(context.Background()) // to wait for all that is in the log
	if err == nil {
		err = a.finish()
	}
	a.stop()
	if s.log.Close(); err == nil {
		err = s.folder.markClosed()
	}
	return errors.Join(err, s.folder.unlock())
}
