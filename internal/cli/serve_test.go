package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

type summary struct {
	Job, Documents, Changed, Quads, Fetched, Failed, Rejected int
	State                                                     string
}

// chain serves documents that each link to the next, and calls reached with each one's number.
func chain(t *testing.T, length int, reached func(int)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n int
		if _, err := fmt.Sscanf(r.URL.Path, "/%d", &n); err != nil {
			http.NotFound(w, r)
			return
		}
		reached(n)
		fmt.Fprintf(w, "<> <urn:next> <%d> .\n", min(n+1, length-1))
	}))
	t.Cleanup(server.Close)
	return server.URL + "/0"
}

func TestCommandsWorkThroughTheProcessThatHoldsTheFolder(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), strings.Repeat("a-path-too-long-for-a-socket/", 4))
	file := filepath.Join(t.TempDir(), "a.ttl")
	if err := os.WriteFile(file, []byte(`<a:s> <a:p> "loaded" .`), 0o644); err != nil {
		t.Fatal(err)
	}
	var requests atomic.Int64
	url, seed := serve(t, "--data", data, "--token", "secret"), chain(t, 3, func(int) { requests.Add(1) })

	// A seed that comes over the network may not be on loopback; one that is typed here may.
	remote := command(t, "crawl", seed, "--server", url, "--token", "secret")
	if err := remote.Run(); err == nil || requests.Load() > 0 || !strings.Contains(remote.stderr.String(), "loopback") {
		t.Errorf("%v after %d requests: %s", err, requests.Load(), &remote.stderr)
	}
	if got := runJSON[summary](t, "crawl", seed, "--data", data, "--depth", "5", "--delay", "0")[0]; got.Documents != 3 {
		t.Errorf("%+v", got)
	}
	run(t, "load", file, "--data", data)
	if err := command(t, "load", file, "--server", url).Run(); err == nil {
		t.Error("a load over the network needed no token")
	}
	for _, where := range [][]string{{"--data", data}, {"--server", url}} {
		if got := run(t, append(where, "export")...); strings.Count(got, "\n") != 4 || !strings.Contains(got, "loaded") {
			t.Errorf("export %v: %s", where, got)
		}
	}
	second := command(t, "serve", "--data", data, "--listen", "127.0.0.1:0")
	if err := second.Run(); err == nil || !strings.Contains(second.stderr.String(), "another process") {
		t.Errorf("a second server: %v: %s", err, &second.stderr)
	}
}

func TestCtrlCStopsACrawlAndTheSameCommandResumesIt(t *testing.T) {
	var requests atomic.Int64
	midway := make(chan struct{}, 2)
	seed := chain(t, 20, func(n int) {
		if requests.Add(1); n == 10 {
			midway <- struct{}{}
			time.Sleep(time.Second)
		}
	})
	args := []string{"crawl", seed, "--data", t.TempDir(), "--depth", "99", "--delay", "0"}
	crawl := start(t, args...)
	<-midway
	if err := crawl.Process.Signal(os.Interrupt); err != nil {
		t.Skip("this system cannot send Ctrl-C:", err)
	}
	if err := crawl.Wait(); crawl.ProcessState.ExitCode() != 1 || !strings.Contains(crawl.stderr.String(), "same command") {
		t.Fatalf("%v: %s", err, &crawl.stderr)
	}
	if got := runJSON[summary](t, args...)[0]; got.Job != 1 || got.Documents != 20 || requests.Load() > 22 {
		t.Errorf("%+v after %d requests", got, requests.Load())
	}
}

func TestALongSeedListIsOneJobInAnyOrder(t *testing.T) {
	t.Parallel()
	var seeds []string
	for i := range 12_000 {
		seeds = append(seeds, fmt.Sprintf("http://h%d.test/%d", i%7, i%11_000))
	}
	data, list := t.TempDir(), filepath.Join(t.TempDir(), "seeds")
	for range 2 {
		if err := os.WriteFile(list, []byte(strings.Join(slices.Concat(seeds, seeds[:50]), "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
		got := runJSON[struct {
			Job, Queued int
			Seeds       int `json:"seed_count"`
		}](t, "crawl", "--seeds", list, "--data", data, "--detach")[0]
		if got.Job != 1 || got.Queued != len(seeds) || got.Seeds != len(seeds) {
			t.Errorf("%+v", got)
		}
		slices.Reverse(seeds)
	}
}
