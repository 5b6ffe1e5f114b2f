package sparqltest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

func TestLiteralsComeBackAsWrittenAndCompareByValue(t *testing.T) {
	t.Parallel()
	withData(t, `:a :v "400.000"^^xsd:integer . :b :v "+1"^^xsd:int . :c :v 1.50 . :d :v 1.0E0 . :e :v 01 . :f :v 7 .
		:a :at "2020-01-01T00:00:00.500Z"^^xsd:dateTime . :b :at "2020-01-01T00:00:01Z"^^xsd:dateTime .
		:c :at "2019-12-31T23:00:00-05:00"^^xsd:dateTime . :a :on "2020-01-01"^^xsd:date . :b :on "2020-03-01Z"^^xsd:date .`, func(f fixture) {
		f.expect(`SELECT ?v (?v + 0 AS ?n) { ?s :v ?v } ORDER BY ?s`,
			`"400.000"^^xsd:integer `, `"+1"^^xsd:int 1`, `1.50 1.5`, `"1.0E0"^^xsd:double "1.0E0"^^xsd:double`, `01 1`, `7 7`)
		f.expect(`SELECT ?s { ?s :v ?v FILTER(?v >= 1 && 1.5 >= ?v) } ORDER BY ?s`, "<x:b>", "<x:c>", "<x:d>", "<x:e>")
		f.expect(`SELECT ?s { ?s :v ?v FILTER(?v = 1) } ORDER BY ?s`, "<x:b>", "<x:d>", "<x:e>")
		f.expect(`SELECT ?t { ?s :at ?t FILTER(?t < "2020-01-01T02:00:00Z"^^xsd:dateTime) } ORDER BY ?t`,
			`"2020-01-01T00:00:00.500Z"^^xsd:dateTime`, `"2020-01-01T00:00:01Z"^^xsd:dateTime`)
		f.expect(`SELECT ?s { ?s :on ?d FILTER(?d >= "2020-01-01"^^xsd:date) } ORDER BY ?s`, "<x:a>", "<x:b>")
		text, _ := f.write(`CONSTRUCT { :f :v ?v } { :f :v ?v }`, results.Format(rdf.NTriples))
		if want := `<x:f> <x:v> "7"^^<` + rdf.XSD + "integer> .\n"; text != want {
			f.Errorf("got %q, want %q", text, want)
		}
	})
}

func TestTheDefaultGraphIsTheUnionWithoutDuplicates(t *testing.T) {
	t.Parallel()
	withData(t, `:g { :s :p :o } :h { :s :p :o }`, func(f fixture) {
		f.expect(`SELECT * { ?s ?p ?o }`, "<x:s> <x:p> <x:o>")
		f.expect(`SELECT (COUNT(*) AS ?n) { ?s ?p ?o }`, "1")
		f.expect(`SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } }`, "2")
		f.expect(`SELECT (COUNT(*) AS ?n) FROM :g FROM :h { ?s ?p ?o }`, "1")
		f.options.Graphs = &sparql.Graphs{}
		f.expect(`SELECT (COUNT(*) AS ?n) FROM :g { ?s ?p ?o }`, "0")
	})
}

func TestCountsHoldWhereStatisticsAreNotExact(t *testing.T) {
	t.Parallel()
	store := storetest.New(t, 1)
	put := func(document string, at int64, data string) {
		storetest.Put(t, store, document, time.Unix(at, 0), must(rdftest.Parse(rdf.Turtle, []byte(prologue+data), rdf.ReadOptions{}))(t))
	}
	put("x:first", 1, chain(700))
	if err := store.Compact(t.Context()); err != nil {
		t.Fatal(err)
	}
	put("x:second", 2, chain(70)+":a :gone 1 .")
	check := func(n int, more ...string) {
		f := fixture{T: t, dataset: store.Now()}
		f.expect(`SELECT (COUNT(*) AS ?n) { ?s :class :c0 }`, fmt.Sprint(n/7))
		f.expect(`SELECT (COUNT(?o) AS ?n) { ?s :rank ?o }`, fmt.Sprint(n))
		f.expect(`SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p ORDER BY ?n ?p LIMIT 1`, more...)
	}
	check(700, "<x:gone> 1")
	put("x:first", 3, chain(140))
	put("x:second", 3, chain(7))
	check(140, "<x:class> 140")
}

