package frontier

import (
	"cmp"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/base/retry"
)

// inboxInterval is how often a worker of a small cluster looks for the links that others have sent it.
const inboxInterval = 200 * time.Millisecond

func (f *Frontier) watchInbox() {
	for retry.Sleep(f.Ctx, max(inboxInterval, f.batches.clusterGap())) == nil {
		f.check(f.drainInbox())
	}
}

func (f *Frontier) drainInbox() error {
	more, err := f.catalog.Frontier.HasParcels(f.Ctx, f.ID)
	for more && err == nil && f.Ctx.Err() == nil {
		err = f.catalog.Update(f.WriteCtx, func(tx *catalog.Tx) (err error) {
			more, err = tx.Frontier.DrainInbox(f.ID)
			return err
		})
	}
	return err
}

// adoptParcels takes over the inboxes of workers that are gone. One machine has those of a cluster whose backup it has restored.
func (f *Frontier) adoptParcels() error {
	if found, err := f.catalog.Frontier.HasOrphanedParcels(f.Ctx); err != nil || !found {
		return err
	}
	err := f.catalog.Update(f.Ctx, func(tx *catalog.Tx) error { return cmp.Or(f.fence(tx), tx.Frontier.AdoptParcels(f.ID)) })
	if err != nil {
		return err
	}
	return f.drainInbox()
}
