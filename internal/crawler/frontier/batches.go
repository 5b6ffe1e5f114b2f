package frontier

import (
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

const (
	// writeGap is the least time between two transactions of a kind. A lone write goes at once, and under load
	// each sync serves many. The gap grows with the last batch, since a busy worker has other hosts to go on with.
	writeGap         = 15 * time.Millisecond
	writeGapPerWrite = 500 * time.Microsecond
	longestWriteGap  = 60 * time.Millisecond
	// objectGap is the least time between two batches of captures if each becomes an object in a bucket.
	objectGap = 500 * time.Millisecond
	// readGap is the least time between two reads of a kind from a cluster's catalog.
	readGap = 5 * time.Millisecond
)

// batches are a worker's ways to the catalog for what each page needs.
type batches struct {
	captures, updates group[update]
	lanes             group[*laneRequest]
	heads             group[*frontierdb.Head]
	tasks             group[*taskRequest]
}

type update struct {
	capture *capturedb.Capture // may be nil
	write   func(*catalog.Tx) error
}

type laneRequest struct {
	host rowid.Host
	jobs []rowid.Job
}

type taskRequest struct {
	ids   []rowid.URL
	tasks []frontierdb.Task
}

func (f *Frontier) setUpBatches() {
	b := &f.batches
	b.captures.run, b.updates.run = f.writeCaptures, f.writeUpdates
	b.lanes.run, b.tasks.run = f.readLanes, f.readTasks
	b.heads.run = func(heads []*frontierdb.Head) error { return f.catalog.Frontier.ReadHeads(f.Ctx, heads, time.Now()) }
	b.updates.gap = func(int) time.Duration { return writeGap }
	b.captures.gap = func(n int) time.Duration {
		if f.cfg.Archive.Captures.SealsOnSync() {
			return objectGap
		}
		return min(max(writeGap, time.Duration(n)*writeGapPerWrite), longestWriteGap)
	}
	if f.catalog.IsShared() {
		gap := func(int) time.Duration { return readGap }
		b.lanes.gap, b.heads.gap, b.tasks.gap = gap, gap, gap
	}
}

// Update runs write in a transaction of the worker that it may share with others, and returns once that is durable.
func (f *Frontier) Update(write func(*catalog.Tx) error) error {
	return f.batches.updates.do(update{write: write})
}

// updateSoon is Update without the wait. A failure stops the worker.
func (f *Frontier) updateSoon(write func(*catalog.Tx) error) {
	f.batches.updates.add(update{write: write})
}

// Record is Update for a capture that has been appended to WARC. That is synced, and the capture recorded, before write runs.
func (f *Frontier) Record(c *capturedb.Capture, write func(*catalog.Tx) error) error {
	return f.batches.captures.do(update{c, write})
}

func (f *Frontier) writeCaptures(updates []update) error {
	if err := f.cfg.Archive.Captures.Sync(); !f.check(err) {
		return err
	}
	return f.writeUpdates(updates)
}

func (f *Frontier) writeUpdates(updates []update) error {
	var captures []*capturedb.Capture
	for _, u := range updates {
		if u.capture != nil {
			captures = append(captures, u.capture)
		}
	}
	err := f.catalog.Update(f.WriteCtx, func(tx *catalog.Tx) (err error) {
		if len(captures) > 0 {
			err = tx.Captures.AddCaptures(captures, time.Now())
		}
		for i := 0; err == nil && i < len(updates); i++ {
			err = updates[i].write(tx)
		}
		return err
	})
	f.check(err)
	return err
}

func (f *Frontier) readLanes(requests []*laneRequest) error {
	hosts := make([]rowid.Host, len(requests))
	for i, r := range requests {
		hosts[i] = r.host
	}
	jobs, err := f.catalog.Frontier.WaitingJobs(f.Ctx, hosts)
	for i, r := range requests {
		r.jobs = jobs[i]
	}
	return err
}

func (f *Frontier) readTasks(requests []*taskRequest) error {
	var ids []rowid.URL
	for _, r := range requests {
		ids = append(ids, r.ids...)
	}
	tasks, err := f.catalog.Frontier.Tasks(f.Ctx, ids)
	for _, r := range requests {
		r.tasks, tasks = slices.Clone(tasks[:len(r.ids)]), tasks[len(r.ids):]
	}
	return err
}
