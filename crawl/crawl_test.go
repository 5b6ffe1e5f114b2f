package crawl_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/crawler"
)

func TestCrawlStoresDataAndAccountsForTheRest(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/robots.txt", reply(200, "User-agent: *\nDisallow: /private"))
		a.handle("http://a.test/", page("one.ttl", "dump.nt.gz", "broken.ttl", "private/x", "missing", "note.xml", "photo.jpg", "clip",
			"http://b.test/", "mailto:a@a.test", `<a rel="nofollow" href="login">in</a>`))
		a.handle("http://a.test/one.ttl", turtle(`<#it> :knows <two> .`))
		a.handle("http://a.test/dump.nt.gz", reply(200, gzipped("<urn:s> <urn:p> <urn:o> <urn:g> .\n<urn:s> <urn:p> <urn:o> <urn:h> .\n")))
		a.handle("http://a.test/broken.ttl", reply(200, "<urn:a> <urn:p> \"1\" .\n<urn:a> <urn:p> \"\\q .\n<urn:a> <urn:p> \"3\" .\n"))
		a.handle("http://a.test/note.xml", reply(200, `<?xml version="1.0"?><note><to>you</to></note>`, "Content-Type", "application/rdf+xml"))
		a.handle("http://a.test/clip", reply(200, strings.Repeat("x", 1<<20), "Content-Type", "video/mp4"))

		s := a.crawl(spec(1, "a.test"))
		a.expect("http://a.test/ not-rdf HTML, no data found", "http://a.test/one.ttl stored", "http://a.test/dump.nt.gz stored",
			"http://a.test/broken.ttl stored line 2", "http://a.test/private/x robots /private", "http://a.test/missing gone 404",
			"http://a.test/note.xml not-rdf", "http://a.test/photo.jpg skipped image", "http://a.test/clip not-rdf video/mp4",
			"http://b.test/ out-of-scope", "http://a.test/login skipped nofollow", "http://a.test/two absent")
		equal(t, "the counts", fmt.Sprint(s.State, s.Fetched, s.Documents, s.Changed, s.Quads, s.Rejected, s.Failed, s.OutOfScope), "done7 3 3 4 1 0 1")
		a.holds("<urn:s> <urn:p> <urn:o> <http://a.test/dump.nt.gz>", true)
		for _, url := range []string{"http://a.test/private", "http://b.test/", "http://a.test/photo.jpg", "http://a.test/login"} {
			equal(t, "requests for "+url, len(a.asked(url)), 0)
		}
		equal(t, "requests for robots.txt", a.hits("http://a.test/robots.txt"), 1)
		equal(t, "bytes of video", a.log(s.ID)["http://a.test/clip"].Bytes, 0)

		hosts, err := a.jobs.Hosts(t.Context(), s.ID)
		check(t, err)
		equal(t, "the hosts", fmt.Sprint(len(hosts), hosts[0].Host, hosts[0].Quads, hosts[1].Host, hosts[1].OutOfScope), "2a.test4b.test1")

		before := a.quads()
		again := a.crawl(spec(1, "a.test"))
		equal(t, "the second crawl", fmt.Sprint(again.ID-s.ID, again.Documents, again.Changed, again.Quads), "1 3 0 4")
		equal(t, "the store", fmt.Sprint(a.quads()), fmt.Sprint(before))
		a.expect("http://a.test/one.ttl unchanged the same bytes")
		equal(t, "copies of an unchanged body", strings.Count(a.captured(), "<#it> :knows"), 1)

		keep := spec(1, "a.test")
		keep.KeepGraphs = true
		equal(t, "changed by keeping graphs", a.crawl(keep).Changed, 1)
		a.holds("<urn:s> <urn:p> <urn:o> <urn:h>", true)
	})
}

