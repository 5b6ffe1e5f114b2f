//go:build unix

package cluster_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const quadsPerPage, leap = 8, 5

// A web is a proxy that plays any number of .test hosts. Page n of a host links
// to its next few pages, so it goes on until end is called.
type web struct {
	url     string
	latency time.Duration
	// ring, if it is set before the first request, has page n of each of that many hosts of a group link to page n+leap of the next.
	ring int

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
	last, neighbour := math.MaxInt, w.neighbour(r.Host)
	if w.last != nil {
		if last = w.last[r.Host]; n+leap > w.last[neighbour] {
			neighbour = ""
		}
	} else if neighbour != "" {
		w.highest[neighbour] = max(w.highest[neighbour], n+leap-3)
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
	if neighbour != "" {
		fmt.Fprintf(rw, "<> <urn:across> <http://%s/%d> .\n", neighbour, n+leap)
	}
	for _, next := range []int{n + 1, n + 2, n + 3} {
		if next <= last {
			fmt.Fprintf(rw, "<> <urn:next> </%d> .\n", next)
		}
	}
}

func (w *web) neighbour(host string) string {
	group := strings.TrimRight(strings.TrimSuffix(host, ".test"), "0123456789")
	i, err := strconv.Atoi(strings.TrimSuffix(host[len(group):], ".test"))
	if err != nil || w.ring == 0 {
		return ""
	}
	return fmt.Sprintf("%s%d.test", group, (i+1)%w.ring)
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
