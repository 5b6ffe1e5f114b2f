package crawl_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lodestone/lodestone/crawl"
)

// guarded returns an archive with no proxy, and checks in the end that only the public address was dialled.
func guarded(t *testing.T) *fixture {
	a := newArchive(t)
	const public = "192.0.2.1" // set aside for documentation, and never really dialled
	n := &fakeNet{server: a.server, names: map[string][]string{
		"public.test": {public}, "moved.test": {public}, "inner.test": {"127.0.0.1"},
	}}
	a.opts = crawl.Options{Resolver: n, Dial: n.dial, ModelURLs: map[string]string{"m": "http://inner.test/model"}}
	t.Cleanup(func() {
		equal(t, "dialled", fmt.Sprint(slices.Compact(n.dialed)), "["+public+":80]")
		equal(t, "requests to the inner host", len(a.asked("http://inner.test")), 0)
	})
	return a
}

func TestWhateverADocumentNamesMeetsTheGuard(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := guarded(t)
		jsonLD := func(context string) string { return `{"@context": "` + context + `", "@id": "", "name": "x"}` }
		a.handle("http://public.test/robots.txt", reply(200, "Sitemap: http://inner.test/sitemap.xml"))
		a.handle("http://moved.test/robots.txt", redirect(302, "http://inner.test/robots.txt"))
		a.handle("http://public.test/sitemap.xml", reply(200,
			`<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>http://inner.test/listed</loc></url></urlset>`))
		a.handle("http://public.test/direct", reply(200, jsonLD("http://inner.test/context")))
		a.handle("http://public.test/indirect", reply(200, jsonLD("http://public.test/context")))
		a.handle("http://public.test/context", redirect(302, "http://inner.test/context"))
		a.data("http://public.test/sent", "http://moved.test/d")

		s := spec(1, "public.test/", "public.test/sitemap.xml", "public.test/direct", "public.test/indirect", "moved.test/d")
		s.Scope = crawl.ScopeAny
		a.crawl(s)
		a.expect("http://inner.test/sitemap.xml failed loopback", "http://inner.test/listed failed loopback",
			"http://public.test/direct failed loopback", "http://public.test/indirect failed loopback")
		equal(t, "requests for the robots.txt that redirects", a.hits("http://moved.test/robots.txt") > 0, true)

		s = spec(0, "public.test/sent")
		s.Destinations = map[string]string{"inner": "http://inner.test/store"}
		a.crawl(s)
		a.expect("http://public.test/sent failed loopback")
	})
}

func TestAModelThatARecipeCallsMeetsTheGuard(t *testing.T) {
	t.Parallel()
	a := guarded(t)
	a.data("http://public.test/judged")
	a.crawl(with(`def filter(doc): return model("m", doc.url).verdict`, spec(0, "public.test/judged")))
	a.expect("http://public.test/judged failed loopback")
}
