// Package polite fetches without burdening a site: one request to a host at a time,
// spaced by its delay, within its robots.txt, and backing off when it is overloaded.
package polite

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/warc"
)

// Hosts holds the clock and the robots.txt of each host that a process talks
// to. Every request goes through it, whichever job it is for.
type Hosts struct {
	// LoadRobots and SaveRobots, if set, keep robots.txt files beyond this process.
	LoadRobots func(ctx context.Context, origin string) (frontierdb.RobotsFile, error)
	SaveRobots func(frontierdb.RobotsFile)
	// Archive, if set, keeps the exchanges that no caller gets: robots.txt, and
	// replies that were asked for again.
	Archive func(*warc.Capture)

	mu    sync.Mutex
	hosts map[string]*Host
	swept time.Time
}

// A Host is one host's state.
type Host struct {
	name    string
	holders int // guarded by Hosts.mu

	turn       chan struct{} // held through a request and the wait before it
	robotsTurn chan struct{} // held while robots.txt is looked up or fetched
	sites      map[string]*site

	mu sync.Mutex
	savedState
	failures     int // failures in a row
	failingSince time.Time
	lastFailure  error
	downFor      *Policy // the job that has given up on the host
	downUntil    time.Time
}

// savedState is what outlives a lease of the host.
type savedState struct {
	// Last is when the last request ended, and Gap the wait that it asked for.
	Last time.Time     `json:"last,omitzero"`
	Gap  time.Duration `json:"gap,omitempty"`
	// Paused is the end of a Retry-After.
	Paused time.Time `json:"paused,omitzero"`
	// Penalty is added to the delay while the host is under strain.
	Penalty time.Duration `json:"penalty,omitempty"`
	// Narrow is set if the host fails on an Accept header with several types.
	Narrow bool `json:"narrow,omitempty"`
	// Wildcard is set if it fails on any type at all, and NeedsHTML if its pages come only when HTML is asked for.
	Wildcard  bool `json:"wildcard,omitempty"`
	NeedsHTML bool `json:"needs_html,omitempty"`
	// Each counts the times in a row that asking again that way did not help.
	NarrowMisses int `json:"narrow_misses,omitempty"`
	RDFMisses    int `json:"rdf_misses,omitempty"`
	HTMLMisses   int `json:"html_misses,omitempty"`
	// HidesRDF is set once the host has sent RDF only when asked for nothing else.
	HidesRDF bool `json:"hides_rdf,omitempty"`
}

// Hold returns a host's state, which stays in memory until release is called.
func (hs *Hosts) Hold(name string) (h *Host, release func()) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h = hs.hosts[name]
	if h == nil {
		hs.sweep()
		h = &Host{name: name, turn: make(chan struct{}, 1), robotsTurn: make(chan struct{}, 1), sites: map[string]*site{}}
		hs.hosts[name] = h
	}
	h.holders++
	return h, func() {
		hs.mu.Lock()
		defer hs.mu.Unlock()
		h.holders--
	}
}

// sweep forgets the hosts that nobody holds or has to wait for.
func (hs *Hosts) sweep() {
	const linger = 10 * time.Second
	if hs.hosts == nil {
		hs.hosts = map[string]*Host{}
	}
	if time.Since(hs.swept) < linger {
		return
	}
	hs.swept = time.Now()
	for name, h := range hs.hosts {
		if h.holders == 0 && time.Since(h.Ready(0)) > linger {
			delete(hs.hosts, name)
		}
	}
}

// Restore takes over the state that the last holder of the host's lease saved.
func (h *Host) Restore(l frontierdb.Lease) {
	var m savedState
	_ = json.Unmarshal([]byte(l.Politeness), &m) // a new host has none
	if now := time.Now(); l.Abandoned || m.Last.After(now) {
		m.Last = now
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.Last.After(m.Last) {
		m.Last, m.Gap = h.Last, h.Gap
	}
	if h.Paused.After(m.Paused) {
		m.Paused = h.Paused
	}
	h.savedState = m
}

// Save returns the state for the next holder of the host's lease.
func (h *Host) Save() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	text, _ := json.Marshal(h.savedState) // it fails only for a year past 9999
	return string(text)
}

// Ready returns when the next request may start, if it asks for the given delay.
func (h *Host) Ready(delay time.Duration) time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	ready := h.Last.Add(max(delay, h.Gap) + h.Penalty)
	if h.Paused.After(ready) {
		return h.Paused
	}
	return ready
}

// Unavailable returns why a job should not wait for the host at all, or nil.
func (h *Host) Unavailable(p *Policy) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Until(h.Paused) > p.MaxWait {
		return fmt.Errorf("the host asked not to be disturbed until %s, which is more than %v away", h.Paused.UTC().Format(time.RFC3339), p.MaxWait)
	}
	if h.downFor == p && time.Now().Before(h.downUntil) {
		return fmt.Errorf("not tried, because the host keeps failing: %w", h.lastFailure)
	}
	return nil
}

const (
	firstPenalty = 250 * time.Millisecond
	longestPause = 24 * time.Hour
	// longestGap bounds how long one job's delay makes another job wait.
	longestGap = 10 * time.Second
	// downtime is how long a host that keeps failing is left alone.
	downtime = time.Minute
)

// finished sets the clock after a request. strain is why it suggests that the
// host, and not just one URL, is in trouble.
func (h *Host) finished(p *Policy, gap time.Duration, started time.Time, pause time.Duration, strain error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	h.Last, h.Gap = now, min(gap, longestGap)
	if pause > 0 {
		h.Paused = now.Add(min(pause, longestPause))
	}
	if strain == nil {
		h.failures, h.Penalty = 0, h.Penalty*2/3
		if h.Penalty < 10*time.Millisecond {
			h.Penalty = 0
		}
		return
	}
	h.Penalty = min(max(2*h.Penalty, firstPenalty), max(2*time.Second, 4*gap))
	h.failures++
	if h.failures == 1 {
		h.failingSince = started
	}
	if failing := now.Sub(h.failingSince); h.failures >= 8 && failing >= 20*time.Second || h.failures >= 3 && failing >= time.Minute {
		h.lastFailure, h.downFor, h.downUntil = strain, p, now.Add(downtime)
	}
}

// RetryAfter returns the wait that a 429 or a 503 asks for, or 0.
func RetryAfter(status int, header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if value == "" || status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
		return 0
	}
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longestPause.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The server's own clock, if it gives it, is the one that the date goes by.
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return max(0, until.Sub(date))
	}
	return max(0, time.Until(until))
}
