package crawl_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/testing/testweb"
	"github.com/lodestone/lodestone/rdf"
)

func archiveFor(t testing.TB, s server) *fixture {
	return openArchive(t, t.TempDir(), proxied(s.URL, s.dial))
}

func TestAGeneratedWebIsCrawledWholeAndPolitely(t *testing.T) {
	simulate(t, func(t *testing.T) {
		const delay = 20 * time.Millisecond
		w := testweb.Mixed(1, 100, delay)
		a, s := archiveFor(t, inMemory(t, w)), spec(30, w.Seeds...)
		s.Delay, s.Scope, s.Sitemaps, s.FollowEndpoints = crawl.Duration(delay), crawl.ScopeAny, crawl.SitemapsAlways, true
		a.crawl(s)

		var got []string
		check(t, a.Store.Now().Triples(t.Context(), nil, func(q rdf.Quad) error {
			got = append(got, q.String())
			return nil
		}))
		slices.Sort(got)
		want := slices.Compact(slices.Sorted(slices.Values(w.Triples)))
		for _, line := range want {
			if _, found := slices.BinarySearch(got, line); !found {
				t.Fatalf("it has %d of %d triples, and lacks %s", len(got), len(want), line)
			}
		}
		equal(t, "triples", len(got), len(want))
		if breaches := w.Breaches(); len(breaches) > 0 {
			t.Error(strings.Join(breaches, "\n"))
		}
	})
}

// BenchmarkFocus reports how many times as many RDF documents the focused frontier
// finds as breadth-first order does, on five webs of 20,000 URLs with 200 documents.
func BenchmarkFocus(b *testing.B) {
	for _, budget := range []int64{500, 1000, 2000} {
		b.Run(fmt.Sprint("budget=", budget), func(b *testing.B) {
			found := map[bool]int64{}
			for b.Loop() {
				for seed := range uint64(5) {
					for _, breadthFirst := range []bool{false, true} {
						w := testweb.Sparse(seed, 100, 20_000)
						s := spec(20, w.Seeds...)
						s.MaxPages, s.BreadthFirst = budget, breadthFirst
						found[breadthFirst] += archiveFor(b, onLoopback(b, w)).crawl(s).Documents
					}
				}
			}
			b.ReportMetric(float64(found[false])/float64(5*b.N), "focused")
			b.ReportMetric(float64(found[true])/float64(5*b.N), "breadth-first")
			b.ReportMetric(float64(found[false])/float64(found[true]), "x-breadth-first")
		})
	}
}
