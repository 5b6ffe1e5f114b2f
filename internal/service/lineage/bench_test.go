package lineage_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/sparql"
)

func median(times []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(times))[len(times)/2])
}

// medians runs each function in turn, many times over, and returns their median times.
func medians(rounds int, runs ...func()) []float64 {
	times := make([][]time.Duration, len(runs))
	for range rounds {
		for i, run := range runs {
			start := time.Now()
			run()
			times[i] = append(times[i], time.Since(start))
		}
	}
	result := make([]float64, len(runs))
	for i := range runs {
		result[i] = median(times[i])
	}
	return result
}

// An encyclopedia is a document in the shape of BEAR-B: 100 articles with 480 statements each.
type encyclopedia struct {
	random *rand.Rand
	lines  [48000][]byte
}

func (e *encyclopedia) rewrite(i int) {
	object := fmt.Sprintf("<http://kb.test/resource/Topic_%x>", e.random.Uint32())
	if i%2 == 0 {
		object = fmt.Sprintf(`"%x of the %x, in %d"@en`, e.random.Uint64(), e.random.Uint32(), 1900+e.random.IntN(120))
	}
	e.lines[i] = fmt.Appendf(nil, "<http://kb.test/resource/Article_%d> <http://kb.test/property/p%d> %s .\n", i/480, i%160, object)
}

func (e *encyclopedia) load(b *testing.B, a *datafolder.Folder, at time.Time) time.Duration {
	file := ingest.File{Document: "http://kb.test/dump.nt", Time: at, Body: bytes.NewReader(bytes.Join(e.lines[:], nil))}
	start := time.Now()
	_, err := ingest.Load(b.Context(), &a.Archive, file, ingest.LoadOptions{})
	check(b, err)
	return time.Since(start)
}

// BenchmarkHourlyVersions loads 1,300 versions of a document of 48,000 triples,
// each with 100 removed and 100 added. Run it with -benchtime 1x.
func BenchmarkHourlyVersions(b *testing.B) {
	const versions = 1300
	hour := func(n int) time.Time { return time.Date(2020, 1, 1, n, 0, 0, 0, time.UTC) }
	for b.Loop() {
		e := &encyclopedia{random: rand.New(rand.NewPCG(1, 2))}
		for i := range e.lines {
			e.rewrite(i)
		}
		a, fresh := open(b, 1), open(b, 1)
		var loads []time.Duration
		for n := range versions {
			for range 100 {
				e.rewrite(e.random.IntN(len(e.lines)))
			}
			loads = append(loads, e.load(b, a, hour(n)))
		}
		e.load(b, fresh, hour(versions))
		check(b, fresh.Store.Compact(b.Context()))
		var first, last time.Duration
		for i := range 100 {
			first, last = first+loads[i], last+loads[versions-1-i]
		}
		b.ReportMetric(float64(last)/float64(first), "last100/first100")
		b.ReportMetric(median(loads)/1e6, "ms/version")
		compareReads(b, "", a, fresh, hour(versions/2))
		check(b, a.Store.Compact(b.Context()))
		compareReads(b, "compacted-", a, fresh, hour(versions/2))
	}
}

func compareReads(b *testing.B, state string, a, fresh *datafolder.Folder, middle time.Time) {
	stats, err := a.Store.Now().Stats(b.Context())
	check(b, err)
	b.ReportMetric(float64(stats.Bytes)/1e6, state+"index-MB")
	b.ReportMetric(float64(a.Size())/1e6, state+"folder-MB")
	for name, text := range map[string]string{
		"lookup": `SELECT * { <http://kb.test/resource/Article_7> ?p ?o }`,
		"join":   `SELECT * { ?s <http://kb.test/property/p1> ?a ; <http://kb.test/property/p2> ?b }`,
		"scan":   `SELECT (COUNT(DISTINCT ?o) AS ?n) { ?s ?p ?o }`,
	} {
		query, err := sparql.Parse(text, "")
		check(b, err)
		ask := func(a *datafolder.Folder, at time.Time) {
			snapshot, err := a.Store.At(at, a.Store.Now().Epoch())
			check(b, err)
			result, err := query.Run(b.Context(), snapshot, sparql.Options{})
			check(b, err)
			for _, err := range result.Rows() {
				if err != nil {
					b.Fatal(err)
				}
			}
		}
		// Each as-of query names a new time, so that it gains nothing from the one before.
		t := medians(201, func() { ask(fresh, time.Time{}) }, func() { ask(a, time.Time{}) }, func() {
			middle = middle.Add(time.Hour)
			ask(a, middle.Add(-300*time.Hour))
		})
		b.ReportMetric(t[1]/t[0], state+name+"-present/nohistory")
		b.ReportMetric(t[2]/t[1], state+name+"-asof/present")
	}
}

