package cli_test

import (
	"compress/gzip"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/testenv"
)

const corpusSeed = "http://corpus.test/"

// corpusWeb serves the corpus behind an index page, a third of it gzipped, as a
// proxy that knows no other host. It returns each URL's expected count.
func corpusWeb(t *testing.T, served func()) (proxy string, counts map[string]int) {
	files, counts := map[string]string{}, map[string]int{}
	var index strings.Builder
	for _, f := range testenv.Corpus(t) {
		if f.Status == "agreed" && slices.Contains([]string{"turtle", "ntriples", "nquads", "trig", "rdfxml"}, f.Format) {
			url := corpusSeed + strings.TrimPrefix(f.Base, "http://example.org/corpus/")
			if len(files)%3 == 0 {
				url += ".gz"
			}
			files[url], counts[url] = f.Path, f.Quads
			fmt.Fprintf(&index, "<a href=\"%s\">file</a>\n", html.EscapeString(url))
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		url := r.URL.String()
		content, err := os.ReadFile(files[url])
		switch {
		case url == corpusSeed:
			fmt.Fprint(w, "<!DOCTYPE html><title>Corpus</title>", index.String())
		case err != nil:
			http.NotFound(w, r)
		case strings.HasSuffix(url, ".gz"):
			zip, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			_, _ = zip.Write(content)
			_ = zip.Close()
		default:
			_, _ = w.Write(content)
		}
		served()
	}))
	t.Cleanup(server.Close)
	return server.URL, counts
}

func TestTheCorpusIsCrawledWhole(t *testing.T) {
	t.Parallel()
	var served, killAt atomic.Int64
	due := make(chan struct{}, 1)
	proxy, counts := corpusWeb(t, func() {
		if served.Add(1) == killAt.Load() {
			due <- struct{}{}
		}
	})
	crawl := func(data string, more ...string) []string {
		return append([]string{"crawl", corpusSeed, "--data", data, "--proxy", proxy, "--delay", "0", "--keep-graphs"}, more...)
	}
	answers := func(data string) []string {
		all := strings.Split(run(t, "export", "--data", data), "\n")
		for _, query := range []string{
			`SELECT ?type (COUNT(*) AS ?n) { ?s a ?type } GROUP BY ?type`,
			`SELECT ?c ?label { ?c rdfs:subClassOf ?r . ?r owl:onProperty ?p . ?p rdfs:label ?label }`,
		} {
			all = append(all, strings.Split(run(t, "query", query, "--data", data), "\n")...)
		}
		slices.Sort(all)
		return all
	}

	one := t.TempDir()
	if got := runJSON[summary](t, crawl(one)...)[0]; got.Documents != len(counts) || got.Failed != 0 || len(counts) != 1178 {
		t.Errorf("%+v, of %d documents", got, len(counts))
	}
	checked := 0
	for _, entry := range runJSON[struct {
		URL, Outcome, Reason string
		Quads                int
	}](t, "log", "--data", one) {
		if want, ok := counts[entry.URL]; ok {
			if checked++; entry.Quads != want {
				t.Errorf("%+v, want %d quads", entry, want)
			}
		}
	}
	want, total := answers(one), 0
	for _, n := range counts {
		total += n
	}
	if status := runJSON[summary](t, "status", "--data", one)[0]; checked != len(counts) || status.Quads != total {
		t.Errorf("the log has %d documents, and the store %d of %d quads", checked, status.Quads, total)
	}
	if got := runJSON[summary](t, crawl(one)...)[0]; got.Changed != 0 || got.Documents != len(counts) || !slices.Equal(answers(one), want) {
		t.Errorf("a second crawl changed something: %+v", got)
	}

	four := t.TempDir()
	for _, after := range []int64{200, 350} {
		killAt.Store(served.Load() + after)
		p := start(t, crawl(four, "--shards", "4")...)
		<-due
		if err := p.Process.Kill(); err != nil || p.Wait() == nil {
			t.Fatalf("the crawl was not killed: %v", err)
		}
	}
	if got := runJSON[summary](t, crawl(four)...)[0]; got.Job != 1 || got.Documents != len(counts) || !slices.Equal(answers(four), want) {
		t.Errorf("4 shards, killed twice and resumed, answer otherwise: %+v", got)
	}
}
