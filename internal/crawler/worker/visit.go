package worker

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/discover"
	"github.com/lodestone/lodestone/internal/crawler/fetch"
	"github.com/lodestone/lodestone/internal/crawler/polite"
)

// trustLastmod is how long a sitemap's word that a page has not changed is taken.
const trustLastmod = 30 * 24 * time.Hour

// step deals with the URL at the head of a lane. If the host is not ready for a
// request it returns how long to wait, for a better URL may turn up meanwhile.
func (h *host) step(l *lane) (wait time.Duration, err error) {
	j := l.job
	t, err := h.Catalog.Frontier.Task(h.ctx, l.head[0])
	if err != nil {
		return 0, err
	}
	if t.Round != j.Round {
		// j would take the new round's links for ones that it has already reported.
		j.stop()
		h.want()
		return 0, nil
	}
	if t.Flags&frontierdb.Relink != 0 {
		return 0, h.handOn(h.newItem(l, t), 0, (*item).relink)
	}
	// A redirect's target and a second attempt are paid for already.
	var cost Budget
	if t.Relation != frontierdb.ByRedirect && t.Attempts == 0 {
		cost.Pages = 1
		if refusal, err := j.ledger.admit(h.ctx, h.lease.Name, 0); err != nil || refusal != "" {
			return 0, h.turnAway(l, t, outcome.OverBudget, refusal, err)
		}
	}
	permit, err := h.polite.Permit(j.ctx, &j.Policy, t.URL)
	if err == nil {
		err = h.manners.Unavailable(&j.Policy)
	}
	switch forbidden := (*polite.Forbidden)(nil); {
	case errors.As(err, &forbidden):
		return 0, h.turnAway(l, t, outcome.Robots, err.Error(), nil)
	case err != nil:
		return 0, h.turnAway(l, t, outcome.Failed, err.Error(), j.ctx.Err())
	case h.isSpared(j, t):
		return 0, h.handOn(h.newItem(l, t), 0, (*item).spare)
	}
	priority := j.scout.Adjust(t.URL, t.Priority)
	expected := j.thrift.expect(priority)
	defer func() { expected(wait) }()
	if wait := time.Until(h.manners.Ready(permit.Delay)); wait > 0 {
		return wait, nil
	}
	h.giveWay()
	if cost.Pages > 0 {
		if due, err := h.awaitMerit(j, priority); !due {
			return 0, err
		}
		if refusal, err := h.admitPage(j); err != nil || refusal != "" {
			return 0, h.turnAway(l, t, outcome.OverBudget, refusal, err)
		}
	}
	return 0, h.fetch(l, t, permit, cost)
}

// isSpared reports whether a sitemap says that a page has not changed since it was last read.
func (s *session) isSpared(j *job, t frontierdb.Task) bool {
	return t.Relation == frontierdb.BySitemapEntry && t.Hint != 0 && t.Before.Capture != 0 && s.repeats(j, t.Before) &&
		t.Before.Checked.After(time.UnixMicro(t.Hint)) && time.Since(t.Before.Checked) < trustLastmod
}

// turnAway ends a URL without a request, unless err is set.
func (h *host) turnAway(l *lane, t frontierdb.Task, outcome outcome.Outcome, reason string, err error) error {
	if err != nil {
		return err
	}
	return h.handOn(h.newItem(l, t), 0, func(it *item) error {
		return it.write(func(tx *catalog.Tx) error {
			return tx.Frontier.FinishVisit(t, frontierdb.VisitResult{Outcome: outcome, Reason: reason, Time: time.Now()})
		})
	})
}

func (h *host) newItem(l *lane, t frontierdb.Task) *item {
	return &item{session: h.session, job: l.job, task: t, recipe: l.job.recipe.Load(), giveBack: h.take(l)}
}

// handOn starts the rest of an item's way, once there is memory for it.
func (s *session) handOn(it *item, size int64, rest func(*item) error) error {
	weight := itemOverhead + 2*min(size, spool.InMemory)
	if err := s.memory.Acquire(s.writeCtx, weight); err != nil {
		it.giveBack()
		return err
	}
	it.job.busy.Add(1)
	expected := it.job.thrift.expect(it.task.Priority)
	s.work.Go(func() {
		defer expected(0)
		s.check(rest(it))
		it.giveBack()
		s.memory.Release(weight)
		if it.job.busy.Add(-1) == 0 {
			signal(s.wake)
		}
	})
	return nil
}

