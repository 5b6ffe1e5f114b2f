package ingest_test

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/crawler"
)

// BenchmarkRecordingLineage crawls 5,000 small documents with their parse results
// recorded, and with a trigger that drops them, in turn, and reports the median ratio of the pairs'
// times. Both sides keep captures and the link to each URL, without which a
// crawl could not resume. Run it with -benchtime 9x.
func BenchmarkRecordingLineage(b *testing.B) {
	const documents, hosts = 5000, 16
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n int
		if _, err := fmt.Sscanf(r.URL.Path, "/d%d", &n); err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/turtle")
		fmt.Fprintln(w, "PREFIX : <http://terms.test/>")
		for i := range 20 {
			fmt.Fprintf(w, "<#it> :p%d 'value %d of document %d' .\n", i%10, i, n)
		}
		for child := 4*n + 1; child <= 4*n+4 && child < documents; child++ {
			fmt.Fprintf(w, "<#it> :part <http://h%d.tree.test/d%d#it> .\n", child%hosts, child)
		}
	}))
	defer web.Close()

	timeCrawl := func(recording bool) float64 {
		must := func(err error) {
			if err != nil {
				b.Fatal(err)
			}
		}
		a, err := datafolder.Open(b.Context(), b.TempDir(), datafolder.Options{})
		must(err)
		defer func() { must(a.Close()) }()
		if !recording {
			db, err := sql.Open("sqlite", filepath.Join(a.Dir, datafolder.CatalogName))
			must(err)
			_, err = db.Exec(`CREATE TRIGGER drop_readings BEFORE INSERT ON readings BEGIN SELECT RAISE(IGNORE); END`)
			must(errors.Join(err, db.Close()))
		}
		spec := crawl.DefaultSpec()
		spec.Seeds, spec.Depth, spec.Delay, spec.Scope = []string{"http://h0.tree.test/d0"}, 20, 0, crawl.ScopeDomain
		job, _, err := crawler.NewJobs(a.Catalog).Submit(b.Context(), spec, crawl.Access{})
		must(err)
		worker, err := crawler.NewWorker(&a.Archive, crawl.Options{Proxy: web.URL})
		must(err)
		start := time.Now()
		must(worker.RunJob(b.Context(), job))
		elapsed := time.Since(start).Seconds()
		stats, err := a.Store.Now().Stats(b.Context())
		must(err)
		if _, err := a.Catalog.Captures.ParseResult(b.Context(), 1, 0); stats.Documents != documents || errors.Is(err, catalog.ErrNotFound) == recording {
			b.Fatalf("%d documents, and of the first reading: %v", stats.Documents, err)
		}
		return elapsed
	}
	var ratios, rates []float64
	for b.Loop() {
		times, first := map[bool]float64{}, len(ratios)%2 == 0
		times[first] = timeCrawl(first)
		times[!first] = timeCrawl(!first)
		ratios, rates = append(ratios, times[true]/times[false]), append(rates, documents/times[true])
	}
	slices.Sort(ratios)
	slices.Sort(rates)
	b.ReportMetric(ratios[len(ratios)/2], "with/without")
	b.ReportMetric(ratios[len(ratios)-1]-ratios[0], "spread")
	b.ReportMetric(rates[len(rates)/2], "docs/s")
}
