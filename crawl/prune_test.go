package crawl_test

import (
	"strings"
	"testing"

	"github.com/lodestone/lodestone/crawl"
)

func pruning(seeds ...string) crawl.Spec {
	s := spec(0, seeds...)
	s.Prune = true
	return s
}

func TestEachListingAnswersForItself(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/d*")
		a.handle("http://a.test/one", urlset("/d1", "/d2", "/d3", "/d4"))
		a.handle("http://a.test/two", urlset("/d3", "/d5"))
		a.handle("http://a.test/other", urlset("/d4", "/d6"))
		a.crawl(pruning("a.test/one"))
		a.crawl(spec(1, "a.test/other"))

		a.handle("http://a.test/one", urlset("/d1", "/d3", "/d4"))
		both := pruning("a.test/one", "a.test/two")
		a.crawl(both)
		a.holds("d2", false) // though a seed was added

		a.handle("http://a.test/one", urlset("/d7"))
		a.handle("http://a.test/two", reply(404, ""))
		a.crawl(both)
		a.holds("d1", false)
		a.holds("d3", true) // the dead sitemap listed it too
		a.holds("d4", true) // another job's sitemap lists it

		a.handle("http://a.test/one", urlset())
		a.handle("http://a.test/two", urlset("/d5"))
		if reason := a.crawl(both).Reason; !strings.Contains(reason, "nothing was pruned for http://a.test/one") {
			t.Errorf("an empty sitemap gave the reason %q", reason)
		}
		a.holds("d7", true)
		a.holds("d3", false)
	})
}

func TestAnIndexWaitsForItsNewSitemap(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/d*")
		a.handle("http://a.test/sitemap.xml", index("/monday"))
		a.handle("http://a.test/monday", urlset("/d1", "/d2"))
		a.crawl(pruning("a.test/sitemap.xml"))
		a.handle("http://a.test/sitemap.xml", index("/tuesday"))
		a.crawl(pruning("a.test/sitemap.xml"))
		equal(t, "documents while the new sitemap is missing", len(a.quads()), 2)
		a.handle("http://a.test/tuesday", urlset("/d2"))
		a.crawl(pruning("a.test/sitemap.xml"))
		a.holds("d1", false)
		a.holds("d2", true)
	})
}

func TestAnOldTargetOfARedirectLeavesThePresent(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/v*")
		for _, step := range []struct{ target, want string }{{"v1", "v1"}, {"v2", "v2"}, {"missing", "v2"}, {"v1", "v1"}} {
			a.handle("http://a.test/ns", redirect(302, step.target))
			a.crawl(spec(0, "a.test/ns"))
			equal(t, "documents after a redirect to "+step.target, len(a.quads()), 1)
			a.holds(step.want, true)
		}
		a.crawl(spec(0, "a.test/v1"))
		a.handle("http://a.test/ns", redirect(302, "v3"))
		a.crawl(spec(0, "a.test/ns"))
		a.holds("v1", true) // it was asked for by its own name too
	})
}
