// Package testweb generates webs whose whole content is known, from a seed, for
// tests and benchmarks of the crawler. A web is the handler of a proxy for hosts
// with .test names, and it notes every breach of manners.
package testweb

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Web is a generated web.
type Web struct {
	Seeds []string
	// Triples holds, as lines of N-Triples, all that a crawl from the seeds can reach and may fetch.
	Triples []string
	// URLs counts the pages, and RDF those of them that are RDF documents.
	URLs, RDF int

	random *rand.Rand
	pages  map[string]http.HandlerFunc
	hosts  map[string]*host

	mu       sync.Mutex
	breaches []string
}

// forbidden is the folder that every host's robots.txt disallows.
const forbidden = "/private/"

// A host has a temper, and keeps the time at which it may next be asked.
type host struct {
	delay     time.Duration
	latency   time.Duration
	flaky     bool // every third URL fails once
	throttles bool // its third request gets a 429
	dead      bool

	requests  int
	busy      bool
	notBefore time.Time
	failed    map[string]bool
}

func newWeb(seed uint64) *Web {
	return &Web{random: rand.New(rand.NewPCG(seed, 0)), pages: make(map[string]http.HandlerFunc), hosts: make(map[string]*host)}
}

// addHost adds a host that must be left alone for delay after each reply, and returns its origin.
func (w *Web) addHost(h *host, robots string) string {
	name := fmt.Sprintf("%s%d.test", w.word(), len(w.hosts))
	w.hosts[name], h.failed = h, make(map[string]bool)
	origin := "http://" + name
	w.pages[origin+"/robots.txt"] = text("text/plain", "User-agent: *\nDisallow: "+forbidden+"\n"+strings.ReplaceAll(robots, "ORIGIN", origin))
	return origin
}

func (w *Web) add(url string, page http.HandlerFunc) {
	w.pages[url] = page
	w.URLs++
}

// word returns a made-up word, which says nothing about what a URL holds.
func (w *Web) word() string {
	const consonants, vowels = "bfghjkmpqwxz", "aeiou"
	var b strings.Builder
	for range 3 {
		b.WriteByte(consonants[w.random.IntN(len(consonants))])
		b.WriteByte(vowels[w.random.IntN(len(vowels))])
	}
	return b.String()
}

func text(mediaType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", mediaType)
		_, _ = io.WriteString(w, body)
	}
}

func htmlPage(body string, links ...string) http.HandlerFunc {
	for _, link := range links {
		body += `<a href="` + link + `">more</a>` + "\n"
	}
	return text("text/html", "<!DOCTYPE html>\n<title>A page</title>\n"+body)
}

func sitemap(urls []string) http.HandlerFunc {
	return text("application/xml", `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>`+
		strings.Join(urls, "</loc></url>\n<url><loc>")+"</loc></url></urlset>")
}

// Breaches describes each forbidden request, and each that came before its host's delay was over.
func (w *Web) Breaches() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.breaches)
}

func (w *Web) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	url, h := "http://"+r.Host+r.URL.Path, w.hosts[r.Host]
	if h == nil {
		http.Error(out, "no such host", http.StatusBadGateway)
		return
	}
	status := w.arrive(h, url, strings.HasPrefix(r.URL.Path, forbidden))
	time.Sleep(h.latency)
	w.leave(h, status) // before the reply, which the crawler's delay can only start after
	switch page := w.pages[url]; {
	case status != http.StatusOK:
		if status == http.StatusTooManyRequests {
			out.Header().Set("Retry-After", "1")
		}
		out.WriteHeader(status)
	case page == nil:
		http.NotFound(out, r)
	default:
		page(out, r)
	}
}

func (w *Web) arrive(h *host, url string, isForbidden bool) (status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if early := time.Until(h.notBefore); early > 0 || h.busy {
		w.breaches = append(w.breaches, fmt.Sprintf("%s was asked for %s early, or beside another", url, early))
	}
	if isForbidden {
		w.breaches = append(w.breaches, url+" is forbidden")
	}
	h.busy, h.requests = true, h.requests+1
	switch {
	case h.dead:
		return http.StatusServiceUnavailable
	case h.throttles && h.requests == 3:
		return http.StatusTooManyRequests
	case h.flaky && h.requests%3 == 0 && !h.failed[url]:
		h.failed[url] = true
		return http.StatusBadGateway
	}
	return http.StatusOK
}

func (w *Web) leave(h *host, status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wait := h.delay
	if status == http.StatusTooManyRequests {
		wait = max(wait, time.Second)
	}
	h.busy, h.notBefore = false, time.Now().Add(wait)
}