func TestLineageLeadsBackToTheSeed(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a, ctx := newArchive(t), t.Context()
		const body = "<urn:a> <urn:p> \"caf\xe9\" .\n<urn:a> oops .\n"
		a.handle("http://a.test/start", turtle(`<> rdfs:seeAlso <id/1> .`))
		a.handle("http://a.test/id/1", redirect(303, "../doc/1"))
		a.handle("http://a.test/doc/1", reply(200, body, "Content-Type", "text/plain; charset=iso-8859-1"))
		for range 2 {
			a.crawl(spec(1, "http://a.test/start"))
			history, err := a.Store.Now().History(t.Context(), "http://a.test/doc/1")
			check(t, err)
			c, err := a.Catalog.Captures.Capture(ctx, history[len(history)-1].Capture)
			check(t, err)
			path, err := a.Catalog.Frontier.Path(ctx, c)
			check(t, err)
			var steps []string
			for _, v := range path {
				steps = append(steps, strings.TrimSpace(v.URL+" "+v.Link+" "+v.Predicate))
			}
			equal(t, "the path", strings.Join(steps, ", "),
				"http://a.test/start seed, http://a.test/id/1 see-also http://www.w3.org/2000/01/rdf-schema#seeAlso, http://a.test/doc/1 redirect")

			r, err := a.Catalog.Captures.ParseResult(ctx, c.ID, 0)
			check(t, err)
			if !c.Time.Equal(history[len(history)-1].Time) || c.Ingested.Before(c.Time) || r.Processed.Before(c.Ingested) || r.Committed.Before(r.Processed) {
				t.Errorf("the four times are out of order: %+v %+v", c, r)
			}
			record, err := a.Original(ctx, c)
			check(t, err)
			original, err := io.ReadAll(record.Body)
			check(t, err)
			record.Close()
			equal(t, "the original bytes", string(original), body)
			if c.Original == 0 {
				problems, err := a.Catalog.Captures.Problems(ctx, c.ID, 0, 0, 10)
				check(t, err)
				equal(t, "the rejected line", problems[len(problems)-1].Line, 2)
				equal(t, "a decision on the charset", strings.Contains(fmt.Sprint(r.Decisions), "{charset "), true)
			}
		}
		for url, want := range map[string]string{
			"http://a.test/doc/1#it": "is in the archive", "http://a.test/id/1": "redirected to http://a.test/doc/1",
			"http://www.w3.org/2000/01/rdf-schema": "out-of-scope", "http://a.test/other": "no job met",
		} {
			account, err := a.Catalog.Explain(ctx, url)
			if check(t, err); !strings.Contains(account.Summary, want) {
				t.Errorf("%s: %q lacks %q", url, account.Summary, want)
			}
		}
	})
}

func TestRedirects(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/v", turtle(`<#A> rdfs:seeAlso <v>, <t/1>, <t/2#x>, <t/3>, <loop1>, <self>, <bad>, <hidden>, <endless/0> .`))
		for i, status := range []int{301, 303, 308} {
			a.handle(fmt.Sprint("http://a.test/t/", i+1), redirect(status, "/doc#part"))
		}
		a.handle("http://a.test/doc", turtle(`<#x> :name "x" .`))
		a.handle("http://a.test/loop1", redirect(302, "loop2"))
		a.handle("http://a.test/loop2", redirect(307, "loop1"))
		a.handle("http://a.test/self", redirect(302, "self#again"))
		a.handle("http://a.test/bad", redirect(302, "http://[::oops/"))
		a.handle("http://a.test/hidden", redirect(302, "http://b.test/secret"))
		a.handle("http://b.test/robots.txt", reply(200, "User-agent: lodestone\nDisallow: /secret"))
		a.handle("http://a.test/endless/*", func(w http.ResponseWriter, r *http.Request) { redirect(302, r.URL.Path+"0")(w, r) })

		a.crawl(spec(1, "http://a.test/v#A"))
		a.expect("http://a.test/t/3 redirect 308", "http://a.test/doc stored", "http://a.test/loop2 failed redirect loop",
			"http://a.test/self failed redirect loop", "http://a.test/bad failed [::oops", "http://b.test/secret robots",
			"http://a.test/endless/"+strings.Repeat("0", 21)+" failed more than 20 redirects")
		a.holds("<http://a.test/doc#x>", true)
		a.holds("<http://a.test/v#A>", true)
		equal(t, "fetches", fmt.Sprint(a.hits("http://a.test/v"), a.hits("http://a.test/doc"), a.hits("http://b.test/secret")), "1 1 0")
		log := a.log(newest)
		equal(t, "the depth behind a redirect", log["http://a.test/doc"].Depth, 1)
		equal(t, "the target of a redirect", log["http://a.test/t/2"].Target, "http://a.test/doc")
	})
}

func TestScope(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://purl.test/x", func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(100 * time.Millisecond) // so that the other seed's link is turned away first
			redirect(302, "http://www.a.test/")(w, r)
		})
		a.handle("http://c.test/", page("http://www.a.test/early"))
		a.handle("http://www.a.test/", page("own", "http://data.a.test/", "http://b.test/"))
		a.data("http://www.a.test/own", "http://www.a.test/early", "http://data.a.test/", "http://b.test/")
		for _, c := range []struct {
			scope     crawl.Scope
			documents int64
		}{{crawl.ScopeSite, 2}, {crawl.ScopeDomain, 3}, {crawl.ScopeAny, 4}} {
			s := spec(1, "http://purl.test/x", "http://c.test/")
			s.Scope = c.scope
			equal(t, "documents in scope "+string(c.scope), a.crawl(s).Documents, c.documents)
		}
	})
}

