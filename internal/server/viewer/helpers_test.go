package viewer_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/server/viewer"
)

// A site is a viewer on loopback, over an archive of its own.
type site struct {
	*httptest.Server
	t       testing.TB
	archive *archive.Archive
}

func newSite(t testing.TB, config viewer.Config) *site {
	a, err := datafolder.Open(t.Context(), t.TempDir(), datafolder.Options{})
	if err != nil {
		t.Fatal(err)
	}
	config.Archive = &a.Archive
	s := &site{httptest.NewServer(viewer.New(config)), t, &a.Archive}
	t.Cleanup(func() {
		s.Close()
		if err := a.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

type reply struct {
	status int
	header http.Header
	body   string
	cut    error // from reading the body
}

// do makes a request. Headers are names and values in turn.
func (s *site) do(method, path, body string, headers ...string) reply {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.Client().Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	content, cut := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(content), cut}
}

func graphPath(name string) string { return "/store?graph=" + url.QueryEscape("http://a.test/"+name) }

const prefix = "PREFIX : <http://a.test/> "

func queryPath(query string) string { return "/sparql?query=" + url.QueryEscape(prefix+query) }

func (s *site) put(name, turtle string) {
	s.t.Helper()
	if r := s.do("PUT", graphPath(name), prefix+turtle, "Content-Type", "text/turtle"); r.status/100 != 2 {
		s.t.Fatalf("PUT: %+v", r)
	}
}

func (s *site) expect(r reply, status int, text string) {
	s.t.Helper()
	if r.status != status || !strings.Contains(r.body, text) || r.cut != nil {
		s.t.Errorf("got %d %.300q (%v), want %d with %q", r.status, r.body, r.cut, status, text)
	}
}
