// Package publishers plays publishers who list, unlist, share, edit, redirect, fail and recover
// at random, and checks an archive that harvests them as named sources against a plain model.
package publishers

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A page is a sitemap, a document or a redirect.
type page struct {
	status  int
	entries []string // of a sitemap
	version int      // of a document
	target  string   // of a redirect
}

// A Web is a proxy that plays the publishers.
type Web struct {
	// Proxy is its URL.
	Proxy string

	sitemaps, documents, redirects []string

	mu    sync.Mutex
	pages map[string]*page
	asked chan struct{} // closed by the next request
}

// LongSitemap never changes. It lists one document, and over a thousand URLs that robots.txt forbids.
const LongSitemap = "http://long.test/list/all"

// NewWeb starts a Web, which ends with the test.
func NewWeb(t testing.TB) *Web {
	w := &Web{pages: map[string]*page{}}
	add := func(format string, n int) (urls []string) {
		for i := range n {
			url := fmt.Sprintf(format, i%3, i)
			urls, w.pages[url] = append(urls, url), &page{status: http.StatusOK}
		}
		return urls
	}
	w.sitemaps, w.documents, w.redirects = add("http://p%d.test/list/%d", 4), add("http://p%d.test/doc/%d", 12), add("http://p%d.test/name/%d", 3)
	for i, url := range w.redirects {
		w.pages[url].target = w.documents[i]
	}
	for i, url := range slices.Concat(w.documents[3:], w.redirects) {
		listing := w.pages[w.sitemaps[i%len(w.sitemaps)]]
		listing.entries = append(listing.entries, url)
	}
	long := &page{status: http.StatusOK, entries: []string{"http://long.test/doc"}}
	for i := range 1100 {
		long.entries = append(long.entries, fmt.Sprint("http://long.test/closed/", i))
	}
	w.pages[LongSitemap], w.pages[long.entries[0]] = long, &page{status: http.StatusOK}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.Proxy = server.URL
	return w
}

func (w *Web) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.asked != nil {
		close(w.asked)
		w.asked = nil
	}
	switch p := w.pages[r.URL.String()]; {
	case r.URL.Path == "/robots.txt":
		fmt.Fprint(out, "User-agent: *\nDisallow: /closed/\n")
	case p == nil:
		http.NotFound(out, r)
	case p.status != http.StatusOK:
		out.WriteHeader(p.status)
	case p.target != "":
		http.Redirect(out, r, p.target, http.StatusFound)
	case strings.Contains(r.URL.Path, "/list/"):
		out.Header().Set("Content-Type", "application/xml")
		fmt.Fprint(out, `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">`)
		for _, url := range p.entries {
			fmt.Fprintf(out, "<url><loc>%s</loc></url>", url)
		}
		fmt.Fprint(out, "</urlset>")
	default:
		out.Header().Set("Content-Type", "text/turtle")
		fmt.Fprintf(out, `<> <urn:version> "%d" .`, p.version)
	}
}

// AwaitRequest waits for the next request, or for ten seconds.
func (w *Web) AwaitRequest() {
	asked := make(chan struct{})
	w.mu.Lock()
	w.asked = asked
	w.mu.Unlock()
	select {
	case <-asked:
	case <-time.After(10 * time.Second):
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// toggle returns a list without an item if it has that, and otherwise with it.
func toggle(list []string, item string) []string {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(slices.Clone(list), i, i+1)
	}
	return append(slices.Clone(list), item)
}

// change makes one random change.
func (w *Web) change(random *rand.Rand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sitemap, document, redirect := w.pages[pick(random, w.sitemaps)], w.pages[pick(random, w.documents)], w.pages[pick(random, w.redirects)]
	status := pick(random, []int{http.StatusOK, http.StatusOK, http.StatusOK, http.StatusForbidden, http.StatusNotFound})
	switch n := random.IntN(20); {
	case n < 5:
		sitemap.entries = toggle(sitemap.entries, pick(random, slices.Concat(w.documents, w.redirects)))
	case n < 8 && len(sitemap.entries) > 0:
		sitemap.entries = toggle(sitemap.entries, pick(random, sitemap.entries))
	case n < 11:
		document.version++
	case n < 14:
		document.status = status
	case n < 16:
		sitemap.status = status
	case n < 18:
		redirect.target = pick(random, w.documents)
	case n < 19:
		redirect.status = min(status, http.StatusForbidden)
	default:
		sitemap.entries = nil
	}
}
