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
	accounts map[accountKey]*Budget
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
	if spent := l.accounts[key]; spent != nil {
		return spent, nil
	}
	recorded, err := l.recorded(ctx, key)
	if err != nil {
		return nil, err
	}
	if l.accounts == nil {
		l.accounts = map[accountKey]*Budget{}
	}
	l.accounts[key] = &recorded
	return &recorded, nil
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

// catchUp brings accounts up to what other workers have recorded meanwhile.
func (l *ledger) catchUp(ctx context.Context, keys ...accountKey) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		if spent := l.accounts[key]; spent != nil {
			all, err := l.recorded(ctx, key)
			if err != nil {
				return err
			}
			*spent = Budget{max(spent.Pages, all.Pages), max(spent.Bytes, all.Bytes), max(spent.Time, all.Time)}
		}
	}
	return nil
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
		return fmt.Sprintf("the %s's budget of %d pages is spent", kind, limit.Pages)
	case limit.Bytes > 0 && spent.Bytes >= limit.Bytes:
		return fmt.Sprintf("the %s's budget of %d bytes is spent", kind, limit.Bytes)
	case limit.Time > 0 && spent.Time >= limit.Time:
		return fmt.Sprintf("the %s's budget of %v is spent", kind, limit.Time)
	}
	return ""
}
