package local

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// maxMerges is two, so that small merges need not wait for a large one.
const maxMerges = 2

type finishedMerge struct {
	shard *shard.Shard
	merge *shard.Merge
}

func (a *Applier) isOverLimit() bool {
	var b shard.Backlog
	for _, sh := range a.shards {
		sh.AddBacklog(&b)
	}
	limit := a.limits.Backlog
	return b.StagedRows > limit.StagedRows || b.CommittedRows > limit.CommittedRows ||
		b.TermBytes > limit.TermBytes || a.logBytes > a.limits.LogBytes
}

// checkpoint makes the shards durable, and then starts any merges that are due.
func (a *Applier) checkpoint() error {
	if err := a.save(); err != nil {
		return err
	}
	a.startMerges()
	return nil
}

// save makes the shards durable, and has queries use their new files.
func (a *Applier) save() error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, sh := range a.shards {
		group.Go(sh.Checkpoint)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	a.publishAt(a.position)
	a.logBytes = 0
	return a.owner.Saved(a.position)
}

func (a *Applier) startMerges() {
	for _, sh := range a.shards {
		for a.merging < maxMerges && a.mergeErr == nil {
			m := sh.PlanMerge(shard.Usual)
			if m == nil {
				break
			}
			a.merging++
			a.running.Go(func() {
				m.Run(a.ctx)
				a.merged <- finishedMerge{sh, m}
			})
		}
	}
}

// install ends a background merge. One that failed has changed nothing, so the store carries on.
func (a *Applier) install(done finishedMerge) error {
	a.merging--
	if err := done.shard.Install(done.merge); err != nil {
		a.mergeErr = err
		return nil
	}
	a.publishAt(a.position)
	a.startMerges()
	return nil
}

// Finish stops the applier, does the merges that take a moment, and saves the shards.
func (a *Applier) Finish() error {
	ctx := context.Background()
	a.stop()
	for ; a.merging > 0; a.merging-- {
		done := <-a.merged
		_ = done.shard.Install(done.merge) // most often it was cancelled
	}
	if err := errors.Join(a.failure(), a.save()); err != nil {
		return err
	}
	for _, sh := range a.shards {
		for m := sh.PlanMerge(shard.Quick); m != nil; m = sh.PlanMerge(shard.Quick) {
			m.Run(ctx)
			if sh.Install(m) != nil {
				break
			}
		}
	}
	return a.save()
}

// Compact merges the shards' files as far as they go.
func (a *Applier) Compact(ctx context.Context) (err error) {
	if err := a.Do(ctx, a.save); err != nil {
		return err
	}
	for _, sh := range a.shards {
		// Writes keep adding segments, so there may always be more to merge.
		const maxRounds = 12
		for round, more := 0, true; more && round < maxRounds; round++ {
			if more, err = a.mergeThoroughly(ctx, sh); err != nil {
				return err
			}
		}
	}
	return a.Do(ctx, a.save)
}

// mergeThoroughly does one merge, once the background has none to do, and reports whether there was one.
func (a *Applier) mergeThoroughly(ctx context.Context, sh *shard.Shard) (bool, error) {
	var m *shard.Merge
	for {
		idle := false
		err := a.Do(ctx, func() error {
			idle = a.merging == 0
			if idle {
				m = sh.PlanMerge(shard.Thorough)
			}
			return nil
		})
		if err != nil || idle && m == nil {
			return false, err
		}
		if idle {
			break
		}
		if err := retry.Sleep(ctx, 10*time.Millisecond); err != nil {
			return false, err
		}
	}
	m.Run(ctx)
	var mergeErr error
	err := a.Do(context.WithoutCancel(ctx), func() error {
		mergeErr = sh.Install(m)
		a.publishAt(a.position)
		return nil
	})
	if err != nil {
		return false, err
	}
	return true, mergeErr
}

// SaveAttempt makes the staged parts of an attempt durable, and counts their distinct quads.
func (a *Applier) SaveAttempt(ctx context.Context, attempt wire.Attempt) (quads int64, err error) {
	staged := make([]*shard.View, len(a.shards))
	err = a.Do(ctx, func() error {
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

// Images makes a checkpoint, and returns its epoch and each shard's files.
func (a *Applier) Images(ctx context.Context) (snapshot.Epoch, []*shard.Image, error) {
	var epoch snapshot.Epoch
	images := make([]*shard.Image, len(a.shards))
	err := a.Do(ctx, func() error {
		err := a.save()
		epoch = a.reader.Now().Epoch()
		for i := 0; err == nil && i < len(images); i++ {
			images[i], err = a.shards[i].Image()
		}
		return err
	})
	if err != nil {
		return snapshot.Epoch{}, nil, err
	}
	return epoch, images, nil
}

// VerifyFiles reads every file of the last checkpoint.
func (a *Applier) VerifyFiles(ctx context.Context, report func(folder.Verdict) error) error {
	var files []shard.InspectedFile
	err := a.Do(ctx, func() error { // between two checkpoints, which remove files
		files = a.reader.Folder.Inspect()
		return nil
	})
	if err != nil {
		return err
	}
	return folder.VerifyEach(ctx, files, report)
}
