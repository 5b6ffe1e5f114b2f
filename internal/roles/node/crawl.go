package node

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/crawler"
)

// keepCrawling runs every job, and starts again after a failure that may pass, such as a full disk.
func (n *Node) keepCrawling() {
	backoff := retry.Backoff{First: time.Second, Max: 15 * time.Second}
	for {
		start := time.Now()
		worker, err := crawler.NewWorker(&n.Folder.Archive, n.opts.Crawl)
		if err == nil {
			err = worker.Run(n.ctx)
		}
		if n.ctx.Err() != nil {
			return
		}
		if lasting := n.Folder.Captures.Sync(); lasting != nil {
			n.warn(fmt.Errorf("crawling has stopped: %w; nothing is lost: mend that, and start the server again", lasting))
			return
		}
		if time.Since(start) > time.Minute {
			backoff.Reset()
		}
		pause := backoff.Next()
		n.warn(fmt.Errorf("crawling is held up for %s: %w", pause, err))
		if retry.Sleep(n.ctx, pause) != nil {
			return
		}
	}
}

// keepWritable has the store take writes again whenever what stopped it, such as a full disk, has passed.
func (n *Node) keepWritable() {
	backoff := retry.Backoff{First: time.Second, Max: 10 * time.Second}
	for backoff.Wait(n.ctx) == nil {
		stopped := n.Folder.Store.Err()
		if stopped != nil && n.Folder.Store.Resume(n.ctx) != nil {
			continue
		}
		if stopped != nil {
			n.warn(fmt.Errorf("the store takes writes again, after this: %s", strings.ReplaceAll(stopped.Error(), "\n", "; ")))
		}
		backoff.Reset()
	}
}

func (n *Node) warn(err error) {
	if n.opts.Warn != nil {
		n.opts.Warn(err)
	}
}

// work runs a worker in the background. Its failure ends all background work.
func (n *Node) work(run func(*crawler.Worker) error) {
	n.running.Go(func() {
		worker, err := crawler.NewWorker(&n.Folder.Archive, n.opts.Crawl)
		if err == nil {
			err = run(worker)
		}
		if err != nil {
			n.cancel(fmt.Errorf("crawling has stopped: %w", err))
		}
	})
}

func (n *Node) startJob(job crawl.JobID) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := context.Cause(n.ctx); err != nil && !errors.Is(err, errClosed) {
		return err
	}
	if n.ctx.Err() == nil && !n.runningJobs[job] {
		n.runningJobs[job] = true
		n.work(func(w *crawler.Worker) error {
			defer n.release(job)
			return w.RunJob(n.ctx, job)
		})
	}
	return nil
}

func (n *Node) release(job crawl.JobID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.runningJobs, job)
}

// Crawl records a job of the archive's own user, and runs it with opts until it, ctx or the node ends.
func (n *Node) Crawl(ctx context.Context, spec crawl.Spec, opts crawl.Options) (crawl.Status, error) {
	worker, err := crawler.NewWorker(&n.Folder.Archive, opts)
	if err != nil {
		return crawl.Status{}, err
	}
	jobs := crawler.NewJobs(n.Folder.Catalog)
	// The job carries its way to the web, so that it is the same whoever resumes it.
	job, _, err := jobs.Submit(ctx, spec, crawl.Access{
		TrustSeeds: true, WriteFiles: true, AllowPrivate: opts.AllowPrivate, Proxy: opts.Proxy, Contact: opts.Contact, CAFile: opts.CAFile, Models: opts.ModelURLs,
	})
	if err == nil {
		err = n.claim(job)
	}
	if err != nil {
		return crawl.Status{}, err
	}
	defer n.running.Done()
	defer n.release(job)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(n.ctx, func() { stop(context.Cause(n.ctx)) })()

	err = worker.RunJob(ctx, job)
	status, statusErr := jobs.Status(context.WithoutCancel(ctx), job)
	if err == nil && !status.State.Ended() {
		err = context.Cause(ctx)
	}
	return status, errors.Join(err, statusErr)
}

// claim makes the caller the one who runs a job, and one of those that Close waits for.
func (n *Node) claim(job crawl.JobID) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := context.Cause(n.ctx); err != nil {
		return err
	}
	if n.runningJobs[job] {
		return fmt.Errorf("cannot run job %d, which is running: %w", job, crawl.ErrState)
	}
	n.runningJobs[job] = true
	n.running.Add(1)
	return nil
}

// runSources serves the runs of some sources until ctx ends. A request waits for it, and Close for that.
func (n *Node) runSources(ctx context.Context, picks func(rowid.Source) bool) error {
	worker, err := crawler.NewWorker(&n.Folder.Archive, n.opts.Crawl)
	if err != nil {
		return err
	}
	return crawler.RunSources(ctx, worker, picks)
}
