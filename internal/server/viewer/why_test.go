package viewer_test

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/service/api"
)

func (s *crawledSite) why(query, params string) api.Answer {
	s.t.Helper()
	return getValues[api.Answer](s, queryPath(query)+"&why=true"+params)[0]
}

// sourcesOf lists the quads of a row's sources, sorted and with their IRIs shortened.
func sourcesOf(l api.Lineage) string {
	var quads []string
	for _, source := range l.Sources {
		quads = append(quads, strings.NewReplacer("<http://a.test/", "", "^^<http://www.w3.org/2001/XMLSchema#integer", "", ">", "").Replace(source.Quad))
	}
	slices.Sort(quads)
	return strings.Join(quads, " ")
}

func TestWhyLeadsBackToTheSeed(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, s *crawledSite) {
		s.publishVolcanoes()
		s.crawl("/", 1)
		between := time.Now().UTC().Format(time.RFC3339Nano)
		s.crawl("/", 1)

		joined := s.why(`SELECT ?name { ?v :height ?h ; :in/:name ?name }`, "")
		same(t, "the row", joined.Results.Bindings, `[map[name:"Sicily"]]`)
		same(t, "its sources", sourcesOf(joined.Lineage[0]),
			`id/etna height "3357" doc/etna . id/etna in sicily copy?v=1&x=//y . id/etna in sicily doc/etna . sicily name "Sicily" copy?v=1&x=//y .`)

		first := s.why(`ASK { ?v :height ?h }`, "&as-of="+between).Lineage[0].Sources[0]
		l := s.why(`ASK { ?v :height ?h }`, "").Lineage[0]
		source := l.Sources[0]
		same(t, "path", source.Path, "[http://a.test/ http://a.test/id/etna http://a.test/doc/etna]")
		same(t, "links", []string{source.Links[0].Link, source.Links[1].Link, source.Links[2].Link}, "[seed anchor redirect]")
		same(t, "jobs and statuses", []any{first.Job, first.Status, source.Job, source.Status, source.Original == first.Capture}, "[1 200 2 304 true]")
		same(t, "digest", source.Digest, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(etna))))
		record, err := s.archive.Captures.Open(warc.Place(source.WARC))
		if err != nil {
			t.Fatal(err)
		}
		defer record.Close()
		same(t, "the WARC record", []any{record.Type, record.URL}, "[revisit http://a.test/doc/etna]")
		original, err := s.archive.Captures.Open(warc.Place(first.WARC))
		if err != nil {
			t.Fatal(err)
		}
		defer original.Close()
		same(t, "the date that it refers to", record.Repeats.Time, original.Time.String())
		var steps []string
		for _, r := range l.Reasons {
			steps = append(steps, fmt.Sprint(r.Operator, ":", r.Capture == first.Capture))
			if r.Input == "" || r.Output == "" || r.Reason == "" || r.Recipe == "" {
				t.Errorf("an incomplete reason: %+v", r)
			}
		}
		for _, want := range []string{"visit:false", "filter:false", "syntax:true", "filter:true", "reject:true"} {
			if !slices.Contains(steps, want) {
				t.Errorf("the reasons %v lack %s", steps, want)
			}
		}
	})
}

func TestWhyThroughEveryOperator(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, s *crawledSite) {
		s.putAt("g1", "2020-01-01", `:a :p :b . :b :p :c . :a :old 1 .`)
		s.putAt("g1", "2021-01-01", `:a :p :b . :b :p :c . :c :q 1 .`)
		s.putAt("g2", "2021-01-01", `:a :p :b .`)
		s.putAt("g3", "2021-01-01", `:a :p :b .`)
		for _, c := range []struct{ query, params, want string }{
			{`ASK { :a :p ?o }`, "", `[a p b g1 . a p b g2 . a p b g3 .]`},
			{`ASK { :a :p ?o }`, "&as-of=2020-06-01", `[a p b g1 .]`},
			{`ASK { :a :old ?o }`, "&as-of=2020-06-01", `[a old "1" g1 .]`},
			{`ASK { :a :old ?o }`, "", `[]`},
			{`ASK FROM :g1 FROM :g3 { :a :p ?o }`, "", `[a p b g1 . a p b g3 .]`},
			{`ASK FROM :g1 { :a :p ?o }`, "&default-graph-uri=http://a.test/g2&default-graph-uri=http://a.test/g3", `[a p b g2 . a p b g3 .]`},
			{`SELECT ?g { GRAPH ?g { :a :p ?o } } ORDER BY ?g`, "", `[a p b g1 . a p b g2 . a p b g3 .]`},
			{`ASK { :a :p ?o GRAPH :g2 { :a :p ?o } }`, "", `[a p b g1 . a p b g2 . a p b g3 .]`},
			{`SELECT * FROM :g1 { :a :p+ ?c . ?c :q 1 }`, "", `[a p b g1 . b p c g1 . c q "1" g1 .]`},
			{`SELECT * { :b :p ?c OPTIONAL { ?c :q ?n } OPTIONAL { ?c :none ?m } }`, "", `[b p c g1 . c q "1" g1 .]`},
			{`SELECT DISTINCT ?c { { :b :p ?c } UNION { ?c :q 1 } }`, "", `[b p c g1 . c q "1" g1 .]`},
			{`SELECT ?n FROM :g1 { { SELECT (COUNT(*) AS ?n) { ?s :p ?o } } }`, "", `[a p b g1 . b p c g1 .]`},
			{`CONSTRUCT { ?c :r ?s } { ?s :p ?c . ?c :q 1 }`, "", `[b p c g1 . c q "1" g1 .]`},
			{`DESCRIBE :c`, "", `[c q "1" g1 .]`},
			{`SELECT (1 AS ?one) {}`, "", `[]`},
		} {
			answer := s.why(c.query, c.params)
			var rows []string
			for _, l := range answer.Lineage {
				rows = append(rows, sourcesOf(l))
			}
			same(t, c.query+c.params, rows, c.want)
			if answer.Boolean == nil && len(answer.Results.Bindings) != len(answer.Lineage) {
				t.Errorf("%s: %d rows, and the lineage of %d", c.query, len(answer.Results.Bindings), len(answer.Lineage))
			}
		}
	})
}

