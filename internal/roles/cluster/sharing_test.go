//go:build unix

package cluster_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/base/retry"
)

// postgres connects to the cluster's catalog.
func (c *cluster) postgres() *sql.DB {
	db := must(catalog.DialPostgres(c.variable("LODESTONE_POSTGRES"), catalog.PostgresOptions{Connections: 1}))
	c.t.Cleanup(func() { db.Close() })
	return db
}

// delayPostgres puts a proxy before Postgres that adds to each round trip, for the processes that start from now on.
func (c *cluster) delayPostgres(delay time.Duration) {
	server, listener := must(url.Parse(c.variable("LODESTONE_POSTGRES"))).Host, must(net.Listen("tcp", "127.0.0.1:0"))
	c.t.Cleanup(func() { listener.Close() })
	c.edit("env", func(env string) string { return strings.ReplaceAll(env, server, listener.Addr().String()) })
	go func() {
		for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
			go relay(from, server, delay)
		}
	}()
}

func relay(from net.Conn, server string, delay time.Duration) {
	defer from.Close()
	to, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	type piece struct {
		bytes []byte
		due   time.Time
	}
	pieces := make(chan piece, 1024)
	go func() {
		defer close(pieces)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			pieces <- piece{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	go func() {
		defer to.Close()
		for p := range pieces {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.bytes) // the other direction ends too
		}
	}()
	_, _ = io.Copy(from, to)
}

// locksSeen is what samples of pg_locks showed.
type locksSeen struct {
	// waits holds the statements with which a worker waited for another's lock, and mostWriters counts the workers that were writing at once.
	waits       []string
	mostWriters int
}

// watchLocks samples pg_locks until the returned function is called. A table's growth by a page is no lock of ours.
func watchLocks(t testing.TB, db *sql.DB, interval time.Duration) func() locksSeen {
	const query = `WITH workers AS (SELECT pid, query FROM pg_stat_activity WHERE application_name LIKE 'lodestone worker%'),
		locks AS MATERIALIZED (SELECT * FROM pg_locks JOIN workers USING (pid))
		SELECT (SELECT COUNT(*) FROM locks WHERE locktype = 'transactionid' AND granted AND mode = 'ExclusiveLock'),
		(SELECT MIN(locktype || ': ' || query) FROM locks WHERE NOT granted AND locktype <> 'extend')`
	ctx, stop := context.WithCancel(t.Context())
	var seen locksSeen
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for retry.Sleep(ctx, interval) == nil {
			var writers int
			var wait *string
			if err := db.QueryRow(query).Scan(&writers, &wait); err != nil {
				t.Error(err)
				return
			}
			if seen.mostWriters = max(seen.mostWriters, writers); wait != nil {
				seen.waits = append(seen.waits, *wait)
			}
		}
	})
	return func() locksSeen {
		stop()
		sampling.Wait()
		return seen
	}
}

func TestWorkersShareACrawlWithoutWaiting(t *testing.T) {
	t.Parallel()
	const hosts = 12
	w := newWeb(t, 30*time.Millisecond)
	w.ring = hosts
	c := newCluster(t, w, "CRAWLERS=3", "SHARDS=1", "REPLICAS=1", "NATS_SERVERS=1")
	db := c.postgres()
	c.delayPostgres(5 * time.Millisecond)
	c.script("up")
	c.awaitMembers(3, memberdb.RoleWorker, "working")

	job := c.submit("viewer-1", seeds("h", hosts), `"delay": "0s"`)
	c.awaitWorkers(3)
	w.awaitAll(t, "h", hosts)
	locks, before := watchLocks(t, db, 20*time.Millisecond), c.job(job).Documents
	await(t, "many pages are stored", func() bool { return c.job(job).Documents > before+500 })
	if seen := locks(); len(seen.waits) > 0 || seen.mostWriters < 2 {
		t.Errorf("at most %d workers wrote at once, and they waited in %q", seen.mostWriters, seen.waits)
	}
	c.lodestone("jobs", "cancel", strconv.Itoa(job))

	// The shortest paths lead across hosts, and are found after longer ones.
	const depth = 5
	shortest := map[int]int{1: 0}
	for n := 1; n <= 1+leap*depth; n++ {
		for _, step := range []int{1, 2, 3, leap} {
			from, reached := shortest[n]
			if known, isKnown := shortest[n+step]; reached && from < depth && (!isKnown || from+1 < known) {
				shortest[n+step] = from + 1
			}
		}
	}
	job = c.submit("viewer-1", seeds("near", hosts), fmt.Sprintf(`"delay": "0s", "depth": %d`, depth))
	if done := c.awaitDone(job); done.Documents != int64(hosts*len(shortest)) || len(done.Outcomes) != 1 {
		t.Errorf("of %d pages within the depth, the job has %v", hosts*len(shortest), done.Outcomes)
	}
	rows := must(db.Query(`SELECT url, depth FROM urls WHERE job = $1`, job))
	for rows.Next() {
		var url string
		var got int
		check(t, rows.Scan(&url, &got))
		if want := shortest[must(strconv.Atoi(filepath.Base(url)))]; got != want {
			t.Errorf("%s is at depth %d, not %d", url, got, want)
		}
	}
	check(t, rows.Err())

	const budget = 601 // enough for workers to draw pages ahead
	job = c.submit("viewer-1", seeds("few", hosts), fmt.Sprintf(`"delay": "0s", "max_pages": %d`, budget))
	if done := c.awaitDone(job); done.Fetched != budget {
		t.Errorf("a job with a budget of %d pages fetched %d", budget, done.Fetched)
	}
}
