package crawl_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog"
)

// tree serves a binary tree of n documents, spread over some hosts, and returns a job for it.
func tree(w *web, n, hosts int, triplesEach int) crawl.Spec {
	url := func(i int) string { return fmt.Sprintf("http://h%d.tree.test/doc/%d", i%hosts, i) }
	for i := range n {
		var body strings.Builder
		for k := range triplesEach {
			fmt.Fprintf(&body, "<#it> :p%d \"value %d of document %d\" .\n", k%10, k, i)
		}
		for _, child := range []int{2*i + 1, 2*i + 2} {
			fmt.Fprintf(&body, "<#it> :child <%s#it> .\n", url(child%n))
		}
		w.handle(url(i), turtle(body.String()))
	}
	return treeSpec()
}

func treeSpec() crawl.Spec {
	s := spec(100, "http://h0.tree.test/doc/0")
	s.Scope = crawl.ScopeDomain
	return s
}

// beVictim is the life of a process that TestKill kills.
func beVictim(t *testing.T, dir, proxy string) {
	a := openArchive(t, dir, proxied(proxy, dialOnly(proxy)))
	a.submit(treeSpec())
	a.serve()
	time.Sleep(5 * time.Minute)
}

func TestKill(t *testing.T) {
	if dir, proxy, ok := strings.Cut(os.Getenv("CRAWL_TEST_VICTIM"), "\n"); ok {
		beVictim(t, dir, proxy)
		return
	}
	t.Parallel()
	const documents = 1500
	calm := newArchive(t)
	want := calm.crawl(tree(calm.web, documents, 4, 3))

	w, dir, random := newWeb(t, onLoopback), t.TempDir(), rand.New(rand.NewPCG(1, 2))
	tree(w, documents, 4, 3)
	for range 5 {
		victim := exec.Command(os.Args[0], "-test.run=^TestKill$")
		victim.Env = append(os.Environ(), "CRAWL_TEST_VICTIM="+dir+"\n"+w.server.URL)
		check(t, victim.Start())
		stop := sync.OnceFunc(func() {
			check(t, victim.Process.Kill())
			_ = victim.Wait()
		})
		t.Cleanup(stop)
		until := min(len(w.asked("http://"))+20+random.IntN(150), documents)
		await(t, "the victim has got going", func() bool { return len(w.asked("http://")) >= until })
		stop()
	}
	a := openArchive(t, dir, proxied(w.server.URL, w.server.dial))
	orphans, err := a.Catalog.Frontier.Orphans(t.Context(), 0, documents)
	check(t, err)
	t.Logf("%d captures were pending at the last kill", len(orphans))
	got := a.finish(1)
	equal(t, "the counts", fmt.Sprint(got.Counts), fmt.Sprint(want.Counts))
	equal(t, "the same quads", fmt.Sprint(a.quads()) == fmt.Sprint(calm.quads()), true)
	stats, err := a.Store.Now().Stats(t.Context())
	check(t, err)
	equal(t, "versions", stats.Versions, documents)
}

func TestWorkersShareAJobAndOutliveEviction(t *testing.T) {
	simulate(t, func(t *testing.T) {
		const documents = 600
		a := newArchive(t)
		a.opts.Hosts = 3
		id := a.submit(tree(a.web, documents, 8, 1))
		a.serve()
		a.serve()
		await(t, "the crawl is under way", func() bool { return a.status(id).Documents > 50 })
		// A worker whose clock is far ahead takes all others for dead.
		check(t, a.Catalog.Update(t.Context(), func(tx *catalog.Tx) error {
			w, err := tx.Frontier.AddWorker(time.Now())
			return errors.Join(err, tx.Frontier.Heartbeat(w, time.Now().Add(time.Hour), time.Second), tx.Frontier.RemoveWorker(w))
		}))
		await(t, "it ends", func() bool { return a.status(id).State.Ended() })
		status := a.status(id)
		a.audit(status)
		stats, err := a.Store.Now().Stats(t.Context())
		check(t, err)
		equal(t, "documents, changes and versions", fmt.Sprint(status.Documents, status.Changed, stats.Versions), fmt.Sprint(documents, documents, documents))
	})
}

func TestPendingCaptureIsRedoneWithoutTheNetwork(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		reading := make(chan bool)
		a.handle("http://a.test/d", reply(200, `{"@context": "http://ctx.test/c", "@id": "", "next": {"@id": "linked"}}`))
		a.handle("http://ctx.test/c", sequence(func(_ http.ResponseWriter, r *http.Request) {
			close(reading)
			<-r.Context().Done()
		}, reply(200, `{"@context": {"next": "http://terms.test/next"}}`, "Content-Type", "application/ld+json")))
		a.data("http://a.test/linked")
		id, stop := a.submit(spec(1, "a.test/d")), a.serve()
		<-reading
		stop()
		oldest, err := a.Catalog.Frontier.OldestPending(t.Context())
		check(t, err)
		equal(t, "a capture is pending", oldest.IsZero(), false)
		equal(t, "documents and fetches", fmt.Sprint(a.finish(id).Documents, a.hits("http://a.test/d")), "2 1")
	})
}