// This is how people ask for the greatest of each group. Comparing all pairs would take 7 × 3,000² rows.
func TestAnExistsDropsTheRowsThatHaveMatched(t *testing.T) {
	t.Parallel()
	const n = 21_000
	var data strings.Builder
	for i, rank := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		fmt.Fprintf(&data, ":n%d :class :c%d ; :rank %d .\n", i, rank%7, rank)
	}
	store := storetest.New(t, 1)
	storetest.Put(t, store, "x:ranks", time.Unix(1, 0), must(rdftest.Parse(rdf.Turtle, []byte(prologue+data.String()), rdf.ReadOptions{}))(t))
	f := fixture{T: t, dataset: store.Now()}
	const query = `SELECT ?r { ?s :class ?c ; :rank ?r FILTER NOT EXISTS { ?t :class ?c ; :rank ?other FILTER(?other > ?r) } } ORDER BY ?r`
	f.expect(query, "20993", "20994", "20995", "20996", "20997", "20998", "20999")
	result := f.run(query)
	must(Lines(result))(f)
	if plan := result.Explain(); regexp.MustCompile(`(?m)^ *\d+ +\d{8,} `).MatchString(plan) {
		t.Errorf("a step gave ten million rows:\n%s", plan)
	}
}

func TestResultsLargerThanABatch(t *testing.T) {
	t.Parallel()
	const n = 10_001
	withData(t, chain(n)+`:small { :n5 :rank 5 ; :name "five" . :n6 :rank 6 }`, func(f fixture) {
		if lines := must(Lines(f.run(`SELECT * { ?s :rank ?r }`)))(f); len(lines) != n {
			f.Errorf("got %d rows, want %d", len(lines), n)
		}
		count := func(pattern string, want int) {
			f.Helper()
			f.expect(`SELECT (COUNT(*) AS ?n) {`+pattern+`}`, fmt.Sprint(want))
		}
		count(`?a :next ?b . ?b :next ?c . ?c :rank ?r . ?a :class ?k`, n-2)
		count(`?a :class :c3 . ?b :next ?a ; :class :c2`, 1429)
		count(`?a :next ?b OPTIONAL { ?b :class :c0 ; :rank ?r } FILTER(!BOUND(?r))`, n-1428)
		count(`?a :rank ?r FILTER NOT EXISTS { ?b :next ?a ; :class :c0 }`, n-1429)
		count(`?a :rank ?r MINUS { ?a :class :c0 }`, n-1429)
		count(`:n0 :next+ ?b`, n)
		count(`?a :next? ?b ; :rank []`, 2*n)
		count(`?a :rank ?r { SELECT ?a { ?a :class ?k } }`, n)
		count(`GRAPH :small { ?s ?p ?o }`, 3)
		count(`GRAPH :small { ?s :rank ?r FILTER(?r > 5) }`, 1)
		count(`GRAPH ?g { ?s :name "five" . ?t :rank ?r }`, 2)
		f.expect(`SELECT (SUM(?r) AS ?s) (AVG(?r) AS ?m) (COUNT(DISTINCT ?k) AS ?c) { ?a :rank ?r ; :class ?k }`, "50005000 5000.0 7")
		f.expect(`SELECT ?r { ?a :rank ?r ; :class ?k } ORDER BY DESC(?k) DESC(?r) OFFSET 1 LIMIT 2`, "9988", "9981")
		f.expect(`SELECT ?m { ?a :name ?m } ORDER BY DESC(?m) LIMIT 1`, `"name 10000"`)
		f.expect(`SELECT ?m { ?a :name ?m } ORDER BY ?m OFFSET 10001`, `"name 10000"`)

		streaming := f
		streaming.options.Memory = 1 << 20
		if _, err := streaming.write(`SELECT * { ?s ?p ?o BIND(CONCAT(STR(?s), STR(?o)) AS ?both) }`, results.TSV); err != nil {
			f.Errorf("a stream should hold no more as it goes on: %v", err)
		}

		result := f.run(`SELECT * { ?s :class :c0 }`)
		must(Lines(result))(f)
		if plan := result.Explain(); !regexp.MustCompile(`\d+ +1429 .*\?s <x:class> <x:c0>`).MatchString(plan) {
			f.Errorf("the plan lacks the actual rows:\n%s", plan)
		}
	})
}

