//go:build unix

package crawl_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"
)

// processorTime returns what this process has used, and those of its children that have ended.
func processorTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkRecipeCost reports by what percentage recipes lengthen a crawl of small
// documents with no delay, in processor time (the scripts' included) and on the
// clock, as medians of interleaved runs. Each recipe keeps every document.
func BenchmarkRecipeCost(b *testing.B) {
	const documents, rounds = 3000, 5
	recipes := [][2]string{
		{"none", ""},
		{"script", `
def visit(link):
    return "/private/" not in link.url
def filter(doc):
    if "document" in doc.text():
        reason("mentions a document")
        return True
    return False
def batch(doc):
    return [(iri(doc.url), iri("http://terms.test/mentions"), doc.text().count("document"))]
`},
		{"keywords", `keywords = ["document"]`},
		{"ask", `keep_if = "ASK { ?s <http://terms.test/child> ?o }"`},
	}
	for b.Loop() {
		ratios := map[string][]float64{}
		for range rounds {
			var plainTime, plainClock time.Duration
			for _, r := range recipes {
				a := newLoopbackArchive(b)
				id := a.submit(with(r[1], tree(a.web, documents, 16, 20)))
				used, start := processorTime(), time.Now()
				stop := a.serve()
				for !a.status(id).State.Ended() {
					time.Sleep(10 * time.Millisecond)
				}
				stop()
				used, clock := processorTime()-used, time.Since(start)
				equal(b, "documents", a.status(id).Documents, documents)
				if r[1] == "" {
					plainTime, plainClock = used, clock
					continue
				}
				ratios["%cpu-"+r[0]] = append(ratios["%cpu-"+r[0]], used.Seconds()/plainTime.Seconds())
				ratios["%clock-"+r[0]] = append(ratios["%clock-"+r[0]], clock.Seconds()/plainClock.Seconds())
			}
		}
		for unit, values := range ratios {
			b.ReportMetric(100*(median(values)-1), unit)
		}
	}
}

// BenchmarkRecipeSwap gives a running crawl another recipe again and again, and
// reports its rate in the second after a swap as a percentage of that in the second
// before, as the median of the swaps. It fails if a capture is lost or doubled.
func BenchmarkRecipeSwap(b *testing.B) {
	const documents, swaps = 40_000, 5
	for _, workers := range []int{1, 3} {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			for b.Loop() {
				a := newLoopbackArchive(b)
				s := with(stamping(1), tree(a.web, documents, 16, 20))
				if workers == 1 {
					a.serve()
				} else {
					a.cluster(workers)
				}
				id := a.submit(s)
				rate := func() float64 {
					start, before := time.Now(), a.status(id).Documents
					time.Sleep(time.Second)
					return float64(a.status(id).Documents-before) / time.Since(start).Seconds()
				}
				await(b, "the crawl has got going", func() bool { return a.status(id).Documents > 1000 })
				var ratios []float64
				for version := int64(2); len(ratios) < swaps; version++ {
					before, swapped := rate(), make(chan error)
					go func() { _, err := a.jobs.SetRecipe(b.Context(), id, stamping(version)); swapped <- err }()
					after := rate()
					if check(b, <-swapped); a.status(id).Documents == documents && len(ratios) > 0 {
						break
					}
					ratios = append(ratios, after/before)
				}
				await(b, "the job ends", func() bool { return a.status(id).State.Ended() })
				b.Logf("rates %.2f; documents by recipe %v", ratios, a.checkStamps(documents))
				b.ReportMetric(100*median(ratios), "%rate")
			}
		})
	}
}
