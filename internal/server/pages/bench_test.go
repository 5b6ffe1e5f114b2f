package pages_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/server/viewer"
)

// BenchmarkPages loads the N-Triples file that LODESTONE_BENCH_DATA names, crawls a small
// site twice beside it, and reports each page's median time over that of a
// subject lookup through /sparql. They take turns, with the cache off.
func BenchmarkPages(b *testing.B) {
	s := benchmarkSite(b)
	_, table := s.do("GET", at("/sparql", "format", "csv", "query", "SELECT ?s ?name ?class { ?s rdfs:label ?name ; a ?class } LIMIT 5000"), "")
	var samples [][]string
	for i, line := range strings.Split(strings.TrimSpace(table), "\r\n")[1:] {
		if cells := strings.Split(line, ","); i%25 == 0 && len(cells) == 3 && strings.HasPrefix(cells[0], "http") {
			samples = append(samples, cells)
		}
	}
	if len(samples) == 0 {
		b.Fatal("the data needs resources that have a label and a class")
	}
	for _, path := range []string{"/", "/vocabularies", "/trends"} {
		start := time.Now()
		s.await(path, "Up to date")
		b.Logf("%s was ready %s after its first use", path, time.Since(start).Round(time.Millisecond))
	}

	s.expect(http.StatusOK, "", "GET", "/api/search/index", "")

	lookup := func(sample []string) string { return "SELECT * { <" + sample[0] + "> ?p ?o }" }
	fixed := func(path string) func([]string) string { return func([]string) string { return path } }
	why := at("/query/why", "query", lookup(samples[0]), "row", whyValue.FindStringSubmatch(s.await(at("/query", "query", lookup(samples[0])), "why"))[1])
	loaded := html.UnescapeString(regexp.MustCompile(`/document\?iri=[^"]*`).FindString(s.await(at("/resource", "iri", samples[0][0]), "sources")))
	pages := map[string]func(sample []string) string{
		"lookup":   func(sample []string) string { return at("/sparql", "query", lookup(sample)) },
		"answer":   func(sample []string) string { return at("/query", "query", lookup(sample)) },
		"resource": func(sample []string) string { return at("/resource", "iri", sample[0]) },
		"search":   func(sample []string) string { return at("/browse", "q", sample[1]) },
		"search-1": func(sample []string) string { return at("/browse", "q", sample[1][:1]) },
		"class":    func(sample []string) string { return at("/resource", "iri", sample[2]) },
		"home":     fixed("/"), "jobs": fixed("/jobs"), "job": fixed("/jobs/2"), "query": fixed("/query"), "why": fixed(why),
		"vocabulary": fixed("/query/vocabulary"), "browse": fixed("/browse"), "watches": fixed("/watches"), "watch": fixed("/watches/w"),
		"trends": fixed("/trends"), "status": fixed("/status"), "sources": fixed("/sources"), "vocabularies": fixed("/vocabularies"), "capture": fixed("/captures/10"),
		"document": fixed(at("/document", "iri", "http://a.test/7")), "diff": fixed(at("/document/diff", "iri", "http://a.test/7")),
		"huge-document": fixed(loaded), "huge-diff": fixed(strings.Replace(loaded, "?", "/diff?", 1)), "huge-capture": fixed("/captures/1"),
	}
	times := make(map[string][]time.Duration)
	for round := 0; b.Loop(); round++ {
		for name, path := range pages {
			// The second of two requests is timed, so that none pays for the one before.
			for i := range 2 {
				start := time.Now()
				if status, body := s.do("GET", path(samples[(2*round+i)%len(samples)]), ""); status != http.StatusOK {
					b.Fatalf("%s: %d %s", name, status, body)
				} else if i == 1 {
					times[name] = append(times[name], time.Since(start))
				}
			}
		}
	}
	median := func(name string) float64 {
		return float64(slices.Sorted(slices.Values(times[name]))[len(times[name])/2])
	}
	for name := range pages {
		b.ReportMetric(median(name)/median("lookup"), name+"/lookup")
	}
	b.ReportMetric(median("lookup"), "ns/op")
}

func benchmarkSite(b *testing.B) *site {
	data, err := os.Open(os.Getenv("LODESTONE_BENCH_DATA"))
	if err != nil {
		b.Skip("set LODESTONE_BENCH_DATA to an N-Triples file")
	}
	defer data.Close()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/turtle")
		fmt.Fprintf(w, "%s<#it> <http://a.test/seen> %d .", numbers(1, 25), time.Now().UnixNano())
	}))
	b.Cleanup(web.Close)
	s := serve(b, b.TempDir(), web.URL, viewer.Config{})
	request, err := http.NewRequestWithContext(b.Context(), http.MethodPut, s.URL+at("/store", "graph", "http://bench.test/"+filepath.Base(data.Name())), data)
	if err != nil {
		b.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/n-triples")
	reply, err := s.Client().Do(request)
	if err != nil || reply.StatusCode/100 != 2 {
		b.Fatal(reply, err)
	}
	reply.Body.Close()

	s.expect(200, "Watch", "POST", "/watches", at("", "name", "w", "query", "SELECT * { ?s <http://a.test/seen> ?o }")[1:])
	var seeds strings.Builder
	for i := range 500 {
		fmt.Fprintf(&seeds, "a.test/%d+", i)
	}
	for _, job := range []string{"/jobs/1", "/jobs/2"} {
		s.expect(200, "Job", "POST", "/jobs", "depth=0&delay=0s&seeds="+seeds.String())
		s.await(job, "is-done")
	}
	s.await("/watches/w", "up to date")
	return s
}
