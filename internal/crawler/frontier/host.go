package frontier

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/crawler/polite"
)

const (
	// linger is how long a host with nothing to fetch is kept, in case its pages link to more.
	linger = time.Second
	// A host that must wait longer than this is released until it is due.
	longestHeldWait = 5 * time.Second
	// It is looked at again after this long at most, since its job may be given another delay.
	longestRelease = 15 * time.Second
	// hostTurn is how long a host keeps its place while others wait for one.
	hostTurn = 30 * time.Second
)

// A host is a leased host. Its goroutine is the only one that takes URLs from
// the host's queues, so it need not mark them in the catalog.
type host struct {
	frontier *Frontier
	lease    frontierdb.Lease
	polite   *polite.Host

	lanes   []*lane            // one for each job, the next in turn first
	listed  time.Time          // when lanes was made
	taken   map[rowid.URL]bool // being worked on, but perhaps still queued in the catalog
	working sync.WaitGroup     // the same, for waiting on
	retries []time.Time        // when postponed URLs are due
	wake    chan struct{}
	// wantedElsewhere is set while a job that only other workers serve waits for the host.
	wantedElsewhere bool
	shed            bool // it is being given up to even out the shares; guarded by the Frontier's mu

	news     sync.Mutex // guards what follows
	returned []rowid.URL
	changes  []queueChange
}

// A queueChange is news of a job's queue or, with job 0, of the jobs.
type queueChange struct {
	job rowid.Job
	*frontierdb.QueueChange
}

func newHost(f *Frontier, l frontierdb.Lease) *host {
	return &host{frontier: f, lease: l, taken: map[rowid.URL]bool{}, wake: make(chan struct{}, 1)}
}

// notify tells the host of a change.
func (h *host) notify(c queueChange) {
	h.news.Lock()
	h.changes = append(h.changes, c)
	h.news.Unlock()
	signal(h.wake)
}

// take marks the URL at the head of a lane as taken. release must be called once the catalog shows what became of it.
func (h *host) take(l *lane) (release func()) {
	id := l.pop()
	h.taken[id] = true
	h.lanes = append(slices.DeleteFunc(h.lanes, func(other *lane) bool { return other == l }), l)
	h.working.Add(1)
	return sync.OnceFunc(func() {
		h.news.Lock()
		h.returned = append(h.returned, id)
		h.news.Unlock()
		signal(h.wake)
		h.working.Done()
	})
}

func (h *host) run() {
	f := h.frontier
	var release func()
	h.polite, release = f.Polite.Hold(h.lease.Name)
	defer release()
	h.polite.Restore(h.lease)
	notBefore, err := h.serve()
	f.check(err)
	h.working.Wait()

	f.mu.Lock()
	delete(f.hosts, h.lease.Host)
	if h.shed {
		f.share.shedding--
	}
	f.mu.Unlock()
	h.lease.Politeness = h.polite.Save()
	if f.Update(func(tx *catalog.Tx) error { return tx.Frontier.Release(f.ID, h.lease, notBefore) }) == nil {
		f.wantLease()
	}
}

// serve fetches until the host has nothing to do soon, and returns the time from which it should be leased again.
func (h *host) serve() (notBefore time.Time, err error) {
	start, lastBusy := time.Now(), time.Now()
	for h.frontier.Ctx.Err() == nil && (time.Since(start) < hostTurn || !h.frontier.atHostLimit()) && !h.shouldYield(start) {
		l, err := h.next()
		if err != nil {
			return time.Now(), err
		}
		wait := min(pollInterval, h.untilRetry())
		if l != nil {
			wait, err = h.offer(l)
			if err != nil && l.job.Ctx.Err() == nil {
				return time.Now(), err
			}
			lastBusy = time.Now()
		} else if len(h.taken) == 0 && len(h.retries) == 0 && (time.Since(lastBusy) > linger || h.frontier.atHostLimit()) {
			break
		}
		if wait > longestHeldWait {
			return time.Now().Add(min(wait, longestRelease)), nil
		}
		h.pause(wait, l == nil)
	}
	return time.Now(), nil
}

// pause waits for d. An idle host stops waiting when one of its queues changes.
func (h *host) pause(d time.Duration, idle bool) {
	if d <= 0 {
		return
	}
	var wake chan struct{}
	if idle {
		wake = h.wake
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-h.frontier.Ctx.Done():
	}
}

func (h *host) untilRetry() time.Duration {
	if len(h.retries) == 0 {
		return pollInterval
	}
	return time.Until(slices.MinFunc(h.retries, time.Time.Compare))
}

// next returns the lane whose turn it is, with a URL at its head, or nil.
func (h *host) next() (*lane, error) {
	// Released URLs leave taken before a queue is read, or a stale read could offer one twice.
	h.news.Lock()
	for _, id := range h.returned {
		delete(h.taken, id)
	}
	changes, anyReturned := h.changes, len(h.returned) > 0
	h.changes, h.returned = nil, h.returned[:0]
	h.news.Unlock()

	now, retries := time.Now(), len(h.retries)
	h.retries = slices.DeleteFunc(h.retries, func(due time.Time) bool { return !due.After(now) })
	for _, l := range h.lanes {
		if len(h.retries) < retries {
			l.read = time.Time{}
		}
		l.whole = l.whole && (!anyReturned || !l.passedOver) // one may have gone back into its queue
	}
	newJobs := false
	for _, c := range changes {
		if i := slices.IndexFunc(h.lanes, func(l *lane) bool { return l.job.Row.ID == c.job }); i >= 0 {
			h.lanes[i].revise(c.QueueChange)
		} else {
			newJobs = true
		}
	}
	if newJobs || now.Sub(h.listed) > 10*pollInterval {
		if err := h.listLanes(); err != nil {
			return nil, err
		}
	}
	for _, l := range h.lanes {
		if l.job.Ctx.Err() != nil {
			continue
		}
		if l.needsReading(now) {
			if err := h.readHead(l, now); err != nil {
				return nil, err
			}
		}
		if len(l.head) > 0 {
			return l, nil
		}
	}
	return nil, nil
}

// listLanes gives each running job that wants something of the host a lane.
// Its place is random, because a host with a long delay makes only one request in a lease.
func (h *host) listLanes() error {
	request := &laneRequest{host: h.lease.Host}
	err := h.frontier.batches.lanes.do(request)
	ids := request.jobs
	h.listed, h.wantedElsewhere = time.Now(), h.frontier.anyForeign(ids)
	h.lanes = slices.DeleteFunc(h.lanes, func(l *lane) bool { return l.job.Ctx.Err() != nil })
	for _, id := range ids {
		if j := h.frontier.job(id); j != nil && !slices.ContainsFunc(h.lanes, func(l *lane) bool { return l.job == j }) {
			h.lanes = slices.Insert(h.lanes, rand.IntN(len(h.lanes)+1), &lane{job: j})
			j.ledger.expire(accountKey{"host", h.lease.Name}) // another worker may have had the host meanwhile
		}
	}
	return err
}
