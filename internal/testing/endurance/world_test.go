//go:build linux

package endurance_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// A document has numbered versions. Each says its number of so many subjects,
// which fall on all shards, so an answer shows whether it saw one version whole.
type document struct {
	name     string
	subjects int
	padding  int // bytes of text for each subject, the same in every version
}

func (d document) version(n int) string {
	var b strings.Builder
	random := rand.NewChaCha8([32]byte{})
	noise := make([]byte, d.padding/2)
	for i := range d.subjects {
		_, _ = random.Read(noise)
		fmt.Fprintf(&b, "<%s#%d> <urn:version> \"%d\" .\n<%[1]s#%[2]d> <urn:text> \"%[4]x\" .\n", d.name, i, n, noise)
	}
	return b.String()
}

const (
	versionsQuery = `SELECT ?g ?v (COUNT(*) AS ?n) { GRAPH ?g { ?s <urn:version> ?v ; <urn:text> ?t } } GROUP BY ?g ?v`
	watchedQuery  = `SELECT ?g ?v (COUNT(*) AS ?n) { GRAPH ?g { ?s <urn:version> ?v } } GROUP BY ?g ?v`
	hosts, pages  = 4, 5
)

// A world is the documents that writers change, a web that serves some of them,
// and the record of what the archive may and must show.
type world struct {
	data  string
	proxy *httptest.Server

	pushed, crawled []document
	// large has more than a draft holds back, so it is staged as segments.
	large document

	mu      sync.Mutex
	size    map[string]int
	offered map[string]int // the latest version that has been sent
	known   map[string]int // the latest that was acknowledged, or seen in an answer
	acks    []ack
}

// An ack says that a document had a version at an epoch.
type ack struct {
	document, epoch string
	version         int
}

func newWorld(t testing.TB) *world {
	w := &world{
		data: t.TempDir(), large: document{"urn:large", 1200, 8000},
		size: map[string]int{}, offered: map[string]int{}, known: map[string]int{},
	}
	for i := range 4 {
		w.pushed = append(w.pushed, document{fmt.Sprint("urn:pushed:", i), 1 + 30*i, 20})
	}
	for i := range hosts * pages {
		w.crawled = append(w.crawled, document{fmt.Sprintf("http://host%d.test/%d", i%hosts, i), 2 + i, 20})
	}
	w.proxy = httptest.NewServer(w)
	t.Cleanup(w.proxy.Close)
	return w
}

func (w *world) flags(more ...string) []string {
	return append(more, "--data", w.data, "--proxy", w.proxy.URL)
}

// next returns a new version of a document.
func (w *world) next(d document) (n int, body string) {
	w.mu.Lock()
	w.size[d.name] = d.subjects
	w.offered[d.name]++
	n = w.offered[d.name]
	w.mu.Unlock()
	return n, d.version(n)
}

// ServeHTTP is the web, on which a page has changed at every visit.
func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	for _, d := range w.crawled {
		if d.name == r.URL.String() {
			_, body := w.next(d)
			out.Header().Set("Content-Type", "application/n-triples")
			_, _ = io.WriteString(out, body)
			return
		}
	}
	http.NotFound(out, r)
}

func (w *world) seeds() (urls []string) {
	for _, d := range w.crawled {
		urls = append(urls, d.name)
	}
	return urls
}

// begin gives a server a crawl that revisits for ever, and a watch.
func (w *world) begin(t testing.TB, s *server) {
	seeds, _ := json.Marshal(w.seeds())
	s.must(t, "POST", "/api/watches", `{"name": "versions", "query": "`+watchedQuery+`", "initial": true}`)
	s.must(t, "POST", "/api/jobs", `{"seeds": `+string(seeds)+`, "depth": 0, "delay": "10ms", "every": "1s", "fixed_interval": true}`)
}

func (w *world) acknowledge(d document, version int, epoch string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.known[d.name] = max(w.known[d.name], version); epoch != "" {
		w.acks = append(w.acks, ack{d.name, epoch, version})
	}
}

// push writes a new version. A document has one writer.
func (w *world) push(ctx context.Context, s *server, d document) error {
	n, body := w.next(d)
	_, header, err := s.do(ctx, "PUT", "/store?graph="+url.QueryEscape(d.name), body)
	if err == nil {
		w.acknowledge(d, n, header.Get("Lodestone-Epoch"))
	}
	return err
}

func (w *world) load(t testing.TB, c confines, d document) (p *process, version int) {
	n, body := w.next(d)
	return c.start(t, strings.NewReader(body), "load", "-", "--document", d.name, "--data", w.data), n
}

func (w *world) mustLoad(t testing.TB, d document) {
	t.Helper()
	p, n := w.load(t, confines{}, d)
	p.succeeds(t)
	w.acknowledge(d, n, "")
}

var errWrong = errors.New("a wrong answer")