func TestDepthIsTheShortestPath(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		// The short way to x opens only after x has been read at the end of the long one.
		a.handle("http://slow.test/", func(w http.ResponseWriter, r *http.Request) {
			await(t, "x is stored", func() bool { return a.log(newest)["http://a.test/x"].Outcome == "stored" })
			turtle(`<> :next <http://a.test/to-x> .`)(w, r)
		})
		a.handle("http://a.test/", turtle(`<> :next <1> .`))
		a.handle("http://a.test/1", turtle(`<> :next <2> .`))
		a.handle("http://a.test/2", turtle(`<> :next <to-x> .`))
		a.handle("http://a.test/to-x", redirect(303, "x"))
		a.handle("http://a.test/x", turtle(`<> :next <y> .`))
		a.handle("http://a.test/y", turtle(`<> :next <z> .`))
		a.handle("http://a.test/z", turtle(`<> :next <beyond> .`))
		s := spec(3, "http://a.test/", "http://slow.test/")
		s.Timeout = crawl.Duration(time.Hour)
		a.crawl(s)
		a.expect("http://a.test/z stored", "http://a.test/beyond absent")
		log := a.log(newest)
		equal(t, "depths", fmt.Sprint(log["http://a.test/x"].Depth, log["http://a.test/z"].Depth), "1 3")
		equal(t, "the way", log["http://a.test/to-x"].Via, "http://slow.test/")
		equal(t, "fetches of x", a.hits("http://a.test/x"), 1)
	})
}

func TestFailingSeeds(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/moved", redirect(301, "nowhere"))
		a.handle("http://a.test/sitemap.xml", page(`<div itemscope itemtype="http://schema.org/WebPage">Not found</div>`))
		a.data("http://a.test/good")
		s := a.crawl(spec(0, "http://a.test/moved", "http://a.test/sitemap.xml"))
		if s.State != crawl.Failed || !strings.Contains(s.Reason, "all 2 seeds failed") {
			t.Errorf("got %s: %s", s.State, s.Reason)
		}
		a.expect("http://a.test/sitemap.xml failed HTML")
		equal(t, "with one good seed", a.crawl(spec(0, "http://a.test/moved", "http://a.test/good")).State, crawl.Done)
	})
}

func TestRemoteContextsAreFetchedOnceAndArchived(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		document := func(context string) http.HandlerFunc {
			return reply(200, `{"@context": "`+context+`", "@id": "#it", "name": "x"}`, "Content-Type", "application/ld+json")
		}
		a.handle("http://a.test/1", document("http://ctx.test/"))
		a.handle("http://a.test/2", document("http://ctx.test/"))
		a.handle("http://a.test/3", reply(200, `{"@id": "#it", "name": "x"}`, "Content-Type", "application/json",
			"Link", `<http://ctx.test/v1>; rel="http://www.w3.org/ns/json-ld#context"`))
		a.handle("http://a.test/inward", document("http://127.0.0.1:9/context"))
		a.handle("http://ctx.test/", reply(200, "<html></html>", "Content-Type", "text/html", "Link", `</latest>; rel="alternate"; type="application/ld+json"`))
		a.handle("http://ctx.test/latest", redirect(302, "/v1"))
		a.handle("http://ctx.test/v1", reply(200, `{"@context": {"name": "http://terms.test/name"}}`, "Content-Type", "application/ld+json"))
		s := spec(0, "http://a.test/1", "http://a.test/2", "http://a.test/3", "http://a.test/inward")
		equal(t, "quads", a.crawl(s).Quads, 3)
		a.expect("http://a.test/inward failed loopback")
		equal(t, "fetches of the context", a.hits("http://ctx.test/latest"), 1)

		kept, err := ingest.Contexts(a.Archive, nil)(t.Context(), "http://ctx.test/latest")
		check(t, err)
		equal(t, "the archived context", kept.URL+string(kept.Body), `http://ctx.test/v1{"@context": {"name": "http://terms.test/name"}}`)

		a.handle("http://ctx.test/v1", reply(200, `{"@context": {"name": "http://terms.test/title"}}`, "Content-Type", "application/ld+json"))
		equal(t, "documents changed by their context alone", a.crawl(s).Changed, 3)
	})
}

func TestALoadFetchesContextsOnlyWhenAsked(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://ctx.test/c", reply(200, `{"@context": {"name": "http://terms.test/name"}}`, "Content-Type", "application/ld+json"))
		load := func(opts ingest.LoadOptions) (int64, error) {
			body := strings.NewReader(`{"@context": "http://ctx.test/c", "@id": "urn:it", "name": "x"}`)
			result, err := ingest.Load(t.Context(), a.Archive, ingest.File{Body: body, Document: "urn:doc"}, opts)
			return result.Quads, err
		}
		var opts ingest.LoadOptions
		_, err := load(opts)
		equal(t, "a failure, and requests", fmt.Sprint(err != nil, len(a.asked("http://"))), "true 0")
		w, err := crawler.NewWorker(a.Archive, a.opts)
		check(t, err)
		defer w.Close()
		for _, fetcher := range []ingest.ContextFetcher{w.ContextFetcher(), nil} { // then from the archive alone
			opts.Contexts = ingest.Contexts(a.Archive, fetcher)
			quads, err := load(opts)
			check(t, err)
			equal(t, "quads and fetches", fmt.Sprint(quads, a.hits("http://ctx.test/c")), "1 1")
		}
	})
}
