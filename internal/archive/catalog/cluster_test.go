package catalog

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

func update[T any](t *testing.T, c *Catalog, f func(*Tx) (T, error)) (value T) {
	t.Helper()
	check(t, c.Update(t.Context(), func(tx *Tx) (err error) { value, err = f(tx); return err }))
	return value
}

func testSharing(t *testing.T, c *Catalog) {
	ctx, now := t.Context(), time.Now()
	job := frontierdb.Job{State: frontierdb.JobRunning, Spec: `{"label":"near"}`}
	w := update(t, c, func(tx *Tx) (rowid.Worker, error) {
		silent, w := must(tx.Frontier.AddWorker(now.Add(-time.Hour))), must(tx.Frontier.AddWorker(now))
		err := errors.Join(tx.Frontier.SetLabels(silent, []string{"far"}), tx.Frontier.SetLabels(w, []string{"near"}), tx.Frontier.SaveJob(&job),
			tx.Frontier.AddLinks(job.ID, []frontierdb.Link{{URL: "http://a.test/"}, {URL: "http://b.test/"}, {URL: "http://c.test/"}}))
		return w, err
	})
	update(t, c, func(tx *Tx) ([]frontierdb.Lease, error) {
		return tx.Frontier.Acquire(w, []rowid.Host{rowid.HostOf("a.test"), rowid.HostOf("b.test")})
	})
	equal(t, "offers", "near map[:1 near:1]", job.Label(), must(c.Frontier.WorkersByLabel(ctx, now.Add(-time.Minute))))
	equal(t, "due hosts", "3 2", must(c.Frontier.DueHosts(ctx, job.ID, now, 10)), must(c.Frontier.DueHosts(ctx, job.ID, now, 2)))
	equal(t, "holding", "{2 0}", must(c.Members.LeaseCounts(ctx))[w])
	check(t, c.Update(ctx, func(tx *Tx) error { return tx.Frontier.Evict(w) }))
	equal(t, "free after eviction", "3", len(must(c.Frontier.FreeHosts(ctx, job.ID, now, 10))))

	first, second := update(t, c, func(tx *Tx) (rowid.Worker, error) { return tx.Frontier.AddWorker(now) }), w
	draw := func(w rowid.Worker, claim frontierdb.PageClaim) string {
		claim.Job, claim.Limit = job.ID, 320
		check(t, c.Update(ctx, func(tx *Tx) error { return tx.Frontier.DrawPages(w, []*frontierdb.PageClaim{&claim}) }))
		return fmt.Sprint(claim.Granted, claim.MayReturn)
	}
	equal(t, "a block is a small part of what is left", "11 false", draw(first, frontierdb.PageClaim{Needed: 1, Ahead: 100}))
	equal(t, "the rest, while the block is out", "309 true", draw(second, frontierdb.PageClaim{Needed: 400}))
	equal(t, "a domain's", "320 false", draw(second, frontierdb.PageClaim{Needed: 400, Domain: "a.test"}))
	draw(first, frontierdb.PageClaim{Unused: 7})
	equal(t, "what was given back", "7 false", draw(second, frontierdb.PageClaim{Needed: 400}))
	check(t, c.Update(ctx, func(tx *Tx) error { return tx.Frontier.BeginRound(job.ID) }))
	draw(first, frontierdb.PageClaim{Unused: 7})
	equal(t, "the next round takes nothing back from the last", "320 false", draw(second, frontierdb.PageClaim{Needed: 400}))
}

func testMembers(t *testing.T, c *Catalog) {
	ctx, now := t.Context(), time.Now()
	for name, seen := range map[string]time.Time{"a": now, "b": now, "gone": now.Add(-time.Hour)} {
		check(t, c.Members.SaveMember(ctx, memberdb.Member{Name: name, Role: memberdb.RoleCrawler, Labels: []string{"x", "y"}, Seen: seen}))
		check(t, c.Members.AddCrawler(ctx, memberdb.Crawler{Name: name, MinWorkers: 1, MaxWorkers: 4, Connections: 8, Wanted: 1}))
	}
	check(t, c.Members.WantWorkers(ctx, "b", 3))
	equal(t, "live crawlers", "[{a [x y] 1 4 8 1 0 0} {b [x y] 1 4 8 3 0 0}]", must(c.Members.Crawlers(ctx, now)))
	check(t, errors.Join(c.Members.SetIfAbsent(ctx, "captures", "first"), c.Members.SetIfAbsent(ctx, "captures", "second")))
	equal(t, "the setting", "first", must(c.Members.Setting(ctx, "captures")))

	begin := func() error { return c.Update(ctx, func(tx *Tx) error { return tx.Members.BeginUpgrade(3, now) }) }
	turns := func(name string, n int) int {
		return update(t, c, func(tx *Tx) (int, error) { return tx.Members.ClaimUpgradeSlots(name, n, now) })
	}
	check(t, begin())
	equal(t, "a second upgrade", memberdb.ErrUpgrading.Error(), begin())
	equal(t, "turns", "2 1 1 2", turns("a", 2), turns("b", 4), turns("a", 1), turns("b", 4))
	check(t, c.Update(ctx, func(tx *Tx) error { return tx.Members.EndUpgrade("a", 1, "it crashed") }))
	u := must(c.Members.LatestUpgrade(ctx, now))
	equal(t, "after a failure", "1 it crashed false 0", u.Remaining, u.Failure, u.Running(), turns("b", 4))

	check(t, errors.Join(c.Members.RemoveSilentMembers(ctx, now.Add(-time.Minute)), c.Members.RemoveMember(ctx, "a")))
	equal(t, "members left", "1", len(must(c.Members.Members(ctx))))
}
