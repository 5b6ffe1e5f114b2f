package pages_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/chromedp/chromedp/kb"

	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/testing/testbrowser"
)

func inUTF16(text string) string {
	encoded := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

func TestFaultyTextIsShown(t *testing.T) {
	t.Parallel()
	const turtle = "<http://a.test/s> <http://a.test/p> 'é' .\n<http://a.test/s> <http://a.test/p> 2 .\n<http://a.test/s> oops:broken 3 .\n"
	padding := strings.Repeat("<i>é</i>", 5000)
	web := newWeb(t)
	web.set("http://a.test/cr", "text/turtle", strings.ReplaceAll(turtle, "\n", "\r"))
	web.set("http://a.test/utf16", "text/turtle", inUTF16(strings.ReplaceAll(turtle, "\n", "\r\n")))
	web.set("http://a.test/minified", "text/html", "<!doctype html><html><body>"+padding+
		`<script type="application/ld+json">{"@context":"https://schema.org","@type":"Thing","name":"Fine"}</script>`+padding+
		`<script type="application/ld+json">{"@context":"https://schema.org","name": oops:broken}</script>`+padding)
	s := serve(t, t.TempDir(), web.URL, viewer.Config{})
	b := testbrowser.New(t, s.URL)
	s.crawl(1, "a.test/cr", "a.test/utf16", "a.test/minified", "a.test/missing")

	b.Open("/jobs/1")
	b.Follow("[value=again]")
	b.Sees("h1", "Job 2 done")
	for _, name := range []string{"cr", "utf16", "minified"} {
		b.Open("/jobs/2?q=test/" + name)
		b.Follow("#entries a[href$=problems]")
		b.Sees("#problems pre", "oops:broken")
		b.Sees("#problems mark", "o")
	}
	b.Audit("minified")
	s.await("/", "Up to date")
	s.expect(200, "<dt>Versions</dt><dd>3<", "GET", "/", "")
}

func TestFindingsLeadSomewhere(t *testing.T) {
	t.Parallel()
	web := newWeb(t)
	s := serve(t, t.TempDir(), web.URL, viewer.Config{})
	b := testbrowser.New(t, s.URL)

	// A host changes a little each day, and then one of its documents loses much.
	load := func(document string, daysAgo int, turtle string) {
		when := time.Now().UTC().AddDate(0, 0, -daysAgo).Format(time.RFC3339)
		s.expect(200, "", "POST", at("/api/load", "time", when), turtle, "Content-Type", "text/turtle", "Content-Location", document)
	}
	load("http://steady.test/big", 16, numbers(1000, 1300))
	for day := 16; day > 2; day-- {
		load("http://steady.test/daily", day, numbers(day, day+1))
	}
	load("http://steady.test/big", 3, numbers(1000, 1200))
	b.Open("/trends?window=1d")
	b.Sees("#state", ", from ")
	b.Sees(".findings tr:has(.is-loss)", "steady.test")
	b.Until("!document.querySelector('.is-spike')")
	b.Audit("trends")
	b.Follow(".findings a[href*='by=host']")
	b.Until("document.querySelector('.chart .marked')")
	b.Sees("#causes tbody tr:first-child", "steady.test/big")
	b.Audit("finding")
	b.Follow("#causes a[href^='/document/diff']")
	b.Sees(".subject .removed", "1201")

	// Why goes through a derived graph to the seed, and resources that are not on the web can be opened.
	names := []string{"urn:isbn:123", "doi:10.1000/182", "file:///data/a.ttl#it"}
	web.set("http://a.test/books", "text/turtle", fmt.Sprintf("<%s> <http://a.test/cites> <%s>, <%s> .", names[0], names[1], names[2]))
	s.crawl(1, "a.test/books")
	s.expect(201, "", "POST", "/api/watches", `{"name": "cited", "into": "http://a.test/derived",
		"query": "CONSTRUCT { ?o <http://a.test/citedBy> ?s } { ?s <http://a.test/cites> ?o }"}`, "Content-Type", "application/json")
	query := at("/query", "query", "SELECT * { ?s <http://a.test/citedBy> ?o }")
	s.await(query, "2 rows")
	b.Open(query)
	b.Click(".rows .why")
	b.Sees("dialog .trail:first-child .seed", "http://a.test/books")
	b.Sees("dialog .trail:last-child", "the watch cited")
	b.Open(query)
	b.Follow(".rows a[title^=doi]")
	b.Sees("#links", names[0])
	for _, name := range names {
		s.expect(200, "<dd", "GET", at("/browse", "q", name), "")
	}

	// A watch's change shows both directions, and leads to the rest. Once the watch is removed, its page says that.
	s.expect(200, "Watching", "POST", "/watches", form("name", "w", "query", "SELECT ?o { GRAPH <http://steady.test/big> { ?s ?p ?o } }"))
	s.put("http://steady.test/big", numbers(1100, 1230))
	b.Open("/watches/w")
	b.Sees("#feed .added", "12")
	b.Follow("#feed a[href*='/events/']")
	b.Audit("event")
	b.Follow("[rel=next]")
	b.Until("document.querySelectorAll('.feed tbody tr').length == 30")
	b.Open("/watches/w")
	s.expect(200, "", "POST", "/watches/w/remove", "")
	b.Sees("#offline", "has been removed")
}

func TestAStatementStandsWhileAnyDocumentMakesIt(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "", viewer.Config{})
	b := testbrowser.New(t, s.URL)
	for _, document := range []string{"a", "b", "c"} {
		s.put("http://a.test/"+document, numbers(1, 70))
	}
	s.put("http://a.test/a", numbers(70, 70))
	s.put("http://a.test/b", numbers(70, 70))
	s.put("http://a.test/c", numbers(2, 70))
	b.Open("/browse")
	b.Enter("[name=q]", "<http://a.test/thing>"+kb.Enter)
	b.Sees("h2", "What is said of it")
	struck, listed := b.Texts(".ended .literal"), len(b.Texts("dd .literal"))
	b.Follow("[rel=next]")
	struck, listed = append(struck, b.Texts(".ended .literal")...), listed+len(b.Texts("dd .literal"))
	if len(struck) != 1 || struck[0] != "1" || listed != 70 {
		t.Errorf("of %d statements, these are struck through: %q", listed, struck)
	}
}
