package rdfstore

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/store/shard"
)

// maxMerges is two, so that small merges need not wait for a large one.
const maxMerges = 2

type finishedMerge struct {
	shard *shard.Shard
	merge *shard.Merge
}

func (a *applier) isOverLimit() bool {
	var b shard.Backlog
	for _, sh := range a.shards {
		sh.AddBacklog(&b)
	}
	limit := a.limits.backlog
	return b.StagedRows > limit.StagedRows || b.CommittedRows > limit.CommittedRows ||
		b.TermBytes > limit.TermBytes || a.logBytes > a.limits.logBytes
}

// checkpoint makes the shards durable, and then starts any merges that are due.
func (a *applier) checkpoint() error {
	if err := a.save(); err != nil {
		return err
	}
	a.startMerges()
	return nil
}

// save makes the shards durable and trims the log behind them.
func (a *applier) save() error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, sh := range a.shards {
		group.Go(sh.Checkpoint)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	a.republish()
	if a.logBytes = 0; a.trimmed == a.position || a.replica != nil { // a cluster's log is trimmed by Tend
		return nil
	}
	a.trimmed = a.position
	return a.store.log.Trim(context.Background(), a.position)
}

// republish has queries use the shards' present files.
func (a *applier) republish() {
	if a.position >= a.aligned {
		a.publish()
	}
}

func (a *applier) startMerges() {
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
func (a *applier) install(done finishedMerge) error {
	a.merging--
	if err := done.shard.Install(done.merge); err != nil {
		a.mergeErr = err
		return nil
	}
	a.republish()
	a.startMerges()
	return nil
}

// finish stops the applier, does the merges that take a moment, and saves the shards.
func (a *applier) finish() error {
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
			if m.Run(ctx); sh.Install(m) != nil {
				break
			}
		}
	}
	return a.save()
}

// Compact merges the store's files as far as they go, which makes it smallest
// and its queries fastest. Reads and writes go on meanwhile.
func (s *Store) Compact(ctx context.Context) error {
	end, err := s.beginWrite()
	if err != nil {
		return err
	}
	defer end()
	return s.writer.compact(ctx)
}

func (a *applier) compact(ctx context.Context) (err error) {
	if err := a.do(ctx, a.save); err != nil {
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
	return a.do(ctx, a.save)
}

// mergeThoroughly does one merge, once the background has none to do, and reports whether there was one.
func (a *applier) mergeThoroughly(ctx context.Context, sh *shard.Shard) (bool, error) {
	var m *shard.Merge
	for {
		idle := false
		err := a.do(ctx, func() error {
			if idle = a.merging == 0; idle {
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
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
	m.Run(ctx)
	var mergeErr error
	err := a.do(context.WithoutCancel(ctx), func() error {
		mergeErr = sh.Install(m)
		a.republish()
		return nil
	})
	if err != nil {
		return false, err
	}
	return true, mergeErr
}
