//go:build linux

package endurance_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lodestone/lodestone"
)

// A publisher is a proxy whose replies a test sets, and an archive that harvests it.
type publisher struct {
	t          *testing.T
	dir, proxy string
	replies    sync.Map // by URL: a body, a status, or "-> URL"
	secret     atomic.Value
}

func newPublisher(t *testing.T) *publisher {
	t.Parallel()
	p := &publisher{t: t, dir: t.TempDir()}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.secret.Store(r.Header.Get("Authorization"))
		found, _ := p.replies.Load(r.URL.String())
		switch reply := found.(type) {
		case int:
			w.WriteHeader(reply)
		case string:
			if target, ok := strings.CutPrefix(reply, "-> "); ok {
				http.Redirect(w, r, target, http.StatusFound)
			} else {
				fmt.Fprint(w, reply)
			}
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(web.Close)
	p.proxy = web.URL
	return p
}

func (p *publisher) set(path string, reply any) { p.replies.Store("http://a.test/"+path, reply) }

func (p *publisher) write(name, text string) string {
	path := filepath.Join(p.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		p.t.Fatal(err)
	}
	return path
}

// expect runs a command, and checks its exit status and that its output matches a pattern.
func (p *publisher) expect(status int, pattern string, args ...string) string {
	p.t.Helper()
	c := confines{}.start(p.t, nil, append(args, "--data", filepath.Join(p.dir, "data"))...)
	if got := c.status(); got != status || !regexp.MustCompile(pattern).MatchString(c.stdout.String()+c.stderr.String()) {
		p.t.Errorf("%v: exit status %d, want %d and %q\n%s%s", args, got, status, pattern, &c.stdout, &c.stderr)
	}
	return c.stdout.String()
}

func (p *publisher) apply(pattern, sources string) {
	p.t.Helper()
	p.expect(0, pattern, "source", "apply", p.write("sources.yaml", "defaults: {depth: 0, delay: 0s}\nsources: "+sources), "--proxy", p.proxy)
}

func now() string { return time.Now().UTC().Format(time.RFC3339Nano) }

func TestASourceSickensAndRecovers(t *testing.T) {
	p := newPublisher(t)
	pages := func(reply any, numbers ...int) {
		for _, n := range numbers {
			p.set(fmt.Sprint(n), reply)
		}
	}
	const data = `<> <urn:p> "data" .`
	p.set("sitemap.txt", "http://a.test/1\nhttp://a.test/2\nhttp://a.test/3\nhttp://a.test/4\n")
	pages(data, 1, 2, 3, 4)
	p.apply("created a", `[{name: a, seeds: ["http://a.test/sitemap.txt"], retract_empty_after: 2, headers: {a.test: {Authorization: hunter2}}}]`)
	p.expect(0, "dead", "watch", "add", "--name", "dead", `SELECT ?code { GRAPH <urn:lodestone:lineage> { ?c <http://www.w3.org/2011/http#statusCodeValue> ?code FILTER(?code = 403) } }`)
	p.expect(0, "a: ok. 4 documents; 4 listed", "source", "run")

	pages(403, 1, 2, 3, 4)
	p.expect(1, `a: down. 4 documents.*\n.*HTTP 403 \(4\)`, "source", "run")
	p.expect(0, `\+ \?code = .*403`, "watch", "tail", "dead", "--exit")
	p.expect(0, "a,problem,http://a.test/1,HTTP 403", "source", "show", "a", "--format", "csv")
	if report := p.expect(0, `"failed":4`, "source", "show", "a", "--json"); p.secret.Load() != "hunter2" || strings.Contains(report, "hunter2") {
		t.Errorf("the header was sent as %q, and the report is %s", p.secret.Load(), report)
	}

	pages(404, 1, 2, 3)
	pages(data, 4)
	p.expect(1, "a: held. 4 documents", "source", "run")
	pages(data, 1, 2, 3)
	p.expect(0, "a: ok. 4 documents", "source", "run")
	p.expect(1, "held no removals", "source", "accept", "a")

	pages("<!doctype html><p>Nothing here", 1)
	p.expect(0, "a: ok. 4 documents", "source", "run")
	p.expect(0, "a: ok. 3 documents.* 1 removed", "source", "run")
	p.expect(0, `^(<.*\n){4}$`, "export", "--job", "1", "--host", "a.test")
	p.expect(0, `^$`, "export", "--host", "b.test")

	// What has taken the place of the held pages does not make the loss look smaller the second time.
	p.set("sitemap.txt", "http://a.test/5\nhttp://a.test/6\nhttp://a.test/7\nhttp://a.test/8\n")
	pages(data, 5, 6, 7, 8)
	p.expect(1, "a: held. 7 documents", "source", "run")
	p.expect(1, "lose 3 of its 3 documents", "source", "run")
	before := now()
	p.expect(0, "a: ok. 4 documents", "source", "accept", "a")
	p.expect(0, `^TX .\n(D .*\n){3}TC .\n$`, "diff", "--source", "a", "--from", before)

	p.expect(0, "source runs", "expire", "--older-than", "1ms")
	p.expect(0, "a: ok. 4 documents; 4 listed, 5 fetched, 0 changed, 0 removed", "source", "run")
	p.expect(0, `^(<.*\n){7}$`, "export", "--source", "a", "--as-of", before)
	p.apply("paused a", "[]")
	p.expect(0, `"health":"paused"`, "source", "list", "--json")
	p.expect(0, "", "check")
}

func TestANameKeepsItsHistory(t *testing.T) {
	p := newPublisher(t)
	release := func(n int) string {
		return fmt.Sprintf(`<http://a.test/ns> <http://www.w3.org/2002/07/owl#versionInfo> "%d" ; <urn:has> [ <urn:p> 1 ] .`, n)
	}
	crawl := func(status int) {
		p.expect(status, "", "crawl", "http://a.test/ns", "--depth", "0", "--delay", "0", "--proxy", p.proxy)
	}
	p.expect(0, "", "load", p.write("v0.ttl", release(0)), "--document", "http://a.test/ns", "--time", "2020-01-01")
	p.set("v1", release(1))
	p.set("v2", release(2))
	p.set("ns", "-> v1")
	crawl(0)
	first := now()
	p.set("ns", 403)
	crawl(1)
	p.set("ns", "-> v2")
	crawl(0)
	p.expect(0, `^EVENT.*VERSION\n.* \+3 +-0 .* 0\n.* \+1 +-1 .* 1\n.* \+1 +-1 .* 2\nFrom .*v1.*\nFrom .*v2`, "history", "http://a.test/ns")
	p.expect(0, ` 1\n.* failed .*\n.* 2\n`, "history", "--all", "http://a.test/ns")
	p.expect(0, `^TX .\nA .*"2".*\nD .*"1".*\nTC .\n$`, "diff", "http://a.test/ns", "--from", first)
	p.expect(0, `"1" <http://a.test/v1>`, "export", "--graph", "http://a.test/ns", "--as-of", first)
	p.expect(0, `^(.* <http://a.test/v2> .\n){3}$`, "export")

	s := confines{}.serve(t, "--data", filepath.Join(p.dir, "data"), "--proxy", p.proxy)
	for path, want := range map[string]string{"/timegate/http://a.test/ns": `"2"`, "/document?iri=http://a.test/ns": "2020", "/document/diff?iri=http://a.test/ns&from=" + first: "versionInfo"} {
		if got := s.must(t, "GET", path, ""); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s:\n%s", path, want, got)
		}
	}
}

