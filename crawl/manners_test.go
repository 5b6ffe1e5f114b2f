package crawl_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lodestone/lodestone/crawl"
)

// sequence answers with each handler in turn, and then goes on with the last.
func sequence(handlers ...http.HandlerFunc) http.HandlerFunc {
	var n atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) { handlers[min(int(n.Add(1)), len(handlers))-1](w, r) }
}

func spaced(t *testing.T, requests []request, count int, least time.Duration) {
	t.Helper()
	equal(t, "requests", len(requests), count)
	for i := 1; i < len(requests); i++ {
		if gap := requests[i].time.Sub(requests[i-1].time); gap < least {
			t.Errorf("%s came %v after %s", requests[i].url, gap, requests[i-1].url)
		}
	}
}

func TestDelayHoldsAcrossJobsRedirectsAndRestarts(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/*", "http://b.test/*")
		a.handle("http://a.test/robots.txt", http.NotFound)
		a.handle("http://b.test/robots.txt", reply(200, "User-agent: *\nCrawl-delay: 0.15"))
		a.handle("http://c.test/robots.txt", redirect(301, "http://a.test/rules"))
		a.handle("http://c.test/x", redirect(302, "http://a.test/5"))
		specs := []crawl.Spec{spec(0, "a.test/1", "a.test/2", "b.test/1", "b.test/2"), spec(0, "a.test/3", "a.test/4", "c.test/x"), spec(0, "a.test/6")}
		for i := range specs {
			specs[i].Delay = crawl.Duration(60 * time.Millisecond)
		}
		first, second := a.submit(specs[0]), a.submit(specs[1])
		stop := a.serve()
		await(t, "both jobs end", func() bool { return a.status(first).State.Ended() && a.status(second).State.Ended() })
		stop()
		a.crawl(specs[2])
		spaced(t, a.asked("http://a.test/"), 7+a.hits("http://a.test/robots.txt"), 60*time.Millisecond)
		spaced(t, a.asked("http://b.test/"), 3, 150*time.Millisecond)
	})
}

func TestRobotsStatuses(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		robots := map[string]http.HandlerFunc{
			"down": reply(500, ""), "busy": reply(429, "", "Retry-After", "3600"), "locked": reply(403, "User-agent: *\nDisallow: /"),
			"moved": redirect(301, "http://zipped.test/robots.txt"), "loop": redirect(302, "/robots.txt"),
			"zipped": reply(200, gzipped("User-agent: *\nDisallow: /"), "Content-Encoding", "gzip"),
			"flaky":  sequence(reply(503, ""), reply(200, "")), "sleepy": reply(200, "User-agent: *\nCrawl-delay: 86400"),
		}
		s := spec(0)
		for name, h := range robots {
			a.handle("http://"+name+".test/robots.txt", h)
			a.data("http://" + name + ".test/x")
			s.Seeds = append(s.Seeds, name+".test/x")
		}
		job := a.crawl(s)
		a.expect("http://down.test/x failed robots.txt", "http://busy.test/x failed 429", "http://locked.test/x stored", "http://moved.test/x robots",
			"http://loop.test/x stored", "http://zipped.test/x robots", "http://flaky.test/x stored", "http://sleepy.test/x failed 24h")
		equal(t, "forbidden requests", a.hits("http://down.test/x")+a.hits("http://busy.test/x")+a.hits("http://moved.test/x"), 0)

		a.handle("http://down.test/robots.txt", http.NotFound)
		retried, err := a.jobs.Retry(t.Context(), job.ID)
		check(t, err)
		a.finish(job.ID)
		a.expect("http://down.test/x stored", "http://busy.test/x failed asked not to be disturbed")
		equal(t, "retried, and fetches of what had not failed", fmt.Sprint(retried, a.hits("http://locked.test/x"), a.hits("http://busy.test/robots.txt")), "3 1 1")
	})
}

func TestRetryAfterPausesTheWholeHost(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/1", sequence(reply(429, "", "Retry-After", "1"), turtle(`<> :n 1 .`)))
		a.data("http://a.test/2")
		a.handle("http://b.test/broken", reply(500, "oops"))
		a.crawl(spec(0, "a.test/1", "a.test/2", "b.test/broken"))
		a.expect("http://a.test/1 stored", "http://a.test/2 stored", "http://b.test/broken failed HTTP 500")
		spaced(t, a.asked("http://a.test/")[1:3], 2, time.Second)
		equal(t, "three attempts, and two with plainer Accept headers", a.hits("http://b.test/broken"), 5)
	})
}

func TestASilentHostHoldsUpNoOther(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.opts.Connections = 2
		a.handle("http://slow.test/x", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		a.data("http://a.test/*")
		s := spec(0, "slow.test/x", "a.test/1", "a.test/2", "a.test/3")
		s.Timeout = crawl.Duration(time.Hour)
		id, stop := a.submit(s), a.serve()
		await(t, "the other host is done", func() bool { return a.status(id).Documents == 3 && a.hits("http://slow.test/x") == 1 })
		stop()

		s.Timeout = crawl.Duration(100 * time.Millisecond)
		equal(t, "the job that is resumed", a.crawl(s).ID, id)
		a.expect("http://slow.test/x failed timeout")
	})
}

func TestNegotiation(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		when := func(accept func(string) bool, yes, no http.HandlerFunc) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				if accept(r.Header.Get("Accept")) {
					yes(w, r)
				} else {
					no(w, r)
				}
			}
		}
		data := turtle(`<> :name "x" .`)
		a.handle("http://picky.test/d*", when(func(h string) bool { return h == "text/turtle" }, data, reply(500, "")))
		a.handle("http://careless.test/d*", when(func(h string) bool { return strings.Contains(h, "*/*") }, page(), data))
		a.handle("http://w3id.test/d", when(func(h string) bool { return strings.Contains(h, "html") }, redirect(303, "/docs"), redirect(303, "/v.ttl")))
		a.handle("http://linked.test/d", page(`<link rel="alternate" type="text/turtle" href="d.data">`, `<link rel="alternate" type="application/rss+xml" href="feed">`))
		a.handle("http://header.test/d", reply(200, "%PDF-1.4", "Link", `<other>; rel="preload"; title="a, <b>", <about>; rel="describedby"`))
		a.handle("http://script.test/d", page(`<script src="app.js"></script>`))
		a.data("http://w3id.test/v.ttl", "http://linked.test/d.data", "http://header.test/about")
		a.crawl(spec(0, "picky.test/d1", "picky.test/d2", "careless.test/d", "w3id.test/d", "linked.test/d", "header.test/d", "script.test/d"))
		a.expect("http://picky.test/d1 stored", "http://picky.test/d2 stored", "http://careless.test/d stored", "http://w3id.test/v.ttl stored",
			"http://linked.test/d.data stored", "http://linked.test/feed absent", "http://header.test/about stored", "http://header.test/other absent",
			"http://script.test/d not-rdf HTML, no data found")
		equal(t, "requests before and after the host is known", fmt.Sprint(a.hits("http://picky.test/d1"), a.hits("http://picky.test/d2")), "2 1")
	})
}

