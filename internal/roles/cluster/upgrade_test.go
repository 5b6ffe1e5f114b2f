//go:build unix

package cluster_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var upgradeFrom = flag.String("upgrade-from", "", "the folder with the programs of a release")

// TestUpgradeOfAReleasedCluster follows docs/cluster.md in the middle of a crawl.
func TestUpgradeOfAReleasedCluster(t *testing.T) {
	if *upgradeFrom == "" {
		t.Skip("this needs a release built from git history: 'scripts/upgrade --cluster' runs it")
	}
	const hosts, delay = 8, 300 * time.Millisecond
	w := newWeb(t, 20*time.Millisecond)
	w.ring = hosts
	c := newCluster(t, w, "NATS_SERVERS=1", "LODESTONE_LEASE=6s")
	install := func(from string) {
		for _, name := range []string{"lodestone", "controller", "crawler", "store", "viewer"} {
			c.run("install", filepath.Join(from, name), c.path("bin"))
		}
	}
	install(*upgradeFrom)
	c.script("up")
	c.lodestone("watch", "add", "--name", "numbers", `SELECT ?g { GRAPH ?g { ?b <urn:number> ?n } }`)
	job := c.submit("viewer-1", seeds("h", hosts), fmt.Sprintf(`"delay": "%v"`, delay))
	limited := c.submit("viewer-1", seeds("few", hosts), `"delay": "4s", "max_pages": 40`)
	c.awaitWorkers(2)
	await(t, "the release has stored pages", func() bool { return c.job(job).Documents > 10*hosts && c.job(limited).Documents > 0 })
	status, _ := getJSON[struct{ Epoch string }](c, "viewer-1", "/api/status")
	past := sorted(c.lodestone("export", "--epoch", status.Epoch))
	c.lodestone("backup", c.path("backup"))

	install(programs)
	if _, err := c.command("controller", "upgrade"); err == nil || !strings.Contains(err.Error(), "older release first") {
		t.Errorf("a rolling upgrade beside the release ended with %v", err)
	}
	t.Logf("the job with a budget has fetched %d pages", c.job(limited).Fetched)
	others := []string{"crawler-1", "crawler-2", "viewer-1", "controller-1"}
	c.script("stop", others...)
	for _, store := range []string{"store-0a", "store-0b", "store-1a", "store-1b"} {
		c.script("stop", store)
		c.script("start", store)
	}
	c.script("start", others...)

	for role, args := range map[string][]string{"crawler": nil, "viewer": nil, "controller": nil, "store": {"--shard", "0", "--data", c.path("old")}} {
		line := append([]string{"-c", `. "$0" && exec timeout 60 "$@"`, c.path("env"), filepath.Join(*upgradeFrom, role), "--listen", "127.0.0.1:0"}, args...)
		if _, err := c.try("bash", line...); err == nil || !strings.Contains(err.Error(), "use a newer Lodestone") {
			t.Errorf("the release's %s ended with %v", role, err)
		}
	}

	w.awaitAll(t, "h", hosts)
	if done := c.awaitDone(limited); done.Fetched != 40 {
		t.Errorf("a job with a budget of 40 pages fetched %d", done.Fetched)
	}
	w.end()
	pages := w.pages("h")
	if done := c.awaitDone(job); done.Documents != pages || done.Outcomes["stored"] != pages || len(done.Outcomes) != 1 {
		t.Errorf("the job stored %d of %d pages; outcomes: %v", done.Documents, pages, done.Outcomes)
	}
	if now := sorted(c.lodestone("export", "--epoch", status.Epoch)); !slices.Equal(now, past) || len(past) < 10*hosts*quadsPerPage {
		t.Errorf("epoch %s had %d quads, and has %d", status.Epoch, len(past), len(now))
	}
	if got := strings.Count(c.lodestone("export"), "<urn:number>"); int64(got) != pages+40 {
		t.Errorf("the store has %d of %d pages", got, pages+40)
	}
	await(t, "the watch has told of each page once", func() bool {
		_, events := c.get("viewer-1", "/api/watches/numbers/events")
		return int64(strings.Count(events, `"op":"added"`)) == pages+40
	})
	c.lodestone("check")
	w.checkDelay(t, delay)
	t.Logf("%d quads at the upgrade, and %d pages in the end", len(past), pages)
}
