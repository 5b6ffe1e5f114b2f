package local

import (
	"context"
	"errors"
	"sync"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// A run is a Store's log and applier, from a start until they stop.
type run struct {
	log     *commitlog.Log
	applier *Applier
	trimmed uint64 // the position up to which the log was dropped
	stopped sync.Once
}

// Follow implements Owner, with every entry of the log.
func (r *run) Follow(ctx context.Context, after uint64, deliver func(commitlog.Entry)) error {
	return r.log.Follow(ctx, after, nil, deliver)
}

// Published implements Owner. A Store needs only the latest present, which its Reader has.
func (r *run) Published(*snapshot.Snapshot) {}

// Saved implements Owner. Nobody else reads the log, so it is trimmed at once.
func (r *run) Saved(position uint64) error {
	if r.trimmed == position {
		return nil
	}
	r.trimmed = position
	return r.log.Trim(context.Background(), position)
}

func (r *run) record(ctx context.Context, record *wire.Record) (uint64, error) {
	position, err := r.log.AppendRecord(ctx, record)
	if errors.Is(err, commitlog.ErrAppend) && ctx.Err() == nil {
		r.applier.fail(err)
	}
	if err != nil {
		return 0, err
	}
	return position, r.applier.Await(ctx, position)
}

func (r *run) stop() {
	r.stopped.Do(func() {
		r.applier.stop()
		r.log.Close()
	})
}