func TestCredentialsGoToTheirHostAlone(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.opts.Contact = "ops@example.test"
		a.handle("http://a.test/x", redirect(302, "http://b.test/x"))
		a.data("http://b.test/x")
		s := spec(0, "http://ada:s3cr%40t@a.test/x")
		s.Headers = map[string]map[string]string{"A.test": {"x-api-key": "k3y-value"}}
		status := a.crawl(s)
		basic := base64.StdEncoding.EncodeToString([]byte("ada:s3cr@t"))
		ours, theirs := a.asked("http://a.test/x")[0].header, a.asked("http://b.test/x")[0].header
		equal(t, "sent to the host", ours.Get("Authorization")+" "+ours.Get("X-Api-Key"), "Basic "+basic+" k3y-value")
		equal(t, "sent elsewhere", theirs.Get("Authorization")+theirs.Get("X-Api-Key"), "")
		if agent := theirs.Get("User-Agent"); !strings.HasPrefix(agent, "Lodestone/") || !strings.Contains(agent, "ops@example.test") {
			t.Errorf("User-Agent: %s", agent)
		}
		shown := fmt.Sprint(a.captured(), status, a.log(status.ID))
		for _, secret := range []string{basic, "s3cr", "k3y-value"} {
			equal(t, secret+" is on record", strings.Contains(shown, secret), false)
		}
	})
}

// breaking serves a body with ranges, but never more than piece bytes of it to a request.
func breaking(body, etag string, piece int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from, status := 0, http.StatusOK
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from); err == nil && r.Header.Get("If-Range") == etag {
			status = http.StatusPartialContent
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, len(body)-1, len(body)))
		} else {
			from = 0
		}
		reply(status, body[from:min(from+piece, len(body))], "ETag", etag, "Content-Length", strconv.Itoa(len(body)-from))(w, r)
	}
}

func triples(n int, value string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "<urn:example:subject:%d> <urn:example:predicate> %q .\n", i, value)
	}
	return b.String()
}

func TestDownloadsThatBreakOff(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		dump := triples(20_000, strings.Repeat("long ", 90)) // more than is kept in memory, or in a shared WARC file
		a.handle("http://a.test/dump", breaking(dump, `"1"`, len(dump)/3+1))
		a.handle("http://b.test/changing", sequence(breaking(triples(100, "old"), `"1"`, 1000), breaking(triples(50, "new"), `"2"`, 1000)))
		a.handle("http://c.test/plain", breaking(triples(100, "cut"), "", 1000))
		a.crawl(spec(0, "a.test/dump", "b.test/changing", "c.test/plain"))
		a.expect("http://c.test/plain failed cut off after 1000 bytes")
		log := a.log(newest)
		equal(t, "quads", fmt.Sprint(log["http://a.test/dump"].Quads, log["http://b.test/changing"].Quads), "20000 50")
		equal(t, "requests for the dump", a.hits("http://a.test/dump"), 3)
		a.holds(`"old"`, false)
		a.holds(`"cut"`, false)

		limited := spec(0, "a.test/dump")
		limited.MaxDocumentBytes = 5000
		a.handle("http://a.test/dump", reply(200, dump))
		a.crawl(limited)
		a.expect("http://a.test/dump failed limit of 5000 bytes; the last good version stands")
	})
}

