package worker

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/crawler/discover"
	"github.com/lodestone/lodestone/internal/crawler/frontier"
	"github.com/lodestone/lodestone/internal/crawler/polite"
	"github.com/lodestone/lodestone/internal/crawler/process"
)

// A fetcher is one job's frontier.Handler. It makes the requests, and hands every URL on to be processed.
type fetcher struct {
	worker  *worker
	policy  *polite.Policy
	plan    *Plan
	share   share
	process *process.Job
}

// Visit deals with a turn's URL. If the host is not ready for a request it
// returns how long to wait, for a better URL may turn up meanwhile.
func (f *fetcher) Visit(turn *frontier.Turn) (wait time.Duration, err error) {
	ctx, task := turn.Job.Ctx, turn.Task
	if task.Flags&frontierdb.Relink != 0 {
		return 0, f.handOn(turn, (*process.Item).Relink)
	}
	if task.Flags&frontierdb.Record != 0 {
		return 0, f.turnAway(turn, outcome.Failed, "the record's capture cannot be read; crawl with --refetch to have it again", nil)
	}
	// A redirect's target and a second attempt are paid for already.
	var cost frontier.Budget
	if task.Relation != frontierdb.ByRedirect && task.Attempts == 0 {
		cost.Pages = 1
		if refusal, err := turn.SpentBudget(); err != nil || refusal != "" {
			return 0, f.turnAway(turn, outcome.OverBudget, refusal, err)
		}
	}
	permit, err := f.worker.frontier.Polite.Permit(ctx, f.policy, task.URL)
	if err == nil {
		err = turn.Host.Unavailable(f.policy)
	}
	switch {
	case errors.As(err, new(*polite.Forbidden)):
		return 0, f.turnAway(turn, outcome.Robots, err.Error(), nil)
	case err != nil:
		return 0, f.turnAway(turn, outcome.Failed, err.Error(), ctx.Err())
	case f.process.IsUnmodified(task, turn.Job.Recipe.Load()):
		return 0, f.handOn(turn, (*process.Item).SkipUnmodified)
	}
	priority := f.process.Scout.Adjust(task.URL, task.Priority)
	done := turn.Expect(priority)
	defer func() { done(wait) }()
	if wait := time.Until(turn.Host.Ready(permit.Delay)); wait > 0 {
		return wait, nil
	}
	f.worker.giveWay()
	if cost.Pages > 0 {
		if open, err := turn.AwaitGate(priority); !open {
			return 0, err
		}
		if refusal, err := turn.TakePage(); err != nil || refusal != "" {
			return 0, f.turnAway(turn, outcome.OverBudget, refusal, err)
		}
	}
	return 0, f.fetch(turn, permit, cost)
}

// Resume implements frontier.Handler.
func (f *fetcher) Resume(o frontierdb.Orphan, task frontierdb.Task, c capturedb.Capture) error {
	return f.process.NewItem(task, o.Recipe).Resume(c, o.Deaths)
}

// turnAway ends a URL without a request, unless err is set.
func (f *fetcher) turnAway(turn *frontier.Turn, result outcome.Outcome, reason string, err error) error {
	if err != nil {
		return err
	}
	return f.handOn(turn, func(it *process.Item) error { return it.End(result, reason) })
}

// handOn takes a URL that needs no request, and has it processed in the background.
func (f *fetcher) handOn(turn *frontier.Turn, finish func(*process.Item) error) error {
	it := f.process.NewItem(turn.Task, turn.Job.Recipe.Load())
	return f.worker.frontier.Go(turn.Job, turn.Task.Priority, 0, turn.Take(), func() error { return finish(it) })
}

// fetch requests a URL, and has the answer or the failure processed in the background.
func (f *fetcher) fetch(turn *frontier.Turn, permit polite.Permit, cost frontier.Budget) error {
	front, job, task := f.worker.frontier, turn.Job, turn.Task
	endFetch, start := front.BeginFetch(), time.Now()
	ask, download := f.ask(task, permit), &download{turn: turn, longest: f.plan.MaxDownloadTime}
	ask.Received = download.received
	answer, failure := front.Polite.Fetch(job.Ctx, f.policy, ask)
	if answer == nil && (job.Ctx.Err() != nil || front.StalledSince(start)) {
		endFetch()
		return job.Ctx.Err() // the failure may be the worker's own, so the URL stays in its queue
	}
	releaseURL := turn.Take()
	release := func() { // once the capture is recorded, or there is none
		endFetch()
		releaseURL()
	}
	var reply *polite.Reply
	if answer != nil {
		reply, cost.Bytes = answer.Reply, answer.Body.Size()
	}
	cost.Time = time.Since(start) + permit.Delay
	size := cost.Bytes
	cost = download.uncharged(cost)
	turn.Charge(cost)
	it := f.process.NewItem(task, job.Recipe.Load())
	it.Sitemaps, it.Cost = permit.Sitemaps, cost

	finish := func() error { return it.Store(answer, release) }
	if after, again := f.policy.ShouldRetry(reply, failure, task.Attempts+1); again {
		due := time.Now().Add(after)
		turn.RetryAt(due)
		finish = func() error { return it.Postpone(reply, failure, due) }
	} else if failure != nil {
		finish = func() error { return it.Fail(failure) }
	}
	return front.Go(job, task.Priority, size, release, finish)
}

func (f *fetcher) ask(t frontierdb.Task, permit polite.Permit) polite.Ask {
	ask := polite.Ask{
		URL: t.URL, Permit: permit, Priority: f.process.Scout.Adjust(t.URL, t.Priority), Before: t.Before,
		MaxBytes: f.plan.Process.MaxBytes, Refetch: f.plan.Process.Refetch, ReadsJSON: f.plan.ReadsJSON,
		Seed: t.Flags&frontierdb.Seed != 0, Likely: t.Relation != frontierdb.ByAnchor && t.Relation != frontierdb.BySitemapEntry, Retry: t.Attempts > 0,
	}
	if service := f.process.Service(t); service != nil {
		ask.Accept, ask.Refetch = service.Accept(t.URL), true
	}
	anyType := ask.Seed || discover.HasRDFExtension(t.URL)
	ask.Unwanted = func(status int, h http.Header) bool {
		contentType := h.Get("Content-Type")
		return discover.IsEndless(contentType) || status == http.StatusOK && !anyType && discover.IsMedia(contentType)
	}
	return ask
}

// admit waits for a connection slot, and until the worker is sure of its leases.
func (f *fetcher) admit(ctx context.Context, priority int) (release func(), err error) {
	release, err = f.worker.slots.acquire(ctx, &f.share, priority)
	if err != nil {
		return nil, err
	}
	if err := f.worker.frontier.AwaitLease(ctx); err != nil {
		release()
		return nil, err
	}
	return release, nil
}