func TestAQueryStopsWhenItMust(t *testing.T) {
	const endless = `{ ?a :rank ?b . ?c :rank ?d . ?e :rank ?f . ?g :rank ?h }`
	withData(t, chain(2000), func(f fixture) {
		f.expect(`SELECT (COUNT(*) AS ?n) { SELECT * `+endless+` LIMIT 5000 }`, "5000")
		if found := must(f.run(`ASK ` + endless).Boolean())(f); !found {
			f.Error("ASK found nothing")
		}
		for range f.run(`SELECT * ` + endless).Rows() {
			break
		}

		ctx, cancel := context.WithTimeout(f.Context(), 50*time.Millisecond)
		defer cancel()
		result, err := Run(ctx, f.dataset, prologue+`SELECT (SUM(?b + ?d + ?f + ?h) AS ?n) `+endless, "", f.options)
		if err == nil {
			_, err = Lines(result)
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			f.Errorf("past the deadline: %v", err)
		}

		f.options.Memory, f.options.TempSpace = 8<<20, 8<<20
		for _, query := range []string{
			`SELECT * ` + endless + ` ORDER BY ?b`, `SELECT DISTINCT * ` + endless, `SELECT (GROUP_CONCAT(?a) AS ?all) ` + endless,
			`CONSTRUCT { [] :p ?a } ` + endless, `SELECT (COUNT(*) AS ?n) ` + endless + ` GROUP BY ?a ?c ?e ?g`,
		} {
			result := f.run(query)
			err := results.Write(io.Discard, result, results.For(result.Form())[0])
			if _, ok := errors.AsType[*sparql.MemoryError](err); !ok {
				f.Errorf("%s: %v", query, err)
			}
		}
	})
}

func TestDescribeFollowsBlankNodes(t *testing.T) {
	t.Parallel()
	const described = `:a :p :b ; :q _:x . _:x :r [ :s _:x ] .`
	withData(t, described+`:b :p :c . :c :p :a .`, func(f fixture) {
		want := must(rdftest.Parse(rdf.Turtle, []byte(prologue+described), rdf.ReadOptions{}))(f)
		for _, query := range []string{`DESCRIBE :a`, `DESCRIBE ?s :a { ?s :p :b }`, `DESCRIBE * { :c :p ?o }`} {
			got := must(rdftest.Parse(rdf.Turtle, []byte(must(f.write(query, "turtle"))(f)), rdf.ReadOptions{}))(f)
			if diff := rdftest.Diff(got, want); diff != "" || len(got) != len(want) {
				f.Errorf("%s: %s", query, diff)
			}
		}
	})
}

