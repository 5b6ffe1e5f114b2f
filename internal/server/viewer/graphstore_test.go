package viewer_test

import (
	"fmt"
	"strings"
	"sync"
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
