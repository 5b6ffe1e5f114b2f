package frontier

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// A Budget bounds what may be spent. A zero field sets no bound.
type Budget struct {
	Pages, Bytes int64
	Time         time.Duration
}

// Budgets are those of a job, and of each of its hosts and registrable domains.
type Budgets struct{ Job, Host, Domain Budget }

// A ledger keeps a job's spending. It starts each account from the catalog's
// sums, and adds what this worker spends.
type ledger struct {
	limits  Budgets
	catalog *catalog.Catalog
	job     rowid.Job
	since   time.Time

	mu       sync.Mutex
	accounts map[accountKey]*account
}

type account struct {
	Budget
	read time.Time // when it was last compared with the catalog
}

type accountKey struct{ kind, name string }

// each calls f with the limit and the spending of each account that a host draws on.
func (l *ledger) each(ctx context.Context, host string, f func(kind string, limit Budget, spent *Budget)) error {
	if l.limits == (Budgets{}) {
		return nil
	}
	keys := [...]accountKey{{kind: "job"}, {"host", host}, {"domain", weburl.Domain(host)}}
	for i, limit := range [...]Budget{l.limits.Job, l.limits.Host, l.limits.Domain} {
		if limit == (Budget{}) {
			continue
		}
		key := keys[i]
		spent, err := l.account(ctx, key)
		if err != nil {
			return err
		}
		f(key.kind, limit, spent)
	}
	return nil
}

func (l *ledger) account(ctx context.Context, key accountKey) (*Budget, error) {
	if a := l.accounts[key]; a != nil {
		return &a.Budget, nil
	}
	recorded, err := l.recorded(ctx, key)
	if err != nil {
		return nil, err
	}
	if l.accounts == nil {
		l.accounts = map[accountKey]*account{}
	}
	l.accounts[key] = &account{recorded, time.Now()}
	return &l.accounts[key].Budget, nil
}

// recorded returns what the catalog knows of an account's spending.
func (l *ledger) recorded(ctx context.Context, key accountKey) (_ Budget, err error) {
	var t frontierdb.Tally
	switch key.kind {
	case "job":
		t, err = l.catalog.Frontier.Tally(ctx, frontierdb.Queue{Job: l.job})
	case "host":
		t, err = l.catalog.Frontier.Tally(ctx, frontierdb.Queue{Job: l.job, Host: rowid.HostOf(key.name)})
	default:
		t, err = l.catalog.Frontier.DomainTally(ctx, l.job, key.name)
	}
	return Budget{t.Sums[frontierdb.SumPages], t.Sums[frontierdb.SumBytes], time.Duration(t.Sums[frontierdb.SumMillis]) * time.Millisecond}, err
}

// catchUp brings an account up to what other workers have recorded, unless that was done within maxAge.
func (l *ledger) catchUp(ctx context.Context, key accountKey, maxAge time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[key]
	if a == nil || !a.read.IsZero() && time.Since(a.read) < maxAge {
		return nil
	}
	all, err := l.recorded(ctx, key)
	*a = account{Budget{max(a.Pages, all.Pages), max(a.Bytes, all.Bytes), max(a.Time, all.Time)}, time.Now()}
	return err
}

// expire has the next catchUp of an account ask the catalog.
func (l *ledger) expire(key accountKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.accounts[key]; a != nil {
		a.read = time.Time{}
	}
}

// spendPage adds a page that the catalog has granted.
func (l *ledger) spendPage(ctx context.Context, host string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.each(ctx, host, func(_ string, _ Budget, spent *Budget) { spent.Pages++ })
}

func pagesSpent(kind string, limit int64) string {
	return fmt.Sprintf("the %s's budget of %d pages is spent", kind, limit)
}

// admit takes pages from a host's budgets, or says which of them is spent.
func (l *ledger) admit(ctx context.Context, host string, pages int64) (refusal string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err = l.each(ctx, host, func(kind string, limit Budget, spent *Budget) {
		refusal = cmp.Or(l.refusal(kind, limit, *spent), refusal)
	})
	if err != nil || refusal != "" {
		return refusal, err
	}
	return "", l.each(ctx, host, func(_ string, _ Budget, spent *Budget) { spent.Pages += pages })
}

// charge adds the bytes and the time of a fetch.
func (l *ledger) charge(ctx context.Context, host string, cost Budget) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.each(ctx, host, func(_ string, _ Budget, spent *Budget) {
		spent.Bytes, spent.Time = spent.Bytes+cost.Bytes, spent.Time+cost.Time
	})
}

// refusal says which part of an account's budget is spent, or returns "".
func (l *ledger) refusal(kind string, limit, spent Budget) string {
	if kind == "job" {
		spent.Time = time.Since(l.since)
	}
	switch {
	case limit.Pages > 0 && spent.Pages >= limit.Pages:
		return pagesSpent(kind, limit.Pages)
	case limit.Bytes > 0 && spent.Bytes >= limit.Bytes:
		return fmt.Sprintf("the %s's budget of %d bytes is spent", kind, limit.Bytes)
	case limit.Time > 0 && spent.Time >= limit.Time:
		return fmt.Sprintf("the %s's budget of %v is spent", kind, limit.Time)
	}
	return ""
}
