package frontier

import (
	"fmt"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/crawler/removal"
)

// removals returns what takes documents out of the present at the end of a job's round.
func (f *Frontier) removals(j *Job, failed bool) *removal.Round {
	return &removal.Round{
		Archive: f.cfg.Archive, Job: j.Row, Prune: j.plan.Prune, Failed: failed, Fence: f.fence,
		Commit: func(items []*ingest.Item) error { return f.commitRetractions(j, items) },
	}
}

// commitRetractions removes documents from the job's destinations, and then from the present.
func (f *Frontier) commitRetractions(j *Job, items []*ingest.Item) error {
	if len(items) == 0 {
		return nil
	}
	if err := f.withdraw(j, items); err != nil {
		return err
	}
	writes := make([]*archive.Write, len(items))
	for i, it := range items {
		writes[i] = &it.Write
	}
	return f.cfg.Archive.Commit(f.Ctx, writes, f.fence)
}

// withdraw removes documents that a round's end retracts from the job's destinations.
// A failure is kept in their lineage and the job's reason, for they have no visit that could be retried.
func (f *Frontier) withdraw(j *Job, items []*ingest.Item) error {
	var failure error
	for _, it := range items {
		if failure == nil {
			failure = it.Deliver(f.Ctx, j.plan.Destinations, true)
		}
		if failure != nil {
			j.withdrawErr = fmt.Errorf("retracted documents may remain at %w", failure)
			it.Decide(capturedb.Decision{Operator: "send", Input: "the retraction", Output: "failed", Reason: failure.Error()})
		}
	}
	return f.Ctx.Err()
}
