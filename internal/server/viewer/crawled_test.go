package viewer_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/testing/storetest"
)

// A crawledSite is a site, and a web for it to crawl behind a proxy on loopback.
type crawledSite struct {
	*site
	archive *datafolder.Folder
	proxy   string
	pages   sync.Map // URL to http.HandlerFunc
}

// newCrawledSite takes a negative number for shards that are reached through NATS.
func newCrawledSite(t testing.TB, shards int, config viewer.Config) *crawledSite {
	a, err := datafolder.Open(t.Context(), t.TempDir(), datafolder.Options{Shards: max(shards, 1)})
	if err != nil {
		t.Fatal(err)
	}
	local := a.Store
	if shards < 0 {
		a.Store = storetest.NewRemote(t, -shards)
	}
	config.Archive = &a.Archive
	s := &crawledSite{site: &site{Server: httptest.NewServer(viewer.New(config)), t: t}, archive: a}
	s.Client().CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, ok := s.pages.Load("http://" + r.Host + r.URL.RequestURI()); ok {
			page.(http.HandlerFunc)(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
	s.proxy = web.URL
	t.Cleanup(func() {
		web.Close()
		s.Close()
		a.Store = local
		if err := a.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func onEveryStore(t *testing.T, test func(*testing.T, *crawledSite)) {
	for name, shards := range map[string]int{"1 shard": 1, "3 shards": 3, "2 remote shards": -2} {
		t.Run(name, func(t *testing.T) {
			test(t, newCrawledSite(t, shards, viewer.Config{CacheSize: 1 << 20}))
		})
	}
}

// publish serves a page at a path of a.test. Headers are names and values in turn.
func (s *crawledSite) publish(path string, status int, body string, headers ...string) {
	s.pages.Store("http://a.test"+path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		if tag := w.Header().Get("ETag"); tag != "" && tag == r.Header.Get("If-None-Match") {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
}

const (
	homePage = `<!DOCTYPE html><a href="/id/etna">1</a><a href="/copy?v=1&x=//y">2</a><a href="/private/x">3</a><a href="/lost">4</a><script>alert(1)</script>`
	etna     = "@prefix : <http://a.test/> .\n<http://a.test/id/etna> :height 3357 ; :in :sicily .\n:broken :statement .\n"
	copyURL  = "http://a.test/copy?v=1&x=//y"
)

// publishVolcanoes makes a web with a redirect, a triple that two documents state, a fault, a 404 and robots.txt.
func (s *crawledSite) publishVolcanoes() {
	s.publish("/robots.txt", 200, "User-agent: *\nDisallow: /private/")
	s.publish("/", 200, homePage, "Content-Type", "text/html", "Set-Cookie", "a=b", "Refresh", "0; url=http://b.test/")
	s.publish("/id/etna", 303, "", "Location", "/doc/etna")
	s.publish("/doc/etna", 200, etna, "Content-Type", "text/turtle", "ETag", `"1"`)
	s.publish("/copy?v=1&x=//y", 200, prefix+`<http://a.test/id/etna> :in :sicily . :sicily :name "Sicily" .`, "Content-Type", "text/turtle")
}

func (s *crawledSite) crawl(path string, depth int) {
	s.t.Helper()
	spec := crawl.DefaultSpec()
	spec.Seeds, spec.Depth, spec.Delay = []string{"http://a.test" + path}, depth, 0
	id, _, err := crawler.NewJobs(s.archive.Catalog).Submit(s.t.Context(), spec, crawl.Access{})
	if err != nil {
		s.t.Fatal(err)
	}
	worker, err := crawler.NewWorker(&s.archive.Archive, crawl.Options{Proxy: s.proxy})
	if err == nil {
		err = worker.RunJob(s.t.Context(), id)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// putAt pushes a version with an event time.
func (s *crawledSite) putAt(name, at, turtle string) {
	s.t.Helper()
	if r := s.do("PUT", graphPath(name)+"&time="+at, prefix+turtle, "Content-Type", "text/turtle"); r.status/100 != 2 {
		s.t.Fatalf("PUT: %+v", r)
	}
}

// getValues reads a reply of JSON values.
func getValues[T any](s *crawledSite, path string) (values []T) {
	s.t.Helper()
	r := s.do("GET", path, "")
	if r.status != http.StatusOK {
		s.t.Fatalf("%s: %+v", path, r)
	}
	for decoder := json.NewDecoder(strings.NewReader(r.body)); decoder.More(); {
		var value T
		if err := decoder.Decode(&value); err != nil {
			s.t.Fatalf("%s: %v in %s", path, err, r.body)
		}
		values = append(values, value)
	}
	return values
}

// same compares what a value prints as.
func same(t testing.TB, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s:\n got %v\nwant %s", what, got, want)
	}
}
