package viewer_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/lodestone/lodestone/internal/server/viewer"
)

func TestOverloadIsA503WithRetryAfter(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{MaxQueries: 1})
	s.put("d", numbers(10_001))
	const endless = prefix + `SELECT (SUM(?b*?d*?f) AS ?n) { ?a :n ?b . ?c :n ?d . ?e :n ?f }`
	for _, kind := range []struct{ method, path, whole string }{
		{"POST", "/sparql", endless}, {"POST", "/sparql", ""}, {"POST", "/query", ""}, {"PUT", graphPath("e"), ""}, {"POST", "/api/jobs", ""},
	} {
		ctx, leave := context.WithCancel(t.Context())
		var clients sync.WaitGroup
		replies := make(chan *http.Response, 34) // one runs and 32 wait
		for range cap(replies) {
			var body io.Reader = strings.NewReader(kind.whole)
			if kind.whole == "" {
				stalled, _ := io.Pipe()
				context.AfterFunc(ctx, func() { stalled.Close() })
				body = stalled
			}
			request, _ := http.NewRequestWithContext(ctx, kind.method, s.URL+kind.path, body)
			request.Header.Set("Content-Type", map[bool]string{true: "application/x-www-form-urlencoded", false: "application/sparql-query"}[kind.path == "/query"])
			request.Close = true // so that the server does not wait for the body that it refuses
			clients.Go(func() {
				if r, err := s.Client().Do(request); err == nil {
					r.Body.Close()
					replies <- r
				}
			})
		}
		if r := <-replies; r.StatusCode != http.StatusServiceUnavailable || r.Header.Get("Retry-After") == "" {
			t.Errorf("%s %s: %s, %v", kind.method, kind.path, r.Status, r.Header)
		}
		s.expect(s.do("GET", "/healthz", ""), 200, "ok")
		leave()
		clients.Wait()
	}
}

func TestLookupsAreAnsweredBesideStalledReadersAndLongQueries(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{MaxQueries: 1})
	s.put("d", numbers(10_001))
	const pairs = prefix + `SELECT * { ?a :n ?b . ?c :n ?d }`
	var stalled []io.ReadCloser
	for range 4 { // each begins only if those before it have given up the one turn
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/sparql?query="+url.QueryEscape(pairs), nil)
		request.Header.Set("Accept-Encoding", "identity") // compressed, it takes millions of rows to fill the socket
		r, err := s.Client().Do(request)
		if err != nil || r.StatusCode != http.StatusOK {
			t.Fatal(r, err)
		}
		defer r.Body.Close()
		stalled = append(stalled, r.Body)
	}
	if _, err := io.CopyN(io.Discard, stalled[0], 64<<20); err != nil {
		t.Errorf("a reader that had stalled could not go on: %v", err)
	}
	for _, body := range stalled {
		body.Close()
	}

	ctx, leave := context.WithCancel(t.Context())
	var client sync.WaitGroup
	defer client.Wait()
	defer leave()
	client.Go(func() {
		const endless = prefix + `SELECT (SUM(?b*?d*?f) AS ?n) { ?a :n ?b . ?c :n ?d . ?e :n ?f }`
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/sparql?query="+url.QueryEscape(endless), nil)
		if r, err := s.Client().Do(request); err == nil {
			t.Errorf("the long query ended: %s", r.Status)
			r.Body.Close()
		}
	})
	for i := range 200 {
		s.expect(s.do("GET", "/sparql?query="+url.QueryEscape(fmt.Sprintf("%sASK { ?a :n %d }", prefix, i+1)), ""), 200, "true")
	}
}
