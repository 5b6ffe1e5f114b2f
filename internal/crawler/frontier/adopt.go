package frontier

import (
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// adopt takes over the inboxes and the pending captures of workers that are gone.
func (f *Frontier) adopt() error {
	if err := f.adoptParcels(); err != nil {
		return err
	}
	const atOnce = 2000
	orphans, err := f.catalog.Frontier.Orphans(f.Ctx, f.cfg.Only, 1)
	if err != nil || len(orphans) == 0 {
		return err
	}
	err = f.catalog.Update(f.Ctx, func(tx *catalog.Tx) (err error) {
		if err := f.fence(tx); err != nil {
			return err
		}
		orphans, err = tx.Frontier.AdoptOrphans(f.ID, f.cfg.Only, atOnce)
		return err
	})
	if err != nil {
		return err
	}
	f.work.Go(func() {
		idle := map[rowid.Job]*Job{}
		for _, o := range orphans {
			if !f.check(f.resume(o, idle)) {
				return
			}
		}
	})
	return nil
}

// resume hands an adopted capture to its job. idle holds the jobs that are not being served, such as paused ones.
func (f *Frontier) resume(o frontierdb.Orphan, idle map[rowid.Job]*Job) error {
	capture, err := f.catalog.Captures.Capture(f.Ctx, o.Capture)
	if err != nil {
		return err
	}
	task, err := f.catalog.Frontier.Task(f.Ctx, capture.URL)
	if err != nil {
		return err
	}
	j := f.job(task.Job)
	if j == nil || j.Row.Round != task.Round {
		if j, err = f.idleJob(task.Job, idle); err != nil {
			return err
		}
	}
	resume := func() error { return j.handler.Resume(o, task, capture) }
	if o.Deaths > 1 {
		return resume() // alone, so that if it kills this worker too, no other capture is blamed
	}
	return f.Go(j, task.Priority, capture.Size, func() {}, resume)
}

func (f *Frontier) idleJob(id rowid.Job, idle map[rowid.Job]*Job) (*Job, error) {
	if j := idle[id]; j != nil {
		return j, nil
	}
	row, err := f.catalog.Frontier.Job(f.Ctx, id)
	if err == nil {
		idle[id], err = f.newJob(row)
	}
	return idle[id], err
}
