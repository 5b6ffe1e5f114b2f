package frontier

import (
	"cmp"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/polite"
)

// A Turn offers the URL at the head of a host's queue to its job's Handler.
// It is valid until Visit returns. A URL that is not taken is offered again.
type Turn struct {
	Job  *Job
	Task frontierdb.Task
	Host *polite.Host

	host *host
	lane *lane
}

// offer gives the URL at the head of a lane its turn.
func (h *host) offer(l *lane) (wait time.Duration, err error) {
	j := l.job
	task, err := h.firstTask(l)
	if err != nil {
		return 0, err
	}
	if task.Round != j.Row.Round {
		// j would take the new round's links for ones that it has already reported.
		j.stop()
		h.frontier.wantLease()
		return 0, nil
	}
	return j.handler.Visit(&Turn{Job: j, Task: task, Host: h.polite, host: h, lane: l})
}

// Take takes the URL from its queue. release must be called once the catalog shows what became of it.
func (t *Turn) Take() (release func()) { return t.host.take(t.lane) }

// RetryAt keeps the host leased for a URL that is postponed until due.
func (t *Turn) RetryAt(due time.Time) { t.host.retries = append(t.host.retries, due) }

// SpentBudget says which of the budgets that the URL draws on is spent, or returns "".
func (t *Turn) SpentBudget() (refusal string, err error) {
	return t.Job.ledger.admit(t.host.frontier.Ctx, t.host.lease.Name, 0)
}

// TakePage takes a page from a job's budgets, or says which of them is spent.
// In a cluster, those that several workers draw on are kept in the catalog.
func (t *Turn) TakePage() (refusal string, err error) {
	f, j, host := t.host.frontier, t.Job, t.host.lease.Name
	if f.cfg.Cluster == nil || j.plan.Budgets == (Budgets{}) {
		return j.ledger.admit(f.Ctx, host, 1)
	}
	domain := weburl.Domain(host)
	err = cmp.Or(j.ledger.catchUp(f.Ctx, accountKey{"host", host}, hostTurn), j.ledger.catchUp(f.Ctx, accountKey{"domain", domain}, pollInterval))
	if err != nil {
		return "", err
	}
	if j.plan.Budgets.Job.Pages+j.plan.Budgets.Domain.Pages == 0 {
		return j.ledger.admit(f.Ctx, host, 1)
	}
	if refusal, err = t.SpentBudget(); refusal == "" && err == nil {
		refusal, err = f.pages.take(j, domain)
	}
	if refusal != "" || err != nil {
		return refusal, err
	}
	return "", j.ledger.spendPage(f.Ctx, host)
}

// Charge adds the bytes and the time of a fetch to the budgets. A failure stops the worker.
func (t *Turn) Charge(cost Budget) {
	f := t.host.frontier
	f.check(t.Job.ledger.charge(f.WriteCtx, t.host.lease.Name, cost))
}

// Expect holds back the URLs that are much less likely than this one, until some time after done is called.
func (t *Turn) Expect(priority int) (done func(after time.Duration)) {
	return t.Job.gate.expect(priority)
}

// AwaitGate reports whether the URL is likely enough to spend a page on now. If not, it has
// waited a while, and the host may have a better one by now.
func (t *Turn) AwaitGate(priority int) (bool, error) {
	h, j := t.host, t.Job
	askAgain, err := j.gate.holdsBack(h.frontier.Ctx, &j.ledger, priority)
	if askAgain == nil || err != nil {
		return err == nil, err
	}
	select {
	case <-askAgain:
	case <-h.wake:
	case <-j.Ctx.Done():
	case <-time.After(pollInterval):
	}
	return false, nil
}

// ChargeNow is Charge for a download that is still going on. It adds to the job's counts too.
func (t *Turn) ChargeNow(cost Budget) {
	t.Charge(cost)
	t.host.frontier.updateSoon(func(tx *catalog.Tx) error {
		tx.Frontier.AddToSum(t.Task.Queue, frontierdb.SumBytes, cost.Bytes)
		tx.Frontier.AddToSum(t.Task.Queue, frontierdb.SumMillis, cost.Time.Milliseconds())
		return nil
	})
}

// SpentBytesOrTime is SpentBudget for a URL that has its page already.
func (t *Turn) SpentBytesOrTime() (refusal string, err error) {
	l := &t.Job.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	err = l.each(t.host.frontier.Ctx, t.host.lease.Name, func(kind string, limit Budget, spent *Budget) {
		limit.Pages = 0
		refusal = cmp.Or(l.refusal(kind, limit, *spent), refusal)
	})
	return refusal, err
}
