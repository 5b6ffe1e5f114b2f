package watch_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

const count = `SELECT (COUNT(*) AS ?n) { ?s :v ?v }`

func TestWindowsIgnoreTheOrderOfArrival(t *testing.T) {
	t.Parallel()
	minutes := []int{0, 5, 29, 30, 59, 60, 61, 100, 119, 245, 250}
	for seed := range uint64(3) {
		f := newFixture(t)
		f.declare(origin)
		f.add(watch.Spec{Name: "tumbling", Query: count, Window: hour, Late: watch.Drop})
		f.add(watch.Spec{Name: "sliding", Query: count, Window: hour, Slide: hour / 2, Late: watch.Drop})
		for i, place := range rand.New(rand.NewPCG(seed, 0)).Perm(len(minutes)) {
			if i%4 == 0 {
				f.start()
			}
			f.put(fmt.Sprint("x:d", place%3), minute(minutes[place]), fmt.Sprintf(":s :v %d .", place))
		}
		f.expect("tumbling")
		f.declare(minute(120).Add(-time.Microsecond))
		f.expect("tumbling", "window 60 +5")
		f.stop()
		f.declare(minute(300))
		f.start()
		f.expect("tumbling", "window 60 +5", "window 120 +4", "window 300 +2")
		f.expect("sliding", "window 30 +3", "window 60 +5", "window 90 +4", "window 120 +4", "window 150 +2", "window 270 +2", "window 300 +2")
	}
}

func TestLateData(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.declare(origin)
	f.add(watch.Spec{Name: "drop", Query: count, Window: hour, Late: watch.Drop})
	f.add(watch.Spec{Name: "correct", Query: count, Window: hour})
	f.start()
	f.put("x:a", minute(10), `:s :v 1 .`)
	f.declare(minute(120))
	f.settle()
	f.put("x:b", minute(20), `:s :v 2 .`)
	f.settle()
	f.put("x:c", minute(70), `:s :v 3 .`) // in a window that closed empty
	f.expect("drop", "window 60 +1")
	f.expect("correct", "window 60 +1", "correction 60 +2 -1", "correction 120 +1")
	if a, b := f.status("drop").LateVersions, f.status("correct").LateVersions; a != 2 || b != 2 {
		t.Errorf("%d and %d late versions", a, b)
	}
	f.expectSources("drop", 1, "x:a@10")
	f.expectSources("correct", 2, "x:a@10", "x:a@10 x:b@20")

	f.put("x:b", minute(20), ``)
	f.expect("correct", "window 60 +1", "correction 60 +2 -1", "correction 120 +1", "correction 60 +1 -2")
}

func TestAWindowReadsThePreviousState(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.put("x:a", minute(10), `:s :v 1, 2 .`)
	f.put("x:a", minute(70), `:s :v 3 .`)
	f.put("x:a", minute(200), `:s :v 4, 5 .`)
	f.add(watch.Spec{Name: "sum", Into: "x:sum", Window: hour, From: origin, Query: `CONSTRUCT { :all :sum ?sum } {
		{ ` + count + ` } OPTIONAL { GRAPH :sum { :all :sum ?before } } BIND(?n + COALESCE(?before, 0) AS ?sum) }`})
	// The same, by way of a graph that has no window.
	f.add(watch.Spec{Name: "copy", Into: "x:copy", Query: `CONSTRUCT { :all :copy ?n } { :all :total ?n }`})
	f.add(watch.Spec{Name: "total", Into: "x:total", Window: hour, From: origin, Query: `CONSTRUCT { :all :total ?total } {
		{ ` + count + ` } OPTIONAL { :all :copy ?before } BIND(?n + COALESCE(?before, 0) AS ?total) }`})
	f.start()
	f.expect("total", "window 60 +x:all,x:total,2", "window 120 +x:all,x:total,3", "window 240 +x:all,x:total,5")
	f.expectSources("sum", 3, "x:a@10 x:a@200 x:a@70 x:sum@120 x:sum@60")
	check(t, f.watches.Remove(t.Context(), "total"))
	f.put("x:b", minute(80), `:s :v 6 .`)
	f.expect("sum", "window 60 +x:all,x:sum,2", "window 120 +x:all,x:sum,3", "window 240 +x:all,x:sum,5",
		"correction 120 +x:all,x:sum,4 -x:all,x:sum,3", "correction 240 +x:all,x:sum,6 -x:all,x:sum,5")
}

