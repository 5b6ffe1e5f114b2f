package catalog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/rdf"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must returns a value whose error has to be nil.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal(t testing.TB, what string, want string, got ...any) {
	t.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

func open(t testing.TB, path string) *Catalog {
	c := must(Open(t.Context(), path))
	t.Cleanup(func() { c.Close() })
	return c
}

func TestSQLite(t *testing.T) {
	suite(t, func(t *testing.T) *Catalog { return open(t, filepath.Join(t.TempDir(), "odd ?#% name.db")) })
}

// suite holds the tests that every database must pass.
func suite(t *testing.T, empty func(*testing.T) *Catalog) {
	for name, test := range map[string]func(*fixture){"frontier": testFrontier, "leases": testLeases, "captures": testCaptures, "listings": testListings, "lookups": testLookups} {
		t.Run(name, func(t *testing.T) { test(newFixture(t, empty(t))) })
	}
	t.Run("sharing", func(t *testing.T) { testSharing(t, empty(t)) })
	t.Run("members", func(t *testing.T) { testMembers(t, empty(t)) })
}

type fixture struct {
	*Catalog
	t   testing.TB
	job frontierdb.Job
	now time.Time
}

func newFixture(t testing.TB, c *Catalog) *fixture {
	f := &fixture{Catalog: c, t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	f.newJob()
	return f
}

func (f *fixture) newJob() {
	f.job = frontierdb.Job{Key: "key", Series: "series", State: frontierdb.JobRunning, Round: 1, Created: f.now}
	f.update(func(tx *Tx) error { return tx.Frontier.SaveJob(&f.job) })
}

func (f *fixture) update(write func(*Tx) error) {
	f.t.Helper()
	check(f.t, f.Update(f.t.Context(), write))
}

func (f *fixture) add(links ...frontierdb.Link) {
	f.t.Helper()
	f.update(func(tx *Tx) error { return tx.Frontier.AddLinks(f.job.ID, links) })
}

func (f *fixture) task(url string) frontierdb.Task {
	return must(f.Frontier.Task(f.t.Context(), must(f.Frontier.Visit(f.t.Context(), f.job.ID, url)).ID))
}

func (f *fixture) conclude(t frontierdb.Task, v frontierdb.VisitResult) {
	f.t.Helper()
	f.update(func(tx *Tx) error { return tx.Frontier.FinishVisit(t, v) })
}

// head returns the last letters of the URLs that are due on a.test.
func (f *fixture) head() (letters string) {
	head := &frontierdb.Head{Queue: frontierdb.Queue{Job: f.job.ID, Host: rowid.HostOf("a.test")}, Limit: 10}
	check(f.t, f.Frontier.ReadHeads(f.t.Context(), []*frontierdb.Head{head}, f.now))
	for _, u := range head.URLs {
		url := must(f.Frontier.Tasks(f.t.Context(), []rowid.URL{u.ID}))[0].URL
		letters += url[len(url)-1:]
	}
	return letters
}

func (f *fixture) outcomes() map[outcome.Outcome]int64 {
	return must(f.Frontier.Tally(f.t.Context(), frontierdb.Queue{Job: f.job.ID})).Outcomes
}

// On Postgres these lookups share round trips, and each must still get its own row.
func testLookups(f *fixture) {
	captures := make([]*capturedb.Capture, 100)
	for i := range captures {
		captures[i] = &capturedb.Capture{Kind: capturedb.Fetched, Document: fmt.Sprint("urn:", i), Time: f.now, Digest: []byte{byte(i)}}
	}
	f.update(func(tx *Tx) error { return tx.Captures.AddCaptures(captures, f.now) })
	var lookups sync.WaitGroup
	for _, want := range slices.Concat(captures, captures) {
		lookups.Go(func() {
			if got, err := f.Captures.Capture(f.t.Context(), want.ID); err != nil || got.Document != want.Document || got.Digest[0] != want.Digest[0] {
				f.t.Errorf("capture %d is %+v: %v", want.ID, got, err)
			}
			if _, err := f.Captures.Capture(f.t.Context(), -want.ID); !errors.Is(err, ErrNotFound) {
				f.t.Errorf("a capture that does not exist: %v", err)
			}
		})
	}
	lookups.Wait()
}

func testFrontier(f *fixture) {
	t, ctx := f.t, f.t.Context()
	const a, b, c = "http://a.test/a", "http://a.test/b", "http://a.test/c"
	f.add(frontierdb.Link{URL: a, Depth: 3, Flags: frontierdb.Seed}, frontierdb.Link{URL: b, Depth: 3, Priority: 5, Predicate: "urn:\x00\xff"}, frontierdb.Link{URL: c, Depth: 3}, frontierdb.Link{URL: c, Depth: 4, Priority: 9},
		frontierdb.Link{URL: "http://x.b.test/", Scope: "b.test"}, frontierdb.Link{URL: "http://a.test/d", Refusal: "no"})
	equal(t, "by priority", "cba 3", f.head(), f.task(c).Depth)
	equal(t, "the counts", "map[out-of-scope:1 queued:3 skipped:1]", f.outcomes())

	f.update(func(tx *Tx) error {
		return tx.Frontier.Postpone(must(tx.Frontier.Task(ctx, 3)), f.now.Add(time.Second), 503, "later")
	})
	stale := f.task(b)
	f.add(frontierdb.Link{URL: b, Depth: 1})
	f.conclude(stale, frontierdb.VisitResult{Outcome: outcome.Stored, Capture: 7})
	f.conclude(f.task(a), frontierdb.VisitResult{Outcome: outcome.Failed, Reason: "bad \x00\xff", SkipRounds: 1})
	equal(t, "a shorter path that was found meanwhile", "b true", f.head(), f.task(b).Flags == frontierdb.Relink)
	relinked := f.task(b)
	f.update(func(tx *Tx) error { return tx.Frontier.FinishRelink(relinked) })
	equal(t, "all that is left is postponed", "false", f.head(), must(f.Frontier.Drained(ctx, f.job.ID)))
	f.conclude(f.task(c), frontierdb.VisitResult{Outcome: outcome.Redirect, Target: b})
	f.update(func(tx *Tx) error { return tx.Frontier.AddToScope(f.job.ID, "b.test", true) })
	f.conclude(f.task("http://x.b.test/"), frontierdb.VisitResult{Outcome: outcome.Robots})
	equal(t, "drained", "true map[failed:1 redirect:1 robots:1 skipped:1 stored:1]", must(f.Frontier.Drained(ctx, f.job.ID)), f.outcomes())
	equal(t, "by host and domain", "2 map[robots:1] 1", len(must(f.Frontier.HostTallies(ctx, f.job.ID))), must(f.Frontier.DomainTally(ctx, f.job.ID, "b.test")).Outcomes,
		len(must(f.Frontier.SeedHosts(ctx, f.job.ID))))
	equal(t, "why not", "in job 1 it redirected to http://a.test/b: stored,", must(f.Explain(ctx, c+"#it")).Summary)
	var failed []string
	for v, err := range f.Frontier.Log(ctx, f.job.ID, frontierdb.Filter{Outcomes: []outcome.Outcome{outcome.Failed, outcome.Robots}, Host: "a.test", Flags: frontierdb.Seed}) {
		failed = append(failed, must(v, err).Reason)
	}
	equal(t, "the log", "[bad \uFFFD\uFFFD]", failed)

	f.update(func(tx *Tx) error { return tx.Frontier.BeginRound(f.job.ID) })
	equal(t, "a new round, in which one rests", "cb", f.head())
	f.update(func(tx *Tx) error { _, err := tx.Frontier.RequeueFailures(f.job.ID); return err })
	equal(t, "a retry", "cba map[queued:4 skipped:1]", f.head(), f.outcomes())
	equal(t, "jobs", "1 1 1", len(must(f.Frontier.ActiveJobs(ctx))), must(f.Frontier.UnfinishedJob(ctx, "key")).ID, must(f.Frontier.Job(ctx, 0)).ID)
}

func testLeases(f *fixture) {
	t, ctx := f.t, f.t.Context()
	f.add(frontierdb.Link{URL: "http://a.test/a"}, frontierdb.Link{URL: "http://a.test/b"}, frontierdb.Link{URL: "http://b.test/", Priority: 1})
	free := func(at time.Time) []rowid.Host { return must(f.Frontier.FreeHosts(ctx, f.job.ID, at, 10)) }
	hosts, task := free(f.now), f.task("http://a.test/a")
	var first, second rowid.Worker
	var leases []frontierdb.Lease
	f.update(func(tx *Tx) error {
		first, second = must(tx.Frontier.AddWorker(f.now)), must(tx.Frontier.AddWorker(f.now))
		leases = must(tx.Frontier.Acquire(first, hosts))
		equal(t, "the best first, and for one worker only", "b.test a.test []", leases[0].Name, leases[1].Name, must(tx.Frontier.Acquire(second, hosts)))
		c := &capturedb.Capture{Document: task.URL, Job: task.Job, URL: task.ID, Time: f.now}
		return errors.Join(tx.Captures.AddCaptures([]*capturedb.Capture{c}, f.now), tx.Frontier.AddPending(first, c, 0))
	})
	equal(t, "while they are held", "[] [] b true", free(f.now), must(f.Frontier.Orphans(ctx, 0, 10)), f.head(), must(f.Frontier.OldestPending(ctx)).Equal(f.now))

	later := f.now.Add(time.Minute)
	leases[0].Politeness = "slow"
	f.update(func(tx *Tx) error { return tx.Frontier.Release(first, leases[0], later) })
	equal(t, "a host that waits", "0 1", len(free(f.now)), len(free(later)))
	f.update(func(tx *Tx) error { return tx.Frontier.Heartbeat(second, later, time.Second) })
	err := f.Update(ctx, func(tx *Tx) error { return tx.Frontier.Heartbeat(first, later, time.Second) })
	equal(t, "a silent worker is fenced off", "true", errors.Is(err, frontierdb.ErrEvicted))
	f.update(func(tx *Tx) error {
		taken := must(tx.Frontier.Acquire(second, hosts))
		equal(t, "the heir", "slow false true [{1 0 1}]", taken[0].Politeness, taken[0].Abandoned, taken[1].Abandoned, must(tx.Frontier.AdoptOrphans(second, f.job.ID, 10)))
		return errors.Join(tx.Frontier.Release(first, leases[1], f.now), tx.Frontier.FinishVisit(must(tx.Frontier.Task(ctx, 3)), frontierdb.VisitResult{Outcome: outcome.Gone}), tx.Frontier.Release(second, taken[0], f.now))
	})
	equal(t, "a stale release frees nothing, and an empty queue needs no worker", "[]", free(later))
	f.update(func(tx *Tx) error { return tx.Frontier.RemoveWorker(second) })
	equal(t, "leaving is no death", "[{1 0 1}]", must(f.Frontier.Orphans(ctx, 0, 10)))

	file := frontierdb.RobotsFile{Origin: "http://a.test", Fetched: f.now, Expires: later, Body: []byte("\x00\xff")}
	f.update(func(tx *Tx) error {
		return errors.Join(tx.Frontier.SaveRobots(frontierdb.RobotsFile{Origin: file.Origin}), tx.Frontier.SaveRobots(file))
	})
	equal(t, "robots.txt", fmt.Sprint(file), must(f.Frontier.Robots(ctx, file.Origin)))
}

func testCaptures(f *fixture) {
	t, ctx := f.t, f.t.Context()
	const url = "http://a.test/doc"
	f.add(frontierdb.Link{URL: "http://a.test/"}, frontierdb.Link{URL: url, Via: 1, Relation: frontierdb.ByAnchor})
	c := capturedb.Capture{Kind: capturedb.Context, Document: url, Job: f.job.ID, URL: 2, Status: 200, Digest: capturedb.Digest{1, 2}, File: "f", Offset: 1 << 40, Time: f.now}
	r := capturedb.ParseResult{Capture: 1, Outcome: outcome.Stored, Content: []byte{3}, Quads: 4, Decisions: []capturedb.Decision{{Operator: "a", Input: "b\x00", Output: "c", Reason: "d"}}, Processed: f.now}
	problem := capturedb.Problem{Member: "m", Problem: rdf.Problem{Position: rdf.Position{Line: 2, Column: 3}, Reason: "why"}}
	d := capturedb.Document{Checked: f.now, CurrentDigest: []byte{3}, Capture: 1, ETag: `"e"`, ParseFingerprint: -5, HasFreeLinks: true}
	f.update(func(tx *Tx) error {
		return errors.Join(tx.Captures.AddCaptures([]*capturedb.Capture{&c, {Document: url, Time: f.now.Add(-time.Hour)}}, f.now), tx.Captures.SaveParseResult(&capturedb.ParseResult{Capture: 1}), tx.Captures.SaveParseResult(&r),
			tx.Captures.AddProblems(1, 0, 0, []capturedb.Problem{problem}), tx.Captures.AddProblems(1, 0, 0, []capturedb.Problem{problem, problem}),
			tx.Captures.SaveDocument(url, d), tx.Captures.SaveDocument(url, capturedb.Document{Checked: f.now.Add(-time.Hour)}))
	})
	equal(t, "the capture", fmt.Sprint(c, c, c), must(f.Captures.Capture(ctx, 1)), must(f.Captures.CapturesOf(ctx, url))[1], must(f.Captures.LatestContext(ctx, url)))
	equal(t, "the reading", fmt.Sprint(r), must(f.Captures.ParseResult(ctx, 1, 0)))
	equal(t, "the problems", fmt.Sprint([]capturedb.Problem{problem}), must(f.Captures.Problems(ctx, 1, 0, 1, 10)))
	equal(t, "the document, which older news does not change", fmt.Sprint(d, d), must(f.Captures.Document(ctx, url)), f.task(url).Before)
	path := must(f.Frontier.Path(ctx, c))
	equal(t, "the path", "2 http://a.test/ anchor", len(path), path[1].Via, path[1].Link)
	equal(t, "a scan", "2", must(f.Captures.CapturesAfter(ctx, 1, 10))[0].ID)
	task := f.task(url)
	f.update(func(tx *Tx) error { return tx.Frontier.Refetch(task) })
	equal(t, "a body that is forgotten", "0 map[queued:2]", f.task(url).Before.Capture, f.outcomes())
	_, err := f.Captures.Capture(ctx, 9)
	equal(t, "none", "capture 9: not found", err)
}

func testListings(f *fixture) {
	t, ctx := f.t, f.t.Context()
	const list, kept, dropped = "http://a.test/list", "http://a.test/kept", "http://a.test/dropped"
	f.add(frontierdb.Link{URL: list, Flags: frontierdb.IsSitemap})
	f.add(frontierdb.Link{URL: kept, Via: 1, Listed: 1}, frontierdb.Link{URL: dropped, Via: 1, Listed: 1})
	f.newJob()
	f.add(frontierdb.Link{URL: list, Flags: frontierdb.IsSitemap})
	f.add(frontierdb.Link{URL: kept, Via: f.task(list).ID, Listed: 1})
	pass := must(f.Frontier.Pass(ctx, f.job.ID))
	stale := must(f.Frontier.StaleListings(ctx, pass, 0, 10))
	equal(t, "stale", "1 "+list+" 2", len(stale), stale[0].URL, len(must(f.Frontier.EntryGroups(ctx, pass, rowid.Hash(list), 0))))
	f.update(func(tx *Tx) error { return tx.Frontier.DropEntries(pass, rowid.Hash(list), frontierdb.ListedEntry, 0) })
	unlisted := must(f.Frontier.DroppedEntries(ctx, pass.Owner))
	equal(t, "unlisted", "1 "+dropped, len(unlisted), unlisted[0].Name)
	f.update(func(tx *Tx) error {
		return errors.Join(tx.Frontier.RecordUnlisted(f.job.ID, dropped, stale[0].ID, 1, "why", f.now), tx.Frontier.RemoveEntry(pass, unlisted[0]))
	})
	equal(t, "delisted", "map[gone:1 queued:2] []", f.outcomes(), must(f.Frontier.StaleListings(ctx, pass, 0, 10)))
}

func TestOpening(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "catalog.db")
	_, err := OpenReadOnly(ctx, path)
	equal(t, "a missing file", "true", errors.Is(err, os.ErrNotExist))

	f := newFixture(t, open(t, path))
	f.update(func(tx *Tx) error { _, err := tx.Frontier.AddWorker(f.now); return err })
	check(t, f.Close())
	before := must(os.ReadFile(path))
	c := must(OpenReadOnly(ctx, path))
	equal(t, "read-only", "1 true", len(must(c.Frontier.Jobs(ctx))), errors.Is(c.Update(ctx, nil), ErrReadOnly))
	check(t, c.Close())
	equal(t, "the file is as it was", "true", string(before) == string(must(os.ReadFile(path))))

	f.Catalog = open(t, path)
	f.update(func(tx *Tx) error {
		equal(t, "earlier workers are gone", "true", errors.Is(tx.Frontier.Fence(1), frontierdb.ErrEvicted))
		return tx.db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (?, 1)`, Version+1)
	})
	check(t, f.Close())
	_, err = Open(ctx, path)
	equal(t, "a newer format", "true", strings.Contains(fmt.Sprint(err), "use a newer Lodestone"))
	check(t, os.WriteFile(path, []byte(strings.Repeat("prose ", 1000)), 0o600))
	_, err = Open(ctx, path)
	equal(t, "another kind of file", "true", strings.Contains(fmt.Sprint(err), "not a database"))
}

// BenchmarkFrontier queues b.N URLs of about 60 bytes on 1,000 hosts, as pages
// with 50 links each would. Run it with -benchtime 5000000x.
func BenchmarkFrontier(b *testing.B) {
	path := filepath.Join(b.TempDir(), "catalog.db")
	f := newFixture(b, open(b, path))
	var links []frontierdb.Link
	for i := range b.N {
		url := fmt.Sprintf("https://www.site-%d.test/resource/some/entity_number_%d", i/50*7919%1000, i)
		links = append(links, frontierdb.Link{URL: url, Via: rowid.URL(i/50 + 1), Relation: frontierdb.ByTerm, Predicate: "http://terms.test/related", Depth: 3, Priority: 300 + i%7*50})
		if len(links) == 5000 || i == b.N-1 {
			f.add(links...)
			links = links[:0]
		}
	}
	b.StopTimer()
	equal(b, "queued", fmt.Sprint(b.N), f.outcomes()[outcome.Queued])
	check(b, f.Close())
	b.ReportMetric(float64(must(os.Stat(path)).Size())/(1<<20), "disk-MiB")
	if status, err := os.ReadFile("/proc/self/status"); err == nil {
		var kib float64
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		if _, err := fmt.Sscan(peak, &kib); err == nil {
			b.ReportMetric(kib/1024, "peak-RSS-MiB")
		}
	}
}
