package viewer_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lodestone/lodestone/internal/server/viewer"
)

func TestABadWriteLeavesTheGraph(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{})
	s.put("d", `:a :name "kept" .`)
	for _, method := range []string{"PUT", "POST"} {
		s.expect(s.do(method, graphPath("d"), triple+"\n<a:s> <a:p> oops .", "Content-Type", "text/turtle"), 400, "line 2")
		s.expect(s.do(method, graphPath("d"), "\x89PNG\r\n\x1a\n\x00\x00", "Content-Type", "image/png"), 415, "nothing was stored")
		s.expect(s.do(method, "/store?default", triple), 400, "union")
		s.expect(s.do(method, "/store?graph=relative", triple), 400, "absolute")
	}
	s.expect(s.do("GET", "/store?default", "", "Accept", "application/n-triples"), 200, `<http://a.test/a> <http://a.test/name> "kept" .`)
	s.expect(s.do("PUT", graphPath("d")+"&strict=false", triple+"\n<a:s> <a:p> oops .\n"), 200, `"rejected":1`)
}

func TestAGraphThatAnotherDocumentFeedsCannotBeWritten(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{})
	s.expect(s.do("POST", "/api/load?document=a:dump", `<a:s> <a:p> <a:o> <http://a.test/d> .`), 200, `"quads":1`)
	for _, method := range []string{"PUT", "POST", "DELETE"} {
		s.expect(s.do(method, graphPath("d"), triple), 409, "<a:dump>")
	}
}

func TestSimultaneousPostsAllArrive(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{})
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() { s.do("POST", graphPath("d"), fmt.Sprintf(`_:b <a:p> %d . _:b <a:q> 0 .`, i)) })
	}
	group.Wait()
	if r := s.do("GET", graphPath("d"), "", "Accept", "application/n-triples"); strings.Count(r.body, "\n") != 16 {
		t.Error(r.body)
	}
}

func TestConditionalWrites(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{})
	write := func(method, header, tag string, value, status int) string {
		t.Helper()
		r := s.do(method, graphPath("d"), fmt.Sprintf(`<a:s> <a:p> %d .`, value), header, tag)
		s.expect(r, status, "")
		return r.header.Get("ETag")
	}
	write("PUT", "If-Match", "*", 1, 412)
	created := write("PUT", "If-None-Match", "*", 1, 201)
	write("PUT", "If-None-Match", "*", 2, 412)
	read := s.do("GET", graphPath("d"), "").header.Get("ETag")
	s.put("other", `:a :name "a write to another graph" .`)
	write("PUT", "If-Match", s.do("GET", graphPath("other"), "").header.Get("ETag"), 2, 412)
	write("PUT", "If-Match", `"made up"`, 2, 412)
	write("PUT", "If-None-Match", read, 2, 412)
	second := write("PUT", "If-Match", `"made up", `+read, 2, 204)
	for _, method := range []string{"PUT", "POST", "DELETE"} {
		write(method, "If-Match", created, 3, 412)
	}
	third := write("POST", "If-Match", second, 4, 204)
	if r := s.do("GET", graphPath("d"), "", "Accept", "application/n-triples"); !strings.Contains(r.body, `"2"`) || strings.Count(r.body, "\n") != 2 {
		t.Error(r.body)
	}
	write("DELETE", "If-Match", third, 0, 204)
}

// Two viewers of one archive share no lock, as in a cluster.
func TestTwoViewersLoseNoWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{})
	viewers := []http.Handler{viewer.New(viewer.Config{Archive: s.archive}).ForOwner(), viewer.New(viewer.Config{Archive: s.archive}).ForOwner()}
	var group sync.WaitGroup
	var created atomic.Int64
	send := func(i int, method, graph, ifNoneMatch string) int {
		r, w := httptest.NewRequest(method, graphPath(graph), strings.NewReader(fmt.Sprintf(`<a:s> <a:p> %d .`, i))), httptest.NewRecorder()
		r.Header.Set("If-None-Match", ifNoneMatch)
		viewers[i%2].ServeHTTP(w, r)
		return w.Code
	}
	for i := range 20 {
		group.Go(func() {
			if status := send(i, "PUT", fmt.Sprint("once", i/2), "*"); status == 201 {
				created.Add(1)
			} else if status != 412 {
				t.Errorf("a PUT got %d", status)
			}
			if status := send(i, "POST", "d", ""); status >= 300 {
				t.Errorf("a POST got %d", status)
			}
		})
	}
	group.Wait()
	if r := s.do("GET", graphPath("d"), "", "Accept", "application/n-triples"); strings.Count(r.body, "\n") != 20 || created.Load() != 10 {
		t.Errorf("10 graphs were created %d times, and the posts gave\n%s", created.Load(), r.body)
	}
}
