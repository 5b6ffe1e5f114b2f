package crawl_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats-server/v2/server/ats"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/crawler/guard"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/internal/testing/testweb"
	"github.com/lodestone/lodestone/rdfstore"
)

func TestMain(m *testing.M) {
	// NATS servers share one goroutine that keeps time, which must not belong to the first simulated test.
	ats.Register()
	m.Run()
}

// simulate runs a test beside others, on a clock that jumps ahead whenever all its goroutines wait.
// A test that starts a process, such as a recipe's script, or that uses a socket, must run in real time.
func simulate(t *testing.T, test func(*testing.T)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))) // it starts in 2000, before the dates in our sitemaps
		test(t)
	})
}

// A server is a proxy, and the only way to reach it.
type server struct {
	*httptest.Server
	dial guard.DialFunc
}

// inMemory serves without a socket, as simulate needs.
func inMemory(t testing.TB, h http.Handler) server {
	l := testweb.Listen()
	s := &httptest.Server{Listener: l, Config: &http.Server{Handler: h}}
	s.Start()
	t.Cleanup(s.Close)
	return server{s, l.Dial}
}

func onLoopback(t testing.TB, h http.Handler) server {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return server{s, dialOnly(s.URL)}
}

func dialOnly(proxy string) guard.DialFunc {
	return func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(proxy, "http://"))
	}
}

// A web is any number of hosts behind one proxy.
type web struct {
	server server

	mu       sync.Mutex
	pages    map[string]http.HandlerFunc // by URL, or by a prefix that ends in *
	requests []request
}

type request struct {
	url    string
	header http.Header
	time   time.Time
}

func newWeb(t testing.TB, serve func(testing.TB, http.Handler) server) *web {
	w := &web{pages: map[string]http.HandlerFunc{}}
	w.server = serve(t, w)
	return w
}

func (w *web) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	url := "http://" + r.Host + r.URL.RequestURI()
	w.mu.Lock()
	w.requests = append(w.requests, request{url, r.Header, time.Now()})
	h := w.pages[url]
	for prefix := url; h == nil && prefix != ""; prefix = prefix[:len(prefix)-1] {
		h = w.pages[prefix+"*"]
	}
	w.mu.Unlock()
	if h == nil {
		h = http.NotFound
	}
	h(rw, r)
}

func (w *web) handle(url string, h http.HandlerFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pages[url] = h
}

// reply answers with a status, a body, and headers given as name and value.
func reply(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

const prefixes = `@prefix : <http://terms.test/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix hydra: <http://www.w3.org/ns/hydra/core#> . @prefix dcat: <http://www.w3.org/ns/dcat#> .
@prefix dct: <http://purl.org/dc/terms/> . @prefix void: <http://rdfs.org/ns/void#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
`

func turtle(body string, header ...string) http.HandlerFunc {
	return reply(200, prefixes+body, append(header, "Content-Type", "text/turtle")...)
}

func page(links ...string) http.HandlerFunc {
	body := "<!DOCTYPE html><title>A page</title>"
	for _, link := range links {
		if !strings.HasPrefix(link, "<") {
			link = `<a href="` + link + `">link</a>`
		}
		body += link
	}
	return reply(200, body, "Content-Type", "text/html")
}

func redirect(status int, to string) http.HandlerFunc { return reply(status, "", "Location", to) }

// data serves a document of one triple at each URL.
func (w *web) data(urls ...string) {
	for _, url := range urls {
		w.handle(url, turtle(`<> :name "data" .`))
	}
}

func gzipped(text string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, _ = io.WriteString(z, text)
	z.Close()
	return b.String()
}

// asked returns the requests so far whose URL starts with prefix.
func (w *web) asked(prefix string) (found []request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.requests {
		if strings.HasPrefix(r.url, prefix) {
			found = append(found, r)
		}
	}
	return found
}

func (w *web) hits(url string) int {
	return len(slices.DeleteFunc(w.asked(url), func(r request) bool { return r.url != url }))
}

type noResolver struct{}

func (noResolver) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	return nil, errors.New("a name was resolved locally: " + host)
}

// proxied returns options under which nothing but the proxy can be reached.
func proxied(proxy string, dial guard.DialFunc) crawl.Options {
	return crawl.Options{Proxy: proxy, Resolver: noResolver{}, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		if "http://"+address != proxy {
			return nil, errors.New("the test refuses to dial " + address)
		}
		return dial(ctx, network, address)
	}}
}

// A fixture is a real store, catalog and capture folder, and a web to crawl.
type fixture struct {
	*web
	*archive.Archive
	t         testing.TB
	dir       string
	jobs      *crawl.Jobs
	opts      crawl.Options
	clustered bool
}

func newArchive(t testing.TB) *fixture { return archiveOf(t, newWeb(t, inMemory)) }

// newLoopbackArchive is for benchmarks, which must pay for sockets.
func newLoopbackArchive(t testing.TB) *fixture { return archiveOf(t, newWeb(t, onLoopback)) }

func archiveOf(t testing.TB, w *web) *fixture {
	a := openArchive(t, t.TempDir(), proxied(w.server.URL, w.server.dial))
	a.web = w
	return a
}

