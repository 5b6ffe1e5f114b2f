package programs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const sitePages = 24

// A web is a proxy that answers for site.test and model.test, and reaches nothing else.
// The site's root links to its pages /1, /2 and so on, and to /private, /moved and /missing.
type web struct {
	proxy string

	mu         sync.Mutex
	requests   map[string]int // by path
	served     int            // numbered pages
	stallAfter int            // if not zero, further numbered pages never answer
}

func startWeb(t *testing.T) *web {
	w := &web{requests: map[string]int{}}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.proxy = server.URL
	return w
}

// reset forgets the requests so far, and sets how many pages are served before the site stalls.
func (w *web) reset(stallAfter int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests, w.served, w.stallAfter = map[string]int{}, 0, stallAfter
}

func (w *web) requestsFor(path string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.requests[path]
}

func (w *web) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	page, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
	w.mu.Lock()
	w.requests[r.URL.Path]++
	if page > 0 {
		w.served++
	}
	stalled := page > 0 && w.stallAfter > 0 && w.served > w.stallAfter
	w.mu.Unlock()

	reply.Header().Set("Content-Type", "text/turtle")
	switch {
	case stalled:
		<-r.Context().Done()
	case r.Host == "model.test":
		reply.Header().Set("Content-Type", "application/json")
		fmt.Fprint(reply, `{"verdict": "people", "explanation": "it has a name"}`)
	case page > 0:
		fmt.Fprintf(reply, `<> <urn:name> "page %d" .`, page)
	case r.URL.Path == "/":
		fmt.Fprint(reply, "<> <urn:link> </private>, </moved>, </missing> .\n<> <urn:bad> .\n")
		for n := 1; n <= sitePages; n++ {
			fmt.Fprintf(reply, "<> <urn:link> </%d> .\n", n)
		}
	case r.URL.Path == "/moved":
		http.Redirect(reply, r, "/1", http.StatusMovedPermanently)
	default:
		http.NotFound(reply, r)
	}
}

// siteFiles are a recipe for the site, and two versions of a document.
var siteFiles = map[string]string{
	"site.star": `
def visit(link):
    return "private" not in link.url

def filter(doc):
    reason("not the last page")
    return not doc.url.endswith("/24")

def batch(doc):
    print("adding")
    return [(iri(doc.url), iri("urn:seen"), "by the recipe")]
`,
	"ada1.nt": `<urn:ada> <urn:name> "Ada Byron" .` + "\n",
	"ada2.nt": `<urn:ada> <urn:name> "Ada Lovelace"@en .` + "\n<urn:ada> <urn:bad> .\n<urn:ada> <urn:see> <urn:a b> .\n",
}
