package pages_test

import (
	"context"
	"fmt"
	"html"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdfstore"
)

func TestFormsNeedTheirOriginAndTheToken(t *testing.T) {
	t.Parallel()
	const crawl = "seeds=a.test&delay=1ms"
	s := serve(t, t.TempDir(), "", viewer.Config{Access: viewer.Access{Token: "sesame"}})
	for _, path := range []string{"/jobs", "/jobs/1", "/watches", "/watches/w/remove", "/add-source", "/sources/s", "/sources/s/edit"} {
		s.expect(403, "not the server&#39;s token", "POST", path, crawl)
		s.expect(403, "not the server&#39;s token", "POST", path, crawl+"&token=wrong")
		s.expect(403, "another origin", "POST", path, crawl+"&token=sesame", "Sec-Fetch-Site", "cross-site")
		s.expect(403, "another origin", "POST", path, crawl+"&token=sesame", "Origin", "http://other.test")
	}
	s.expect(200, "No jobs yet", "GET", "/jobs", "")
	s.expect(200, "Job 1", "POST", "/jobs", crawl+"&token=sesame", "Sec-Fetch-Site", "same-origin")

	s = serve(t, t.TempDir(), "", viewer.Config{Access: viewer.Access{Public: true}})
	s.expect(403, "takes no writes", "POST", "/jobs", crawl)
	s.expect(200, "only answers questions", "GET", "/", "")

	s = serve(t, t.TempDir(), "", viewer.Config{Access: viewer.Access{Token: "sesame", PrivateReads: true}})
	for _, path := range []string{"/", "/browse?q=a", "/query/vocabulary", "/trends", "/query?query=ASK{}"} {
		s.expect(401, "Sign in", "GET", path, "")
	}
	s.expect(200, "Yes", "GET", "/query?query=ASK{}", "", "Authorization", "Basic eDpzZXNhbWU=")
}

func TestBadInputIsExplained(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "", viewer.Config{})
	s.expect(400, "ftp://a.test/</textarea>", "POST", "/jobs", "seeds=ftp://a.test/")
	s.expect(400, "The depth is a whole number", "POST", "/jobs", "seeds=a.test&depth=deep")
	s.expect(400, "The delay reads like", "POST", "/jobs", "seeds=a.test&delay=soon")
	s.expect(400, "in the query", "POST", "/watches", "query=SELECT")
	s.expect(400, "yesteryear", "GET", "/resource?iri=a:b&as-of=yesteryear", "")
	s.expect(400, "takes by, key, window", "GET", "/trends/subject?by=host&key=a&window=1ms&from=2001-01-01&to=now", "")
	s.expect(400, "must not be later", "GET", "/changes?from=now&to=yesterday", "")
	s.expect(400, "Give some shapes", "POST", "/validate", "")
	s.expect(400, "is one of csv-safe", "GET", "/query/download?query=ASK{}&format=turtle", "")
	for field, refusal := range map[string]string{"when": "or a cron line", "max-removed": "neither a share", "credentials": "ine 1 of the headers", "shapes": "of the shapes"} {
		s.expect(400, refusal, "POST", "/add-source", form("name", "s", "seeds", "a.test", field, "oops"))
	}
	s.expect(200, "Line 2, column 3", "GET", at("/query", "query", "SELECT *\n{ oops }"), "")
	for _, path := range []string{
		"/jobs/7", "/jobs/x", "/captures/7", "/watches/w", "/document/diff?iri=a:b", "/static/", "/query/why?query=ASK{}&row=2",
		"/sources/s", "/sources/s/edit", "/watches/w/events/1", "/browse?q=a&source=s",
	} {
		s.expect(404, "", "GET", path, "")
	}
}

func numbers(from, to int) string {
	var turtle strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintf(&turtle, "<http://a.test/thing> <http://a.test/n> %d .\n", i)
	}
	return turtle.String()
}

var (
	nextLink = regexp.MustCompile(`rel="next" href="([^"#]*)`)
	whyValue = regexp.MustCompile(`name="row" value="([^"]*)`)
)

// countAcrossPages counts a text in a page and in those that follow it.
func (s *site) countAcrossPages(path, text string) (n int) {
	for {
		_, page := s.do("GET", path, "")
		n += strings.Count(page, text)
		next := nextLink.FindStringSubmatch(page)
		if next == nil {
			return n
		}
		path = html.UnescapeString(next[1])
	}
}