func (h *host) fetch(l *lane, t frontierdb.Task, permit polite.Permit, cost Budget) error {
	j, isSeed := l.job, t.Flags&frontierdb.Seed != 0
	ask := polite.Ask{
		URL: t.URL, Permit: permit, Priority: j.scout.Adjust(t.URL, t.Priority), Before: t.Before, MaxBytes: j.MaxBytes,
		Seed: isSeed, Likely: t.Relation != frontierdb.ByAnchor && t.Relation != frontierdb.BySitemapEntry, Retry: t.Attempts > 0,
	}
	if !isSeed && !discover.HasRDFExtension(t.URL) {
		ask.Unwanted = func(status int, h http.Header) bool {
			return status == http.StatusOK && discover.IsMedia(h.Get("Content-Type"))
		}
	}
	land, start := h.flights.begin(), time.Now()
	answer, failure := h.polite.Fetch(j.ctx, &j.Policy, ask)
	if answer == nil && j.ctx.Err() != nil {
		land()
		return j.ctx.Err()
	}
	if answer == nil && h.stoodStill(start) {
		return nil // the failure may be the worker's own, so the URL stays at the head
	}
	it := h.newItem(l, t)
	giveBack := it.giveBack // which is called once the capture is recorded, or there is none
	it.giveBack = func() { land(); giveBack() }
	it.sitemaps, it.cost = permit.Sitemaps, cost
	it.cost.Time = time.Since(start) + permit.Delay
	var reply *polite.Reply
	if answer != nil {
		reply, it.cost.Bytes = answer.Reply, answer.Body.Size()
	}
	h.check(j.ledger.charge(h.writeCtx, h.lease.Name, it.cost))

	after, again := j.Policy.Again(reply, failure, t.Attempts+1)
	switch {
	case again:
		due := time.Now().Add(after)
		h.retries = append(h.retries, due)
		return h.handOn(it, it.cost.Bytes, func(it *item) error { return it.postpone(reply, failure, due) })
	case failure != nil:
		return h.handOn(it, 0, func(it *item) error {
			return it.write(func(tx *catalog.Tx) error {
				return tx.Frontier.FinishVisit(t, frontierdb.VisitResult{Outcome: outcome.Failed, Reason: failure.Error(), Time: time.Now()})
			})
		})
	}
	return h.handOn(it, it.cost.Bytes, func(it *item) error { return it.capture(answer) })
}

// write makes the one record of an item that has no capture.
func (it *item) write(f func(*catalog.Tx) error) error {
	return it.writer.Update(func(tx *catalog.Tx) error {
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumPages, it.cost.Pages)
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumBytes, it.cost.Bytes)
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumMillis, it.cost.Time.Milliseconds())
		return f(tx)
	})
}

func (it *item) postpone(reply *polite.Reply, failure error, due time.Time) error {
	status := 0
	if reply != nil {
		defer reply.Body.Release()
		if status, failure = reply.Status, reply.Cut; status >= http.StatusMultipleChoices {
			failure = fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
			it.polite.Aside(reply.Capture())
		}
	}
	return it.write(func(tx *catalog.Tx) error {
		return tx.Frontier.Postpone(it.task, due, status, "to be tried again after: "+failure.Error())
	})
}

// note says what was unusual about getting an answer. If the body is not whole, it starts with why.
func (it *item) note(a *polite.Answer) string {
	var notes []string
	switch {
	case a.Cut == nil || a.Status >= http.StatusMultipleChoices:
	case errors.Is(a.Cut, fetch.ErrUnwanted):
		notes = append(notes, "not downloaded: its type is "+weburl.MediaType(a.Header.Get("Content-Type")))
	case errors.Is(a.Cut, fetch.ErrTooLarge):
		notes = append(notes, fmt.Sprintf("the body is larger than the job's limit of %d bytes", it.job.MaxBytes))
	default:
		notes = append(notes, fmt.Sprintf("the body was cut off after %d bytes: %v", a.Body.Size(), a.Cut))
	}
	if notes = append(notes, a.Notes...); it.task.Attempts > 0 {
		notes = append(notes, fmt.Sprintf("attempt %d", it.task.Attempts+1))
	}
	return strings.Join(notes, "; ")
}
