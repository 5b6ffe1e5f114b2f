package viewer_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/server/viewer"
)

func numbers(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, ":s%d :n %d .\n", i, i)
	}
	return b.String()
}

func TestTheCacheHitsUntilAPredicateThatItReadChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{CacheSize: 1 << 20})
	ask := func(query, status, text string) {
		t.Helper()
		r := s.do("GET", queryPath(query), "")
		if s.expect(r, 200, text); r.header.Get("Cache-Status") != "lodestone; "+status {
			t.Errorf("%s: Cache-Status is %q, want %q", query, r.header.Get("Cache-Status"), status)
		}
	}
	const names = `SELECT ?n { ?s :name ?n }`
	s.put("people", `:a :name "first" .`)
	ask(names, "fwd=miss; stored", "first")
	ask(names, "hit", "first")
	s.put("ages", `:a :age 3 .`)
	s.put("people", `:a :name "first" .`)
	ask(names, "hit", "first")
	s.put("people", `:a :label "gone" .`)
	ask(names, "fwd=stale; stored", `"bindings":[`)
	s.put("people", `:a :name "second" .`)
	ask(names, "fwd=stale; stored", "second")
	ask(`SELECT (RAND() AS ?r) {}`, "fwd=bypass", "")
	ask(`SELECT (RAND() AS ?r) {}`, "fwd=bypass", "")
	s.expect(s.do("GET", "/metrics", ""), 200, "lodestone_cache_hits_total 2\n")
}

func TestAnswersAreTheSameWithAndWithoutTheCache(t *testing.T) {
	t.Parallel()
	queries := []string{
		`SELECT * { ?s :p0 ?o }`, `SELECT * { ?s ?p :n1 }`, `SELECT * { ?s :p0 ?o OPTIONAL { ?o :p1 ?x } }`,
		`SELECT * { ?s :p1 ?o FILTER NOT EXISTS { ?o :p2 ?x } }`, `SELECT * { ?s :p0 ?o MINUS { ?s :p3 ?o } }`,
		`SELECT * { ?s :p2* ?o }`, `SELECT * { :n0 (:p0|^:p1)+ ?o }`, `SELECT * { ?s !:p0 ?o }`, `SELECT ?g { GRAPH ?g {} }`,
		`SELECT ?g { GRAPH ?g { OPTIONAL { ?s :p3 :n0 } } }`, `SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s :p3 ?o } }`,
		`SELECT * { { SELECT ?s { ?s :p1 ?o } } BIND(EXISTS { ?s :p2 ?s } AS ?e) }`, `ASK { GRAPH :d1 {} }`, `SELECT * { ?s :p3? ?s }`,
	}
	cached, plain := newSite(t, viewer.Config{CacheSize: 1 << 20}), newSite(t, viewer.Config{})
	r, hits := rand.New(rand.NewPCG(4, 0)), 0
	for range 120 {
		document, turtle, predicate := r.IntN(4), "", r.IntN(4)
		for range r.IntN(3) {
			turtle += fmt.Sprintf(":n%d :p%d :n%d . ", r.IntN(4), predicate, r.IntN(4))
		}
		cached.put(fmt.Sprint("d", document), turtle)
		plain.put(fmt.Sprint("d", document), turtle)
		for _, query := range queries {
			got, want := cached.do("GET", queryPath(query), "", "Accept", "text/csv"), plain.do("GET", queryPath(query), "", "Accept", "text/csv")
			if got.status != 200 || !slices.Equal(slices.Sorted(strings.Lines(got.body)), slices.Sorted(strings.Lines(want.body))) {
				t.Fatalf("%s (%s):\n got %q\nwant %q", query, got.header.Get("Cache-Status"), got.body, want.body)
			}
			hits += strings.Count(got.header.Get("Cache-Status"), "hit")
		}
	}
	if hits < 200 {
		t.Errorf("only %d hits", hits)
	}
}

