package crawl_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/crawl"
)

// urlset makes a sitemap of entries that read "URL" or "URL lastmod".
func urlset(entries ...string) http.HandlerFunc {
	body := "\n<?xml version=\"1.0\"?>\n<urlset xmlns=\"http://www.sitemaps.org/schemas/sitemap/0.9\">"
	for _, e := range entries {
		url, date, _ := strings.Cut(e, " ")
		body += "<url><loc>" + url + "</loc><lastmod>" + date + "</lastmod></url>"
	}
	return reply(200, body+"</urlset>", "Content-Type", "application/xml")
}

func index(urls ...string) http.HandlerFunc {
	body := `<sm:sitemapindex xmlns:sm="http://www.sitemaps.org/schemas/sitemap/0.9">`
	for _, url := range urls {
		body += "<sm:sitemap><sm:loc>\n " + url + " </sm:loc></sm:sitemap>"
	}
	return reply(200, body+"</sm:sitemapindex>")
}

func TestSitemaps(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/robots.txt", reply(200, "Sitemap: http://cdn.test/all"))
		a.handle("http://cdn.test/all", index("http://a.test/map1", "http://a.test/map2.gz", "http://a.test/map3"))
		a.handle("http://a.test/map1", urlset("http://a.test/d1?x=1&y=2", "/d2", "http://b.test/d"))
		a.handle("http://a.test/map2.gz", reply(200, gzipped("\uFEFFhttp://a.test/d3\r\n\r\nhttp://a.test/d4\r\n")))
		a.handle("http://a.test/map3", reply(200, "<urlset><url><loc>http://a.test/d5</loc></url><url><loc>http://a.te"))
		a.handle("http://a.test/", page())
		a.data("http://a.test/d*")

		equal(t, "documents from the root", a.crawl(spec(1, "a.test")).Documents, 5)
		a.expect("http://cdn.test/all sitemap entries: 3", "http://a.test/d1?x=1&y=2 stored", "http://a.test/map3 failed cannot be read", "http://b.test/d out-of-scope")
		equal(t, "from the root at depth 0", a.crawl(spec(0, "a.test")).Documents, 0)
		equal(t, "from a page", a.crawl(spec(1, "a.test/d2")).Documents, 1)
		equal(t, "from robots.txt", a.crawl(spec(0, "a.test/robots.txt")).Documents, 5)
		equal(t, "from a sitemap, at no depth", a.crawl(spec(0, "a.test/map2.gz")).Documents, 2)
		always, never := spec(0, "a.test/d2"), spec(1, "a.test")
		always.Sitemaps, never.Sitemaps = crawl.SitemapsAlways, crawl.SitemapsNever
		equal(t, "always and never", fmt.Sprint(a.crawl(always).Documents, a.crawl(never).Documents), "5 0")
	})
}

func TestPagingCostsNoDepth(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/c", turtle(`<> hydra:next <c?page=2> ; :about <deeper> .`))
		a.handle("http://a.test/c?page=2", turtle(`<> hydra:nextPage "http://a.test/c?page=3" ; :n 2 .`))
		a.handle("http://a.test/c?page=3", turtle(`<> :n 3 .`, "Link", `<c?page=4>; rel="next"`))
		a.handle("http://a.test/c?page=4", turtle(`<> hydra:next <c> ; :n 4 .`))
		a.handle("http://b.test/p*", func(w http.ResponseWriter, r *http.Request) {
			turtle(`<> a hydra:PartialCollectionView ; hydra:next <`+r.URL.Path+`1> .`)(w, r)
		})
		for range 2 {
			equal(t, "documents", a.crawl(spec(0, "a.test/c", "b.test/p")).Documents, 7)
			a.expect("http://a.test/deeper absent", "http://b.test/p111 skipped endless paging")
		}
	})
}

