//go:build linux

package endurance_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/testing/publishers"
)

var (
	sourceRuns  = flag.Int("source-runs", 20, "how many runs TestSourcesAgainstAModel makes")
	sourceSeed  = flag.Uint64("source-seed", 1, "the seed of TestSourcesAgainstAModel")
	sourceCount = flag.Int("sources", 1000, "how many sources of 100 pages BenchmarkManySources has")
)

func TestSourcesAgainstAModel(t *testing.T) {
	t.Parallel()
	web, dir := publishers.NewWeb(t), t.TempDir()
	start := func(args []string) *process {
		if args[0] == "source" && args[1] == "run" {
			args = append(args, "--proxy", web.Proxy)
		}
		return confines{}.start(t, nil, append(args, "--data", dir)...)
	}
	publishers.Check(t, web, publishers.Archive{
		Command: func(args ...string) (string, error) {
			p := start(args)
			if status := p.status(); status != 0 {
				return p.stdout.String(), fmt.Errorf("exit status %d: %s", status, &p.stderr)
			}
			return p.stdout.String(), nil
		},
		Interrupt: func(after time.Duration, args ...string) {
			p := start(args)
			web.AwaitRequest()
			time.Sleep(after)
			p.kill()
		},
	}, *sourceSeed, *sourceRuns)
	run(t, "check", "--data", dir)
}

// BenchmarkManySources compares an unchanged run of many sources with one job of the same URLs, in CPU time.
func BenchmarkManySources(b *testing.B) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/robots.txt":
			http.NotFound(w, r)
		case "/sitemap.txt":
			for i := range 100 {
				fmt.Fprintf(w, "http://%s/page/%d\n", r.Host, i)
			}
		default:
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(w, `<!doctype html><script type="application/ld+json">{"@context": "https://schema.org", "@type": "Dataset", "name": %q}</script>`, r.URL)
		}
	}))
	defer web.Close()
	dir := b.TempDir()
	yaml, seeds := "defaults: {depth: 0, delay: 0s}\nsources:\n", ""
	for i := range *sourceCount {
		seed := fmt.Sprintf("http://p%d.test/sitemap.txt", i)
		yaml, seeds = yaml+fmt.Sprintf("  - {name: p%d, seeds: [%q]}\n", i, seed), seeds+seed+"\n"
	}
	for name, text := range map[string]string{"sources.yaml": yaml, "seeds.txt": seeds} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	cost := func(args ...string) (seconds float64, out string) {
		p := confines{}.start(b, nil, append(args, "--data", filepath.Join(dir, "data"))...)
		<-p.ended
		out = p.succeeds(b)
		return p.cpuTime().Seconds(), out
	}
	sources := []string{"source", "run", "--proxy", web.URL}
	job := []string{"crawl", "--seeds", filepath.Join(dir, "seeds.txt"), "--depth", "0", "--delay", "0", "--prune", "--proxy", web.URL}
	cost("source", "apply", filepath.Join(dir, "sources.yaml"))
	cost(sources...)
	cost(job...) // which records what its sitemaps list
	var asSources, asJob float64
	for b.Loop() {
		first, _ := cost(sources...)
		second, _ := cost(job...)
		asSources, asJob = asSources+first, asJob+second
	}
	listing, list := cost("source", "list")
	if ok := strings.Count(list, " ok "); ok != *sourceCount {
		b.Fatalf("%d sources are ok", ok)
	}
	b.ReportMetric(asSources/asJob, "sources/job")
	b.ReportMetric(asJob/float64(b.N), "job-cpu-s")
	b.ReportMetric(listing, "list-cpu-s")
}