func openArchive(t testing.TB, dir string, opts crawl.Options) *fixture {
	store, err := rdfstore.Open(context.Background(), filepath.Join(dir, "store"), rdfstore.Options{})
	check(t, err)
	c, err := catalog.Open(context.Background(), filepath.Join(dir, "catalog.db"))
	check(t, err)
	p := &archive.Archive{Store: store, Catalog: c, Captures: warc.New(warc.Folder(filepath.Join(dir, "captures"))), TempDir: dir}
	t.Cleanup(func() { check(t, errors.Join(p.Captures.Close(), c.Close(), store.Close())) })
	return &fixture{Archive: p, t: t, dir: dir, jobs: crawler.NewJobs(c), opts: opts}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// spec returns a job with no delay.
func spec(depth int, seeds ...string) crawl.Spec {
	s := crawl.DefaultSpec()
	s.Seeds, s.Depth, s.Delay = seeds, depth, 0
	return s
}

func (a *fixture) submit(s crawl.Spec) crawl.JobID {
	a.t.Helper()
	id, _, err := a.jobs.Submit(a.t.Context(), s, crawl.Access{})
	check(a.t, err)
	return id
}

const newest crawl.JobID = 0

func (a *fixture) worker() *crawler.Worker {
	w, err := crawler.NewWorker(a.Archive, a.opts)
	check(a.t, err)
	if a.clustered {
		check(a.t, w.Join(nil, nil))
	}
	return w
}

// finish runs a job to its end.
func (a *fixture) finish(id crawl.JobID) crawl.Status {
	a.t.Helper()
	time.Sleep(time.Millisecond) // a simulated clock would give it the time of what came before
	w := a.worker()
	ctx, cancel := context.WithTimeout(a.t.Context(), 3*time.Minute)
	defer cancel()
	check(a.t, w.RunJob(ctx, id))
	status := a.status(id)
	if !status.State.Ended() {
		a.t.Fatalf("the job has not ended: %+v", status)
	}
	a.audit(status)
	return status
}

// audit checks that the counts agree with the log, and that every URL has a reason.
func (a *fixture) audit(status crawl.Status) {
	a.t.Helper()
	counted := map[crawl.Outcome]int64{}
	for _, e := range a.log(status.ID) {
		if counted[e.Outcome]++; e.Reason == "" || e.Outcome == outcome.Queued {
			a.t.Errorf("no outcome with a reason: %+v", e)
		}
	}
	equal(a.t, "the outcomes in the status", fmt.Sprint(status.Outcomes), fmt.Sprint(counted))
}

func (a *fixture) crawl(s crawl.Spec) crawl.Status {
	a.t.Helper()
	return a.finish(a.submit(s))
}

// serve runs a worker in the background until stop is called, or the test ends.
func (a *fixture) serve() (stop func()) {
	w := a.worker()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- w.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			a.t.Error(err)
		}
	})
	a.t.Cleanup(stop)
	return stop
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func (a *fixture) status(id crawl.JobID) crawl.Status {
	a.t.Helper()
	status, err := a.jobs.Status(a.t.Context(), id)
	check(a.t, err)
	return status
}

func (a *fixture) log(id crawl.JobID) map[string]crawl.Entry {
	a.t.Helper()
	entries := map[string]crawl.Entry{}
	for e, err := range a.jobs.Log(a.t.Context(), id, crawl.LogFilter{}) {
		check(a.t, err)
		entries[e.URL] = e
	}
	return entries
}

// expect checks lines of "URL outcome [part of the reason]" against the latest
// job's log. The outcome "absent" stands for a URL that is not in it.
func (a *fixture) expect(lines ...string) {
	a.t.Helper()
	log := a.log(newest)
	for _, line := range lines {
		url, rest, _ := strings.Cut(line, " ")
		outcome, reason, _ := strings.Cut(rest, " ")
		e, met := log[url]
		if !met {
			e.Outcome = "absent"
		}
		if string(e.Outcome) != outcome || !strings.Contains(e.Reason, reason) {
			a.t.Errorf("%s: got %s (%s), want %s", url, e.Outcome, e.Reason, rest)
		}
	}
}

func (a *fixture) quads() []string { return storetest.Lines(a.t, a.Store.Now()) }

// holds checks whether some quad in the store contains text.
func (a *fixture) holds(text string, want bool) {
	a.t.Helper()
	if quads := a.quads(); slices.ContainsFunc(quads, func(q string) bool { return strings.Contains(q, text) }) != want {
		a.t.Errorf("the store holds %s: want %v; it has\n%s", text, want, strings.Join(quads[:min(len(quads), 20)], "\n"))
	}
}

// captured returns the text of all WARC files.
func (a *fixture) captured() string {
	files, err := filepath.Glob(filepath.Join(a.dir, "captures", "*.warc.gz"))
	check(a.t, err)
	var text strings.Builder
	for _, name := range files {
		f, err := warc.Folder(filepath.Dir(name)).Open(filepath.Base(name), 0)
		check(a.t, err)
		z, err := gzip.NewReader(f)
		check(a.t, err)
		_, err = io.Copy(&text, z)
		check(a.t, errors.Join(err, f.Close()))
	}
	return text.String()
}
