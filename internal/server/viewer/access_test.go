package viewer_test

import (
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/server/viewer"
)

const triple = `<a:s> <a:p> <a:o> .`

var writes = [][2]string{
	{"PUT", graphPath("d")}, {"POST", graphPath("d")}, {"DELETE", graphPath("d")}, {"PUT", "/store/d"},
	{"POST", "/api/load?document=a:d"}, {"POST", "/api/jobs"}, {"POST", "/api/jobs/1/cancel"}, {"POST", "/api/compact"},
}

func TestWritesNeedTheToken(t *testing.T) {
	t.Parallel()
	open := newSite(t, viewer.Config{Access: viewer.Access{Public: true}})
	guarded := newSite(t, viewer.Config{Access: viewer.Access{Public: true, Token: "secret"}})
	private := newSite(t, viewer.Config{Access: viewer.Access{Token: "secret", PrivateReads: true}})
	for _, w := range writes {
		open.expect(open.do(w[0], w[1], triple), 403, "--token")
		guarded.expect(guarded.do(w[0], w[1], triple), 401, "token")
		guarded.expect(guarded.do(w[0], w[1], triple, "Authorization", "Bearer secre"), 401, "token")
	}
	guarded.expect(guarded.do("PUT", graphPath("d"), triple, "Authorization", "Bearer secret"), 201, "")
	guarded.expect(guarded.do("GET", queryPath("ASK { ?s ?p ?o }"), ""), 200, "true")
	private.expect(private.do("GET", queryPath("ASK {}"), ""), 401, "token")
	private.expect(private.do("GET", queryPath("ASK {}"), "", "Authorization", "Basic OnNlY3JldA=="), 200, "true")
	private.expect(private.do("GET", "/healthz", ""), 200, "ok")
}

func TestPagesOfOtherOriginsCanOnlyRead(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{})
	for _, w := range writes {
		s.expect(s.do(w[0], w[1], triple, "Origin", "http://other.test"), 403, "origin")
		s.expect(s.do(w[0], w[1], triple, "Sec-Fetch-Site", "cross-site"), 403, "origin")
		s.expect(s.do(w[0], w[1], triple, "Host", "rebound.test", "Origin", "http://rebound.test"), 403, "localhost")
	}
	s.expect(s.do("GET", "/api/jobs", "", "Host", "rebound.test"), 403, "localhost")
	for path, want := range map[string]string{queryPath("ASK {}"): "*", "/api/jobs": ""} {
		if got := s.do("GET", path, "", "Origin", "http://other.test").header.Get("Access-Control-Allow-Origin"); got != want {
			t.Errorf("%s is shared with %q", path, got)
		}
	}
	if methods := s.do("OPTIONS", "/store", "").header.Get("Access-Control-Allow-Methods"); methods != "GET, HEAD" {
		t.Errorf("/store offers %s", methods)
	}
}

func TestRequestsFromTheNetworkCannotLiftLimits(t *testing.T) {
	t.Parallel()
	s := newSite(t, viewer.Config{MaxUpload: 1000})
	s.expect(s.do("POST", "/api/jobs?allow-private", `{"seeds":["http://a.test/"]}`), 403, "operator")
	s.expect(s.do("POST", "/api/jobs", `{"seeds":["http://a.test/"],"allow_private":true}`), 400, "allow_private")
	s.expect(s.do("PUT", graphPath("d")+"&limit=ratio=1000000", triple), 403, "limits")
	s.expect(s.do("PUT", graphPath("d"), strings.Repeat(triple+"\n", 100)), 413, "1000 bytes")
	s.expect(s.do("GET", graphPath("d"), ""), 404, "")
}

func TestTheOriginsThatMayRead(t *testing.T) {
	t.Parallel()
	const friend, other = "http://friend.test", "http://other.test"
	for _, c := range []struct {
		origins            []string
		from, shared, rest string
	}{
		{nil, other, "*", ""}, {[]string{}, other, "", ""}, {[]string{friend}, other, "", ""}, {[]string{friend}, friend, friend, friend}, {[]string{"*"}, other, "*", "*"},
	} {
		s := newSite(t, viewer.Config{Access: viewer.Access{Origins: c.origins}})
		for request, want := range map[string]string{
			"GET /sparql?query=ASK%7B%7D": c.shared, "OPTIONS /sparql": c.shared, "GET /api/jobs": c.rest, "POST /api/compact": "",
		} {
			method, path, _ := strings.Cut(request, " ")
			if got := s.do(method, path, "", "Origin", c.from).header.Get("Access-Control-Allow-Origin"); got != want {
				t.Errorf("with origins %q, %s from %s is shared with %q, want %q", c.origins, request, c.from, got, want)
			}
		}
	}
}
