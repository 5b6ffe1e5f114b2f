package worker

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
)

const (
	// Priorities are compared in grades of this size, up to that of a sure thing.
	gradeSize = 50
	topGrade  = 1000 / gradeSize
	// afterglow keeps a prospect while the hosts that it linked to read their queues.
	afterglow = 50 * time.Millisecond
	// thriftTime bounds what thrift adds to a job: unlikely URLs always go fast enough to spend the budget in it.
	thriftTime = 10 * time.Minute
)

// thrift saves a page budget for the likeliest URLs. Hosts work side by side, so
// those with nothing to offer would spend it all while the others wait out their
// delays. Once a job knows more URLs than it can afford, a URL therefore waits
// while one at least twice as likely is due on any host, or is being read.
// A nil thrift holds nothing back.
type thrift struct {
	pages int64
	// stall is how long without a request means that the better hosts are slow or dead.
	stall   time.Duration
	trickle *rate.Limiter

	mu        sync.Mutex
	prospects [topGrade + 1]int
	fewer     chan struct{} // closed and replaced when a grade runs out
	lastBest  time.Time     // when a URL last went on its merit
	scarce    bool
	counted   time.Time
}

func newThrift(pages int64, delay time.Duration) *thrift {
	return &thrift{
		pages: pages, stall: time.Second + 2*delay, fewer: make(chan struct{}), lastBest: time.Now(),
		trickle: rate.NewLimiter(rate.Limit(float64(pages)/thriftTime.Seconds()), 1),
	}
}

func gradeOf(priority int) int { return min(max(priority, 0)/gradeSize, topGrade) }

// expect notes a URL that is due or being read, until some time after the returned function is called.
func (t *thrift) expect(priority int) (done func(after time.Duration)) {
	if t == nil {
		return func(time.Duration) {}
	}
	grade := gradeOf(priority)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prospects[grade]++
	return func(after time.Duration) {
		time.AfterFunc(after+afterglow, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.prospects[grade]--; t.prospects[grade] == 0 {
				close(t.fewer)
				t.fewer = make(chan struct{})
			}
		})
	}
}

// holdsBack returns nil if a URL may be fetched now, and otherwise a channel that says when to ask again.
func (t *thrift) holdsBack(ctx context.Context, j *job, priority int) (<-chan struct{}, error) {
	if t == nil {
		return nil, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	best := topGrade
	for best > 0 && t.prospects[best] == 0 {
		best--
	}
	if best < 2*(gradeOf(priority)+1) {
		t.lastBest = time.Now()
		return nil, nil
	}
	if !t.scarce && time.Since(t.counted) > 10*time.Millisecond {
		tally, err := j.ledger.catalog.Frontier.Tally(ctx, frontierdb.Queue{Job: j.ID})
		if err != nil {
			return nil, err
		}
		t.scarce, t.counted = tally.Sums[frontierdb.SumPages]+tally.Outcomes[outcome.Queued] > t.pages, time.Now()
	}
	if !t.scarce || time.Since(t.lastBest) > t.stall || t.trickle.Allow() {
		return nil, nil
	}
	return t.fewer, nil
}

// awaitMerit reports whether the host's next URL may be fetched. If not, it has
// waited a while, and the host may have a better one by now.
func (h *host) awaitMerit(j *job, priority int) (bool, error) {
	fewer, err := j.thrift.holdsBack(h.ctx, j, priority)
	if fewer == nil || err != nil {
		return err == nil, err
	}
	select {
	case <-fewer:
	case <-h.nudge:
	case <-j.ctx.Done():
	case <-time.After(pollInterval):
	}
	return false, nil
}
