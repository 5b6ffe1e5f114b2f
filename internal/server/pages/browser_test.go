package pages_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lodestone/lodestone/internal/cli/demo"
	"github.com/lodestone/lodestone/internal/server/viewer"
)

func (b *browser) crawl(seed string, depth int) {
	b.t.Helper()
	b.open("/")
	b.enter("[name=seeds]", seed)
	b.enter("[name=depth]", strconv.Itoa(depth))
	b.eval("document.querySelector('[name=scope]').value = 'any'")
	b.click("#crawl summary")
	b.enter("[name=delay]", "10ms")
	b.click("#crawl button")
}

func (b *browser) run() {
	b.do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

func TestFromAURLToAnAnswerAndItsSource(t *testing.T) {
	t.Parallel()
	web, err := demo.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()
	s := serve(t, t.TempDir(), web.Proxy, viewer.Config{CacheSize: 1 << 20})
	b := browse(t, s.URL)

	b.open("/")
	b.sees("h1", "The archive is empty")
	b.audit("empty")
	b.crawl(demo.Seed, demo.Depth)
	b.sees("h1 .tag", "done")
	b.sees("#entries tr", "robots.txt")
	b.audit("job")
	b.enter("[name=q]", "STATIONS"+kb.Enter)
	b.until("document.querySelectorAll('#entries tbody tr').length == 1")
	b.click("#entries a[href$=problems]")
	b.sees("#problems li:has(pre)", "rejected")
	b.audit("capture")

	// The editor marks a mistake, and completes a predicate together with its prefix.
	s.await("/", "Up to date")
	b.open("/query")
	b.until("document.querySelector('#completions[data-ready]')")
	b.enter("#text", "SELECT ?v ?alert { ?v oops ?alert }")
	b.sees(".editor .wrong", "oops")
	b.enter("#text", "SELECT ?v ?alert { ?v aler")
	b.sees("#completions li", "volcano:alert")
	b.audit("completion")
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(" ?alert }"))
	b.run()
	b.sees("#count", "3 rows")
	b.sees(".rows td", "yellow")
	b.run()
	b.sees("#count", "from the cache")
	b.sees("#history a", "volcano:alert")
	shared := b.eval("location.pathname + location.search")
	b.click("[name=plan]")
	b.sees("#plan", "alert")

	b.click(".rows .why")
	b.sees("dialog[open] .trail .seed", demo.Seed)
	b.sees("dialog[open] .trail .major", "observatory.test/alerts.ttl")
	b.until("document.querySelector('dialog .trail .reasons dd')")
	b.do(chromedp.KeyEvent(kb.Escape))

	b.click("#result a[href^='/watches']")
	b.enter("[name=name]", "alerts"+kb.Enter)
	b.sees("#feed .added", "yellow")

	// A second crawl finds another alert, which the open feed shows by itself.
	s.expect(200, "Job 2", "POST", "/jobs", "seeds=observatory.test/alerts.ttl&depth=0&delay=10ms")
	b.sees("#feed .added", "orange")
	b.sees("#feed .removed", "green")
	b.audit("watch")

	s.await("/", "Up to date")
	b.open(shared)
	b.sees(".rows td", "orange")
	b.eval("document.querySelector('#travel').focus()")
	b.do(chromedp.KeyEvent(kb.ArrowLeft))
	b.sees("#count", "as of")
	b.until("document.querySelectorAll('.rows tbody tr').length == 3 && !document.querySelector('.rows').textContent.includes('orange')")
	b.enter("#as-of", "2001-01-01"+kb.Enter)
	b.sees("#count", "0 rows")

	b.open(at("/query", "query", demo.Query))
	b.audit("query")
	b.click(".rows .why")
	b.sees("dialog[open] .outcome", "?volcano")
	b.audit("why")

	b.open("/browse")
	b.audit("browse")
	b.enter("[name=q]", "cinder"+kb.Enter)
	b.sees(".matches li", "Cinder Peak")
	b.audit("search")
	b.click(".matches a[href$=cinder-peak]")
	b.sees(".ended", "green")
	b.audit("resource")
	b.click(".ended .sources a")
	b.sees("h2", "2 versions")
	b.audit("document")
	b.click("#compare")
	b.sees(".diff .removed", "green")
	b.sees(".diff .added", "orange")
	b.audit("diff")

	s.await("/trends", "Up to date")
	for name, path := range map[string]string{"home": "/", "jobs": "/jobs", "watches": "/watches", "trends": "/trends", "status": "/status"} {
		b.open(path)
		b.until("!document.querySelector('#failure')")
		b.audit(name)
	}
}

