//go:build linux

package endurance_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var soak = flag.Duration("soak", 3*time.Second, "how long TestSoak lasts; from 5m on, it also judges the server's growth")

func TestSoak(t *testing.T) {
	t.Parallel()
	const queryClients = 64
	w := newWorld(t)
	s := confines{}.serve(t, w.flags("--shards", "2", "--cache-size", "4MiB")...) // a cache that is soon full
	w.begin(t, s)
	w.carriesOn(t, s)

	running, stop := context.WithTimeout(t.Context(), *soak)
	defer stop()
	var clients sync.WaitGroup
	repeat := func(pause time.Duration, act func() error) {
		clients.Go(func() {
			for {
				if err := act(); err != nil {
					t.Error(err)
					stop()
				}
				select {
				case <-time.After(pause/2 + rand.N(pause)):
				case <-running.Done():
					return
				}
			}
		})
	}
	ctx := t.Context()
	for _, d := range w.pushed {
		repeat(250*time.Millisecond, func() error { return w.push(ctx, s, d) })
	}
	repeat(time.Minute, func() error { return w.push(ctx, s, w.large) })
	var events follower
	repeat(time.Second, func() error {
		feed, _, err := s.do(ctx, "GET", fmt.Sprint("/api/watches/versions/events?after=", events.last), "")
		if err != nil {
			return err
		}
		return events.read(w, strings.NewReader(feed))
	})
	var answers atomic.Int64
	for i := range queryClients {
		s := &server{url: s.url, client: &http.Client{Transport: new(http.Transport), Timeout: patience}} // a connection each, all along
		defer s.client.CloseIdleConnections()
		repeat(500*time.Millisecond, func() error {
			answers.Add(1)
			if i%2 == 0 {
				return w.verifyAck(ctx, s, w.anyAck())
			}
			return w.verify(ctx, s, []string{"", "urn:pushed", "http://host1", "http://host2"}[i/2%4])
		})
	}
	var samples []usage
	repeat(*soak/200, func() error {
		u, err := s.usage(ctx)
		samples = append(samples, u)
		return err
	})
	clients.Wait()

	w.verifyWatch(t, s, &events)
	s.stop(t)
	w.verifyFolder(t)
	t.Logf("%d answers, %d pushes, %d versions of a crawled document, %d events; the server took %v of CPU time", answers.Load(), len(w.acks),
		w.known[w.crawled[0].name], events.last, (s.ProcessState.UserTime() + s.ProcessState.SystemTime()).Round(time.Second))
	if *soak >= 5*time.Minute && !t.Failed() {
		expectFlat(t, samples)
	}
}

func (w *world) anyAck() ack {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.acks[rand.N(len(w.acks))]
}

var gauges = [...]string{"go_goroutines", "process_open_fds", "go_memstats_heap_inuse_bytes", "RssAnon"}

// A usage has the value of each of the gauges.
type usage [len(gauges)]float64

func (s *server) usage(ctx context.Context) (u usage, err error) {
	metrics, _, err := s.do(ctx, "GET", "/metrics", "")
	if err != nil {
		return u, err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid))
	for i := 0; err == nil && i < len(gauges); i++ {
		found := regexp.MustCompile(`(?m)^` + gauges[i] + `:?\s+(\S+)`).FindStringSubmatch(metrics + string(status))
		if found == nil {
			return u, fmt.Errorf("the server does not report %s", gauges[i])
		}
		u[i], err = strconv.ParseFloat(found[1], 64)
	}
	return u, err
}

// expectFlat compares the median of the last quarter with that of the second, when the caches are full.
func expectFlat(t *testing.T, samples []usage) {
	for i, name := range gauges {
		var medians []float64
		for quarter := range slices.Chunk(samples[len(samples)%4:], len(samples)/4) {
			var values []float64
			for _, u := range quarter {
				values = append(values, u[i])
			}
			slices.Sort(values)
			medians = append(medians, values[len(values)/2])
		}
		if t.Logf("%s, by quarter: %.0f", name, medians); medians[3] > 1.2*medians[1] {
			t.Errorf("%s grows", name)
		}
	}
}