func TestLinksInData(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/*")
		a.handle("http://a.test/c", turtle(`<> void:dataDump <dump> ; owl:imports <onto> ; :knows <friend> ; a <Class> ; <prop> "x" .
		<#d1> dcat:downloadURL <rdf> ; dcat:mediaType <https://www.iana.org/assignments/media-types/text/turtle> .
		<#d2> dct:format "CSV" ; dcat:downloadURL <table> .
		<#d3> dcat:accessURL "http://a.test/text.nt.gz" ; dct:format "DATA" .
		<subject> :depiction <photo.JPG>, <./File:Etna.jpg> ; :about <Node.js> .`))
		a.crawl(spec(1, "a.test/c"))
		a.expect("http://a.test/table skipped not RDF", "http://a.test/photo.JPG skipped image")
		log := a.log(newest)
		for name, link := range map[string]string{"dump": "dump", "onto": "see-also", "friend": "term", "Class": "vocabulary", "prop": "vocabulary",
			"rdf": "dump", "text.nt.gz": "dump", "subject": "term", "File:Etna.jpg": "term", "Node.js": "term"} {
			e := log["http://a.test/"+name]
			equal(t, name, e.Link+" "+string(e.Outcome), link+" stored")
		}

		only, without, patterns := spec(1, "a.test/c"), spec(1, "a.test/c"), spec(1, "a.test/c")
		only.Follow, without.NoFollow = []string{"owl:imports", "<http://terms.test/knows>"}, []string{"http://terms.test/knows"}
		equal(t, "with --follow", a.crawl(only).Documents, 3)
		a.crawl(without)
		a.expect("http://a.test/friend absent", "http://a.test/onto unchanged")
		patterns.Include, patterns.Exclude = []string{"/(dump|onto)$"}, []string{"onto"}
		a.crawl(patterns)
		a.expect("http://a.test/dump unchanged", "http://a.test/onto skipped exclude", "http://a.test/friend skipped include")
	})
}

func TestEndlessURLSpace(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/*", page("more/"))
		equal(t, "fetched", a.crawl(spec(1000, "a.test")).Fetched, 4)
		a.expect("http://a.test/more/more/more/more/ skipped endless")
	})
}

func TestEndpointIsReadInPages(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		offset := regexp.MustCompile(`^CONSTRUCT .* ORDER BY .* LIMIT 10 OFFSET (\d+)$`)
		serve := func(total int) {
			rows := strings.SplitAfter(triples(total, "x"), "\n")
			a.handle("http://a.test/sparql?*", func(w http.ResponseWriter, r *http.Request) {
				match := offset.FindStringSubmatch(r.URL.Query().Get("query"))
				if match == nil {
					http.Error(w, "aggregates are not supported", http.StatusBadRequest)
					return
				}
				from, _ := strconv.Atoi(match[1])
				const rowCap = 7 // below what is asked for
				turtle(strings.Join(rows[min(from, total):min(from+rowCap, total)], ""))(w, r)
			})
		}
		s := spec(0)
		s.Endpoints, s.PageSize = []string{"http://a.test/sparql"}, 10
		for _, total := range []int{25, 14, 9, 16} {
			serve(total)
			status := a.crawl(s)
			equal(t, "read and in the store", fmt.Sprint(status.Quads, len(a.quads()), status.Reason), fmt.Sprint(total, total))
		}

		a.handle("http://a.test/void", turtle(`<> void:sparqlEndpoint <sparql> .`))
		s = spec(1, "a.test/void")
		s.FollowEndpoints, s.PageSize = true, 10
		equal(t, "through VoID", a.crawl(s).Quads, 17)

		a.handle("http://a.test/sparql?*", turtle(triples(5, "stuck")))
		status := a.crawl(s)
		equal(t, "from an endpoint that ignores OFFSET", fmt.Sprint(status.Documents, strings.Contains(status.Reason, "ignores OFFSET")), "2 true")
	})
}

func TestBudgets(t *testing.T) {
	t.Parallel() // in real time, since its budgets of 1 ns need a clock that never stands still
	a := newArchive(t)
	var seeds []string
	for _, host := range []string{"x.a.test", "y.a.test", "b.test"} {
		for i := range 5 {
			seeds = append(seeds, fmt.Sprintf("http://%s/id/%d", host, i))
			a.handle(seeds[len(seeds)-1], redirect(303, fmt.Sprint("/doc/", i)))
		}
		a.data("http://" + host + "/doc/*")
	}
	for name, c := range map[string]struct {
		set  func(*crawl.Spec)
		want int64
	}{
		"job's pages":    {func(s *crawl.Spec) { s.MaxPages = 4 }, 4},
		"host's pages":   {func(s *crawl.Spec) { s.HostBudget.MaxPages = 2 }, 6},
		"domain's pages": {func(s *crawl.Spec) { s.DomainBudget.MaxPages = 3 }, 6},
		"host's time":    {func(s *crawl.Spec) { s.HostBudget.MaxTime = 1 }, 3},
		"job's time":     {func(s *crawl.Spec) { s.MaxTime = 1 }, 0},
	} {
		s := spec(0, seeds...)
		c.set(&s)
		status := a.crawl(s)
		equal(t, name, fmt.Sprint(status.Documents, status.Outcomes["over-budget"]), fmt.Sprint(c.want, 15-c.want))
	}
	s := spec(0, "b.test/doc/1", "b.test/doc/2")
	s.MaxBytes = 10
	a.crawl(s)
	a.expect("http://b.test/doc/2 over-budget 10 bytes")
}

func TestLikelyRDFGoesFirst(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		var links []string
		for i := range 40 {
			links = append(links, fmt.Sprintf("news/%d.html", i))
		}
		a.handle("http://a.test/", page(append(links, "files/a.ttl", `<a href="b" type="text/turtle">b</a>`, "dataset/c")...))
		a.handle("http://a.test/news/*", page())
		a.data("http://a.test/files/a.ttl", "http://a.test/b", "http://a.test/dataset/c")
		s := spec(1, "a.test")
		s.MaxPages = 4
		equal(t, "focused", a.crawl(s).Documents, 3)
		s.BreadthFirst = true
		equal(t, "breadth first", a.crawl(s).Documents, 0)
	})
}