func TestSteeringAJobWithTheToken(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/flaky" && !mended.Load() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "text/turtle")
		fmt.Fprint(w, "<#it> <http://a.test/p> 1 .")
	}))
	defer web.Close()
	s := serve(t, t.TempDir(), web.URL, viewer.Config{Access: viewer.Access{Token: "sesame"}})
	b := browse(t, s.URL)

	b.open("/jobs")
	b.enter("[name=seeds]", "a.test/fine a.test/flaky")
	b.enter("[name=depth]", "0")
	b.click("#crawl summary")
	b.enter("[name=delay]", "1ms")
	b.enter("[name=token]", "sesame"+kb.Enter)
	b.sees("h1 .tag", "done")
	mended.Store(true)
	b.click("[value=retry]")
	b.sees(".legend li", "stored 2")

	s.expect(200, "Job 2", "POST", "/jobs", "seeds=a.test/fine&every=24h&token=sesame")
	b.open("/jobs/2")
	b.click("[value=pause]")
	b.sees("h1 .tag", "paused")
	b.click("[value=resume]")
	b.until("document.querySelector('[value=pause]')")
	b.eval("window.confirm = () => true")
	b.click("[value=cancel]")
	b.sees("h1 .tag", "cancelled")
}

func TestCrawledMarkupStaysInert(t *testing.T) {
	t.Parallel()
	const markup = `"'></title></textarea></pre><img id=planted src=x onerror=window.planted=1><script>window.planted=1</script>`
	const odd = "http://a.test/x'onclick='window.planted=1'&lt;b&gt;"
	var visits atomic.Int64
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/data" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/turtle")
		w.Header().Set("X-Note", markup)
		fmt.Fprintf(w, `<%[1]s> a <javascript:window.planted=1>, <%[1]s/Class> ; <http://www.w3.org/2000/01/rdf-schema#label> %[2]q ;
			<javascript:window.planted=2> <data:text/html,planted>, "v"^^<javascript:window.planted=3>, %[3]q ; <http://a.test/same> <%[1]s> .
			<http://a.test/\u003Cimg\u0020id=planted\u003E> <http://a.test/p> <%[1]s> .
			<%[1]s> <http://a.test/p> %[4]s .`+"\n", odd, markup, fmt.Sprint(markup, visits.Add(1)), markup)
	}))
	defer web.Close()
	s := serve(t, t.TempDir(), web.URL, viewer.Config{})
	b := browse(t, s.URL)
	const everything = "SELECT * { ?s ?p ?o } # " + markup
	s.expect(200, "inert", "POST", "/watches", at("", "name", "inert", "query", everything)[1:])
	for _, job := range []string{"/jobs/1", "/jobs/2"} {
		s.expect(200, "Job", "POST", "/jobs", at("", "seeds", "http://a.test/data\n"+odd, "depth", "0", "delay", "1ms")[1:])
		s.await(job, "is-done")
	}
	s.await("/", "Up to date")

	// Each page must show the planted text, as text.
	for _, page := range [][2]string{
		{"/", "javascript:window.planted"}, {"/jobs/1", "onclick="}, {at("/jobs/1", "q", markup, "host", markup), "No URL matches"},
		{"/browse", "javascript:window.planted"}, {at("/browse", "q", markup), markup}, {at("/resource", "iri", odd), markup},
		{at("/resource", "iri", "javascript:window.planted=1"), markup}, {at("/resource", "iri", markup), markup},
		{at("/document", "iri", "http://a.test/data"), markup}, {at("/document", "iri", markup), markup},
		{at("/document/diff", "iri", "http://a.test/data"), markup}, {at("/document/diff", "iri", markup), markup},
		{"/watches/inert", markup + "2"}, {at("/watches", "query", markup), markup}, {"/trends", "javascript:window.planted"},
		{at("/query", "query", markup, "as-of", markup), markup}, {at("/query", "query", everything), markup + "2"},
	} {
		b.open(page[0])
		b.sees("main", page[1])
		b.check(page[0])
	}
	b.enter("#text", "SELECT * { ?s rdfs:label ?o }")
	b.run()
	b.sees("#count", "1 row")
	b.click(".rows .why")
	b.sees("dialog .stated", markup)
	b.check("why")
	b.open(b.eval("document.querySelector('dialog a[href^=\"/captures\"]').pathname"))
	b.sees("#body", markup)
	b.sees("dd", markup)
	b.check("capture")
}

// TestTour audits the pages of a server that is running already, such as one
// that has a real corpus, by following a link from each.
func TestTour(t *testing.T) {
	t.Parallel()
	root := os.Getenv("LODESTONE_TOUR")
	if root == "" {
		t.Skip("set LODESTONE_TOUR to the URL of a server on 127.0.0.1")
	}
	b := browse(t, root)
	visit := func(name, path string) {
		b.open(path)
		b.until("!document.querySelector('.busy, #failure')")
		b.audit("tour-" + name)
	}
	follow := func(name, selector string) {
		visit(name, b.eval(fmt.Sprintf("document.querySelector(%q).getAttribute('href')", selector)))
	}
	for _, name := range []string{"jobs", "watches", "trends", "status", "browse"} {
		visit(name, "/"+name)
	}
	visit("home", "/")
	visit("search", "/browse?q=person")
	follow("resource", ".matches a")
	follow("document", ".sources a")
	diff := b.eval("document.querySelector('#versions a').getAttribute('href')")
	follow("capture", "a[href^='/captures']")
	visit("diff", diff)
	b.open("/query")
	follow("query", "#examples a")
	b.click(".rows .why")
	b.sees("dialog .outcome", "answer")
	b.audit("tour-why")
}
