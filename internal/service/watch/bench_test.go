//go:build unix

package watch_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/service/watch"
)

func cpuTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	check(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkUntouchedWatches crawls 5,000 documents, by turns with no engine and
// with 1,000 watches that the crawl does not concern. It reports what the watches
// add, as the median over the pairs. Run it with -benchtime 7x.
func BenchmarkUntouchedWatches(b *testing.B) {
	const documents, watches = 5000, 1000
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n int
		if _, err := fmt.Sscanf(r.URL.Path, "/%d", &n); err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/turtle")
		for i := range 20 {
			fmt.Fprintf(w, "<#it> <x:p%d> \"value %d of document %d\" .\n", i%10, i, n)
		}
		for child := 8*n + 1; child <= 8*n+8 && child < documents; child++ {
			fmt.Fprintf(w, "<#it> <x:child> <http://h%d.tree.test/%d#it> .\n", child%16, child)
		}
	}))
	defer web.Close()
	measure := func(watched bool) (cpu, wall float64) {
		f := newFixture(b)
		if watched {
			for i := range watches {
				f.add(watch.Spec{Query: fmt.Sprintf(`SELECT * { ?s :q%d ?o OPTIONAL { ?o :r%d ?z } }`, i, i)})
			}
			f.start()
			f.settle()
		}
		runtime.GC()
		used, start := cpuTime(b), time.Now()
		if check(b, f.crawl(b.Context(), web.URL, 0, "http://h0.tree.test/0")); watched {
			f.settle()
		}
		cpu, wall = (cpuTime(b) - used).Seconds(), time.Since(start).Seconds()
		stats, err := f.Store.Now().Stats(b.Context())
		if check(b, err); stats.Documents != documents || watched && (f.engine.Evaluations() > 0 || f.status("1000").Behind) {
			b.Fatalf("%d documents, or the watches were not passed by", stats.Documents)
		}
		f.stop()
		return cpu, wall
	}
	var cpu, wall []float64
	for b.Loop() {
		watchedFirst := len(cpu)%2 == 1
		cpu1, wall1 := measure(watchedFirst)
		cpu2, wall2 := measure(!watchedFirst)
		if watchedFirst {
			cpu1, wall1, cpu2, wall2 = cpu2, wall2, cpu1, wall1
		}
		cpu, wall = append(cpu, cpu2/cpu1), append(wall, wall2/wall1)
	}
	slices.Sort(cpu)
	slices.Sort(wall)
	b.ReportMetric(100*(cpu[len(cpu)/2]-1), "%cpu")
	b.ReportMetric(100*(wall[len(wall)/2]-1), "%time")
}

// BenchmarkTouchedWatches changes one document at a time under watches whose answers grow with the
// archive. It reports the CPU time of a change among 5,000 documents, and how many times that it is among 50,000.
func BenchmarkTouchedWatches(b *testing.B) {
	const changes = 100
	page := func(n, edit int) string {
		return fmt.Sprintf(`:p%d a :Page ; :title "Page %[1]d, edit %d" ; :by :a%d ; :publisher :us . :a%[3]d :name "Author %[3]d" . :us :name "Us" .`, n, edit, n/5)
	}
	measure := func(documents int) float64 {
		f := newFixture(b)
		loader := ingest.NewLoader(b.Context(), f.Archive, ingest.LoadOptions{})
		for n := range documents {
			check(b, loader.Add(b.Context(), f.file(fmt.Sprint("x:d", n), origin, page(n, 0))))
		}
		_, err := loader.Close()
		check(b, err)
		for _, query := range []string{
			`SELECT * { ?p a :Page ; :title ?title ; :publisher/:name ?name }`,
			`SELECT * { ?p a :Page OPTIONAL { ?p :title ?title } FILTER NOT EXISTS { ?p :hidden true } }`,
			`SELECT ?name (MAX(?title) AS ?last) { ?p :title ?title ; :by/:name ?name } GROUP BY ?name`,
			`CONSTRUCT { ?g :lists ?title } { GRAPH ?g { ?p :title ?title } }`,
		} {
			f.add(watch.Spec{Query: query})
		}
		f.start()
		f.settle()
		runtime.GC()
		used := cpuTime(b)
		for edit := 1; edit <= changes; edit++ {
			n := edit * 37
			f.put(fmt.Sprint("x:d", n), minute(edit), page(n, edit))
			f.settle()
		}
		used = cpuTime(b) - used
		if n := len(f.events("1")); n != changes {
			b.Fatalf("%d events", n)
		}
		f.stop()
		return used.Seconds() / changes
	}
	for b.Loop() {
		small := measure(5000)
		b.ReportMetric(1000*small, "cpu-ms/change")
		b.ReportMetric(measure(50_000)/small, "times")
	}
}
