//go:build unix

package cluster_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const quadsPerPage = 8

// A web is a proxy that plays any number of .test hosts. Page n of a host links
// to its next few pages, so it
// goes on until end is called.
type web struct {
	url     string
	latency time.Duration

	mu       sync.Mutex
	last     map[string]int // by host, once the web has an end
	highest  map[string]int
	arrivals map[string][]time.Time
}

func newWeb(t testing.TB, latency time.Duration) *web {
	w := &web{latency: latency, highest: map[string]int{}, arrivals: map[string][]time.Time{}}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func seeds(group string, hosts int) (urls []string) {
	for i := range hosts {
		urls = append(urls, fmt.Sprintf("http://%s%d.test/1", group, i))
	}
	return urls
}

func (w *web) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	var n int
	_, notPage := fmt.Sscanf(r.URL.Path, "/%d", &n)
	w.mu.Lock()
	w.arrivals[r.Host], w.highest[r.Host] = append(w.arrivals[r.Host], time.Now()), max(w.highest[r.Host], n)
	last := math.MaxInt
	if w.last != nil {
		last = w.last[r.Host]
	}
	w.mu.Unlock()
	time.Sleep(w.latency)
	if notPage != nil {
		http.NotFound(rw, r)
		return
	}
	rw.Header().Set("Content-Type", "text/turtle")
	for i := range quadsPerPage {
		fmt.Fprintf(rw, "<#thing%d> <urn:says> \"%s %d %d\" .\n", i, r.Host, n, i)
	}
	fmt.Fprintf(rw, "<> <urn:has> [ <urn:number> %d ] .\n", n)
	for _, next := range []int{n + 1, n + 2, n + 3} {
		if next <= last {
			fmt.Fprintf(rw, "<> <urn:next> </%d> .\n", next)
		}
	}
}

// end leaves the web with the pages that have been linked to so far.
func (w *web) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last = map[string]int{}
	for host, n := range w.highest {
		w.last[host] = n + 3
	}
}

// pages counts those of a group's hosts, once the web has an end.
func (w *web) pages(group string) (pages int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for host, n := range w.last {
		if strings.HasPrefix(host, group) {
			pages += int64(n)
		}
	}
	return pages
}

// requests returns when the hosts of a group were asked, in order.
func (w *web) requests(group string) (times []time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for host, arrivals := range w.arrivals {
		if strings.HasPrefix(host, group) {
			times = append(times, arrivals...)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// awaitAll waits until so many hosts of a group have each been asked twice more.
func (w *web) awaitAll(t testing.TB, group string, hosts int) {
	t.Helper()
	start := time.Now()
	await(t, "every host is being crawled", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		busy := 0
		for host, arrivals := range w.arrivals {
			if n := len(arrivals); strings.HasPrefix(host, group) && n >= 2 && arrivals[n-2].After(start) {
				busy++
			}
		}
		return busy == hosts
	})
}

func (w *web) checkDelay(t testing.TB, delay time.Duration) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	for host, arrivals := range w.arrivals {
		for i := 1; i < len(arrivals); i++ {
			if gap := arrivals[i].Sub(arrivals[i-1]); gap < delay {
				t.Errorf("%s was asked again after %v, at %s", host, gap, arrivals[i].Format(time.StampMilli))
			}
		}
	}
}
