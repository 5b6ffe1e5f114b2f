package frontier

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
)

const (
	// Priorities are compared in grades of this size, up to that of a URL that is certain to be RDF.
	gradeSize = 50
	topGrade  = 1000 / gradeSize
	// grace is how long a fetched URL's priority still counts, so that the hosts it linked to can load their queues first.
	grace = 50 * time.Millisecond
	// maxGateTime bounds the time that the gate adds to a job: unlikely URLs always pass fast enough to spend the budget in it.
	maxGateTime = 10 * time.Minute
)

// A budgetGate saves a page budget for the likeliest URLs. Hosts work side by side, so
// those with nothing to offer would spend it all while the others wait out their
// delays. Once a job knows more URLs than it can afford, a URL therefore waits
// while one at least twice as likely is due on any host, or is being read.
// A nil gate holds nothing back.
type budgetGate struct {
	pages int64
	// stall is how long without a request means that the better hosts are slow or dead.
	stall   time.Duration
	minRate *rate.Limiter

	mu           sync.Mutex
	expected     [topGrade + 1]int // the URLs that are due or being read, by grade
	gradeEmptied chan struct{}     // closed and replaced when a grade runs out
	lastBest     time.Time         // when a URL last passed because none was much likelier
	scarce       bool              // the job knows more URLs than it has pages for
	counted      time.Time
}

func newBudgetGate(pages int64, delay time.Duration) *budgetGate {
	return &budgetGate{
		pages: pages, stall: time.Second + 2*delay, gradeEmptied: make(chan struct{}), lastBest: time.Now(),
		minRate: rate.NewLimiter(rate.Limit(float64(pages)/maxGateTime.Seconds()), 1),
	}
}

func gradeOf(priority int) int { return min(max(priority, 0)/gradeSize, topGrade) }

// expect notes a URL that is due or being read, until some time after the returned function is called.
func (g *budgetGate) expect(priority int) (done func(after time.Duration)) {
	if g == nil {
		return func(time.Duration) {}
	}
	grade := gradeOf(priority)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.expected[grade]++
	return func(after time.Duration) {
		time.AfterFunc(after+grace, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.expected[grade]--
			if g.expected[grade] == 0 {
				close(g.gradeEmptied)
				g.gradeEmptied = make(chan struct{})
			}
		})
	}
}

// holdsBack returns nil if a URL may be fetched now, and otherwise a channel that says when to ask again.
func (g *budgetGate) holdsBack(ctx context.Context, l *ledger, priority int) (<-chan struct{}, error) {
	if g == nil {
		return nil, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	best := topGrade
	for best > 0 && g.expected[best] == 0 {
		best--
	}
	if best < 2*(gradeOf(priority)+1) {
		g.lastBest = time.Now()
		return nil, nil
	}
	if !g.scarce && time.Since(g.counted) > 10*time.Millisecond {
		tally, err := l.catalog.Frontier.Tally(ctx, frontierdb.Queue{Job: l.job})
		if err != nil {
			return nil, err
		}
		g.scarce, g.counted = tally.Sums[frontierdb.SumPages]+tally.Outcomes[outcome.Queued] > g.pages, time.Now()
	}
	if !g.scarce || time.Since(g.lastBest) > g.stall || g.minRate.Allow() {
		return nil, nil
	}
	return g.gradeEmptied, nil
}
