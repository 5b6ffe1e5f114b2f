package frontier

import (
	"slices"
	"sync/atomic"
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
	// In a large cluster, each worker has few pages to a batch. So the gap also grows with the number of
	// workers, and all of them together make a bounded number of transactions and commits in a second.
	writeGapPerWorker = 2500 * time.Microsecond
	longestClusterGap = time.Second
	// objectGap is the least time between two batches of captures if each becomes an object in a bucket.
	objectGap = 500 * time.Millisecond
	// readGap is the least time between two reads of a kind from a small cluster's catalog.
	readGap = 5 * time.Millisecond
)

// batches are a worker's ways to the catalog for what each page needs.
type batches struct {
	captures, updates group[update]
	lanes             group[*laneRequest]
	heads             group[*frontierdb.Head]
	tasks             group[*taskRequest]

	// workers counts those of the cluster, and lastCaptures the captures of the last batch.
	workers, lastCaptures atomic.Int64
}

func (b *batches) clusterGap() time.Duration {
	return min(time.Duration(b.workers.Load())*writeGapPerWorker, longestClusterGap)
}

// pageGap is the least time between two batches of captures, and between two of their results.
func (b *batches) pageGap() time.Duration {
	return max(writeGap, b.clusterGap(), min(time.Duration(b.lastCaptures.Load())*writeGapPerWrite, longestWriteGap))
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
	b.updates.gap = func(int) time.Duration { return max(writeGap, b.clusterGap()) }
	b.captures.gap = func(n int) time.Duration {
		b.lastCaptures.Store(int64(n))
		if f.cfg.Archive.Captures.SealsOnSync() {
			return max(objectGap, b.pageGap())
		}
		return b.pageGap()
	}
	if f.catalog.IsShared() {
		gap := func(int) time.Duration { return max(readGap, b.clusterGap()/10) }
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
