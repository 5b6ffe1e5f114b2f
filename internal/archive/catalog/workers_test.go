//go:build unix

package catalog

import (
	"errors"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// testWorkers has two workers write through two catalogs on the same Postgres.
func testWorkers(f *fixture, other *Catalog) {
	t, ctx := f.t, f.t.Context()
	f.add(frontierdb.Link{URL: "http://a.test/"}, frontierdb.Link{URL: "http://b.test/"})
	var a, b rowid.Worker
	f.update(func(tx *Tx) error {
		a, b = must(tx.Frontier.AddWorker(f.now)), must(tx.Frontier.AddWorker(f.now))
		must(tx.Frontier.Acquire(a, []rowid.Host{rowid.HostOf("a.test")}))
		must(tx.Frontier.Acquire(b, []rowid.Host{rowid.HostOf("b.test")}))
		return nil
	})
	asB := func(write func(*Tx) error) error { return other.Update(AsWorker(ctx, b), write) }
	finish := func(tx *Tx, url string, links ...frontierdb.Link) error {
		return errors.Join(tx.Frontier.AddLinks(f.job.ID, links), tx.Frontier.FinishVisit(f.task(url), frontierdb.VisitResult{Outcome: outcome.Stored}))
	}
	drain := func(w rowid.Worker) func(*Tx) error {
		return func(tx *Tx) error { _, err := tx.Frontier.DrainInbox(w); return err }
	}
	// whileOpen runs meanwhile when a transaction of a has made all its writes. If that had to wait, it would never end.
	whileOpen := func(write func(*Tx) error, meanwhile func()) {
		check(t, f.Update(AsWorker(ctx, a), func(tx *Tx) error {
			check(t, write(tx))
			must(tx.Frontier.Finish())
			check(t, tx.db.Flush())
			meanwhile()
			tx.Frontier = frontierdb.NewTx(tx.db)
			return nil
		}))
	}

	whileOpen(func(tx *Tx) error {
		return finish(tx, "http://a.test/", frontierdb.Link{URL: "http://b.test/1", Depth: 1})
	}, func() {
		check(t, asB(func(tx *Tx) error {
			return errors.Join(finish(tx, "http://b.test/", frontierdb.Link{URL: "http://a.test/1", Depth: 2}), tx.Frontier.Heartbeat(b, f.now.Add(time.Hour), time.Second))
		}))
		check(t, other.Update(ctx, func(tx *Tx) error { return tx.Frontier.SaveJob(&f.job) }))
	})
	equal(t, "links on their way keep the job from ending", "map[stored:2] false true",
		f.outcomes(), must(f.Frontier.Drained(ctx, f.job.ID)), must(f.Frontier.HasParcels(ctx, a)))

	// b turns a URL away while a is adding its host to the scope.
	whileOpen(func(tx *Tx) error { return tx.Frontier.AddToScope(f.job.ID, "b.test", false) }, func() {
		check(t, asB(func(tx *Tx) error {
			return errors.Join(drain(b)(tx), tx.Frontier.AddLinks(f.job.ID, []frontierdb.Link{{URL: "http://b.test/2", Scope: "b.test"}}))
		}))
	})
	equal(t, "before the round's end", "map[out-of-scope:1 queued:1 stored:2]", f.outcomes())
	f.update(func(tx *Tx) error { _, err := tx.Frontier.Readmit(f.job.ID, false); return err })
	equal(t, "at the round's end", "map[queued:2 stored:2]", f.outcomes())

	check(t, asB(func(tx *Tx) error { return tx.Frontier.Heartbeat(b, f.now.Add(time.Hour), time.Second) }))
	late := f.Update(AsWorker(ctx, a), func(tx *Tx) error { return tx.Frontier.RemovePending(1) })
	equal(t, "a worker is evicted only between its transactions", "true true", errors.Is(late, frontierdb.ErrEvicted), must(f.Frontier.HasOrphanedParcels(ctx)))
	f.update(func(tx *Tx) error { return tx.Frontier.AdoptParcels(b) })
	check(t, asB(drain(b)))
	equal(t, "its inbox", "map[queued:3 stored:2] 2", f.outcomes(), f.task("http://a.test/1").Depth)
}
