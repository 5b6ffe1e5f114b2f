package crawl_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
)

func conditional(etag string, h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
			reply(304, "", "Content-Encoding", "gzip")(w, r)
		} else {
			h(w, r)
		}
	}
}

func TestLinksOfAnUnchangedPageAreFollowed(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/", conditional(`"i"`, page("hub")))
		a.handle("http://a.test/hub", conditional(`"h"`, turtle(`<> :next <leaf> .`)))
		for i, value := range []string{"A", "B", "A", "A"} {
			a.handle("http://a.test/leaf", conditional(`"`+value+`"`, turtle(`<> :value "`+value+`" .`)))
			status := a.crawl(spec(2, "a.test"))
			equal(t, "changed and quads", fmt.Sprint(status.Changed, status.Quads), fmt.Sprint([]int{2, 1, 1, 0}[i], 2))
			a.holds(`"`+value+`"`, true)
		}
		log := a.log(newest)
		equal(t, "statuses", fmt.Sprint(log["http://a.test/"].Status, log["http://a.test/hub"].Status, log["http://a.test/leaf"].Status), "304 304 304")
		history, err := a.Store.Now().History(t.Context(), "http://a.test/leaf")
		check(t, err)
		equal(t, "sightings", len(history), 4)

		// With the captures gone, a 304 is of no use. That is reported, and put right.
		check(t, a.Captures.Close())
		check(t, os.RemoveAll(filepath.Join(a.dir, "captures")))
		job := a.crawl(spec(2, "a.test/hub"))
		a.expect("http://a.test/hub failed parked")
		_, err = a.jobs.Retry(t.Context(), job.ID)
		check(t, err)
		a.finish(job.ID)
		a.expect("http://a.test/hub unchanged")
	})
}

func TestRemovedAndUnreachableStayApart(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		cases := map[string]struct {
			then    http.HandlerFunc
			outcome string
			stands  bool
		}{
			"deleted":     {reply(404, ""), "gone", false},
			"withdrawn":   {reply(410, ""), "gone", false},
			"moved":       {redirect(301, "http://new.test/d"), "redirect", false},
			"parked":      {redirect(302, "http://new.test/sale"), "redirect", true},
			"down":        {reply(500, ""), "failed stands", true},
			"locked":      {reply(403, ""), "failed stands", true},
			"maintenance": {page(), "not-rdf stands", true},
			"empty":       {turtle(""), "not-rdf stands", true},
			"garbled":     {turtle("<a> <b> ."), "failed stands", true},
			"torn":        {reply(200, gzipped(triples(500, "torn"))[:600]), "failed stands", true},
		}
		s := spec(0)
		for name := range cases {
			a.data("http://" + name + ".test/d")
			s.Seeds = append(s.Seeds, name+".test/d")
		}
		a.crawl(s)
		between := time.Now()
		a.data("http://new.test/d")
		a.handle("http://new.test/sale", page())
		for name, c := range cases {
			a.handle("http://"+name+".test/d", c.then)
		}
		equal(t, "changed", a.crawl(s).Changed, 4)
		for name, c := range cases {
			a.expect("http://" + name + ".test/d " + c.outcome)
			a.holds("<http://"+name+".test/d>", c.stands)
		}
		then, err := a.Store.At(between, a.Store.Now().Epoch())
		check(t, err)
		stats, err := then.Stats(t.Context())
		check(t, err)
		equal(t, "documents in history", stats.Documents, int64(len(cases)))
		equal(t, "a job whose only seed was removed", a.crawl(spec(0, "deleted.test/d")).State, crawl.Done)
	})
}

func TestLastmodSparesFetches(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/sitemap.xml", urlset("/old 2001-02-03", "/fresh 2999-01-01T00:00:00Z", "/undated"))
		a.handle("http://a.test/old", turtle(`<> :next <linked> .`))
		a.data("http://a.test/fresh", "http://a.test/undated", "http://a.test/linked")
		a.crawl(spec(1, "a.test/sitemap.xml"))
		equal(t, "quads", a.crawl(spec(1, "a.test/sitemap.xml")).Quads, 4)
		a.expect("http://a.test/old unchanged lastmod")
		equal(t, "fetches", fmt.Sprint(a.hits("http://a.test/old"), a.hits("http://a.test/fresh"), a.hits("http://a.test/undated"), a.hits("http://a.test/linked")), "1 2 2 2")
	})
}

func TestPruneNeedsACompleteListing(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/d*")
		a.handle("http://a.test/id", redirect(303, "d4"))
		a.handle("http://a.test/sitemap.xml", index("/m1", "/m2"))
		a.handle("http://a.test/m1", urlset("/d1", "/d2"))
		a.handle("http://a.test/m2", urlset("/d3", "/id"))
		s := spec(0, "a.test/sitemap.xml")
		a.crawl(s)

		a.handle("http://a.test/m1", urlset("/d3"))
		a.handle("http://a.test/m2", urlset("/d1", "/id"))
		a.crawl(s)
		equal(t, "without the option", len(a.quads()), 4)

		s.Prune = true
		for _, broken := range []http.HandlerFunc{page(), reply(404, ""), reply(200, "<urlset><url><loc>/d1</loc></url>")} {
			a.handle("http://a.test/m2", broken)
			if status := a.crawl(s); len(a.quads()) != 3 || !strings.Contains(status.Reason, "http://a.test/m2") {
				t.Errorf("pruned on a broken sitemap, or not on the sound one, or did not say why not: %+v", status)
			}
			a.holds("d2", false)
		}
		a.handle("http://a.test/m2", urlset("/d1", "/id"))
		a.handle("http://a.test/id", reply(403, ""))
		a.crawl(s)
		a.holds("d4", true)

		a.handle("http://a.test/id", redirect(303, "d4"))
		equal(t, "changed", a.crawl(s).Changed, 0)
		a.handle("http://a.test/sitemap.xml", index("/m1"))
		equal(t, "changed", a.crawl(s).Changed, 2)
		a.expect("http://a.test/d1 gone no longer lists")
		equal(t, "after a whole sitemap was dropped", fmt.Sprint(a.quads()), `[<http://a.test/d3> <http://terms.test/name> "data" <http://a.test/d3> .]`)
	})
}

