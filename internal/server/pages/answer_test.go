package pages_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/testing/testbrowser"
)

// people returns a document in which each of n people has a name and a group, whose orders differ.
func people(n int) string {
	var turtle strings.Builder
	for i := range n {
		fmt.Fprintf(&turtle, "<http://a.test/p%d> <http://a.test/name> 'name %d' ; <http://a.test/in> <http://a.test/g%d> .\n", i, i, i*7%40)
	}
	for g := range 40 {
		fmt.Fprintf(&turtle, "<http://a.test/g%d> <http://a.test/title> 'group %d' .\n", g, g)
	}
	return turtle.String()
}

// tiltPlans commits so many statements of one predicate that a join with it gets another plan, even at an earlier epoch.
func tiltPlans(predicate string) string {
	var turtle strings.Builder
	for i := range 4000 {
		fmt.Fprintf(&turtle, "<http://b.test/x%d> <http://a.test/%s> 'other %d' .\n", i, predicate, i)
	}
	return turtle.String()
}

const join = "PREFIX : <http://a.test/> SELECT ?name ?title { ?p :name ?name ; :in ?g . ?g :title ?title }"

// tableRows returns the rows on a page, as lines of CSV.
func tableRows(b *testbrowser.Tab) (rows []string) {
	for cells := range slices.Chunk(b.Texts(".rows td + td"), len(b.Texts(".rows th + th"))) {
		rows = append(rows, strings.Join(cells, ","))
	}
	return rows
}

func csvRows(text string) []string { return strings.Split(strings.TrimSpace(text), "\r\n")[1:] }

func TestOneAnswerIsOneAnswer(t *testing.T) {
	t.Parallel()
	web := newWeb(t)
	s := serve(t, t.TempDir(), web.URL, viewer.Config{})
	b := testbrowser.New(t, s.URL)
	web.set("http://a.test/people", "text/turtle", people(170))
	s.crawl(1, "a.test/people")

	// A crawl commits between the pages of a join, and before its download.
	b.Open(at("/query", "query", join+" LIMIT 120"))
	link, rows := b.Eval("location.pathname + location.search"), tableRows(b)
	for page, predicate := range []string{"title", "name"} {
		web.set("http://b.test/"+predicate, "text/turtle", tiltPlans(predicate))
		s.crawl(2+page, "b.test/"+predicate)
		b.Click(".pager button:last-child")
		b.Sees(".pager", fmt.Sprintf("Rows %d to", 51+50*page))
		rows = append(rows, tableRows(b)...)
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(rows))); len(rows) != 120 || len(distinct) != 120 {
		t.Errorf("the pages have %d rows, of which %d differ", len(rows), len(distinct))
	}
	if downloaded := csvRows(b.Fetch(".menu a[href$='format=csv']")); !slices.Equal(downloaded, rows) {
		t.Errorf("the download has\n%q, and the pages\n%q", downloaded, rows)
	}
	b.Click(".rows tr:last-child .why")
	b.Sees("dialog .stated", strings.Split(rows[119], ",")[0])

	// The address and the copied link lead to the same rows.
	b.Open(link)
	b.Sees("#past", "has changed since")
	if again := tableRows(b); !slices.Equal(again, rows[:50]) {
		t.Errorf("the link gives\n%q", again)
	}
	b.Eval("navigator.clipboard.writeText = async text => { window.copied = text }")
	b.Click("#share")
	b.Until("window.copied == location.href && /epoch=.*result=/.test(window.copied)")

	// A relative time is fixed once, and rows that no second run would give are downloaded and traced as they were shown.
	b.Set("#text", "SELECT ?name (STRUUID() AS ?id) { ?p <http://a.test/name> ?name } ORDER BY RAND() LIMIT 5")
	b.Enter("#as-of", "0 seconds ago"+kb.Enter)
	b.Sees("#count", "5 rows")
	b.Until("!/ago/.test(location.search + document.querySelector('.menu a').href)")
	rows = tableRows(b)
	if downloaded := csvRows(b.Fetch(".menu a[href$='format=csv']")); !slices.Equal(downloaded, rows) {
		t.Errorf("the download has\n%q, and the page\n%q", downloaded, rows)
	}
	b.Click(".rows tr:last-child .why")
	b.Sees("dialog .stated", strings.Split(rows[4], ",")[0])

	b.Open(at("/query", "query", "SELECT * { ?s <https://a.test/name> ?o }"))
	b.Sees(".hint", "http://a.test/name")
}

