//go:build linux

package endurance_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// greedy are queries that take all the memory or all the time that they are given.
var greedy = []string{
	`SELECT (COUNT(?long) AS ?n) { ?s ?p ?o BIND(CONCAT(STR(?s), "` + strings.Repeat("x", 1000) + `", STR(?o)) AS ?long) }`,
	`SELECT * { ?s ?p ?o . ?s ?q ?r } ORDER BY ?o DESC(?r) OFFSET 5000000 LIMIT 1`,
	`SELECT (COUNT(DISTINCT CONCAT(STR(?s), STR(?o), STR(?r))) AS ?n) { ?s ?p ?o . ?s ?q ?r }`,
	`SELECT ?o (GROUP_CONCAT(STR(?s)) AS ?all) { ?s ?p ?o . ?s ?q ?r } GROUP BY ?o ?r ORDER BY ?all LIMIT 1`,
	`SELECT (SUM(STRLEN(STR(?o)) * STRLEN(STR(?c))) AS ?n) { ?s ?p ?o . ?a ?b ?c }`,
	`CONSTRUCT { ?s ?q ?o } { ?s ?p ?o . ?s ?q ?r }`,
}

// BenchmarkACrowdUnderAMemoryCap holds a server with 3 million triples to 1.5 GiB. For 45 seconds, 32 clients
// send greedy queries and 32 more never read their downloads, while another looks up one subject after another.
func BenchmarkACrowdUnderAMemoryCap(b *testing.B) {
	const subjects, crowd = 300_000, 32
	var triples strings.Builder
	for i := range 10 * subjects {
		fmt.Fprintf(&triples, "<http://crowd.test/s%d> <http://crowd.test/p%d> \"value number %d\" .\n", i/10, i%10, i)
	}
	data := b.TempDir()
	confines{}.start(b, strings.NewReader(triples.String()), "load", "-", "--document", "urn:crowd", "--data", data).succeeds(b)
	s := confines{memory: 1536 << 20}.serve(b, "--data", data)

	ctx, stop := context.WithTimeout(b.Context(), 45*time.Second)
	defer stop()
	var clients sync.WaitGroup
	for i := range crowd {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		if err != nil {
			b.Fatal(err)
		}
		defer conn.Close()
		download := []string{"/api/export", "/sparql?query=" + url.QueryEscape(fmt.Sprintf("SELECT * { ?s ?p ?o%d }", i))}[i%2]
		fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", download)
		clients.Go(func() {
			for n := i; ctx.Err() == nil; n++ {
				_ = s.drain(ctx, fmt.Sprintf("%s # %d", greedy[n%len(greedy)], i))
			}
		})
	}
	var slowest time.Duration
	lookups := 0
	for ; ctx.Err() == nil; lookups++ {
		start := time.Now()
		answer, _, err := s.do(b.Context(), "POST", "/sparql", fmt.Sprintf("SELECT * { <http://crowd.test/s%d> ?p ?o }", lookups*97%subjects))
		if err != nil || strings.Count(answer, "value number") != 10 {
			b.Fatalf("lookup %d: %v %s\n%.3000s", lookups, err, answer, &s.stderr)
		}
		slowest = max(slowest, time.Since(start))
		time.Sleep(20 * time.Millisecond)
	}
	clients.Wait()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid))
	peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	if peak == nil {
		b.Fatal("the server has ended", err)
	}
	kilobytes, _ := strconv.Atoi(string(peak[1]))
	b.ReportMetric(float64(kilobytes>>10), "peak-MiB")
	b.ReportMetric(float64(lookups), "lookups")
	b.ReportMetric(slowest.Seconds(), "slowest-lookup-s")
}

// drain sends a query, and throws its answer away.
func (s *server) drain(ctx context.Context, query string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/sparql?query="+url.QueryEscape(query), nil)
	if err != nil {
		return err
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return errors.Join(err, reply.Body.Close())
}