func TestSourcesAreExactlyTheTriplesUsed(t *testing.T) {
	t.Parallel()
	withData(t, `:a :p :b ; :q 1 . :b :p :c . :c :q 2, 3 . :z :q 4 . :g { :c :in :g }`, func(f fixture) {
		f.options.Why = true
		for query, want := range map[string]string{
			`SELECT ?x { :a :p ?x OPTIONAL { ?x :q ?v } }`:       "a p b",
			`SELECT ?x { :a :p+ ?x . ?x :q 2 }`:                  "a p b, b p c, c q 2",
			`SELECT DISTINCT ?x { :b :p ?x . ?x :q ?v }`:         "b p c, c q 2, c q 3",
			`SELECT (COUNT(*) AS ?n) { ?s :p ?o }`:               "a p b, b p c",
			`SELECT ?g { GRAPH ?g { ?s :in ?o } }`:               "c in g g",
			`SELECT ?x { ?x :q 1 FILTER EXISTS { ?x :p ?any } }`: "a p b, a q 1",
		} {
			var got []string
			result := f.run(query)
			for range result.Rows() {
				for _, q := range result.Sources() {
					text := fmt.Sprintf("%s %s %s %s", q.Subject.Value(), q.Predicate.Value(), q.Object.Value(), q.Graph.Value())
					got = append(got, strings.TrimSpace(strings.ReplaceAll(text, "x:", "")))
				}
			}
			slices.Sort(got)
			if strings.Join(got, ", ") != want {
				f.Errorf("%s: got %q, want %q", query, got, want)
			}
		}
	})
}

func TestServiceCallsOnlyWhatIsAllowed(t *testing.T) {
	t.Parallel()
	withData(t, `:a :p "x\" } #" .`, func(f fixture) {
		var strays atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/sparql":
				_, _ = io.WriteString(w, must(f.write(r.FormValue("query"), results.JSON))(f))
			case "/moved":
				http.Redirect(w, r, "/private", http.StatusTemporaryRedirect)
			case "/cut":
				_, _ = io.WriteString(w, `{"head":{"vars":["s"]},"results":{"bindings":[`)
			default:
				strays.Add(1)
			}
		}))
		defer server.Close()
		client := f
		client.options = sparql.Options{Client: server.Client(), Services: []string{server.URL + "/sparql", server.URL + "/moved", server.URL + "/cut"}}
		query := func(path string) string {
			return `SELECT ?s { :a :p ?o SERVICE <` + server.URL + path + `> { ?s :p ?o } }`
		}
		client.expect(query("/sparql"), "<x:a>")
		for _, path := range []string{"/private", "/moved", "/sparql/../private"} {
			if _, err := client.write(query(path), results.JSON); !errors.Is(err, sparql.ErrServiceNotAllowed) || strays.Load() > 0 {
				f.Errorf("%s: %v, after %d stray requests", path, err, strays.Load())
			}
		}
		if _, err := client.write(query("/cut"), results.JSON); err == nil {
			f.Error("a cut-off answer was taken as whole")
		}
	})
}

func TestExpressions(t *testing.T) {
	t.Parallel()
	f := fixture{T: t, dataset: storetest.New(t, 1).Now()}
	for expression, want := range map[string]string{
		`9223372036854775807 + 1`:                 "9223372036854775808",
		`99999999999 * 99999999999`:               "9999999999800000000001",
		`0.1 + 0.2`:                               "0.3",
		`1 / 3`:                                   "0.333333333333333333",
		`-(-9223372036854775808)`:                 "9223372036854775808",
		`ROUND(-2.5e0) + CEIL(0.1e0) + ABS(-1e0)`: `"0.0E0"^^xsd:double`,
		`xsd:date("2020-01-01T23:00:00-05:00"^^xsd:dateTime)`: `"2020-01-01-05:00"^^xsd:date`,
		`xsd:dateTime("2020-01-01"^^xsd:date)`:                `"2020-01-01T00:00:00"^^xsd:dateTime`,
		`1 / 0`:                                               "",
		`1e0 / 0`:                                             `"INF"^^xsd:double`,
		`ROUND(-2.5)`:                                         "-2.0",
		`FLOOR(-0.1)`:                                         "-1.0",
		`xsd:integer(-7.9e0)`:                                 "-7",
		`xsd:decimal("INF"^^xsd:double)`:                      "",
		`xsd:byte(200)`:                                       "",
		`"128"^^xsd:byte > 1`:                                 "",
		`UCASE("straße")`:                                     `"STRASSE"`,
		`SUBSTR("añb", 0, 3)`:                                 `"añ"`,
		`REGEX("é", "^\\w$")`:                                 "true",
		`REPLACE("ab", "(a)", "$10\\$")`:                      `"a0$b"`,
		`IRI("x:a b")`:                                        "",
		`xsd:date("2020-02-30")`:                              "",
		`DAY("2020-12-31T24:00:00"^^xsd:dateTime)`:            "1",
	} {
		f.expect(`SELECT (`+expression+` AS ?v) {}`, want)
	}
	f.expect(`SELECT ?v { VALUES ?v { 9007199254740993 9007199254740992e0 "INF"^^xsd:float 0.1e0 0.1 } } ORDER BY ?v`,
		"0.1", `"0.1e0"^^xsd:double`, `"9007199254740992e0"^^xsd:double`, "9007199254740993", `"INF"^^xsd:float`)
	for expression, want := range map[string]string{`:nothing(1)`: "<x:nothing> is not known", `REGEX("aa", "(a)\\1")`: "back-reference"} {
		if _, err := f.write(`ASK { FILTER(`+expression+`) }`, results.JSON); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", expression, err)
		}
	}
}

