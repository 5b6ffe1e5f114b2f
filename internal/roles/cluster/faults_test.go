//go:build unix

package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/service/api"
)

var countPath = "/sparql?format=json&query=" + url.QueryEscape(`SELECT ?g (COUNT(*) AS ?n) { GRAPH ?g { ?s <urn:says> ?o } } GROUP BY ?g`)

// An inquirer asks a viewer without end, and holds each answer to what has been acknowledged.
type inquirer struct {
	*cluster
	job               int
	known             int64
	answered, refused int
}

func (q *inquirer) ask() {
	q.known = max(q.known, q.cluster.job(q.job).Documents)
	status, body := q.get("viewer-1", countPath)
	if status == http.StatusServiceUnavailable {
		q.refused++
		q.t.Logf("refused: %s", body)
		return
	}
	var answer struct {
		Results struct {
			Bindings []struct{ G, N struct{ Value string } }
		}
	}
	if err := json.Unmarshal([]byte(body), &answer); err != nil || status != http.StatusOK {
		q.t.Errorf("a query got status %d: %.300s", status, body)
		return
	}
	q.answered++
	rows := answer.Results.Bindings
	if int64(len(rows)) < q.known {
		q.t.Errorf("an answer has %d documents, after %d were known", len(rows), q.known)
	}
	q.known = int64(len(rows))
	for _, row := range rows {
		if row.N.Value != strconv.Itoa(quadsPerPage) {
			q.t.Errorf("an answer has %s of the quads of %s", row.N.Value, row.G.Value)
		}
	}
}

// logLeader returns the NATS server that leads the commit log.
func (c *cluster) logLeader() (leader string) {
	type stream struct {
		Name    string
		Cluster struct{ Leader string }
	}
	await(c.t, "the log has a leader", func() bool {
		report, _ := getJSON[struct {
			Accounts []struct {
				Streams []stream `json:"stream_detail"`
			} `json:"account_details"`
		}](c, "nats-1", "/jsz?streams=true")
		for _, account := range report.Accounts {
			for _, s := range account.Streams {
				if s.Name == "LODESTONE" {
					leader = s.Cluster.Leader
				}
			}
		}
		return leader != ""
	})
	return leader
}

