//go:build linux

package endurance_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var damages = flag.Int("damages", 1, "how many times TestDamageAfterAKill does each kind of damage")

// largest returns the largest of the files that a pattern names.
func largest(t *testing.T, pattern string) (path string, content []byte) {
	paths, _ := filepath.Glob(pattern)
	for _, p := range paths {
		if c, err := os.ReadFile(p); err == nil && len(c) >= len(content) {
			path, content = p, c
		}
	}
	if path == "" {
		t.Fatalf("there is no %s", pattern)
	}
	return path, content
}

// pushes are the graphs that a test has written, by number, with the last value that was acknowledged.
type pushes map[int]int

func (p pushes) put(t *testing.T, s *server, graph, value int) (epoch string) {
	t.Helper()
	_, header, err := s.do(t.Context(), "PUT", fmt.Sprint("/store?graph=x:g", graph), fmt.Sprintf("<x:s%d> <x:v> %d . [] <x:of> <x:s%[1]d> .", graph, value))
	if err != nil {
		t.Fatalf("%v\n%s", err, &s.stderr)
	}
	p[graph] = value
	return header.Get("Lodestone-Epoch")
}

func (p pushes) verify(t *testing.T, s *server) {
	t.Helper()
	for graph, value := range p {
		got, err := s.ask(t.Context(), fmt.Sprintf("SELECT ?v { <x:s%d> <x:v> ?v }", graph), "")
		if want := fmt.Sprintf("v\r\n%d\r\n", value); got != want || err != nil {
			t.Errorf("graph %d has %q, not %d (%v)\n%s", graph, got, value, err, &s.stderr)
		}
	}
}

func TestDamageAfterAKill(t *testing.T) {
	t.Parallel()
	parts := map[string]string{
		"catalog": "catalog.db-wal", "log": "store/log/jetstream/*/streams/*/msgs/*.blk", "manifest": "store/shard-*-000/manifest", "WARC": "captures/*.warc.gz",
	}
	for i, part := range slices.Sorted(maps.Keys(parts)) {
		for j, how := range []string{"rolled back", "cut", "flipped", "deleted"} {
			for round := range *damages {
				t.Run(part+" "+how, func(t *testing.T) {
					t.Parallel()
					damageAndGoOn(t, rand.New(rand.NewPCG(*seed, uint64(round*100+i*10+j))), part, parts[part], how)
				})
			}
		}
	}
}

func damageAndGoOn(t *testing.T, random *rand.Rand, part, pattern, how string) {
	data, written := t.TempDir(), pushes{}
	s := confines{}.serve(t, "--data", data, "--shards", fmt.Sprint(1+random.IntN(2)))
	var earlier []byte
	answers := map[string]int{} // the value that each epoch gave graph 0
	for i := range 20 {
		epoch := written.put(t, s, i%7, i)
		answers[epoch] = written[0]
		if i == 9 {
			_, earlier = largest(t, filepath.Join(data, pattern))
		}
		if i == 12 && part == "manifest" {
			s.must(t, "POST", "/api/compact", "")
		}
	}
	s.kill()

	path, content := largest(t, filepath.Join(data, pattern))
	at := len(content)/4 + random.IntN(len(content)/2)
	switch how {
	case "rolled back":
		content = earlier
	case "cut":
		content = content[:at]
	case "flipped":
		content[at] ^= 1 << random.IntN(8)
	}
	if err := os.WriteFile(path, content, 0o600); err != nil || how == "deleted" && os.Remove(path) != nil {
		t.Fatal(path, err)
	}

	// The catalog and the log are mended unasked. Other damage is named, with its repair.
	check := confines{}.start(t, nil, "check", "--data", data)
	if part == "catalog" || part == "log" {
		check.succeeds(t)
	} else if check.status() != 0 {
		if !strings.Contains(check.stdout.String(), "check --repair") {
			t.Errorf("check names no repair:\n%s%s", &check.stdout, &check.stderr)
		}
		check = confines{}.start(t, nil, "check", "--repair", "--data", data)
		check.succeeds(t)
	}
	if said := check.stderr.String(); !strings.Contains(said, "lost") && !strings.Contains(said, "blank records") {
		t.Errorf("the loss was not reported: %q", said)
	}

	s = confines{}.serve(t, "--data", data)
	written.verify(t, s)
	for i := 20; i < 35; i++ {
		written.put(t, s, i%7, i)
		written.verify(t, s)
	}
	for epoch, value := range answers { // an epoch keeps its answer, or is refused
		got, err := s.ask(t.Context(), "SELECT ?v { <x:s0> <x:v> ?v }", "&epoch="+epoch)
		if refused, _ := errors.AsType[*refusal](err); got != fmt.Sprintf("v\r\n%d\r\n", value) && (refused == nil || refused.status != 400) {
			t.Errorf("epoch %s gives %q (%v), not %d", epoch, got, err, value)
		}
	}
	s.stop(t)
	run(t, "check", "--data", data)
}

func TestAVersionThatCannotBeRecoveredIsNamed(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s := confines{}.serve(t, "--data", data)
	s.must(t, "POST", "/api/load?document=x:dump", "<x:s> <x:p> 1 .")
	s.kill()
	if err := os.RemoveAll(filepath.Join(data, "store", "log")); err != nil {
		t.Fatal(err)
	}
	p := confines{}.start(t, nil, "check", "--data", data)
	if p.succeeds(t); !regexp.MustCompile(`version of x:dump .* is lost: .* not kept`).MatchString(p.stderr.String()) {
		t.Error(&p.stderr)
	}
	s = confines{}.serve(t, "--data", data)
	if reply := s.must(t, "POST", "/api/load?document=x:dump", "<x:s> <x:p> 1 ."); !strings.Contains(reply, `"changed":1`) {
		t.Errorf("loading it again gave %s", reply)
	}
}