// crawled returns an archive of documents that link to each other as a tree, ten to a parent.
func crawled(b *testing.B, documents int) *datafolder.Folder {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n int
		if _, err := fmt.Sscanf(r.URL.Path, "/d%d", &n); err != nil {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, "PREFIX : <http://terms.test/>\n<#it> :name 'Thing %d' ; :size %d ; :group %d .\n", n, n, n/10)
		for child := 10*n + 1; child <= 10*n+10 && child < documents; child++ {
			fmt.Fprintf(w, "<#it> :part </d%d#it> .\n", child)
		}
	}))
	defer web.Close()
	a, spec := open(b, 1), crawl.DefaultSpec()
	spec.Seeds, spec.Depth, spec.Delay = []string{"http://a.test/d0"}, 10, 0
	job, _, err := crawler.NewJobs(a.Catalog).Submit(b.Context(), spec, crawl.Access{})
	check(b, err)
	worker, err := crawler.NewWorker(&a.Archive, crawl.Options{Proxy: web.URL})
	check(b, err)
	check(b, worker.RunJob(b.Context(), job))
	return a
}

// BenchmarkWhy asks selective queries over HTTP, with lineage and without and
// with the cache off, each time about another of 5,000 crawled documents. Then
// it measures the lineage graph of that crawl. Run it with -benchtime 1x.
func BenchmarkWhy(b *testing.B) {
	const documents = 5000
	a := crawled(b, documents)
	server := httptest.NewServer(viewer.New(viewer.Config{Archive: &a.Archive}))
	defer server.Close()
	ask := func(text, params string) {
		reply, err := server.Client().Get(server.URL + "/sparql?query=" + url.QueryEscape("PREFIX : <http://terms.test/> "+text) + params)
		check(b, err)
		defer reply.Body.Close()
		if body, err := io.ReadAll(reply.Body); err != nil || !strings.Contains(string(body), `"value"`) {
			b.Fatalf("%s: %v, %s", text, err, body)
		}
	}
	for b.Loop() {
		for name, template := range map[string]string{
			"1doc":   `SELECT * { ?s :size %d ; :name ?name }`,
			"10docs": `SELECT * { ?s :group %d ; :name ?name }`,
		} {
			n := 0
			t := medians(documents/10-1, func() {
				n++
				ask(fmt.Sprintf(template, n), "")
			}, func() { ask(fmt.Sprintf(template, n), "&why=true") })
			b.ReportMetric(t[0]/1e3, name+"-plain-µs")
			b.ReportMetric(t[1]/t[0], name+"-why/plain")
		}
		t := medians(3, func() { ask(`SELECT (COUNT(*) AS ?n) FROM <`+lineage.GraphName+`> { ?s ?p ?o }`, "") },
			func() { ask(`SELECT (COUNT(*) AS ?n) FROM <`+lineage.GraphName+`> { ?s prov:wasDerivedFrom ?o }`, "") })
		b.ReportMetric(t[0]/1e3/documents, "graph-whole-µs/capture")
		b.ReportMetric(t[1]/1e3/documents, "graph-1property-µs/capture")
		everything, err := sparql.Parse(`ASK { ?s ?p ?o }`, "")
		check(b, err)
		var options sparql.Options
		_, err = lineage.Graph{Catalog: a.Catalog, Snapshot: a.Store.Now()}.Dataset(b.Context(), everything, &options)
		check(b, err)
		b.ReportMetric(float64(sparql.DefaultMemory-options.Memory)/documents, "graph-whole-B/capture")
	}
}
