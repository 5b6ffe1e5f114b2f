//go:build unix

package cluster_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
)

// Each of these benchmarks is one experiment: run them with -benchtime 1x.

// storedPerSecond measures a job for a while.
func (c *cluster) storedPerSecond(job int, d time.Duration) float64 {
	before, start := c.job(job).Documents, time.Now()
	time.Sleep(d)
	return float64(c.job(job).Documents-before) / time.Since(start).Seconds()
}

// BenchmarkWorkers compares four workers with one, with 5 ms added to each round trip to Postgres, and no cap on connections.
// Unless the speedup is 3, four workers should keep the cores busy.
func BenchmarkWorkers(b *testing.B) {
	const hosts, d = 400, 10 * time.Second
	w := newWeb(b, 0)
	w.ring = hosts
	c := newCluster(b, w, "CRAWLERS=4", "SHARDS=1", "REPLICAS=1", "NATS_SERVERS=1", "LODESTONE_CONNECTIONS=4096")
	db := c.postgres()
	c.delayPostgres(5 * time.Millisecond)
	c.script("up")
	c.script("stop", "crawler-2", "crawler-3", "crawler-4")
	job := c.submit("viewer-1", seeds("h", hosts), `"delay": "0s"`)
	measure := func(workers int) (rate float64) {
		c.awaitWorkers(workers)
		w.awaitAll(b, "h", hosts)
		used, locks := c.cpuSeconds(c.isOwn), watchLocks(b, db, 50*time.Millisecond)
		rate = c.storedPerSecond(job, d)
		seen := locks()
		b.ReportMetric(rate, fmt.Sprint("pages/s@", workers))
		b.ReportMetric((c.cpuSeconds(c.isOwn)-used)/d.Seconds(), fmt.Sprint("cores@", workers))
		b.ReportMetric(float64(len(seen.waits)), fmt.Sprint("lock-waits@", workers))
		return rate
	}
	one := measure(1)
	c.script("start", "crawler-2", "crawler-3", "crawler-4")
	b.ReportMetric(measure(4)/one, "speedup")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkShards loads the same four million triples into 1, 2 and 4 shards, and compares their busiest and largest.
func BenchmarkShards(b *testing.B) {
	const subjects, triples = 500_000, 500_000 * 8
	path := b.TempDir() + "/people.nt"
	file := must(os.Create(path))
	out := bufio.NewWriter(file)
	for i := range subjects {
		fmt.Fprintf(out, `<http://a.test/person/%[1]d> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <http://schema.org/Person> .
<http://a.test/person/%[1]d> <http://schema.org/name> "Person %[1]d" .
<http://a.test/person/%[1]d> <http://schema.org/email> <mailto:p%[1]d@a.test> .
<http://a.test/person/%[1]d> <http://schema.org/description> "Lives at number %[2]d and has the code %[3]x"@en .
<http://a.test/person/%[1]d> <http://schema.org/height> "%[4]d"^^<http://www.w3.org/2001/XMLSchema#integer> .
<http://a.test/person/%[1]d> <http://schema.org/worksFor> <http://a.test/company/%[2]d> .
<http://a.test/person/%[1]d> <http://schema.org/knows> <http://a.test/person/%[5]d> .
<http://a.test/person/%[1]d> <http://schema.org/knows> <http://a.test/person/%[6]d> .
`, i, i*7919%2000, uint32(i)*2654435761, 150+i%50, i*7907%subjects, (i*104729+1)%subjects)
	}
	check(b, errors.Join(out.Flush(), file.Close()))

	var cpu, bytes [5]float64
	for _, shards := range []int{1, 2, 4} {
		c := newCluster(b, newWeb(b, 0), fmt.Sprint("SHARDS=", shards), "REPLICAS=1", "NATS_SERVERS=1", "CRAWLERS=0", "LODESTONE_CAPTURES="+b.TempDir())
		c.script("up")
		measure := func(metric string) (each []float64) {
			for i := range shards {
				each = append(each, c.metric(fmt.Sprintf("store-%da", i), metric))
			}
			return each
		}
		idle := measure("process_cpu_seconds_total")
		c.lodestone("load", path)
		c.lodestone("compact")
		for i, used := range measure("process_cpu_seconds_total") {
			cpu[shards] = max(cpu[shards], used-idle[i])
		}
		time.Sleep(2 * time.Second) // a replica reports its size once a second
		bytes[shards] = slices.Max(measure("lodestone_replica_bytes"))
		c.script("down")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cpu[1]/triples*1e6, "cpu-µs/quad@1")
	b.ReportMetric(bytes[1]/triples, "bytes/quad@1")
	for _, shards := range []int{2, 4} {
		b.ReportMetric(cpu[1]/cpu[shards], fmt.Sprint("cpu-fall@", shards))
		b.ReportMetric(bytes[1]/bytes[shards], fmt.Sprint("bytes-fall@", shards))
	}
}

// BenchmarkChanges reports a running job's worst 5 seconds, as a share of its steady rate, while things change around it.
func BenchmarkChanges(b *testing.B) {
	const hosts, window = 24, 5 * time.Second
	w := newWeb(b, 50*time.Millisecond)
	c := newCluster(b, w, "CRAWLERS=3", "REPLICAS=1")
	c.script("up")
	c.script("stop", "crawler-3")
	c.submit("viewer-1", seeds("h", hosts), `"delay": "400ms"`)
	c.awaitWorkers(2)
	w.awaitAll(b, "h", hosts)
	fetched := func(times []time.Time, from time.Time) float64 {
		index := func(t time.Time) int { i, _ := slices.BinarySearchFunc(times, t, time.Time.Compare); return i }
		return float64(index(from.Add(window)) - index(from))
	}
	start := time.Now()
	time.Sleep(window)
	steady := fetched(w.requests("h"), start)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(steady/window.Seconds(), "pages/s")

	for _, change := range []struct {
		name string
		make func()
	}{
		{"job", func() { c.submit("viewer-1", seeds("other", hosts), `"delay": "400ms"`) }},
		{"worker", func() { c.script("start", "crawler-3"); c.awaitWorkers(3) }},
		{"upgrade", func() { must(c.command("controller", "upgrade")) }},
	} {
		from := time.Now().Add(-window)
		change.make()
		until := time.Now().Add(time.Second)
		time.Sleep(window + time.Second)
		times, worst := w.requests("h"), math.Inf(1)
		for ; from.Before(until); from = from.Add(50 * time.Millisecond) {
			worst = min(worst, fetched(times, from))
		}
		b.ReportMetric(worst/steady, "worst@"+change.name)
	}
}

// BenchmarkCosts measures what a page costs each part of a cluster that crawls as fast as it can. Each page links to three on its own host.
func BenchmarkCosts(b *testing.B) {
	const hosts = 400
	w := newWeb(b, 0)
	c := newCluster(b, w, "SHARDS=1", "REPLICAS=1", "NATS_SERVERS=1")
	c.script("up")
	job := c.submit("viewer-1", seeds("h", hosts), `"delay": "0s"`)
	c.awaitWorkers(2)
	w.awaitAll(b, "h", hosts)
	const d = 20 * time.Second
	report := c.measureParts(b)
	rate := c.storedPerSecond(job, d)
	report(rate * d.Seconds())
	b.ReportMetric(rate, "pages/s")
}

// BenchmarkOneMachine compares the CPU time of a cluster with that of `lodestone serve`. Both crawl
// the web of `lodestone bench crawl`, in which nearly all links lead to other hosts.
func BenchmarkOneMachine(b *testing.B) {
	const documents = 20_000
	address := freeAddress(b)
	c := newCluster(b, &web{url: "http://" + address}, "SHARDS=1", "REPLICAS=1", "NATS_SERVERS=1")
	crawl := func(server, name string) {
		var result struct {
			Crawl struct {
				Fetchers []struct {
					Rate float64 `json:"documents_per_second"`
				}
			}
		}
		text := c.lodestone("bench", "crawl", "--json", "--documents", strconv.Itoa(documents), "--hosts", "400", "--server", server, "--web-listen", address)
		check(b, json.Unmarshal([]byte(text), &result))
		b.ReportMetric(result.Crawl.Fetchers[0].Rate, "pages/s@"+name)
	}
	c.script("up")
	c.awaitMembers(2, memberdb.RoleWorker, "working")
	report := c.measureParts(b)
	crawl(c.url("viewer-1"), "cluster")
	all := report(documents)
	c.script("down")

	alone := freeAddress(b)
	serve := exec.Command(c.path("bin/lodestone"), "serve", "--data", c.path("alone"), "--listen", alone)
	serve.Env = c.env
	check(b, serve.Start())
	defer func() { check(b, errors.Join(serve.Process.Signal(os.Interrupt), serve.Wait())) }()
	await(b, "one machine serves", func() bool {
		_, err := c.command("lodestone", "status", "--server", "http://"+alone)
		return err == nil
	})
	used := func() float64 { return c.cpuSeconds(func(pid, _ int) bool { return pid == serve.Process.Pid }) }
	idle := used()
	crawl("http://"+alone, "alone")
	one := (used() - idle) / documents * 1e3
	b.ReportMetric(one, "cpu-ms/page@alone")
	b.ReportMetric(all/one, "cluster/alone")
}

func freeAddress(t testing.TB) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	check(t, listener.Close())
	return listener.Addr().String()
}