func TestAnEntityTagHoldsUntilTheAnswerChanges(t *testing.T) {
	t.Parallel()
	for _, size := range []int64{0, 1 << 20} {
		s, path := newSite(t, viewer.Config{CacheSize: size}), queryPath(`SELECT ?n { ?s :name ?n }`)
		s.put("people", `:a :name "first" .`)
		first := s.do("GET", path, "")
		s.put("ages", `:a :age 3 .`)
		s.expect(s.do("GET", path, "", "If-None-Match", first.header.Get("ETag")), 304, "")
		s.expect(s.do("GET", path, "", "If-None-Match", first.header.Get("ETag"), "Accept", "text/csv"), 200, "first")
		s.put("people", `:a :name "second" .`)
		s.expect(s.do("GET", path, "", "If-None-Match", first.header.Get("ETag")), 200, "second")
		s.expect(s.do("GET", path+"&epoch="+first.header.Get("Lodestone-Epoch"), ""), 200, "first")
		s.expect(s.do("GET", path+"&epoch=1-9999", ""), 400, "the latest is")
	}
}

func TestTimeTravel(t *testing.T) {
	t.Parallel()
	s, path := newSite(t, viewer.Config{CacheSize: 1 << 20}), queryPath(`SELECT ?n { ?s :name ?n }`)
	s.do("PUT", graphPath("d")+"&time=2020-01-01", prefix+`:a :name "old" .`)
	s.do("PUT", graphPath("d")+"&time=2022-01-01", prefix+`:a :name "new" .`)
	s.expect(s.do("GET", path+"&as-of=2021-06-01", ""), 200, "old")
	s.do("PUT", graphPath("d")+"&time=2021-06-01T12:00:00.5Z", prefix+`:a :name "late" .`)
	s.expect(s.do("GET", path+"&as-of=2021-06-01", ""), 200, "late")
	s.expect(s.do("GET", path, "", "Accept-Datetime", "Tue, 01 Jun 2021 12:00:00 GMT"), 200, "late")
	s.expect(s.do("GET", graphPath("d")+"&as-of=2020-12-31", ""), 200, "old")
	s.expect(s.do("GET", graphPath("d")+"&as-of=2019-12-31", ""), 404, "no graph")
	s.expect(s.do("GET", path+"&as-of=yesteryear", ""), 400, "not a time")
	s.expect(s.do("GET", path, ""), 200, "new")
}

func TestClientsQuirksAreTolerated(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{})
	s.put("d", `:a :name "é" .`)
	form := "query=" + url.QueryEscape(prefix+`SELECT ?n { ?s :name ?n }`)
	s.expect(s.do("POST", "/sparql", form, "Content-Type", "application/x-www-form-urlencoded; charset=UTF-8"), 200, "é")
	s.expect(s.do("GET", "/sparql?format=json&output=json&results=json&timeout=30000&default-graph-uri=&"+form, ""), 200, `"bindings"`)
	s.expect(s.do("GET", "/sparql?format=html&"+form, "", "Accept", "text/html,application/xml;q=0.9,*/*;q=0.8"), 200, "<sparql")
	s.expect(s.do("GET", "/sparql?"+form, "", "Accept", "text/csv;q=0.1, text/*"), 200, "?n\n")
	s.expect(s.do("GET", "/sparql?"+form, "", "Accept", "image/png"), 406, "text/csv")
	s.expect(s.do("GET", queryPath(`DESCRIBE :a`), "", "Accept", "application/sparql-results+json"), 200, "é")
	s.expect(s.do("POST", "/sparql", `INSERT DATA { <a:a> <a:b> 1 }`, "Content-Type", "application/sparql-update"), 400, "/store")
	s.expect(s.do("GET", queryPath("SELECT * {\n ?s ?p }"), ""), 400, "line 2, column 8")
	s.expect(s.do("GET", "/sparql", "", "Accept", "application/n-triples"), 200, `void#triples> "1"`)
}

