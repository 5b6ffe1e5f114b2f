package frontier

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
)

func TestLedger(t *testing.T) {
	db, err := catalog.Open(t.Context(), filepath.Join(t.TempDir(), "catalog.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	hosts := []string{"x.a.test", "x.a.test", "y.a.test", "b.test"} // each fetch costs 10 bytes and a second
	for _, c := range []struct {
		limits        Budgets
		want, refusal string // + for each fetch that is admitted
	}{
		{Budgets{}, "++++", ""},
		{Budgets{Job: Budget{Pages: 3}}, "+++-", "the job's budget of 3 pages is spent"},
		{Budgets{Job: Budget{Bytes: 11}}, "++--", "the job's budget of 11 bytes is spent"},
		{Budgets{Job: Budget{Time: time.Minute}}, "----", "the job's budget of 1m0s is spent"},
		{Budgets{Host: Budget{Time: time.Second}}, "+-++", "the host's budget of 1s is spent"},
		{Budgets{Domain: Budget{Pages: 2}}, "++-+", "the domain's budget of 2 pages is spent"},
		{Budgets{Job: Budget{Pages: 3}, Host: Budget{Pages: 1}}, "+-++", "the host's budget of 1 pages is spent"},
	} {
		l := ledger{limits: c.limits, catalog: db, job: 1, since: time.Now().Add(-time.Hour)}
		var got, last string
		for _, host := range hosts {
			refusal, err := l.admit(t.Context(), host, 1)
			if refusal != "" {
				got, last = got+"-", refusal
			} else if err == nil {
				got, err = got+"+", l.charge(t.Context(), host, Budget{Bytes: 10, Time: time.Second})
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if got != c.want || last != c.refusal {
			t.Errorf("%+v: got %s (%s), want %s (%s)", c.limits, got, last, c.want, c.refusal)
		}
	}
}

func TestGateHoldsUnlikelyURLsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newBudgetGate(10, 0)
		g.scarce = true
		expect := func(when string, priority int, held bool) {
			t.Helper()
			if wait, err := g.holdsBack(t.Context(), nil, priority); err != nil || (wait != nil) != held {
				t.Errorf("%s, priority %d: want held %v (%v)", when, priority, held, err)
			}
		}
		done := g.expect(900)
		expect("the least rate", 100, false)
		expect("a likelier URL is due", 100, true)
		expect("it is not twice as likely", 500, false)
		time.Sleep(2 * g.stall)
		expect("the likelier host has stalled", 100, false)
		expect("it is back", 900, false)
		done(0)
		expect("its links may still come", 100, true)
		time.Sleep(2 * grace)
		expect("it is done", 100, false)
	})
}
