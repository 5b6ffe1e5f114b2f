package viewer

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
)

// A new route is held to these rules without anyone's remembering to test it.
func TestEveryRouteIsGuarded(t *testing.T) {
	t.Parallel()
	a, err := datafolder.Open(t.Context(), t.TempDir(), datafolder.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	with := func(access Access) *Viewer { return New(Config{Archive: &a.Archive, Access: access}) }
	local, public := with(Access{Hosts: []string{"Front.test"}}), with(Access{Public: true})
	guarded, private := with(Access{Public: true, Token: "secret"}), with(Access{Token: "secret", PrivateReads: true})
	open := []string{"GET /healthz", "GET /static/", "OPTIONS /sparql", "OPTIONS /store"}
	postedReads := []string{"POST /sparql", "POST /api/diff/rows", "POST /api/validate", "POST /query", "POST /query/check", "POST /query/why", "POST /query/download", "POST /validate"}
	for _, pattern := range local.patterns {
		method, path, _ := strings.Cut(strings.TrimSuffix(pattern, "{$}"), " ")
		refuses := func(v *Viewer, whom, host, origin string) {
			r, w := httptest.NewRequest(method, "http://"+host+regexp.MustCompile(`\{.*?\}`).ReplaceAllString(path, "1"), nil), httptest.NewRecorder()
			r.Header.Set("Origin", origin)
			if v.ServeHTTP(w, r); w.Code != http.StatusUnauthorized && w.Code != http.StatusForbidden {
				t.Errorf("%s answers %s with %d", pattern, whom, w.Code)
			}
		}
		if slices.Contains(open, pattern) {
			continue
		}
		refuses(local, "a rebound name", "rebound.test", "http://rebound.test")
		refuses(private, "a stranger, with private reads", "localhost", "")
		if method != http.MethodGet && !slices.Contains(postedReads, pattern) {
			refuses(local, "another origin", "localhost", "http://other.test")
			refuses(local, "another port", "localhost:7878", "http://localhost:8000")
			refuses(public, "a stranger, with no token set", "public.test", "")
			refuses(guarded, "a stranger", "public.test", "")
		}
	}
	if !local.Access.answersTo("front.test:443") {
		t.Error("a name that is allowed is refused")
	}
}