// versions reads the answer to versionsQuery, and checks that each document has one version, whole.
func (w *world) versions(csv string) (map[string]int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	shown := map[string]int{}
	for _, row := range strings.Fields(csv)[1:] {
		cells := strings.Split(row, ",")
		name := cells[0]
		version, _ := strconv.Atoi(cells[1])
		if shown[name] != 0 || cells[2] != strconv.Itoa(w.size[name]) || version < 1 || version > w.offered[name] {
			return nil, fmt.Errorf("%w: %s is torn or made up, with %d subjects and %d versions:\n%s", errWrong, name, w.size[name], w.offered[name], csv)
		}
		shown[name] = version
	}
	return shown, nil
}

// judge checks an answer about the documents whose names start with a prefix: it
// must be whole, and no older than anything known before it was asked for.
func (w *world) judge(prefix string, ask func(query string) (csv string, err error)) error {
	w.mu.Lock()
	before := maps.Clone(w.known)
	w.mu.Unlock()
	csv, err := ask(strings.Replace(versionsQuery, "} }", fmt.Sprintf("} FILTER STRSTARTS(STR(?g), %q) }", prefix), 1))
	if err != nil {
		return err
	}
	shown, err := w.versions(csv)
	if err != nil {
		return err
	}
	for name, version := range before {
		if strings.HasPrefix(name, prefix) && shown[name] < version {
			return fmt.Errorf("%w: %s has version %d, after it had %d", errWrong, name, shown[name], version)
		}
	}
	for name, version := range shown {
		w.acknowledge(document{name: name}, version, "")
	}
	return nil
}

func (s *server) ask(ctx context.Context, query, params string) (string, error) {
	csv, _, err := s.do(ctx, "GET", "/sparql?format=csv&query="+url.QueryEscape(query)+params, "")
	return csv, err
}

func (w *world) verify(ctx context.Context, s *server, prefix string) error {
	return w.judge(prefix, func(query string) (string, error) { return s.ask(ctx, query, "") })
}

// verifyFolder checks the present, and all files, with commands.
func (w *world) verifyFolder(t testing.TB) {
	t.Helper()
	err := w.judge("", func(query string) (string, error) {
		return run(t, "query", query, "--format", "csv", "--data", w.data), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	run(t, "check", "--data", w.data)
}

// verifyAck checks that a write is still there, at the epoch at which it was acknowledged.
func (w *world) verifyAck(ctx context.Context, s *server, a ack) error {
	csv, err := s.ask(ctx, strings.Replace(versionsQuery, "{", "{ VALUES ?g { <"+a.document+"> }", 1), "&epoch="+a.epoch)
	if err != nil {
		return err
	}
	shown, err := w.versions(csv)
	if err == nil && shown[a.document] != a.version {
		return fmt.Errorf("%w: %+v was acknowledged, and the answer has version %d", errWrong, a, shown[a.document])
	}
	return err
}

func (w *world) verifyAcks(t testing.TB, s *server, from int) {
	t.Helper()
	for _, a := range w.acks[from:] {
		if err := w.verifyAck(t.Context(), s, a); err != nil {
			t.Fatal(err)
		}
	}
}

// A follower adds up a watch's events.
type follower struct {
	last int
	rows map[string]string // the version of each document
}

// read takes events, which must have no gap, and add and remove only whole versions that fit.
func (f *follower) read(w *world, feed io.Reader) error {
	if f.rows == nil {
		f.rows = map[string]string{}
	}
	for events := json.NewDecoder(feed); ; {
		var event struct {
			ID      int
			Changes []struct {
				Op  string
				Row map[string]struct{ Value string }
			}
		}
		if err := events.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if f.last++; event.ID != f.last {
			return fmt.Errorf("%w: event %d comes in the place of %d", errWrong, event.ID, f.last)
		}
		for _, c := range event.Changes {
			name, version := c.Row["g"].Value, c.Row["v"].Value
			if _, err := w.versions("g,v,n " + name + "," + version + "," + c.Row["n"].Value); err != nil {
				return err
			}
			switch {
			case c.Op == "added" && f.rows[name] == "":
				f.rows[name] = version
			case c.Op == "removed" && f.rows[name] == version:
				delete(f.rows, name)
			default:
				return fmt.Errorf("%w: event %d has %+v, and the version was %q", errWrong, event.ID, c, f.rows[name])
			}
		}
	}
}

// verifyWatch ends the crawl, and checks that the watch's events add up to the present.
func (w *world) verifyWatch(t testing.TB, s *server, f *follower) {
	t.Helper()
	s.must(t, "POST", "/api/jobs/1/cancel", "")
	eventually(t, "the watch", func() error {
		feed := s.must(t, "GET", fmt.Sprint("/api/watches/versions/events?wait=true&after=", f.last), "")
		if err := errors.Join(f.read(w, strings.NewReader(feed)), w.verify(t.Context(), s, "")); err != nil {
			t.Fatal(err)
		}
		for name, version := range w.known {
			if f.rows[name] != strconv.Itoa(version) {
				return fmt.Errorf("it has version %q of %s, and the archive %d", f.rows[name], name, version)
			}
		}
		return nil
	})
}

// offers returns the latest version of each document that has been sent.
func (w *world) offers() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.offered)
}