func TestWindowsWaitForACaptureThatAWorkerHolds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add(watch.Spec{Name: "w", Query: count, Window: hour, Late: watch.Drop})
	held := &capturedb.Capture{Kind: capturedb.Fetched, Document: "x:slow", Time: minute(70)}
	check(t, f.Catalog.Update(t.Context(), func(tx *catalog.Tx) error {
		check(t, tx.Captures.AddCaptures([]*capturedb.Capture{held}, time.Now()))
		return tx.Frontier.AddPending(1, held, 0)
	}))
	f.put("x:a", minute(10), `:s :v 1 .`)
	f.put("x:b", minute(80), `:s :v 2 .`)
	f.put("x:c", minute(130), `:s :v 3 .`)
	f.start()
	f.expect("w", "window 60 +1")
	f.put(held.Document, held.Time, `:s :v 4 .`)
	check(t, f.Catalog.Update(t.Context(), func(tx *catalog.Tx) error { return tx.Frontier.RemovePending(held.ID) }))
	f.expect("w", "window 60 +1", "window 120 +2", "window 180 +1")
}

func TestWindowsWaitForAStalledFetch(t *testing.T) {
	t.Parallel()
	f, stalled, release := newFixture(t), make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() { close(stalled) })
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			http.NotFound(w, r)
			return
		}
		stall()
		<-release
		w.Header().Set("Content-Type", "text/turtle")
		fmt.Fprint(w, prefix+`:s :v 1 .`)
	}))
	defer web.Close()
	answer := sync.OnceFunc(func() { close(release) })
	defer answer()
	f.add(watch.Spec{Name: "w", Query: count, Window: crawl.Duration(100 * time.Millisecond), Late: watch.Drop})
	f.start()
	crawled := make(chan error, 1)
	go func() { crawled <- f.crawl(t.Context(), web.URL, 10*time.Second, "http://slow.test/") }()

	<-stalled
	time.Sleep(200 * time.Millisecond)
	f.put("x:quick", time.Now(), `:s :v 2, 3 .`)
	time.Sleep(watermark.Allowance + time.Second) // in which the worker's heart beats
	f.expect("w")
	answer()
	check(t, <-crawled)
	events := f.events("w")
	if len(events) != 2 || changes(events[0]) != "+1" || changes(events[1]) != "+2" || f.status("w").LateVersions != 0 {
		t.Errorf("got %+v", events)
	}
}

// crawl runs a job to its end, through a proxy on loopback.
func (f *fixture) crawl(ctx context.Context, proxy string, leaseTerm time.Duration, seed string) error {
	spec := crawl.DefaultSpec()
	spec.Seeds, spec.Delay, spec.Depth, spec.Scope = []string{seed}, 0, 100, crawl.ScopeDomain
	id, _, err := crawler.NewJobs(f.Catalog).Submit(ctx, spec, crawl.Access{})
	if err != nil {
		return err
	}
	worker, err := crawler.NewWorker(f.Archive, crawl.Options{Proxy: proxy, LeaseTerm: leaseTerm})
	if err != nil {
		return err
	}
	return worker.RunJob(ctx, id)
}

func TestALongLoadHoldsTheWatermark(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add(watch.Spec{Query: count, Window: hour})
	read := func() watermark.Marks {
		marks, err := watermark.Read(t.Context(), f.Catalog, time.Now().Add(2*watermark.Allowance))
		check(t, err)
		return marks
	}
	release, since := watermark.Hold(t.Context(), f.Catalog, "load"), time.Now()
	eventually(t, "the hold", func() bool { return !read().Store.After(since) })
	if release(); !read().Store.After(since) {
		t.Error("the hold outlasts the load")
	}
}
