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
	"github.com/lodestone/lodestone/internal/testing/testbrowser"
)

func startCrawl(b *testbrowser.Tab, seed string, depth int) {
	b.Open("/")
	b.Enter("[name=seeds]", seed)
	b.Enter("[name=depth]", strconv.Itoa(depth))
	b.Eval("document.querySelector('[name=scope]').value = 'any'")
	b.Click("#crawl summary")
	b.Enter("[name=delay]", "10ms")
	b.Click("#crawl button")
}

func runQuery(b *testbrowser.Tab) {
	b.Do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

func TestFromAURLToAnAnswerAndItsSource(t *testing.T) {
	t.Parallel()
	web, err := demo.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()
	s := serve(t, t.TempDir(), web.Proxy, viewer.Config{CacheSize: 1 << 20})
	b := testbrowser.New(t, s.URL)

	b.Open("/")
	b.Sees("h1", "The archive is empty")
	b.Audit("empty")
	startCrawl(b, demo.Seed, demo.Depth)
	b.Sees("h1 .tag", "done")
	b.Sees("#entries tr", "robots.txt")
	b.Audit("job")
	b.Enter("[name=q]", "STATIONS"+kb.Enter)
	b.Until("document.querySelectorAll('#entries tbody tr').length == 1")
	b.Click("#entries a[href$=problems]")
	b.Sees("#problems li:has(pre)", "rejected")
	b.Audit("capture")

	// The editor marks a mistake, and completes a predicate together with its prefix.
	s.await("/", "Up to date")
	b.Open("/query")
	b.Until("document.querySelector('#completions[data-ready]')")
	b.Enter("#text", "SELECT ?v ?alert { ?v oops ?alert }")
	b.Sees(".editor .wrong", "oops")
	b.Enter("#text", "SELECT ?v ?alert { ?v aler")
	b.Sees("#completions li", "volcano:alert")
	b.Audit("completion")
	b.Do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(" ?alert }"))
	runQuery(b)
	b.Sees("#count", "3 rows")
	b.Sees(".rows td", "yellow")
	runQuery(b)
	b.Sees("#count", "from the cache")
	b.Sees("#history a", "volcano:alert")
	shared := b.Eval("location.pathname + location.search")
	b.Click("[name=plan]")
	b.Sees("#plan", "alert")

	b.Click(".rows .why")
	b.Sees("dialog[open] .trail .seed", demo.Seed)
	b.Sees("dialog[open] .trail .major", "observatory.test/alerts.ttl")
	b.Until("document.querySelector('dialog .trail .reasons dd')")
	b.Do(chromedp.KeyEvent(kb.Escape))

	b.Click("#result a[href^='/watches']")
	b.Enter("[name=name]", "alerts"+kb.Enter)
	b.Sees("#feed .added", "yellow")

	// A second crawl finds another alert, which the open feed shows by itself.
	s.expect(200, "Job 2", "POST", "/jobs", "seeds=observatory.test/alerts.ttl&depth=0&delay=10ms")
	b.Sees("#feed .added", "orange")
	b.Sees("#feed .removed", "green")
	b.Audit("watch")

	s.await("/", "Up to date")
	b.Open(shared)
	b.Sees("#past", "has changed since")
	b.Until("!document.querySelector('.rows').textContent.includes('orange')")
	b.Click("#run")
	b.Sees(".rows td", "orange")
	b.Eval("document.querySelector('#travel').focus()")
	b.Do(chromedp.KeyEvent(kb.ArrowLeft))
	b.Sees("#count", "as of")
	b.Until("document.querySelectorAll('.rows tbody tr').length == 3 && !document.querySelector('.rows').textContent.includes('orange')")
	b.Enter("#as-of", "2001-01-01"+kb.Enter)
	b.Sees("#count", "0 rows")

	b.Open(at("/query", "query", demo.Query))
	b.Audit("query")
	b.Click(".rows .why")
	b.Sees("dialog[open] .outcome", "?volcano")
	b.Audit("why")

	b.Open("/browse")
	b.Audit("browse")
	b.Enter("[name=q]", "cinder"+kb.Enter)
	b.Sees(".matches li", "Cinder Peak")
	b.Audit("search")
	b.Click(".matches a[href$=cinder-peak]")
	b.Sees(".ended", "green")
	b.Audit("resource")
	b.Click(".ended .sources a")
	b.Sees("h2", "2 versions")
	b.Audit("document")
	b.Click("#compare")
	b.Sees(".subject .removed", "green")
	b.Sees(".subject .added", "orange")
	b.Audit("diff")
	b.Follow("#other-view")
	b.Sees(".diff .removed", "green")
	b.Sees(".diff .added", "orange")

	s.await("/trends", "Up to date")
	for name, path := range map[string]string{"home": "/", "jobs": "/jobs", "watches": "/watches", "trends": "/trends", "status": "/status"} {
		b.Open(path)
		b.Until("!document.querySelector('#failure')")
		b.Audit(name)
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
	b := testbrowser.New(t, s.URL)

	b.Open("/jobs")
	b.Enter("[name=seeds]", "a.test/fine a.test/flaky")
	b.Enter("[name=depth]", "0")
	b.Click("#crawl summary")
	b.Enter("[name=delay]", "1ms")
	b.Enter("[name=token]", "sesame"+kb.Enter)
	b.Sees("h1 .tag", "done")
	mended.Store(true)
	b.Click("[value=retry]")
	b.Sees(".legend li", "stored 2")

	s.expect(200, "Job 2", "POST", "/jobs", "seeds=a.test/fine&every=24h&token=sesame")
	b.Open("/jobs/2")
	b.Click("[value=pause]")
	b.Sees("h1 .tag", "paused")
	b.Click("[value=resume]")
	b.Until("document.querySelector('[value=pause]')")
	b.Eval("window.confirm = () => true")
	b.Click("[value=cancel]")
	b.Sees("h1 .tag", "cancelled")
}

func TestCrawledMarkupStaysInert(t *testing.T) {
	t.Parallel()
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
	b := testbrowser.New(t, s.URL)
	const everything = "SELECT * { ?s ?p ?o } # " + markup
	s.expect(200, "inert", "POST", "/watches", at("", "name", "inert", "query", everything)[1:])
	for _, job := range []string{"/jobs/1", "/jobs/2"} {
		s.expect(200, "Job", "POST", "/jobs", at("", "seeds", "http://a.test/data\n"+odd, "depth", "0", "delay", "1ms")[1:])
		s.await(job, "is-done")
	}
	s.await("/", "Up to date")

	escaped := markup[1:] // where it is quoted, its first character is
	// Each page must show the planted text, as text.
	for _, page := range [][2]string{
		{"/", "javascript:window.planted"}, {"/jobs/1", "onclick="}, {at("/jobs/1", "q", markup, "host", markup), "No URL matches"},
		{"/browse", "javascript:window.planted"}, {at("/browse", "q", escaped), escaped}, {at("/resource", "iri", odd), markup},
		{at("/resource", "iri", "javascript:window.planted=1"), markup}, {at("/resource", "iri", markup), markup},
		{at("/document", "iri", "http://a.test/data"), markup}, {at("/document", "iri", markup), markup},
		{at("/document/diff", "iri", "http://a.test/data"), escaped}, {at("/document/diff", "iri", markup), markup},
		{at("/document/diff", "iri", "http://a.test/data", "by", "statement"), escaped}, {"/changes", "a.test/data"}, {at("/changes", "from", markup), escaped},
		{"/watches/inert", escaped + "2"}, {at("/watches", "query", markup), markup}, {"/trends", "javascript:window.planted"},
		{at("/query", "query", markup, "as-of", markup), markup}, {at("/query", "query", everything), markup + "2"},
	} {
		b.Open(page[0])
		b.Sees("main", page[1])
		b.Check(page[0])
	}
	b.Enter("#text", "SELECT * { ?s rdfs:label ?o }")
	runQuery(b)
	b.Sees("#count", "1 row")
	b.Click(".rows .why")
	b.Sees("dialog .stated", markup)
	b.Check("why")
	b.Open(b.Eval("document.querySelector('dialog a[href^=\"/captures\"]').pathname"))
	b.Sees("#body", markup)
	b.Sees("dd", markup)
	b.Check("capture")
}

// TestTour audits the pages of a server that is running already, such as one
// that has a real corpus, by following a link from each.
func TestTour(t *testing.T) {
	t.Parallel()
	root := os.Getenv("LODESTONE_TOUR")
	if root == "" {
		t.Skip("set LODESTONE_TOUR to the URL of a server on 127.0.0.1")
	}
	b := testbrowser.New(t, root)
	visit := func(name, path string) {
		b.Open(path)
		b.Until("!document.querySelector('.busy, #failure')")
		b.Audit("tour-" + name)
	}
	follow := func(name, selector string) {
		visit(name, b.Eval(fmt.Sprintf("document.querySelector(%q).getAttribute('href')", selector)))
	}
	for _, name := range []string{"jobs", "watches", "trends", "status", "browse", "sources", "add-source", "vocabularies", "changes", "validate"} {
		visit(name, "/"+name)
	}
	visit("home", "/")
	for _, step := range [][3]string{
		{"/sources", "source", "#sources td a"}, {"", "edit-source", "a[href$='/edit']"}, {"/jobs", "job", "#jobs td a"},
		{"/watches", "watch", "#watches td a"}, {"", "event", "#feed a[href*='/events/']"}, {"/trends?window=1d", "finding", "a[href^='/trends/subject']"},
		{"/vocabularies", "vocabulary-diff", "a[href^='/document/diff']"}, {"/sources", "", "#sources td a"}, {"", "findings", "a[href^='/validate?']"},
	} {
		if step[0] != "" {
			b.Open(step[0])
			b.Until("!document.querySelector('#state .busy')")
		}
		if step[1] == "" {
			b.Follow(step[2])
		} else if len(b.Texts(step[2])) > 0 {
			follow(step[1], step[2])
		}
	}
	visit("search", "/browse?q=person")
	follow("resource", ".matches a")
	follow("document", ".sources a")
	diff := b.Eval("document.querySelector('#versions a').getAttribute('href')")
	follow("capture", "a[href^='/captures']")
	visit("diff", diff)
	b.Open("/query")
	follow("query", "#examples a")
	b.Click(".rows .why")
	b.Sees("dialog .outcome", "answer")
	b.Audit("tour-why")
}
