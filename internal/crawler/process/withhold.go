package process

import (
	"bytes"
	"fmt"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/store/snapshot"
)

// withhold keeps a source's reply from taking effect before the end of the run, if it
// retracts a document or shrinks it by more than the share that the source may lose.
// Smaller changes cannot add up to more than that share.
func (it *Item) withhold() error {
	limits, result, before := it.job.plan.SourceLimits, &it.doc.Result, it.task.Before
	if limits == nil || it.task.Flags&frontierdb.Released != 0 || !it.doc.HasVersion() ||
		before.CurrentDigest == nil || bytes.Equal(result.Content, before.CurrentDigest) {
		return nil
	}
	if result.Outcome == outcome.Gone {
		it.withheld = true
		it.doc.Withhold(before, outcome.Gone, result.Reason)
		return nil
	}
	last, err := snapshot.CurrentVersion(it.proc.ctx, it.proc.archive.Store.Now(), it.task.URL)
	if err != nil || last.Quads == 0 {
		return err
	}
	if was := last.Quads; result.Outcome != outcome.Unchanged && float64(was-result.Quads) > limits.Share*float64(was) {
		it.withheld = true
		it.doc.Withhold(before, outcome.Held, fmt.Sprintf("it has shrunk from %d quads to %d", was, result.Quads))
	}
	return nil
}
