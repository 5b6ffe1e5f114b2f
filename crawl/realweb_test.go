package crawl_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
)

func described(name string) http.HandlerFunc {
	return page(`<script type="application/ld+json">{"@id": "#it", "http://terms.test/name": "` + name + `"}</script>`)
}

// ifAccepts answers with one handler if the Accept header holds a text, and else with the other.
func ifAccepts(text string, then, otherwise http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Accept"), text) {
			then(w, r)
		} else {
			otherwise(w, r)
		}
	}
}

func TestOtherAcceptHeadersAreTriedAndRemembered(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://picky.test/d*", ifAccepts("text/turtle", reply(400, ""), turtle(`<> :n 1 .`)))
		a.handle("http://json.test/d*", ifAccepts("text/html", described("A"), reply(200, `{"id": 1}`, "Content-Type", "application/geo+json")))
		a.handle("http://xml.test/d*", ifAccepts("text/html", described("A"), reply(200, `<record/>`, "Content-Type", "application/xml")))
		a.handle("http://html.test/d*", ifAccepts("text/html", described("A"), reply(406, "")))
		for host, requests := range map[string]int{"picky": 5, "json": 4, "xml": 4, "html": 6} {
			a.handle("http://"+host+".test/sitemap.xml", urlset("/d1", "/d2", "/d3"))
			equal(t, host+"'s documents", a.crawl(spec(0, host+".test/sitemap.xml")).Documents, 3)
			equal(t, host+"'s requests", len(a.asked("http://"+host+".test/d")), requests)
		}
	})
}

func TestWaysToData(t *testing.T) {
	const as, tree = "https://www.w3.org/ns/activitystreams#", "https://w3id.org/tree#"
	linkset := func(mediaType, body string) map[string]http.HandlerFunc {
		return map[string]http.HandlerFunc{"": page(`<link rel="linkset" href="/set">`), "set": reply(200, body, "Content-Type", mediaType)}
	}
	for name, pages := range map[string]map[string]http.HandlerFunc{
		"RSS":               {"": reply(200, `<rss><channel><link>/home</link><image><link>/home</link></image><item><link><![CDATA[/d]]></link></item></channel></rss>`)},
		"RSS with a guid":   {"": reply(200, `<rss><channel><item><guid>http://a.test/d</guid></item></channel></rss>`)},
		"Atom":              {"": reply(200, `<feed xmlns="http://www.w3.org/2005/Atom"><link href="/home"/><entry><link rel="edit" href="/home"/><link href="/d"/></entry></feed>`)},
		"an HTML entity":    {"": urlset("/caf&eacute;"), "caf%C3%A9": redirect(303, "/d")},
		"another host":      {"": index("/inner"), "inner": urlset("http://b.test/go")},
		"a first page":      {"": turtle(`<> <` + as + `first> <d> .`)},
		"a first in a Link": {"": turtle(`<> :n 1 .`, "Link", `</d>; rel=first`)},
		"a TREE view":       {"": turtle(`<#stream> <` + tree + `view> <1> .`), "1": turtle(`<> <` + tree + `relation> [ <` + tree + `node> <d> ] .`)},
		"a link set":        linkset("application/linkset+json", `{"linkset": [{"anchor": "/", "author": [{"href": "/home"}], "describedby": [{"href": "d", "type": "text/turtle"}]}]}`),
		"a plain link set":  linkset("application/linkset", "</home>; rel=author,\n</d>\n ; rel=\"describedby\"\n ; type=\"text/turtle\""),
		"a refresh":         {"": page(`<meta http-equiv="Refresh" content="0;URL='d'">`)},
		"a Refresh header":  {"": reply(200, "Moved.", "Refresh", "0; url=/d")},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				a := newArchive(t)
				a.data("http://a.test/d")
				a.handle("http://b.test/go", redirect(303, "http://a.test/d"))
				for path, h := range pages {
					a.handle("http://a.test/"+path, h)
				}
				a.crawl(spec(0, "a.test"))
				a.expect("http://a.test/d stored", "http://a.test/home absent")
			})
		})
	}
}

func TestARefreshThatWaitsIsALink(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/meta", page(`<meta http-equiv="refresh" content="30; url=d">`))
		a.handle("http://a.test/header", reply(200, "Soon.", "Refresh", "30; url=d"))
		a.crawl(spec(0, "a.test/meta", "a.test/header"))
		a.expect("http://a.test/d absent", "http://a.test/meta not-rdf", "http://a.test/header not-rdf")
	})
}

func TestALastmodThatMovedBringsAFetch(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		s := spec(0, "a.test/sitemap.xml")
		for i, c := range []struct {
			lastmod, want string
			refetch       bool
		}{{"2020-01-01", "0", false}, {"2020-06-01", "1", false}, {"2020-06-01", "1", false}, {"2019-01-01", "3", false}, {"2019-01-01", "4", true}} {
			a.handle("http://a.test/sitemap.xml", urlset("/d "+c.lastmod))
			a.handle("http://a.test/d", conditional(fmt.Sprintf(`"%d"`, min(i, 3)), turtle(fmt.Sprintf(`<> :n "%d" .`, i))))
			s.Refetch = c.refetch
			a.crawl(s)
			a.holds(`"`+c.want+`"`, true)
		}
	})
}

func TestAReplyThatIsMarkedAsCutShortFails(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/sparql?*", turtle(`<a> :n 1 .`, "X-SQL-State", "S1TAT", "X-SQL-Message", "Returning incomplete results"))
		s := spec(0)
		s.Endpoints = []string{"http://a.test/sparql"}
		status := a.crawl(s)
		if status.State != crawl.Failed || !strings.Contains(status.Reason, "incomplete results") || len(a.quads()) > 0 {
			t.Errorf("got %+v", status)
		}
	})
}

func TestAnEndlessReplyIsStopped(t *testing.T) {
	endless := func(mediaType string, lines int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", mediaType)
			for err := error(nil); err == nil; time.Sleep(100 * time.Millisecond) {
				_, err = io.WriteString(w, strings.Repeat("<urn:a> <urn:b> <urn:c> .\n", lines))
			}
		}
	}
	for want, set := range map[string]func(*crawl.Spec){
		"job's budget of 5s":          func(s *crawl.Spec) { s.MaxTime = crawl.Duration(5 * time.Second) },
		"host's budget of 5s":         func(s *crawl.Spec) { s.HostBudget.MaxTime = crawl.Duration(5 * time.Second) },
		"job's budget of 50000 bytes": func(s *crawl.Spec) { s.MaxBytes = 50000 },
		"--max-download-time":         func(s *crawl.Spec) { s.MaxDownloadTime = crawl.Duration(9 * time.Second) },
	} {
		t.Run(want, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				a := newArchive(t)
				a.handle("http://a.test/d", endless("text/turtle", 200))
				a.handle("http://b.test/events", endless("text/event-stream", 200))
				s, start := spec(0, "a.test/d", "b.test/events"), time.Now()
				set(&s)
				id := a.submit(s)
				a.serve()
				time.Sleep(4 * time.Second)
				if status := a.status(id); status.Bytes < 100_000 || status.State.Ended() {
					t.Errorf("in the middle of the download: %+v", status)
				}
				await(t, "the job ends", func() bool { return a.status(id).State.Ended() })
				equal(t, "it ends within the grace", time.Since(start) < 18*time.Second, true)
				a.expect("http://a.test/d failed "+want, "http://b.test/events not-rdf not downloaded")
				equal(t, "quads", len(a.quads()), 0)
				time.Sleep(time.Second) // the handlers notice that nobody reads
			})
		})
	}
}
