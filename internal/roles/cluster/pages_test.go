//go:build unix

package cluster_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/testbrowser"
)

// checkPages uses the web pages of a cluster that has a source named due, and others that have run many times.
func (c *cluster) checkPages(t *testing.T) {
	b := testbrowser.New(t, c.url("viewer-1"))
	b.Open("/sources?q=due")
	b.Follow("#sources td a")
	b.Sees("#causes li", "robots.txt")
	b.Follow("[value=run]")
	b.Until("document.querySelectorAll('#runs tbody tr').length == 2")
	b.Follow("#runs td a")
	b.Sees("#state", "A run of due")

	for path, part := range map[string]string{
		"/": ".totals", "/jobs": "#jobs td", "/changes": "#changed li", "/vocabularies": "#vocabularies",
		"/trends?window=1m": ".chart rect", "/status": "#replicas td", "/browse?q=x&source=due": "#found",
	} {
		b.Open(path)
		b.Sees(part, "")
		b.Check(path)
	}
	b.Open("/validate")
	b.Set("[name=source]", "due", "[name=shapes]", `PREFIX sh: <http://www.w3.org/ns/shacl#>
		[] sh:targetNode <http://a.test/none> ; sh:property [ sh:path <http://a.test/p> ; sh:minCount 1 ] .`)
	b.Follow("#check button")
	b.Sees("#findings h2", "1 of 1 document invalid")

	// An answer's link, download and why work on a viewer that has never seen it.
	b.Open("/query?query=" + url.QueryEscape("SELECT ?g ?p { GRAPH ?g { ?s ?p ?o } }"))
	rows, link := b.Texts(".rows td + td"), b.Eval("location.pathname + location.search")
	b = testbrowser.New(t, c.url("controller-1"))
	b.Open(link)
	if again := b.Texts(".rows td + td"); len(rows) == 0 || !slices.Equal(again, rows) || len(b.Texts("#replaced")) > 0 {
		t.Fatalf("one viewer shows %q, and the other %q", rows, again)
	}
	if file := b.Fetch(".menu a[href$='format=csv']"); !strings.HasPrefix(file, "g,p\r\n"+rows[0]) {
		t.Errorf("the download begins %.200q", file)
	}
	b.Click(".rows .why")
	b.Sees("dialog .trail .seed", "http://")
	b.Follow("dialog .stated a")
	b.Follow(".sources a")
	b.Follow("#versions a[href^='/document/diff']")
	b.Sees("h2", "Subjects")
}