var hiddenField = regexp.MustCompile(`name="(epoch|result)" value="([^"]*)`)

// resultOf runs a query on its page, and returns the parameters that name its result.
func (s *site) resultOf(query string) []string {
	params := []string{"query", query}
	for _, match := range hiddenField.FindAllStringSubmatch(s.await(at("/query", params...), `id="count"`), 2) {
		params = append(params, match[1], match[2])
	}
	return slices.Clip(params)
}

func TestEveryRowOfAnAnswerIsTraced(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "", viewer.Config{})
	s.put("http://a.test/people", people(400))
	var results [][]string
	for _, query := range []string{
		"SELECT ?title (COUNT(*) AS ?n) { ?p :name ?name ; :in ?g . ?g :title ?title } GROUP BY ?title LIMIT 10",
		"SELECT (SAMPLE(?name) AS ?one) (GROUP_CONCAT(?name) AS ?all) { ?p :name ?name ; :in ?g . ?g :title ?title } GROUP BY ?title LIMIT 10",
		"SELECT * { ?p :name ?name { SELECT * { ?p :in ?g . ?g :title ?title } LIMIT 10 } }",
		"CONSTRUCT { [] :called ?name } { ?p :name ?name ; :in ?g . ?g :title ?title } LIMIT 10 OFFSET 50",
	} {
		results = append(results, s.resultOf("PREFIX : <http://a.test/> "+query))
	}
	s.put("http://b.test/more", tiltPlans("title"))
	for _, result := range results {
		for row := range 10 {
			s.expect(200, "a.test/people</a>", "GET", at("/query/why", append(result, "row", fmt.Sprint(row+1))...), "")
		}
	}
}

func TestAnAnswerThatIsNoLongerKept(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "", viewer.Config{})
	s.put("http://a.test/people", people(100))
	s.put("http://a.test/secret", "<http://a.test/s> <http://a.test/secret> 'hush' .")
	whole, random, secret := s.resultOf(join), s.resultOf(join+" ORDER BY RAND()"), s.resultOf("SELECT ?o { ?s <http://a.test/secret> ?o }")
	s.put("http://b.test/more", tiltPlans("title"))
	s.expect(200, "", "POST", "/api/forgettings", `{"documents": ["http://a.test/secret"]}`, "Content-Type", "application/json")

	s.expect(200, "Rows 51 to 100", "GET", at("/query", append(whole, "skip", "50")...), "")
	s.expect(200, "no longer kept", "GET", at("/query", append(random, "skip", "50")...), "")
	s.expect(410, "no longer kept", "GET", at("/query/download", append(random, "format", "csv")...), "")
	s.expect(200, "0 rows", "GET", at("/query", secret...), "")
}

func TestAClientPagesSteadilyAtAnEpoch(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "", viewer.Config{})
	s.put("http://a.test/people", people(3000))
	epoch := s.resultOf("ASK {}")[3]
	// In the last, each row is so long that not all can be kept.
	queries := []string{join, join + " ORDER BY ?title", strings.Replace(join, "?title {", "?title ('"+strings.Repeat("x", 30_000)+"' AS ?long) {", 1)}
	seen := make([]map[string]int, len(queries))
	for page := range 3 {
		for i, query := range queries {
			if page == 0 {
				seen[i] = map[string]int{}
			}
			limit := []int{900, 1100, 2000}[page]
			_, text := s.do("POST", "/sparql", form("format", "csv", "epoch", epoch, "query", fmt.Sprintf("%s LIMIT %d OFFSET %d", query, limit, []int{0, 900, 2000}[page])), "Accept-Encoding", "identity")
			for _, row := range csvRows(text) {
				first, _, _ := strings.Cut(row, ",")
				seen[i][first]++
			}
		}
		s.put(fmt.Sprint("http://b.test/", page), tiltPlans([]string{"title", "name", "in"}[page]))
	}
	for i := range queries {
		for name, times := range seen[i] {
			if times != 1 || len(seen[i]) != 3000 {
				t.Fatalf("query %d gave %d different rows, and %s %d times", i, len(seen[i]), name, times)
			}
		}
	}
}