func TestWhyWritesRowsAsAnyQueryDoes(t *testing.T) {
	t.Parallel()
	s := newCrawledSite(t, 1, viewer.Config{})
	s.put("g", `:a :p 1, "x", "\u001B\"y"@en, "z"@ar--rtl, [], <<( :a :b "c" )>> .`)
	const query = `SELECT ?o ?unbound { ?s :p ?o } ORDER BY ?o`
	plain := getValues[map[string]any](s, queryPath(query))[0]
	why := getValues[map[string]any](s, queryPath(query)+"&why=true")[0]
	delete(why, "lineage")
	same(t, "the results", why, fmt.Sprint(plain))

	s.expect(s.do("GET", queryPath(query)+"&why=true&format=csv", ""), 400, "JSON")
	s.expect(s.do("GET", queryPath(query)+"&why=true", "", "Accept", "text/csv"), 406, "json")
	s.expect(s.do("GET", queryPath(query)+"&why=true&why-limit=0", ""), 400, "why-limit")
}

func TestWhyIsPaged(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, s *crawledSite) {
		for i := range 7 {
			s.put(fmt.Sprint("g", i), fmt.Sprintf(`:shared :p 0 . :s%d :p 1, 2 .`, i))
		}
		const query = `SELECT (SUM(?o) AS ?n) { ?s :p ?o }`
		whole := s.why(query, "").Lineage[0]
		same(t, "sources, triples, next", []int{len(whole.Sources), whole.Triples, whole.Next}, "[21 15 0]")
		var paged api.Lineage
		for pages := 1; ; pages++ {
			page := s.why(query, fmt.Sprint("&why-limit=3&why-offset=", paged.Next)).Lineage[0]
			if paged.Sources, paged.Next = append(paged.Sources, page.Sources...), page.Next; page.Next == 0 {
				same(t, "pages", pages, "7")
				break
			}
		}
		same(t, "all pages", sourcesOf(paged), sourcesOf(whole))
	})
}

func TestWhyPointsToTheProblemsThatItDoesNotList(t *testing.T) {
	t.Parallel()
	s := newCrawledSite(t, 1, viewer.Config{})
	s.publish("/", 200, prefix+":a :p 1 .\n"+strings.Repeat(":broken :statement .\n:a :p 1 .\n", 30), "Content-Type", "text/turtle")
	s.crawl("/", 0)
	reasons := s.why(`ASK { :a :p 1 }`, "").Lineage[0].Reasons
	last := reasons[len(reasons)-1]
	same(t, "the last reason", last.Output, "10 more repairs and rejections")
	same(t, "problems", len(getValues[map[string]any](s, strings.TrimPrefix(last.Reason, "they are listed at "))), "30")
}

func TestWhyNot(t *testing.T) {
	t.Parallel()
	s := newCrawledSite(t, 1, viewer.Config{})
	s.publishVolcanoes()
	s.crawl("/", 1)
	for name, want := range map[string]string{
		"/private/x":   "false 2 robots.txt disallows",
		"/lost":        "false 2 HTTP 404",
		"/id/etna":     "false 2 redirected to http://a.test/doc/etna",
		"/doc/etna#it": "true 3 it is in the archive",
		"/unheard-of":  "false 0 no job met a link",
	} {
		a := getValues[api.Account](s, "/api/why?url="+url.QueryEscape("http://a.test"+name))[0]
		if parts := strings.SplitN(want, " ", 3); fmt.Sprint(a.Present, len(a.Links)) != parts[0]+" "+parts[1] || !strings.Contains(a.Summary, parts[2]) {
			t.Errorf("%s: got %+v, want %s", name, a, want)
		}
	}
	s.expect(s.do("GET", "/api/why", ""), 400, "url")
}
