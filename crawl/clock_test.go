package crawl_test

import (
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
)

func TestACrawlGoesOnAfterTheClockHasSteppedBack(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/d")
		job := a.submit(spec(0, "http://a.test/d"))
		// A worker held the host and gave it back, by a clock that was a year ahead.
		ahead := time.Now().AddDate(1, 0, 0)
		hosts, err := a.Catalog.Frontier.FreeHosts(t.Context(), job, ahead, 1)
		check(t, err)
		check(t, a.Catalog.Update(t.Context(), func(tx *catalog.Tx) error {
			worker, err := tx.Frontier.AddWorker(ahead)
			check(t, err)
			leases, err := tx.Frontier.Acquire(worker, hosts)
			check(t, err)
			check(t, tx.Frontier.Release(worker, leases[0], ahead))
			return tx.Frontier.RemoveWorker(worker)
		}))
		a.finish(job)
		a.expect("http://a.test/d stored")
	})
}