// measureParts returns a function that reports what each part has used since, for each page, and returns their sum in ms.
func (c *cluster) measureParts(b *testing.B) func(pages float64) float64 {
	family := func(names ...string) func() float64 {
		var heads []int
		for _, name := range names {
			heads = append(heads, c.pid(name))
		}
		return func() float64 {
			return c.cpuSeconds(func(pid, parent int) bool { return slices.Contains(heads, pid) || slices.Contains(heads, parent) })
		}
	}
	parts := map[string]func() float64{
		"workers": family("crawler-1", "crawler-2"), "postgres": family("postgres"), "nats": family("nats-1"), "store": family("store-0a"),
		"others": family("controller-1", "viewer-1"),
	}
	before := map[string]float64{}
	for name, used := range parts {
		before[name] = used()
	}
	return func(pages float64) (all float64) {
		for name, used := range parts {
			cost := (used() - before[name]) / pages * 1e3
			b.ReportMetric(cost, "cpu-ms/page@"+name)
			all += cost
		}
		var size float64
		check(b, c.postgres().QueryRow(`SELECT SUM(pg_total_relation_size(relid)) / (SELECT COUNT(*) FROM captures) FROM pg_stat_user_tables`).Scan(&size))
		b.ReportMetric(size, "catalog-bytes/page")
		b.ReportMetric(0, "ns/op")
		return all
	}
}

// isOwn picks the cluster's processes, and this one, which plays the web.
func (c *cluster) isOwn(pid, parent int) bool {
	for _, path := range must(filepath.Glob(c.path("*.pid"))) {
		if head := c.pid(strings.TrimSuffix(filepath.Base(path), ".pid")); head == pid || head == parent {
			return true
		}
	}
	return pid == os.Getpid()
}

// cpuSeconds adds up the time that the chosen processes, and their children that have ended, have used. It reads Linux's /proc.
func (c *cluster) cpuSeconds(chosen func(pid, parent int) bool) (seconds float64) {
	const ticks = 100
	for _, path := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		text, _ := os.ReadFile(path)
		if _, rest, ok := strings.Cut(string(text), ") "); ok {
			number := func(text string) int { n, _ := strconv.Atoi(text); return n }
			if fields := strings.Fields(rest); chosen(number(filepath.Base(filepath.Dir(path))), number(fields[1])) {
				seconds += float64(number(fields[11])+number(fields[12])+number(fields[13])+number(fields[14])) / ticks
			}
		}
	}
	return seconds
}
