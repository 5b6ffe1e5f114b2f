//go:build unix

package cluster_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/store/commitlog"
)

// A follower that reconnects at once asks for a new consumer before the death is known,
// and one in three of those is placed on the dead server.
func TestFollowersOutliveTheirServer(t *testing.T) {
	t.Parallel()
	const followers = 16
	c := newCluster(t, newWeb(t, 0))
	names := []string{"nats-1", "nats-2", "nats-3"}
	c.script("start", names...)
	var placer string
	await(t, "the servers have a leader", func() bool {
		report, _ := getJSON[struct {
			Meta struct{ Leader string } `json:"meta_cluster"`
		}](c, "nats-1", "/jsz")
		placer = report.Meta.Leader
		return placer != ""
	})
	victim := (slices.Index(names, placer) + 1) % len(names)
	urls := strings.Split(c.variable("LODESTONE_NATS"), ",")
	conn := must(nats.Connect(urls[victim]+","+strings.Join(urls, ","), nats.DontRandomize(), nats.MaxReconnects(-1)))
	defer conn.Close()
	check(t, commitlog.Create(t.Context(), conn, len(names), 0))
	log := must(commitlog.Join(t.Context(), conn))
	defer log.Close()

	following, stop := context.WithCancel(t.Context())
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	var reached [followers]atomic.Uint64
	for i := range reached {
		group.Go(func() {
			if err := log.Follow(following, 0, nil, func(e commitlog.Entry) { reached[i].Store(e.Position) }); err != nil {
				t.Error(err)
			}
		})
	}
	allFollow := func() {
		t.Helper()
		start := time.Now()
		last := must(log.Append(t.Context(), commitlog.Entry{Data: []byte("news")}))
		for i := range reached {
			await(t, fmt.Sprintf("follower %d has position %d", i, last), func() bool { return reached[i].Load() >= last })
		}
		t.Logf("all followed after %v", time.Since(start).Round(100*time.Millisecond))
	}
	allFollow()
	c.kill(names[victim])
	allFollow()
}
