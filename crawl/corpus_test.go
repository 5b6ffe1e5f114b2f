package crawl_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/testenv"
)

func TestCorpus(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		want := map[string]int64{}
		var links []string
		for i, f := range testenv.Corpus(t) {
			if f.Status != "agreed" || !slices.Contains([]string{"turtle", "ntriples", "nquads", "trig", "rdfxml"}, f.Format) {
				continue
			}
			text, err := os.ReadFile(f.Path)
			check(t, err)
			url, body := fmt.Sprintf("http://corpus.test/%d", i), string(text)
			if len(links)%3 == 0 {
				body = gzipped(body)
			}
			a.handle(url, reply(200, body, "Content-Type", "application/octet-stream"))
			want[url], links = int64(f.Quads), append(links, url)
		}
		if len(links) < 100 {
			t.Fatalf("only %d files of the corpus were picked", len(links))
		}
		a.handle("http://corpus.test/", page(links...))
		s := spec(1, "corpus.test")
		s.KeepGraphs = true
		for _, revisit := range []bool{false, true} {
			status := a.crawl(s)
			log := a.log(status.ID)
			for url, quads := range want {
				equal(t, url+": "+log[url].Reason, log[url].Quads, quads)
			}
			equal(t, "nothing changed", status.Changed == 0, revisit)
			t.Logf("%d documents, %d quads", status.Documents, status.Quads)
		}
	})
}
