package viewer_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/service/api"
)

// putHistory pushes A, B, B, A and a retraction, out of order, and another document.
func (s *crawledSite) putHistory() {
	s.putAt("g", "2023-01-01", `:a :p :x, :kept .`)
	s.putAt("g", "2020-01-01", `:a :p :x, :kept .`)
	s.putAt("g", "2022-01-01", `:a :p :y, :z, :kept .`)
	s.putAt("g", "2021-01-01", `:a :p :y, :z, :kept .`)
	s.putAt("h", "2021-06-01", `:a :p :x . :b :p :b .`)
	s.expect(s.do("DELETE", graphPath("g")+"&time=2024-01-01", ""), 204, "")
}

func TestHistory(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, s *crawledSite) {
		s.putHistory()
		history := func(params string) (lines []string) {
			for _, v := range getValues[api.Version](s, "/api/history?document=http://a.test/g"+params) {
				lines = append(lines, fmt.Sprintf("%d:%d+%d-%d", v.Time.Year(), v.Quads, v.Added, v.Removed))
				if !v.Time.Before(v.Processed) || v.Committed.Before(v.Processed) || v.Committed.Before(v.Ingested) || !v.Time.Before(v.Ingested) {
					t.Errorf("the four times are not kept apart: %+v", v)
				}
			}
			return lines
		}
		same(t, "changes", history(""), "[2020:2+2-0 2021:3+2-1 2023:2+1-2 2024:0+0-2]")
		same(t, "all", history("%23part&all=true&as-of=2022-12-31"), "[2020:2+2-0 2021:3+2-1 2022:3+0-0]")
		s.expect(s.do("GET", "/api/history?document=http://a.test/none", ""), 404, "nothing was loaded")
		s.expect(s.do("GET", "/api/history", ""), 400, "document")

		facts := func(params string) (lines []string) {
			for _, f := range getValues[api.Fact](s, "/api/facts?"+params) {
				line := strings.TrimPrefix(f.Document, "http://a.test/")
				for _, interval := range f.Intervals {
					line += fmt.Sprintf(":%d-%d", interval.From.Year(), interval.Until.Year())
				}
				lines = append(lines, line)
			}
			slices.Sort(lines)
			return lines
		}
		same(t, "a fact", facts("subject=http://a.test/a&object=<http://a.test/x>"), "[g:2020-2021:2023-2024 h:2021-1]")
		same(t, "a repeated variable", facts("subject=?x&object=?x"), "[h:2021-1]")
		s.expect(s.do("GET", "/api/facts?object=unquoted", ""), 400, "not a term")
	})
}

func TestHistoryFollowsRedirects(t *testing.T) {
	t.Parallel()
	s := newCrawledSite(t, 1, viewer.Config{})
	s.publishVolcanoes()
	s.publish("/lost", 302, "", "Location", "/lost")
	s.crawl("/", 1)
	versions := getValues[api.Version](s, "/api/history?document="+url.QueryEscape("HTTP://A.test:80/id/etna#it"))
	same(t, "the document", versions[0].Document, "http://a.test/doc/etna")
	s.expect(s.do("GET", "/api/history?document=http://a.test/lost", ""), 404, "redirect")
}

func TestDiff(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, s *crawledSite) {
		s.putHistory()
		patch := func(params string) string {
			r := s.do("GET", "/api/diff?"+params, "")
			lines := strings.Split(strings.NewReplacer("<http://a.test/", "", ">", "").Replace(strings.TrimSpace(r.body)), "\n")
			if len(lines) > 1 {
				slices.Sort(lines[1 : len(lines)-1])
			}
			return strings.Join(lines, " ")
		}
		same(t, "a document", patch("document=http://a.test/g&from=2020-06-01&to=2022-06-01"), "TX . A a p y g . A a p z g . D a p x g . TC .")
		same(t, "backwards", patch("document=http://a.test/g&to=2020-06-01&from=2022-06-01"), "TX . A a p x g . D a p y g . D a p z g . TC .")
		same(t, "A, B, A", patch("document=http://a.test/g&from=2020-06-01&to=2023-06-01"), "TX . TC .")
		same(t, "the archive", patch("from=2020-06-01"), "TX . A a p x h . A b p b h . D a p kept g . D a p x g . TC .")
		same(t, "at an epoch", patch("from=2019-01-01&epoch="+s.do("GET", "/api/history?document=http://a.test/h", "").header.Get(api.EpochHeader)), "TX . A a p x h . A b p b h . TC .")
		same(t, "in JSON", len(getValues[api.Change](s, "/api/diff?from=2020-06-01&format=json")), "4")
		s.expect(s.do("GET", "/api/diff", ""), 400, "from")
		s.expect(s.do("GET", "/api/diff?from=soon", ""), 400, "from")

		rows := func(query string) api.RowDiff {
			return getValues[api.RowDiff](s, "/api/diff/rows?from=2020-06-01&to=2021-12-31&query="+url.QueryEscape(prefix+query))[0]
		}
		same(t, "rows are a multiset", rows(`SELECT ?s { ?s :p ?o }`), "{[s] [] [map[s:<http://a.test/a>] map[s:<http://a.test/a>] map[s:<http://a.test/b>]]}")
		same(t, "a row goes", rows(`SELECT ?g { GRAPH ?g { :a :p :x } }`), "{[g] [map[g:<http://a.test/g>]] [map[g:<http://a.test/h>]]}")
		same(t, "an ASK becomes true", rows(`ASK { :b :p :b }`), "{[] [] [map[]]}")
	})
}
