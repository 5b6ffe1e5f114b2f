//go:build unix

package cluster_test

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/testing/publishers"
)

func TestSourcesAgainstAModel(t *testing.T) {
	t.Parallel()
	publisher := publishers.NewWeb(t)
	c := newCluster(t, &web{url: publisher.Proxy}, "LODESTONE_LEASE=4s")
	c.script("up")
	// The proxy in the environment is the workers' own, and a client may not give one.
	command := func(args ...string) (string, error) {
		if args[0] == "source" && (args[1] == "apply" || args[1] == "run") {
			args = append(args, "--proxy=")
		}
		return c.command("lodestone", args...)
	}
	publishers.Check(t, publisher, publishers.Archive{
		Command: command,
		Interrupt: func(after time.Duration, args ...string) {
			var running sync.WaitGroup
			defer running.Wait()
			status, _ := getJSON[api.Status](c, "viewer-1", "/api/status")
			running.Go(func() { _, _ = command(args...) }) // the next run's status is the one that is checked
			publisher.AwaitRequest()
			time.Sleep(after)
			for _, m := range status.Cluster.Members {
				if m.Role == memberdb.RoleWorker && m.State == "working" && alive(m.PID) {
					_ = syscall.Kill(m.PID, syscall.SIGKILL)
				}
			}
		},
	}, 2, 10)

	// The leader runs a source when it is due. It has more documents than go with each request to a shard.
	c.lodestone("source", "apply", "--proxy=", c.save("sources.yaml", fmt.Sprintf("sources: [{name: due, every: 24h, depth: 0, delay: 0s, seeds: [%q]}]", publishers.LongSitemap)))
	await(t, "the source has run", func() bool { return c.metric("viewer-1", `lodestone_source_documents{source="due"}`) == 1 })
	if got := c.lodestone("query", "--source", "due", "--format", "csv", "SELECT ?s { ?s ?p ?o }"); strings.Count(got, "http://") != 1 {
		t.Errorf("the source has\n%s", got)
	}
	t.Run("pages", c.checkPages)
}
