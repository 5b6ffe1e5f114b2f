package viewer_test

import (
	"bufio"
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/service/watch"
)

func TestServerSentEventsResumeFromAnID(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{})
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- watch.NewEngine(s.Config.Handler.(*viewer.Viewer).Archive, watch.Options{}).Run(ctx)
	}()
	defer func() {
		if stop(); <-ended != nil {
			t.Error("the engine failed")
		}
	}()
	s.expect(s.do("POST", "/api/watches", `{"name": "w", "query": "SELECT ?v { ?s ?p ?v }"}`), 201, `"name":"w"`)
	s.put("d", `:s :p "one" .`)
	s.put("d", `:s :p "two\n\nid: 99" .`)
	s.expect(s.do("GET", "/api/watches/w/events?wait=true&after=0&why=true", ""), 200, `"lineage":{"sources":[{"quad":`)

	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/api/watches/w/events", nil)
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Last-Event-Id": {"1"}}
	reply, err := s.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	lines := bufio.NewScanner(reply.Body)
	next := func(want string) {
		t.Helper()
		for lines.Scan() && (lines.Text() == "" || lines.Text() == ":") {
			continue
		}
		if !strings.HasPrefix(lines.Text(), want) {
			t.Fatalf("got %q, want %q", lines.Text(), want)
		}
	}
	next("id: 2")
	next(`data: {"id":2,"watch":"w"`)
	s.put("d", `:s :p "three" .`)
	next("id: 3")
	next(`data: {"id":3`)

	s.expect(s.do("GET", "/api/watches/w/events?after=7", ""), 400, "has no event 7")
	s.expect(s.do("POST", "/api/watches?allow-private=true", `{"query": "ASK {}", "webhook": "http://hooks.test/"}`), 403, "the operator's")
	s.expect(s.do("GET", "/api/trends?window=0s", ""), 400, "window is a duration")
	s.expect(s.do("DELETE", "/api/watches/w", ""), 204, "")
	next("ERROR")
}
