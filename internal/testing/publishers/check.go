package publishers

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// An Archive is the one under test, which reaches the web through a Web alone.
type Archive struct {
	// Command runs lodestone to its end, and returns its standard output.
	Command func(args ...string) (string, error)
	// Interrupt starts lodestone, and after a while kills it or some process that works for it.
	Interrupt func(after time.Duration, args ...string)
}

type trial struct {
	model
	t       testing.TB
	archive Archive
	random  *rand.Rand
	file    string
	counts  map[string]int // of what has happened
}

// Check takes an archive through some runs. After each, and for each past time at the end, it must have what the model has.
func Check(t testing.TB, web *Web, archive Archive, seed uint64, runs int) {
	c := &trial{
		model: model{web: web, present: map[string]int{}}, t: t, archive: archive, random: rand.New(rand.NewPCG(seed, 0)),
		file: filepath.Join(t.TempDir(), "sources.yaml"), counts: map[string]int{},
	}
	defer func() { t.Logf("seed %d: %v", seed, c.counts) }()
	for i := range 3 {
		c.sources = append(c.sources, &source{fmt.Sprint("s", i), web.sitemaps[i : i+2], map[string][]string{}, map[string][]string{}})
	}
	c.apply()
	past := map[string]map[string][]string{}
	for range runs {
		s := pick(c.random, c.sources)
		c.step(s)
		quads := c.quads()
		c.expect(quads, "")
		c.expect(quads, s.name)
		past[time.Now().UTC().Format(time.RFC3339Nano)] = quads
	}
	for when, quads := range past {
		c.expect(quads, "", "--as-of", when)
		c.expect(quads, pick(c.random, c.sources).name, "--as-of", when)
	}
}

func (c *trial) must(args ...string) string {
	out, err := c.archive.Command(args...)
	if err != nil {
		c.t.Fatalf("%v: %v", args, err)
	}
	return out
}

func (c *trial) apply() {
	text := "defaults: {depth: 0, delay: 0s, scope: any, max_removed: 30%}\nsources:\n"
	for _, s := range c.sources {
		text += fmt.Sprintf("  - {name: %s, seeds: [\"%s\"]}\n", s.name, strings.Join(s.seeds, `", "`))
	}
	if err := os.WriteFile(c.file, []byte(text), 0o600); err != nil {
		c.t.Fatal(err)
	}
	c.must("source", "apply", c.file)
}

func (c *trial) step(s *source) {
	for range 5 {
		c.web.change(c.random)
	}
	if seeds := toggle(s.seeds, pick(c.random, c.web.sitemaps)); c.random.IntN(4) == 0 && len(seeds) > 0 {
		c.counts["edits"]++
		s.seeds = seeds
		c.apply()
	}
	if c.random.IntN(12) == 0 {
		c.counts["retired"]++
		c.must("source", "retire", s.name)
		c.must("source", "resume", s.name)
		c.retire(s)
		return
	}
	had := c.quads()[s.name]
	if c.random.IntN(3) == 0 {
		c.counts["kills"]++
		c.archive.Interrupt(time.Duration(c.random.Int64N(int64(60*time.Millisecond))), "source", "run", s.name)
	}
	out, err := c.archive.Command("source", "run", s.name, "--json")
	var status struct{ Health string }
	if json.Unmarshal([]byte(out), &status) != nil || (err != nil) != (status.Health == "down" || status.Health == "held") {
		c.t.Fatalf("a run of %s printed %q, and ended with %v", s.name, out, err)
	}
	c.counts[status.Health]++
	if answered := c.run(s); !answered && status.Health != "down" {
		c.t.Fatalf("every sitemap of %s is down, and it is %s", s.name, status.Health)
	}
	if status.Health == "held" {
		c.expectNoneRemoved(s, had)
		c.must("source", "accept", s.name)
	}
}

func (c *trial) expectNoneRemoved(s *source, had []string) {
	has := c.must("export", "--source", s.name)
	for _, quad := range had {
		if document := strings.Fields(quad)[0]; !strings.Contains(has, document) {
			c.t.Fatalf("%s is held, and has lost %s", s.name, document)
		}
	}
}

func (c *trial) expect(quads map[string][]string, source string, flags ...string) {
	got := slices.Sorted(strings.Lines(c.must(append([]string{"export", "--source", source}, flags...)...)))
	if !slices.Equal(got, quads[source]) {
		c.t.Fatalf("export of %q %v has\n%swant\n%sthe last job's log is\n%s", source, flags, strings.Join(got, ""), strings.Join(quads[source], ""), c.must("log"))
	}
}
