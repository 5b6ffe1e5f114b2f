package worker

import (
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/crawler/fetch"
	"github.com/lodestone/lodestone/internal/crawler/frontier"
)

const (
	// A download goes on for this long, or this many bytes, after one of its budgets is found spent.
	graceTime  = 10 * time.Second
	graceBytes = 16 << 20
	// A download is charged to its budgets and its job's counts each time that it has taken this much more.
	chargeTime  = time.Second
	chargeBytes = 4 << 20
)

// A download watches a body as it comes, so that a long one shows in the job's counts and can be stopped.
type download struct {
	turn    *frontier.Turn
	longest time.Duration

	start   time.Time // of the first byte
	bytes   int64
	charged frontier.Budget
	// spent names the budget that has run out, and spentAt is what the download had taken by then.
	spent   string
	spentAt frontier.Budget
}

// received takes the next n bytes into account. An error ends the download.
func (d *download) received(n int) (err error) {
	if d.start.IsZero() {
		d.start = time.Now()
	}
	d.bytes += int64(n)
	taken := frontier.Budget{Bytes: d.bytes, Time: time.Since(d.start)}
	switch {
	case taken.Time > d.longest:
		return fetch.Stop(fmt.Sprintf("it has gone on for %v, which is all that --max-download-time allows", d.longest))
	case d.spent != "" && (taken.Time-d.spentAt.Time >= graceTime || taken.Bytes-d.spentAt.Bytes >= graceBytes):
		return fetch.Stop(d.spent)
	case taken.Time-d.charged.Time < chargeTime && taken.Bytes-d.charged.Bytes < chargeBytes:
		return nil
	}
	d.turn.ChargeNow(d.uncharged(taken))
	d.charged = taken
	if d.spent == "" {
		d.spentAt = taken
		d.spent, err = d.turn.SpentBytesOrTime()
	}
	return err
}

// uncharged returns the part of a cost that has yet to be charged.
func (d *download) uncharged(cost frontier.Budget) frontier.Budget {
	cost.Bytes, cost.Time = max(cost.Bytes-d.charged.Bytes, 0), max(cost.Time-d.charged.Time, 0)
	return cost
}
