//go:build unix

package cluster_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/testing/testenv"
)

// install puts a shell script in the place of the workers' binary.
func (c *cluster) install(script string) {
	check(c.t, os.WriteFile(c.path("installed"), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

func pids(members []api.Member) (all []int) {
	for _, m := range members {
		all = append(all, m.PID)
	}
	return all
}

// TestOperations takes one cluster, with TLS and a bucket, through what its operator does.
func TestOperations(t *testing.T) {
	t.Parallel()
	const delay = 400 * time.Millisecond
	w := newWeb(t, 0)
	c := newCluster(t, w, "NATS_SERVERS=1", "REPLICAS=1", "LODESTONE_CONNECTIONS=4", "LODESTONE_WORKERS=2",
		"LODESTONE_CAPTURES="+testenv.Bucket(t), "AWS_ACCESS_KEY_ID="+testenv.AccessKey, "AWS_SECRET_ACCESS_KEY="+testenv.SecretKey)
	c.requireTLS()
	step := func(name string, run func()) {
		if start := time.Now(); !t.Failed() {
			run()
			t.Logf("%s: %v", name, time.Since(start).Round(100*time.Millisecond))
		}
	}
	bodyOf := func(capture int) string {
		_, body := c.get("viewer-1", fmt.Sprintf("/api/captures/%d/body", capture))
		return body
	}

	step("an archive moves in", func() {
		laptop := c.path("laptop")
		c.lodestone("load", "--data", laptop, "--shards", "2", c.save("a.nt", "<urn:a> <urn:b> <urn:c> .\n"))
		c.lodestone("crawl", "--data", laptop, "--depth", "2", "--delay", delay.String(), "http://old.test/1")
		c.addFlags("controller-1", "--from "+laptop)
		c.install(`exec ` + c.path("bin/crawler") + ` "$@"`)
		c.addFlags("crawler-1", "--worker-binary "+c.path("installed"))
		c.addFlags("crawler-2", "--worker-binary "+c.path("installed")+" --label near --min-workers 0")
		c.script("up")
		for _, command := range [][]string{{"export"}, {"log", "--json"}, {"history", "--json", "http://old.test/1"}, {"query", "--why", "--format", "json", `ASK { ?s ?p "old.test 5 0" }`}} {
			if got, want := sorted(c.lodestone(command...)), sorted(c.lodestone(append(command, "--data", laptop)...)); !slices.Equal(got, want) || len(want) == 0 {
				t.Errorf("%s gives %q in the cluster, and %q in the archive", command, got, want)
			}
		}
		if body := bodyOf(2); !strings.Contains(body, "old.test 1 0") {
			t.Errorf("a capture that has moved reads %q", body)
		}
		c.script("stop", "controller-1")
		c.script("start", "controller-1")
	})

	step("wrong credentials end a role at once", func() {
		for flag, address := range map[string]string{"--nats": "LODESTONE_NATS", "--postgres": "LODESTONE_POSTGRES"} {
			wrong := must(url.Parse(c.variable(address)))
			wrong.User = url.UserPassword("lodestone", "wrong")
			if _, err := c.command("viewer", "--listen", "127.0.0.1:0", flag, wrong.String()); err == nil || !strings.Contains(strings.ToLower(err.Error()), " auth") {
				t.Errorf("with a wrong %s: %v", flag, err)
			}
		}
	})

	step("a job waits for its label, which calls up a worker", func() {
		nobody := c.submit("viewer-1", seeds("far", 1), `"label": "far"`)
		near := c.submit("viewer-1", seeds("near", 2), fmt.Sprintf(`"label": "near", "delay": "%v"`, delay))
		w.awaitAll(t, "near", 2)
		for _, worker := range c.awaitMembers(2, memberdb.RoleWorker, "working") {
			if labelled := len(worker.Labels) > 0; labelled != (worker.Leases.Hosts > 0) {
				t.Errorf("a worker with the labels %v holds %d hosts", worker.Labels, worker.Leases.Hosts)
			}
		}
		if state := c.job(nobody).State; state != "queued" || len(w.requests("far")) > 0 {
			t.Errorf("a job whose label nobody has is %s", state)
		}
		c.lodestone("jobs", "cancel", strconv.Itoa(nobody))
		c.lodestone("jobs", "cancel", strconv.Itoa(near))
	})

	var job int
	var workers []api.Member
	step("more hosts call up more workers, which share them", func() {
		job = c.submit("viewer-1", seeds("h", 12), fmt.Sprintf(`"delay": "%v"`, delay))
		workers = c.awaitWorkers(3)
	})

	step("an upgrade to a broken binary stops", func() {
		c.install("exit 3")
		if _, err := c.command("controller", "upgrade"); err == nil || !strings.Contains(err.Error(), "exit status 3") {
			t.Errorf("the upgrade ended with %v", err)
		}
		if now := c.awaitWorkers(3); !slices.Equal(pids(now), pids(workers)) {
			t.Errorf("the workers were %v, and are %v", pids(workers), pids(now))
		}
	})

	step("an upgrade replaces two workers at a time", func() {
		c.install(`echo $$ >>` + c.path("upgraded") + `; exec ` + c.path("bin/crawler") + ` "$@"`)
		ended, most := make(chan error, 1), 0
		go func() { _, err := c.command("controller", "upgrade", "--at-once", "2"); ended <- err }()
		await(t, "the upgrade ends", func() bool {
			running := slices.Concat(pids(workers), c.upgraded())
			most = max(most, len(slices.DeleteFunc(running, func(pid int) bool { return !alive(pid) })))
			return len(ended) > 0
		})
		check(t, <-ended)
		if now := pids(c.awaitWorkers(3)); !slices.Equal(slices.Sorted(slices.Values(now)), c.upgraded()) || most != 5 {
			t.Errorf("the workers are %v, those of the new binary %v, and %d ran at once", now, c.upgraded(), most)
		}
	})

	step("every role is watched", func() {
		for name, metric := range map[string]string{
			"controller-1": `lodestone_members{role="worker"}`, "crawler-1": "lodestone_workers", "store-0a": "lodestone_replica_position", "viewer-1": "lodestone_epoch_position",
		} {
			if status, _ := c.get(name, "/healthz"); status != http.StatusOK || c.metric(name, metric) <= 0 {
				t.Errorf("%s: /healthz gives %d, and %s is %v", name, status, metric, c.metric(name, metric))
			}
			for line := range strings.Lines(c.read(name + ".log")) {
				if !strings.HasPrefix(line, `{"time":`) {
					t.Errorf("%s logged %q", name, line)
				}
			}
		}
		if text := c.lodestone("status"); !strings.Contains(text, "leases ") || !strings.Contains(text, "LAG") || !strings.Contains(text, "Upgrade 2 is done") {
			t.Errorf("the status reads:\n%s", text)
		}
	})

	step("a crawler drains, and kills workers that are over their memory", func() {
		c.script("stop", "crawler-2")
		if log := c.read("crawler-2.log"); !strings.Contains(log, "a worker has drained") {
			t.Errorf("the log of a crawler that was stopped:\n%s", log)
		}
		greedy := exec.Command("bash", "-c", `. "$0" && exec "$@" 2>"$0.greedy"`, c.path("env"), c.path("bin/crawler"), "--worker-memory", "1MiB")
		greedy.Env = c.env
		check(t, greedy.Start())
		defer func() { check(t, errors.Join(greedy.Process.Signal(os.Interrupt), greedy.Wait())) }()
		await(t, "workers are killed, and the wait grows", func() bool {
			log, _ := os.ReadFile(c.path("env.greedy"))
			return strings.Count(string(log), "over its cap") >= 3 && strings.Contains(string(log), `"next_try":"1s"`)
		})
	})

	step("a page budget holds across workers", func() {
		c.awaitWorkers(2)
		done := c.awaitDone(c.submit("viewer-1", seeds("few", 8), fmt.Sprintf(`"max_pages": 13, "delay": "%v"`, delay)))
		if done.Fetched != 13 {
			t.Errorf("a job with a budget of 13 pages fetched %d", done.Fetched)
		}
	})

	step("a recipe runs in the workers, and another in a replay", func() {
		kept := func() string {
			return strings.Join(strings.Fields(c.lodestone("query", "--format", "csv", `SELECT ?g { GRAPH ?g { ?s <urn:number> ?n } FILTER CONTAINS(STR(?g), "cook") }`)), " ")
		}
		keeping := func(page string) string {
			return c.save("recipe.star", "def filter(doc):\n    return doc.url.endswith('"+page+"')\n")
		}
		var crawled struct{ Job int }
		check(t, json.Unmarshal([]byte(c.lodestone("crawl", "--json", "--proxy=", "--delay", delay.String(), "--recipe", keeping("/2"), "http://cook.test/1")), &crawled))
		first := kept()
		c.lodestone("replay", "--job", strconv.Itoa(crawled.Job), "--recipe", keeping("/3"))
		if second := kept(); first != "g http://cook.test/2" || second != "g http://cook.test/3" {
			t.Errorf("the crawl kept %q, and the replay %q", first, second)
		}
	})

	step("nothing was lost", func() {
		w.end()
		if done := c.awaitDone(job); done.Failed > 0 || done.Documents != w.pages("h") {
			t.Errorf("of %d pages, the job stored %d: %v", w.pages("h"), done.Documents, done.Outcomes)
		}
		if body := bodyOf(20); !strings.Contains(body, "<urn:says>") {
			t.Errorf("a capture in the bucket reads %q", body)
		}
		w.checkDelay(t, delay)
	})

	step("a host is forgotten in the bucket too", func() {
		c.lodestone("forget", "--host", "old.test")
		if export := c.lodestone("export"); strings.Contains(export, "old.test 1 0") || !strings.Contains(bodyOf(20), "<urn:says>") {
			t.Error("the export has the host, or another host's capture is gone")
		}
		c.lodestone("check")
		c.lodestone("backup", c.path("backup"))
		for _, name := range must(filepath.Glob(c.path("backup/*.warc.gz"))) {
			records := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(name)))))))
			if bytes.Contains(records, []byte("URI: http://old.test")) {
				t.Errorf("%s still has the host", name)
			}
		}
		c.lodestone("restore", c.path("backup"), "--data", c.path("restored"))
		c.lodestone("check", "--data", c.path("restored"))
		for _, command := range [][]string{{"export"}, {"log", "--json"}, {"forget", "--list"}} {
			if got, want := sorted(c.lodestone(append(command, "--data", c.path("restored"))...)), sorted(c.lodestone(command...)); !slices.Equal(got, want) {
				t.Errorf("%s gives %d lines when restored, which are not the cluster's %d", command, len(got), len(want))
			}
		}
	})
}

func (c *cluster) save(name, content string) string {
	check(c.t, os.WriteFile(c.path(name), []byte(content), 0o600))
	return c.path(name)
}

// upgraded returns the processes that the new binary has been run as.
func (c *cluster) upgraded() (pids []int) {
	text, _ := os.ReadFile(c.path("upgraded"))
	for field := range strings.FieldsSeq(string(text)) {
		pids = append(pids, must(strconv.Atoi(field)))
	}
	slices.Sort(pids)
	return pids
}