func TestBandwidth(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/x", reply(200, strings.Repeat("prose ", 40_000)))
		s := spec(0, "a.test/x")
		s.Bandwidth = 400_000
		start := time.Now()
		if status := a.crawl(s); status.Bytes != 240_000 || time.Since(start) < 500*time.Millisecond {
			t.Errorf("%d bytes came in %v", status.Bytes, time.Since(start))
		}
	})
}

// A fakeNet resolves names from a table, and connects every dial to the test's own server.
type fakeNet struct {
	names  map[string][]string
	server server

	mu     sync.Mutex
	dialed []string
}

func (n *fakeNet) LookupNetIP(_ context.Context, _, host string) (addrs []netip.Addr, err error) {
	for _, text := range n.names[host] {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	if addrs == nil {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return addrs, nil
}

func (n *fakeNet) dial(ctx context.Context, network, address string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Contains(n.dialed, address) {
		n.dialed = append(n.dialed, address)
	}
	if strings.HasSuffix(address, ":81") {
		return nil, &net.OpError{Op: "dial", Net: network, Err: errors.New("connection refused")}
	}
	return n.server.dial(ctx, network, address)
}

func TestAddressGuard(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.test")
	synctest.Test(t, func(t *testing.T) {
		a := newArchive(t)
		const public = "192.0.2.1" // set aside for documentation, and never really dialled
		n := &fakeNet{server: a.server, names: map[string][]string{
			"public.test": {public}, "inner.test": {"127.0.0.1"}, "mixed.test": {"::ffff:127.0.0.1", public}, "other.test": {"::1"},
		}}
		a.opts = crawl.Options{Resolver: n, Dial: n.dial}
		a.handle("http://public.test/", page("http://inner.test/x", "http://mixed.test/x", "http://127.0.0.2/x", "jump", "http://unknown.test/", "http://public.test:81/"))
		a.handle("http://public.test/jump", redirect(302, "http://other.test/x"))
		a.handle("http://inner.test/x", turtle(`<> rdfs:seeAlso <http://other.test/x>, <http://inner.test:8080/x> .`))
		a.data("http://mixed.test/x", "http://other.test/x")
		s := spec(1, "public.test")
		s.Scope = crawl.ScopeAny
		a.crawl(s)
		a.expect("http://inner.test/x failed loopback", "http://127.0.0.2/x failed loopback", "http://other.test/x failed loopback", "http://mixed.test/x stored",
			"http://unknown.test/ failed cannot resolve", "http://public.test:81/ failed connection refused")
		slices.Sort(n.dialed)
		equal(t, "dialled", fmt.Sprint(n.dialed), "["+public+":80 "+public+":81]")

		s.Seeds, s.Follow = []string{"inner.test/x"}, []string{"rdfs:seeAlso"}
		run := func(access crawl.Access) crawl.Status {
			id, _, err := a.jobs.Submit(t.Context(), s, access)
			check(t, err)
			return a.finish(id)
		}
		run(crawl.Access{TrustSeeds: true})
		a.expect("http://inner.test/x stored", "http://other.test/x failed --allow-private", "http://inner.test:8080/x failed loopback")
		equal(t, "a seed that nobody vouches for", run(crawl.Access{}).State, crawl.Failed)
		a.opts.AllowPrivate = true
		equal(t, "documents with the guard off", run(crawl.Access{}).Documents, 2)
	})
}

func TestBodiesAndURLsAreKeptAsSent(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		const url = "http://a.test/%7Eada/[1]/caf%C3%A9.xml.gz?b=2&a=%2f"
		body := gzipped(gzipped(triples(3, "x")))
		a.handle(url, reply(200, body, "Content-Encoding", "gzip", "Content-Type", "application/gzip; charset=iso-8859-1"))
		equal(t, "quads", a.crawl(spec(0, "HTTP://A.test:80/%7Eada/./[1]/café.xml.gz?b=2&a=%2f")).Quads, 3)
		c, err := a.Catalog.Captures.Capture(t.Context(), a.log(newest)[url].Capture)
		check(t, err)
		record, err := a.Original(t.Context(), c)
		check(t, err)
		defer record.Close()
		kept, err := io.ReadAll(record.Body)
		check(t, err)
		equal(t, "the body", string(kept), body)
	})
}
