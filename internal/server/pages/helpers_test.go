package pages_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/server/viewer"
)

const patience = 90 * time.Second

// A site is a viewer on loopback.
type site struct {
	*httptest.Server
	t testing.TB
}

// serve runs every role on a folder. Its jobs reach only the proxy.
func serve(t testing.TB, dir, proxy string, config viewer.Config) *site {
	if proxy == "" {
		nothing := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(nothing.Close)
		proxy = nothing.URL
	}
	n, err := node.Open(t.Context(), dir, node.Options{Serving: true, Viewer: config, Crawl: crawl.Options{Proxy: proxy}})
	if err != nil {
		t.Fatal(err)
	}
	s := &site{httptest.NewServer(n.Viewer), t}
	t.Cleanup(func() {
		s.Close()
		if err := n.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return s
}

// do makes a request, and follows redirects. Headers are names and values in turn.
func (s *site) do(method, path, body string, headers ...string) (int, string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := s.Client().Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return reply.StatusCode, string(content)
}

func (s *site) expect(status int, text, method, path, body string, headers ...string) {
	s.t.Helper()
	if got, content := s.do(method, path, body, headers...); got != status || !strings.Contains(content, text) {
		_, main, _ := strings.Cut(content, "<main")
		s.t.Errorf("%s %s: got %d, want %d with %q in %.1500s", method, path, got, status, text, main)
	}
}

// await returns a page once it has a text.
func (s *site) await(path, text string) string {
	s.t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if _, content := s.do("GET", path, ""); strings.Contains(content, text) {
			return content
		} else if time.Since(start) > patience {
			s.t.Fatalf("%s never had %q: %s", path, text, content)
		}
	}
}

func (s *site) put(document, turtle string) {
	s.t.Helper()
	if status, content := s.do("PUT", at("/store", "graph", document), turtle, "Content-Type", "text/turtle"); status/100 != 2 {
		s.t.Fatalf("PUT: %d %s", status, content)
	}
}

func at(path string, params ...string) string {
	values := url.Values{}
	for i := 0; i < len(params); i += 2 {
		values.Add(params[i], params[i+1])
	}
	return path + "?" + values.Encode()
}

// A web is a proxy that serves pages which a test may change. Any other URL is not found.
type web struct {
	*httptest.Server
	pages sync.Map // of handlers, by URL
}

func newWeb(t *testing.T) *web {
	w := new(web)
	w.Server = httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		page, _ := w.pages.LoadOrStore(r.URL.String(), http.NotFoundHandler())
		page.(http.HandlerFunc)(out, r)
	}))
	t.Cleanup(w.Close)
	return w
}

func (w *web) handle(url string, page http.HandlerFunc) { w.pages.Store(url, page) }

func (w *web) set(url, mediaType, body string) {
	w.handle(url, func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", mediaType)
		fmt.Fprint(out, body)
	})
}

// crawl fetches some URLs as the job with a number, and waits for its end.
func (s *site) crawl(job int, seeds ...string) {
	s.t.Helper()
	s.expect(200, fmt.Sprint("Job ", job), "POST", "/jobs", form("seeds", strings.Join(seeds, "\n"), "depth", "0", "delay", "0s"))
	s.await(fmt.Sprint("/jobs/", job), "Crawl again")
}

func form(fields ...string) string { return at("", fields...)[1:] }

// markup would run, or plant an element, if a page took it for anything but text.
const markup = `"'></title></textarea></pre><img id=planted src=x onerror=window.planted=1><script>window.planted=1</script>`