func TestALimitIsAnErrorAndNeverAShortAnswer(t *testing.T) {
	s := newSite(t, viewer.Config{CacheSize: 64 << 20, QueryMemory: 4 << 20})
	s.put("d", numbers(10_001))
	for range 2 {
		r := s.do("GET", queryPath(`SELECT * { ?s :n ?o }`), "", "Accept", "text/csv", "Accept-Encoding", "identity")
		if rows := strings.Count(r.body, "\n") - 1; rows != 10_001 {
			t.Errorf("%d rows", rows)
		}
		s.expect(s.do("GET", queryPath(`SELECT * { ?a :n ?b . ?c :n ?d } ORDER BY ?d ?b`), ""), 507, "memory")
		s.expect(s.do("GET", queryPath(`SELECT (SUM(?b*?d*?f) AS ?n) { ?a :n ?b . ?c :n ?d . ?e :n ?f }`)+"&timeout=50ms", ""), 504, "time limit of 50ms")
	}

	s = newSite(t, viewer.Config{QueryTimeout: time.Second})
	s.put("d", numbers(10_001))
	r := s.do("GET", queryPath(`SELECT ?b { ?a :n ?b . ?c :n ?d . ?e :n ?f }`), "", "Accept", "text/csv")
	if r.status != 200 || r.cut == nil || !strings.Contains(r.body[max(len(r.body)-200, 0):], "incomplete") {
		t.Errorf("a result that timed out in mid-stream gave %d, %v, and ended %q", r.status, r.cut, r.body[max(len(r.body)-200, 0):])
	}
	s.expect(s.do("GET", queryPath(`ASK { :s7 :n 7 }`), ""), 200, "true")
}

func TestAnEmptyAnswerHasHintsAndAFaultyQueryIsABadRequest(t *testing.T) {
	s := newSite(t, viewer.Config{CacheSize: 64 << 20})
	s.put("d", numbers(3))
	empty := queryPath(`SELECT * { ?s :N ?o }`)
	for range 2 {
		if hint := s.do("GET", empty+"&hints=true", "").header.Get("Lodestone-Hint"); !strings.Contains(hint, "but it has") {
			t.Errorf("the hint is %q", hint)
		}
	}
	s.expect(s.do("GET", empty+"&explain=true", ""), 200, "Hint: The data has no predicate")
	s.expect(s.do("GET", queryPath(`ASK { FILTER(:nothing(1)) }`), ""), 400, "is not known")
}

func TestAQueryStopsWhenItsClientLeaves(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{MaxQueries: 1, QueryTimeout: time.Hour})
	s.put("d", numbers(10_001))
	impatient := http.Client{Timeout: 200 * time.Millisecond}
	if r, err := impatient.Get(s.URL + queryPath(`SELECT (SUM(?b*?d*?f) AS ?n) { ?a :n ?b . ?c :n ?d . ?e :n ?f }`)); err == nil {
		t.Fatalf("it was answered: %v", r.Body.Close())
	}
	s.expect(s.do("GET", queryPath(`ASK {}`), ""), 200, "true") // which needs the only slot
}

// BenchmarkCachedAnswer reports the rate of a cached answer as a share of that of /healthz.
func BenchmarkCachedAnswer(b *testing.B) {
	s := newSite(b, viewer.Config{CacheSize: 1 << 20})
	s.put("d", numbers(1000))
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16, DisableCompression: true}}
	measure := func(path string) time.Duration {
		start := time.Now()
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				for range 250 {
					r, err := client.Get(s.URL + path)
					if err != nil || r.StatusCode != http.StatusOK {
						b.Error(r, err)
						return
					}
					_, _ = io.Copy(io.Discard, r.Body)
					r.Body.Close()
				}
			})
		}
		group.Wait()
		return time.Since(start)
	}
	var health, cached time.Duration
	for b.Loop() {
		health += measure("/healthz")
		cached += measure(queryPath(`SELECT * { ?s :n ?n FILTER(?n < 20) }`))
	}
	b.ReportMetric(float64(health)/float64(cached), "x-healthz")
}