func TestLongListsComeWholeInPages(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "", viewer.Config{})
	s.put("http://a.test/doc", numbers(1, 130))
	s.put("http://a.test/doc", numbers(11, 250))
	diff := at("/document/diff", "iri", "http://a.test/doc", "by", "statement")
	if n := s.countAcrossPages(diff, `class="added"`); n != 240 {
		t.Errorf("the diff lists %d statements", n)
	}
	if n := s.countAcrossPages(at("/resource", "iri", "http://a.test/thing"), `class="literal`); n != 250 {
		t.Errorf("the resource lists %d statements, past and present", n)
	}
	s.expect(200, "+120", "GET", at("/document", "iri", "http://a.test/doc"), "")
	s.expect(200, "Rows 201 to 240", "GET", at("/query", "query", "SELECT * { ?s ?p ?o }", "skip", "200"), "")
	long := strings.Repeat("x", 2000)
	s.expect(200, "too large to keep whole", "GET", at("/query", "query", "SELECT * { ?s ?p ?o, ?other BIND ('"+long+"' AS ?long) }"), "")

	s.put("http://a.test/large", numbers(1, 40_001))
	s.expect(200, "This document is large", "GET", at("/document/diff", "iri", "http://a.test/large"), "")
	s.expect(200, "40,001 added", "GET", at("/document/diff", "iri", "http://a.test/large", "large", "yes", "by", "statement"), "")
}

func TestAFeedCountsWhatItDoesNotList(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "", viewer.Config{})
	s.expect(200, "Watching", "POST", "/watches", "name=w&query=SELECT*{?s?p?o}")
	s.put("http://a.test/doc", numbers(1, 300))
	s.await("/watches/w", "+300")
	s.put("http://a.test/doc", numbers(201, 450))
	s.await("/watches/w", "+150")
	s.expect(200, "−200", "GET", "/watches/w", "")
	if n := s.countAcrossPages("/watches/w/events/2?only=removed", `class="removed"`); n != 200 {
		t.Errorf("the event lists %d removals", n)
	}
	if n := s.countAcrossPages("/watches/w", "<h2>Event "); n != 2 {
		t.Errorf("the feed has %d events", n)
	}
	s.expect(200, "No watches yet", "POST", "/watches/w/remove", "")
}

func TestASearchOfTheLogReachesItsEnd(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "", viewer.Config{})
	seeds := "seeds=a.test/100%2525&delay=1h"
	for i := range 4500 {
		seeds = strings.Replace(seeds, "=", fmt.Sprintf("=a.test/%d+", i), 1)
	}
	s.expect(200, "4,501 seeds", "POST", "/jobs", seeds)
	for text, want := range map[string]int{"TEST/44": 111, "test/0": 1, "%": 1, "_": 0} {
		if n := s.countAcrossPages(at("/jobs/1", "q", text), `href="/document?`); n != want {
			t.Errorf("%q is found in %d URLs, not %d", text, n, want)
		}
	}
}

func TestPagesOverRemoteShards(t *testing.T) {
	t.Parallel()
	a, err := datafolder.Open(t.Context(), t.TempDir(), datafolder.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	pipeline := a.Archive
	pipeline.Store = storetest.NewRemote(t, 2)
	cluster := func(ctx context.Context) (*api.Cluster, error) {
		replicas, err := pipeline.Store.Replicas(ctx)
		member := api.Member{Member: memberdb.Member{Name: "worker-1", State: api.Silent}, Leases: &memberdb.LeaseCounts{Hosts: 3}}
		return &api.Cluster{Members: []api.Member{member}, Replicas: replicas}, err
	}
	s := &site{httptest.NewServer(viewer.New(viewer.Config{Archive: &pipeline, Cluster: cluster})), t}
	defer s.Close()
	s.put("http://a.test/doc", `@prefix : <http://schema.org/> . <#etna> a :Volcano ; :name "Ætna" ; :geo [ :name "Summit" ] .`)

	s.await("/", "schema:Volcano")
	s.await("/browse?q=ÆTN", "Ætna")
	s.await("/trends", "a.test")
	s.await("/status", "is-"+string(rdfstore.ReplicaServing))
	s.expect(200, "3 hosts", "GET", "/status", "")
	s.expect(200, ">Summit</a>", "GET", at("/resource", "iri", "http://a.test/doc#etna"), "")
	s.expect(200, "Summit", "GET", at("/document", "iri", "http://a.test/doc"), "")
	s.expect(200, "1 created", "GET", at("/document/diff", "iri", "http://a.test/doc"), "")
	for _, query := range []string{"SELECT * { ?s schema:geo ?o }", "ASK { ?s schema:geo ?o }", "CONSTRUCT WHERE { ?s schema:geo ?o }"} {
		row := whyValue.FindStringSubmatch(s.await(at("/query", "query", query), "why"))
		s.expect(200, "a.test/doc</a>", "GET", at("/query/why", "query", query, "row", row[1]), "")
	}
}