func TestCrawlThroughFaults(t *testing.T) {
	t.Parallel()
	const hosts, delay = 10, 400 * time.Millisecond
	w := newWeb(t, 20*time.Millisecond)
	w.ring = hosts
	c := newCluster(t, w, "CONTROLLERS=2", "LODESTONE_LEASE=6s")
	if got := c.script("up"); got != c.url("viewer-1")+"\n" {
		t.Fatalf("up printed %q", got)
	}
	c.lodestone("watch", "add", "--name", "numbers", `SELECT ?g { GRAPH ?g { ?b <urn:number> ?n } }`)
	job := c.submit("controller-1", seeds("h", hosts), fmt.Sprintf(`"delay": "%v"`, delay))
	q := &inquirer{cluster: c, job: job}
	asking, stopAsking := context.WithCancel(t.Context())
	var inquiry sync.WaitGroup
	defer inquiry.Wait()
	defer stopAsking()
	inquiry.Go(func() {
		for ; asking.Err() == nil; time.Sleep(150 * time.Millisecond) {
			q.ask()
		}
	})
	crawlGoesOn := func() {
		t.Helper()
		before := c.job(job).Documents
		w.awaitAll(t, "h", hosts)
		await(t, "more documents are stored", func() bool { return c.job(job).Documents > max(before, 1)+hosts })
	}
	crawlGoesOn()

	for _, fault := range []struct {
		name  string
		cause func()
	}{
		{"a worker is killed", func() { check(t, syscall.Kill(c.awaitWorkers(2)[0].PID, syscall.SIGKILL)) }},
		{"a supervisor is killed", func() {
			c.awaitWorkers(2)
			c.kill("crawler-1")
			c.awaitWorkers(1)
			crawlGoesOn()
			c.script("start", "crawler-1")
		}},
		{"the leading controller is killed, and then the other", func() {
			for left := []string{"controller-1", "controller-2"}; len(left) > 0; {
				leader := c.awaitMembers(1, memberdb.RoleController, "leading")[0]
				i := slices.IndexFunc(left, func(name string) bool { return c.pid(name) == leader.PID })
				c.kill(left[i])
				left = slices.Delete(left, i, i+1)
			}
			crawlGoesOn()
			c.script("start", "controller-1")
		}},
		{"a replica of each shard is killed, and one loses its disk", func() {
			c.kill("store-0a")
			c.kill("store-1b")
			crawlGoesOn()
			check(t, os.RemoveAll(c.path("store-1b")))
			c.script("start", "store-0a", "store-1b")
			c.kill("store-0b") // from here on, all depends on the two that came back
			c.kill("store-1a")
		}},
		{"the log's leader is killed", func() {
			leader := c.logLeader()
			c.kill(leader)
			crawlGoesOn()
			c.script("start", leader)
		}},
		{"Postgres restarts", func() {
			c.script("stop", "postgres")
			time.Sleep(time.Second)
			c.script("start", "postgres")
			c.awaitMembers(1, memberdb.RoleController, "leading")
		}},
		{"a worker is frozen past its lease", func() {
			frozen := c.awaitWorkers(2)[0].PID
			check(t, syscall.Kill(frozen, syscall.SIGSTOP))
			crawlGoesOn()
			_ = syscall.Kill(frozen, syscall.SIGCONT) // on a slow machine, its supervisor may have lost patience
			c.awaitWorkers(2)
		}},
	} {
		start := time.Now()
		fault.cause()
		crawlGoesOn()
		t.Logf("%s: %s, over after %v", start.Format(time.StampMilli), fault.name, time.Since(start).Round(100*time.Millisecond))
	}

	c.lodestone("backup", c.path("backup")) // in the middle of the crawl
	c.lodestone("check")
	w.end()
	pages := w.pages("h")
	if done := c.awaitDone(job); done.Documents != pages || done.Failed != 0 {
		t.Errorf("the job stored %d of %d pages; outcomes: %v", done.Documents, pages, done.Outcomes)
	}
	stopAsking()
	inquiry.Wait()
	if q.ask(); q.known != pages || q.answered < 20 {
		t.Errorf("after %d answers, the last has %d of %d pages", q.answered, q.known, pages)
	}
	t.Logf("%d pages; %d queries answered, %d refused", pages, q.answered, q.refused)
	w.checkDelay(t, delay)
	await(t, "the watch has told of each page once", func() bool {
		_, events := c.get("viewer-1", "/api/watches/numbers/events")
		return int64(strings.Count(events, `"op":"added"`)) == pages && !strings.Contains(events, `"op":"removed"`)
	})

	calm := c.path("undisturbed")
	c.lodestone(append([]string{"crawl", "--data", calm, "--depth", "9999", "--delay", "0"}, seeds("h", hosts)...)...)
	if got, want := sorted(c.lodestone("export")), sorted(c.lodestone("export", "--data", calm)); !slices.Equal(got, want) || len(want) < int(pages)*quadsPerPage {
		t.Errorf("the cluster's %d quads are not the %d of an undisturbed crawl", len(got), len(want))
	}

	restored := c.path("restored")
	c.lodestone("restore", c.path("backup"), "--data", restored)
	c.lodestone("check", "--data", restored)
	if status := c.lodestone("jobs", "--data", restored); !strings.Contains(status, "running") {
		t.Errorf("the jobs of the backup are\n%s", status)
	}

	c.kill("store-1b") // and ask what the cache does not have
	if status, body := c.get("viewer-1", countPath+"+LIMIT+9999"); status != http.StatusServiceUnavailable || !strings.Contains(body, "shard 1") {
		t.Errorf("with no replica of shard 1, a query got %d: %.200s", status, body)
	}
	if status, _ := getJSON[api.Status](c, "viewer-1", "/api/status"); !strings.Contains(status.Fault, "shard 1") || status.Cluster == nil {
		t.Errorf("with no replica of shard 1, the status is %+v", status)
	}
}