func TestALongListForINIsComparedByValue(t *testing.T) {
	t.Parallel()
	f := fixture{T: t, dataset: storetest.New(t, 1).Now()}
	const list = ` IN (1, 2, 3, 4, 5, "a", "b"@en-GB, :c, 7.0, "08"^^xsd:integer`
	for sought, want := range map[string]string{
		`1`: "true", `1+1`: "true", `3e0`: "true", `"04"^^xsd:integer`: "true", `7`: "true", `8`: "true", `LCASE("A")`: "true", `"b"@EN-gb`: "true",
		`STRLANG("b", "en-gb")`: "true", `:c`: "true", `6`: "false", `"1"`: "false", `"b"`: "false", `:d`: "false", `1/0`: "", `"x"^^:unknown`: "",
	} {
		f.expect(`SELECT ((`+sought+`)`+list+`) AS ?v) {}`, want)
	}
	f.expect(`SELECT (6`+list+`, 1/0) AS ?v) {}`, "")
}

// Programs write queries like these. Planning them must not take exponential time.
func TestLongAndDeepQueries(t *testing.T) {
	repeat := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			text.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "%", fmt.Sprint(i+1)).Replace(format))
		}
		return text.String()
	}
	withData(t, `:a :p :a .`, func(f fixture) {
		for name, pattern := range map[string]string{
			"chain":           repeat(500, "?v# :p ?v% . "),
			"optionals":       "?s :p ?o " + repeat(500, "OPTIONAL { ?s :p ?v# } "),
			"binds":           "?v0 :p ?o " + repeat(500, "BIND(?v# AS ?v%) "),
			"unions":          repeat(1000, "{ ?s :p :n# } UNION ") + "{ ?s :p :a }",
			"values":          "VALUES ?o { :a " + repeat(20_000, ":n# ") + "} ?s :p ?o",
			"in":              "?s :p ?o FILTER(?o IN (" + repeat(20_000, ":n#, ") + ":a))",
			"deep exists":     "?s :p ?o " + repeat(60, "FILTER EXISTS { ?s :p ?v# ") + repeat(60, "}"),
			"deep optionals":  "?v0 :p ?o " + repeat(60, "OPTIONAL { ?v# :p ?v% ") + repeat(60, "}"),
			"deep subqueries": repeat(60, "?s :p ?v# { SELECT ?s { ") + repeat(60, "} }"),
			"deep graphs":     repeat(60, "GRAPH ?g# { ") + "?s :p ?o" + repeat(60, "}"),
			"deep path":       "?s " + repeat(8, "(") + ":p" + repeat(8, ")*") + " ?o",
		} {
			f.Run(name, func(t *testing.T) {
				fixture{T: t, dataset: f.dataset}.expect("SELECT (COUNT(*) AS ?n) { "+pattern+" }", "1")
			})
		}
	})
}
