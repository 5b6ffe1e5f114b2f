package pages_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/testing/testbrowser"
)

func (w *web) list(sitemap string, pages ...int) {
	xml := `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">`
	for _, page := range pages {
		xml += fmt.Sprintf("<url><loc>http://ocean.test/%d</loc></url>", page)
	}
	w.set(sitemap, "application/xml", xml+"</urlset>")
}

func dataset(title, more string) string {
	return fmt.Sprintf("<#it> a <http://www.w3.org/ns/dcat#Dataset> ; <http://purl.org/dc/terms/title> %q ; %s .", title, more)
}

func TestASourceFromItsFirstRunToItsRetirement(t *testing.T) {
	t.Parallel()
	const sitemap, description = "http://ocean.test/sitemap.xml", "<http://purl.org/dc/terms/description> "
	web := newWeb(t)
	web.list(sitemap, 1, 2, 3, 4, 5)
	web.set("http://ocean.test/1", "text/turtle", dataset("Sea ice", description+fmt.Sprintf("%q", "Floes "+markup)+" ; <http://a.test/size> 5"))
	web.set("http://ocean.test/2", "text/turtle", dataset("Tides", ""))
	web.set("http://ocean.test/3", "text/turtle", dataset("Kelp", description+"'Forests'")+"<#lab> a <http://a.test/Lab> ; "+description+"'Studies floes' .")
	var credential atomic.Value
	web.handle("http://ocean.test/4", func(w http.ResponseWriter, r *http.Request) {
		credential.Store(r.Header.Get("Authorization"))
		fmt.Fprint(w, dataset("Salt", description+"'Salinity'"))
	})
	web.handle("http://ocean.test/5", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	s := serve(t, t.TempDir(), web.URL, viewer.Config{})
	s.put("http://other.test/doc", dataset("Floes elsewhere", ""))
	b := testbrowser.New(t, s.URL)
	run := func(job int) {
		b.Follow("[value=run]")
		b.Sees("#runs td", fmt.Sprint("Job ", job))
	}

	b.Open("/sources")
	b.Follow("a[href='/add-source']")
	shapes := fmt.Sprintf(`@prefix sh: <http://www.w3.org/ns/shacl#> . [] sh:targetClass <http://www.w3.org/ns/dcat#Dataset> ;
		sh:property [ sh:path %s ; sh:minCount 1 ; sh:message %q ] .`, description, markup)
	b.Set("[name=name]", markup, "[name=seeds]", sitemap, "[name=depth]", "0", "[name=delay]", "0s", "[name=when]", "0 3 1 1 *",
		"[name=shapes]", shapes, "[name=credentials]", "ocean.test Authorization: Bearer hush")
	b.Follow("#source .primary")
	b.Sees("[role=alert]", markup[1:])
	b.Audit("add-source")
	b.Set("[name=name]", "ocean")
	b.Follow("#source .primary")
	b.Sees("h1", "ocean new")
	s.expect(400, "named ocean already", "POST", "/add-source", "name=ocean&seeds=b.test")
	s.expect(200, "The health of", "POST", "/watches?source=ocean", "health=yes")

	run(1)
	b.Sees("h1 .tag", "degraded")
	b.Sees("#validation li", markup)
	b.Sees("#problems td", "http://ocean.test/5")
	b.Sees("#causes li", "HTTP 403")
	if report := b.Fetch("a[download='ocean.csv']"); !strings.Contains(report, "http://ocean.test/5,HTTP 403") {
		t.Errorf("the report is\n%s", report)
	}
	firstRun := b.Eval("document.querySelector('#runs time').dateTime")

	// An edit keeps the credentials that it does not show.
	b.Follow("a[href$='/edit']")
	b.Until("!document.documentElement.outerHTML.includes('hush')")
	b.Set("[name=max-removed]", "1")
	b.Follow("#source .primary")
	credential.Store("")
	web.set("http://ocean.test/1", "text/turtle", dataset("Sea ice", description+fmt.Sprintf("%q", "Floes "+markup)+" ; <http://a.test/size> '5'"))
	web.list(sitemap, 1, 4)
	run(2)
	b.Sees("#held li", "ocean.test/2")
	b.Audit("source")
	if got := credential.Load(); got != "Bearer hush" {
		t.Errorf("after an edit, the credential is %q", got)
	}
	b.Open("/sources")
	b.Sees("#sources tr:has(.spark rect) .tag", "held")
	b.Audit("sources")
	b.Follow("#sources td a")
	b.Eval("window.confirm = () => true")
	b.Follow("[value=accept]")
	b.Sees("h1 .tag", "ok")

	// Search, validation and changes, by source and as of the first run.
	b.Open(at("/browse", "q", "floes", "source", "ocean", "as-of", firstRun))
	b.Sees(".snippet", markup[:40])
	b.Sees(".snippet mark", "Floes")
	b.Check("snippets")
	if found := b.Texts(".matches li"); len(found) != 2 {
		t.Errorf("the source had %q", found)
	}
	b.Follow(".matches a[href*=Dataset]")
	if found := b.Texts(".matches .title"); !slices.Equal(found, []string{"Sea ice"}) {
		t.Errorf("its datasets were %q", found)
	}
	b.Open("/validate?source=ocean")
	b.Sees("#findings h2", "No violations")
	b.Set("[name=as-of]", firstRun)
	b.Follow("#check button")
	b.Sees("#findings li", markup)
	b.Audit("validate")
	s.expect(200, "http://ocean.test/2#it", "POST", "/validate", form("source", "ocean", "as-of", firstRun, "format", "csv"))
	s.expect(200, "ValidationResult", "POST", "/validate", form("shapes", shapes, "union", "yes", "format", "turtle"))
	b.Open(at("/changes", "source", "ocean", "from", firstRun))
	b.Sees("#changed h2", "0 created · 1 changed · 2 removed")
	b.Sees(".subject .removed", `"5"^^xsd:integer`)
	b.Until(`document.querySelector('.subject .added bdi').textContent == '"5"'`)
	b.Audit("changes")
	b.Open(at("/document/diff", "iri", "http://ocean.test/1", "from", firstRun, "by", "statement"))
	if values := b.Texts(".diff td:last-child"); !slices.Equal(values, []string{`"5"^^xsd:integer`, `"5"`}) {
		t.Errorf("the diff has %q", values)
	}

	b.Open("/sources/ocean")
	b.Follow("[value=pause]")
	b.Sees("h1 .tag", "paused")
	b.Follow("[value=resume]")
	b.Eval("window.confirm = () => true")
	b.Follow("[value=retire]")
	b.Sees("h1 .tag", "retired")
	s.expect(200, "Nothing matches", "GET", "/browse?q=salinity", "")
	s.expect(200, "Nothing in the source ocean matches", "GET", at("/query", "query", "SELECT * { ?s ?p ?o }", "source", "ocean"), "")
	s.await("/watches/1", "is-retired")
}

func TestAVocabularyKeepsItsHistoryAcrossRedirects(t *testing.T) {
	t.Parallel()
	const iri = "http://vocab.test/ns"
	web := newWeb(t)
	s := serve(t, t.TempDir(), web.URL, viewer.Config{})
	b := testbrowser.New(t, s.URL)
	release := func(n int) {
		file := fmt.Sprintf("http://vocab.test/v%d.ttl", n)
		web.handle(iri, http.RedirectHandler(file, http.StatusFound).ServeHTTP)
		web.set(file, "text/turtle", fmt.Sprintf(`PREFIX owl: <http://www.w3.org/2002/07/owl#> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
			<%[1]s> a owl:Ontology ; rdfs:label "Boats" ; owl:versionInfo "%[2]d.0" . <%[1]s#Hull> a owl:Class .
			<%[1]s#Boat> a owl:Class ; rdfs:subClassOf [ owl:onProperty <%[1]s#hull> ; owl:maxCardinality %[2]d ] .`, iri, n))
		s.crawl(n, iri)
	}
	release(1)
	b.Open("/jobs/1")
	then := b.Eval("fetch('/api/jobs/1').then(reply => reply.json()).then(job => job.finished)")
	release(2)
	web.handle(iri, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	s.crawl(3, iri)

	b.Open("/vocabularies")
	b.Sees("#vocabularies tr:has(.is-failed)", "2.0")
	b.Sees("#vocabularies td", "vocab.test/ns → vocab.test/v2.ttl")
	b.Audit("vocabularies")
	b.Follow("#vocabularies a[href^='/document/diff']")
	if subjects := b.Texts(".subject h3 a"); len(subjects) != 2 || !slices.Contains(subjects, "Boats") || !strings.Contains(subjects[0]+subjects[1], ":Boat") {
		t.Errorf("these subjects changed: %q", subjects)
	}
	b.Sees(".subject .added", "owl:maxCardinality")

	b.Open("/browse")
	b.Set("[name=as-of]", then)
	b.Enter("[name=q]", iri+"#Boat"+kb.Enter)
	b.Follow(".heading a[href^='/document']")
	b.Sees("#leads", "v1.ttl")
	b.Open(at("/document", "iri", iri))
	b.Sees("#leads", "v2.ttl")
	b.Sees("h2", "2 versions")
}
