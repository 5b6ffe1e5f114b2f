package crawl_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/crawler"
)

// BenchmarkSmallDocuments crawls b.N linked documents of 22 triples, with every
// step durable. The server runs in the same process, and shares its processors.
func BenchmarkSmallDocuments(b *testing.B) {
	for _, hosts := range []int{1, 16} {
		b.Run(fmt.Sprint("hosts=", hosts), func(b *testing.B) {
			a := newLoopbackArchive(b)
			id := a.submit(tree(a.web, b.N, hosts, 20))
			w, err := crawler.NewWorker(a.Archive, a.opts)
			check(b, err)
			b.ResetTimer()
			check(b, w.RunJob(b.Context(), id))
			b.StopTimer()
			equal(b, "documents", a.status(id).Documents, int64(b.N))
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "docs/s")
		})
	}
}

// BenchmarkPoliteRate reports what part of the rate that a 1 s delay allows is
// reached on 1,000 hosts, from the first request to the last.
func BenchmarkPoliteRate(b *testing.B) {
	const hosts, pages = 1000, 20
	for b.Loop() {
		a := newLoopbackArchive(b)
		s := spec(0)
		s.Delay = crawl.Duration(time.Second)
		for h := range hosts {
			a.data(fmt.Sprintf("http://h%d.test/d*", h))
			for p := range pages {
				s.Seeds = append(s.Seeds, fmt.Sprintf("http://h%d.test/d%d", h, p))
			}
		}
		equal(b, "documents", a.crawl(s).Documents, hosts*pages)
		requests := a.asked("http://")
		// With robots.txt, each host has one delay for each page.
		b.ReportMetric(100*pages/requests[len(requests)-1].time.Sub(requests[0].time).Seconds(), "%polite")
	}
}
