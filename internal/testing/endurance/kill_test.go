//go:build linux

package endurance_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"
)

var (
	kills = flag.Int("kills", 4, "how many rounds TestKills has")
	seed  = flag.Uint64("seed", 1, "the seed of the moments at which TestKills kills")
)

func TestKills(t *testing.T) {
	t.Parallel()
	const perArchive = 20
	for done, i := 0, 0; done < *kills; i++ {
		rounds, shards := min(perArchive, (*kills+1)/2, *kills-done), []int{1, 3}[i%2]
		done += rounds
		t.Run(fmt.Sprintf("archive %d of %d shards", i, shards), func(t *testing.T) {
			killRepeatedly(t, rand.New(rand.NewPCG(*seed, uint64(i))), rounds, shards, i%20 < 2)
		})
	}
}

// A document that is large enough to be staged makes a round several times as long, so only one archive in ten has it.
func killRepeatedly(t *testing.T, random *rand.Rand, rounds, shards int, staged bool) {
	w := newWorld(t)
	if !staged {
		w.large = document{w.large.name, 1200, 100}
	}
	s := confines{}.serve(t, w.flags("--shards", fmt.Sprint(shards))...)
	w.begin(t, s)
	s.kill()
	// Moments are counted in the time that a large load takes, so that on any machine they fall all over the work.
	start := time.Now()
	w.mustLoad(t, w.large)
	load := time.Since(start)
	within := func(loads float64) time.Duration { return time.Duration(random.Float64() * loads * float64(load)) }
	for round := range rounds {
		switch {
		case round%3 != 1:
			killServer(t, w, within(3))
		case random.IntN(2) == 0:
			p, version := w.load(t, confines{}, w.large)
			if killAfter(t, p, within(1.2)) {
				w.acknowledge(w.large, version, "")
			}
		default:
			upkeep := [][]string{{"compact"}, {"expire", "--older-than", "1ms", "--bodies"}, {"check", "--repair"}}[random.IntN(3)]
			killAfter(t, confines{}.start(t, nil, append(upkeep, "--data", w.data)...), within(0.4))
		}
		if random.IntN(3) == 0 { // and once more, while it recovers
			killAfter(t, confines{}.start(t, nil, "status", "--data", w.data), within(0.3))
		}
		w.verifyFolder(t)
	}
	s = confines{}.serve(t, w.flags()...)
	w.verifyAcks(t, s, 0)
	w.verifyWatch(t, s, new(follower))
	if log := s.must(t, "GET", "/api/jobs/1/log?outcome=failed", ""); log != "" {
		t.Errorf("URLs have failed:\n%s", log)
	}
	s.stop(t)
	w.verifyFolder(t)
	t.Logf("%d rounds, %d acknowledged pushes, %d versions of the large document and %d of a crawled one",
		rounds, len(w.acks), w.known[w.large.name], w.known[w.crawled[0].name])
}

// killAfter reports whether the process had succeeded by then.
func killAfter(t *testing.T, p *process, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-p.ended:
	}
	if p.kill(); p.status() > 0 {
		t.Fatalf("%v failed: %s", p.Args, &p.stderr)
	}
	return p.status() == 0
}

func killServer(t *testing.T, w *world, after time.Duration) {
	s := confines{}.serve(t, w.flags()...)
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	repeat := func(pause time.Duration, act func() error) {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				if err := act(); errors.Is(err, errWrong) || errors.As(err, new(*refusal)) {
					t.Error(err)
					return
				}
			}
		})
	}
	for _, d := range append(w.pushed, w.large) {
		repeat(10*time.Millisecond, func() error { return w.push(ctx, s, d) })
	}
	repeat(20*time.Millisecond, func() error { return w.verify(ctx, s, "") })
	repeat(50*time.Millisecond, func() error {
		_, _, err := s.do(ctx, "POST", "/api/compact", "")
		return err
	})
	repeat(100*time.Millisecond, func() error {
		_, _, err := s.do(ctx, "POST", "/api/expire", `{"older_than":"300ms"}`)
		return err
	})
	time.Sleep(after)
	// The clients stop first, for its port may soon be another's. What they have sent is still under way.
	_ = s.Process.Signal(syscall.SIGSTOP)
	cancel()
	clients.Wait()
	killAfter(t, s.process, 0)
}