func TestAServerRunsSourcesWhenTheyAreDue(t *testing.T) {
	p := newPublisher(t)
	p.set("sitemap.txt", "http://a.test/1\nhttp://a.test/2\n")
	p.set("1", `<> <urn:p> 1 .`)
	p.set("2", `<> <urn:p> 2 .`)
	data := filepath.Join(p.dir, "data")
	s := confines{}.serve(t, "--data", data, "--proxy", p.proxy)
	await := func(path, text string) {
		t.Helper()
		eventually(t, text, func() error {
			if got := s.must(t, "GET", path, ""); !strings.Contains(got, text) {
				return fmt.Errorf("%s has %.3000s", path, got)
			}
			return nil
		})
	}
	s.must(t, "POST", "/api/watches", `{"name": "alerts", "health": true}`)
	s.must(t, "PUT", "/api/sources/whole", `{"seeds": ["http://a.test/sitemap.txt"], "depth": 0, "delay": "0s", "every": "24h"}`)
	s.must(t, "PUT", "/api/sources/part", `{"seeds": ["http://a.test/1"], "depth": 0, "delay": "0s", "every": "300ms"}`)
	s.must(t, "PUT", "/api/sources/private", fmt.Sprintf(`{"seeds": [%q], "every": "24h"}`, p.proxy+"/1"))
	await("/metrics", `lodestone_source_health{health="down",source="private"} 1`)
	await("/metrics", `lodestone_source_documents{source="whole"} 2`)
	await("/api/watches/alerts/events", `"source":"part","from":"new","to":"ok"`)
	if _, _, err := s.do(t.Context(), "PUT", "/api/sources/file", fmt.Sprintf(`{"seeds": ["http://a.test/1"], "destinations": {"out": %q}}`, p.dir)); err == nil {
		t.Error("a source from the network named a folder on the server")
	}

	// The cache must notice that the source has gained a document, though the store has not changed.
	const count = "/sparql?source=part&format=csv&query=SELECT+(COUNT(*)+AS+?n)+{?s+?p+?o}"
	await(count, "\n1")
	s.must(t, "PUT", "/api/sources/part", `{"seeds": ["http://a.test/1", "http://a.test/2"], "depth": 0, "delay": "0s", "every": "300ms"}`)
	await(count, "\n2")

	reader, readerErr := lodestone.OpenReader(t.Context(), data)
	remote, err := lodestone.Connect(t.Context(), s.url, "")
	if readerErr != nil || err != nil {
		t.Fatal(readerErr, err)
	}
	for _, c := range []*lodestone.Client{reader, remote} {
		if rows, err := c.Select(t.Context(), "SELECT ?o { ?s ?p ?o } ORDER BY ?o", lodestone.View{Source: "whole"}); err != nil || len(rows) != 2 || string(rows[1]["o"].Value()) != "2" {
			t.Errorf("the rows are %v, with the error %v", rows, err)
		}
		_ = c.Close()
	}
	s.stop(t)
}