func TestPruneACatalogue(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/d*")
		a.handle("http://a.test/c", turtle(`<> dcat:dataset <d1#it> ; hydra:next <c2> .`))
		a.handle("http://a.test/c2", turtle(`<c> dcat:dataset <d2>, <d3> .`))
		s := spec(1, "a.test/c")
		s.Prune = true
		a.crawl(s)
		for _, broken := range []http.HandlerFunc{page(), turtle(`<c> dcat:dataset <d2> . <c> dcat:dataset d3 .`)} {
			a.handle("http://a.test/c2", broken)
			a.crawl(s)
			a.crawl(s) // the same bytes are no more whole the second time
			if quads := fmt.Sprint(a.quads()); !strings.Contains(quads, `"data" <http://a.test/d3> .`) {
				t.Errorf("d3 was pruned on a broken catalogue: %s", quads)
			}
		}
		a.handle("http://a.test/c2", turtle(`<c> dcat:dataset <d2> .`))
		a.crawl(s)
		a.holds("d3", false)
		a.holds("<http://a.test/d2> .", true)
	})
}

func TestEveryPrunesOnlyWhatIsNoLongerLedTo(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/d*")
		a.handle("http://a.test/id", redirect(303, "d1"))
		a.handle("http://a.test/sitemap.xml", index("/m1", "/m2"))
		a.handle("http://a.test/m1", urlset("/id"))
		a.handle("http://a.test/m2", urlset("/d2"))
		s := spec(0, "a.test/sitemap.xml")
		s.Every, s.Prune = crawl.Duration(20*time.Millisecond), true
		id := a.submit(s)
		a.serve()
		await(t, "the redirect has rested", func() bool { return a.status(id).Round > 7 })
		a.handle("http://a.test/sitemap.xml", index("/m1"))
		a.handle("http://a.test/m2", http.NotFound)
		await(t, "the dropped sitemap's page is pruned", func() bool { return a.log(id)["http://a.test/d2"].Outcome == "gone" })
		history, err := a.Store.Now().History(t.Context(), "http://a.test/d1")
		check(t, err)
		for _, sighting := range history {
			equal(t, "quads behind the listed redirect", sighting.Quads, 1)
		}
	})
}

func TestEveryAdaptsToChange(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		var n atomic.Int64
		a.handle("http://a.test/sitemap.xml", urlset("/busy", "/calm", "/dropped"))
		a.handle("http://a.test/busy", func(w http.ResponseWriter, r *http.Request) { turtle(fmt.Sprintf("<> :n %d .", n.Add(1)))(w, r) })
		a.data("http://a.test/calm", "http://a.test/dropped", "http://a.test/added")
		s := spec(0, "a.test/sitemap.xml")
		s.Every, s.Prune = crawl.Duration(20*time.Millisecond), true
		id := a.submit(s)
		a.serve()
		await(t, "ten rounds have run", func() bool { return a.status(id).Round > 10 })
		if calm, busy := a.hits("http://a.test/calm"), a.hits("http://a.test/busy"); busy < 10 || calm > busy-2 || calm < 5 {
			t.Errorf("%d visits to the calm page, %d to the busy one", calm, busy)
		}
		history, err := a.Store.Now().History(t.Context(), "http://a.test/calm")
		check(t, err)
		for _, sighting := range history {
			equal(t, "quads of a page that was listed all along", sighting.Quads, 1)
		}
		equal(t, "fetches of robots.txt", a.hits("http://a.test/robots.txt"), 1)

		outcome := func(name string) crawl.Outcome { return a.log(id)["http://a.test/"+name].Outcome }
		a.handle("http://a.test/sitemap.xml", urlset("/busy", "/calm", "/added"))
		await(t, "the list's changes arrive", func() bool { return outcome("dropped") == "gone" && outcome("added").HasData() })
		a.holds("dropped", false)
		a.handle("http://a.test/sitemap.xml", urlset("/dropped"))
		await(t, "the page is back", func() bool { return outcome("dropped").HasData() })
		equal(t, "the state", a.status(id).State, crawl.Running)
	})
}

func TestAContextThatIsAwayCostsNoWholeVersion(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		publish := func(name, context string) {
			a.handle("http://a.test/p", reply(200, `<html><script type="application/ld+json">{"@id": "#a", "http://terms.test/name": "`+name+`"}</script>
			<script type="application/ld+json">{"@context": "http://ctx.test/`+context+`", "@id": "#b", "name": "second"}</script>`, "Content-Type", "text/html"))
			a.crawl(spec(0, "http://a.test/p"))
		}
		a.handle("http://ctx.test/v1", reply(200, `{"@context": {"name": "http://terms.test/name"}}`, "Content-Type", "application/ld+json"))
		a.handle("http://ctx.test/away", reply(500, ""))
		a.handle("http://ctx.test/gone", reply(404, ""))
		publish("first", "v1")
		publish("edited", "away")
		a.expect("http://a.test/p failed cannot be had for now")
		a.holds("first", true)
		a.holds("second", true)

		publish("edited", "gone") // waiting would not help
		a.holds("edited", true)
		a.holds("second", false)
		publish("again", "away") // what stands is no more whole
		a.holds("again", true)
	})
}
