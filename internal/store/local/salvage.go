package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// Salvage makes a store whose log has lost commits fit to open. It keeps what the log
// holds before its first gap, and drops the rest. The lost positions will be used
// again, so the store begins a generation that is later than its own and the given one.
func Salvage(ctx context.Context, dir string, after uint32) (err error) {
	f, err := folder.Open(dir, folder.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Unlock()) }()
	shards, err := f.OpenShards()
	if err != nil {
		return err
	}
	for _, sh := range shards {
		if err := sh.RemoveStrays(); err != nil {
			return err
		}
	}
	if err := applySoundEntries(ctx, f, shards); err != nil && !errors.Is(err, commitlog.ErrDamaged) {
		return err
	}
	if oldest, newest := folder.Positions(shards); oldest != newest {
		return fmt.Errorf("%s is damaged: %w, positions %d and %d, and the log lacks what lies between", dir, folder.ErrMisaligned, oldest, newest)
	}
	for _, sh := range shards {
		if err := sh.Checkpoint(); err != nil {
			return err
		}
	}
	// In this order, a crash leaves a store that is salvaged again.
	f.BeginGeneration(shards[0].View().Epoch(), after)
	if err := f.MarkOpen(); err != nil {
		return err
	}
	if err := os.RemoveAll(f.LogDir()); err != nil {
		return err
	}
	return f.MarkClosed()
}

func applySoundEntries(ctx context.Context, f *folder.Folder, shards []*shard.Shard) error {
	oldest, newest := folder.Positions(shards)
	log, err := commitlog.Embedded(ctx, f.LogDir(), oldest, newest)
	if err != nil {
		return err
	}
	defer log.Close()
	end, err := log.AppendRecord(ctx, wire.Abort())
	if err != nil {
		return err
	}
	applier := NewApplier(&run{log: log}, &Reader{Folder: f}, shards, Limits{})
	following, stop := context.WithCancel(ctx)
	defer stop()
	var applyErr error
	err = log.Follow(following, oldest, nil, func(entry commitlog.Entry) {
		if applyErr == nil {
			applyErr = applier.apply(entry)
		}
		if applyErr != nil || entry.Position == end {
			stop()
		}
	})
	return cmp.Or(applyErr, ctx.Err(), err)
}
