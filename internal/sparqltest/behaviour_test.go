package sparqltest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/rdftest"
	"github.com/lodestone/lodestone/internal/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

const prologue = "PREFIX : <x:> PREFIX xsd: <" + rdf.XSD + ">\n"

// A fixture is some data in a store.
type fixture struct {
	*testing.T
	dataset sparql.Dataset
	options sparql.Options
}

// withData runs a test on one shard and on three. The data is TriG.
func withData(t *testing.T, data string, test func(fixture)) {
	quads := must(rdftest.Parse(rdf.TriG, []byte(prologue+data), rdf.ReadOptions{Strict: true}))(t)
	for _, shards := range []int{1, 3} {
		t.Run(fmt.Sprint(shards, " shards"), func(t *testing.T) {
			store := storetest.New(t, shards)
			storetest.Put(t, store, "x:document", time.Now(), quads)
			test(fixture{T: t, dataset: store.Now()})
		})
	}
}

func (f fixture) run(query string) *sparql.Result {
	f.Helper()
	return must(Run(f.Context(), f.dataset, prologue+query, "", f.options))(f)
}

func (f fixture) write(query string, format results.Format) (string, error) {
	var out strings.Builder
	result, err := Run(f.Context(), f.dataset, prologue+query, "", f.options)
	if err == nil {
		err = results.Write(&out, result, format)
	}
	return out.String(), err
}

// expect checks a SELECT's rows, in order, as TSV with spaces for tabs and "xsd:" for the namespace.
func (f fixture) expect(query string, want ...string) {
	f.Helper()
	text, err := f.write(query, results.TSV)
	text = regexp.MustCompile("<"+rdf.XSD+`(\w+)>`).ReplaceAllString(strings.ReplaceAll(text, "\t", " "), "xsd:$1")
	if got := strings.Split(strings.TrimSuffix(text, "\n"), "\n")[1:]; err != nil || !slices.Equal(got, want) {
		f.Errorf("%s\n got %q, %v\nwant %q", query, got, err, want)
	}
}

func chain(n int) string {
	var data strings.Builder
	for i := range n {
		fmt.Fprintf(&data, ":n%d :next :n%d ; :rank %d ; :class :c%d ; :name \"name %05d\" .\n", i, i+1, i, i%7, i)
	}
	return data.String()
}

func TestLiteralsComeBackAsWrittenAndCompareByValue(t *testing.T) {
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
	withData(t, `:g { :s :p :o } :h { :s :p :o }`, func(f fixture) {
		f.expect(`SELECT * { ?s ?p ?o }`, "<x:s> <x:p> <x:o>")
		f.expect(`SELECT (COUNT(*) AS ?n) { ?s ?p ?o }`, "1")
		f.expect(`SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } }`, "2")
		f.expect(`SELECT (COUNT(*) AS ?n) FROM :g FROM :h { ?s ?p ?o }`, "1")
		f.options.Graphs = &sparql.Graphs{}
		f.expect(`SELECT (COUNT(*) AS ?n) FROM :g { ?s ?p ?o }`, "0")
	})
}

func TestResultsLargerThanABatch(t *testing.T) {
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
		result, err := Run(ctx, f.dataset, prologue+`SELECT (COUNT(*) AS ?n) `+endless, "", f.options)
		if err == nil {
			_, err = Lines(result)
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			f.Errorf("past the deadline: %v", err)
		}

		f.options.Memory = 8 << 20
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

// failingWriter cancels a query once some of its result has been written.
type failingWriter struct {
	bytes.Buffer
	cancel func()
}

func (w *failingWriter) Write(p []byte) (int, error) {
	w.cancel()
	return w.Buffer.Write(p)
}

func TestAFailedResultNeverLooksWhole(t *testing.T) {
	withData(t, chain(1000), func(f fixture) {
		for form, query := range map[sparql.Form]string{sparql.Select: "SELECT *", sparql.Construct: "CONSTRUCT { ?a :p ?c }"} {
			for _, format := range results.For(form) {
				ctx, cancel := context.WithCancel(f.Context())
				out := &failingWriter{cancel: cancel}
				result := must(Run(ctx, f.dataset, prologue+query+`{ ?a :rank ?b . ?c :rank ?d }`, "", f.options))(f)
				if err := results.Write(out, result, format); !errors.Is(err, context.Canceled) || !strings.HasSuffix(out.String(), "incomplete\n") {
					f.Errorf("%s: %v", format, err)
				}
				var err error
				if format == results.JSON || format == results.XML {
					_, err = results.Read(out, format)
				} else if _, err = rdftest.Parse(rdf.Syntax(format), out.Bytes(), rdf.ReadOptions{Strict: true}); format.Suits(sparql.Select) {
					continue
				}
				if err == nil {
					f.Errorf("%s: the cut-off document parses", format)
				}
			}
		}
	})
}

func TestTextStaysTextInEveryFormat(t *testing.T) {
	withData(t, `:a :v "=1+1", "-2", -2, "@x,\"y\"", "\u001B[2J\u202E", "<&>\r\n"@ar--rtl .`, func(f fixture) {
		const query = `SELECT ?v { :a :v ?v } ORDER BY ?v`
		for format, want := range map[results.Format]string{
			results.CSV:     "v\r\n-2\r\n\x1b[2J\u202e\r\n-2\r\n\"<&>\r\n\"\r\n=1+1\r\n\"@x,\"\"y\"\"\"\r\n",
			results.SafeCSV: "v\r\n-2\r\n\x1b[2J\u202e\r\n'-2\r\n\"<&>\r\n\"\r\n'=1+1\r\n\"'@x,\"\"y\"\"\"\r\n",
			results.Table: `v
-----------------
-2
"\u001B[2J\u202E"
"-2"
"<&>\r\n"@ar--rtl
"=1+1"
"@x,\"y\""
(6 rows)
`} {
			if got, err := f.write(query, format); got != want {
				f.Errorf("%s: got %q, %v", format, got, err)
			}
		}
		if text, err := f.write(query, results.XML); err == nil || text != "" {
			f.Errorf("XML took an escape character: %q", text)
		}
		for format, query := range map[results.Format]string{results.JSON: query, results.XML: query + " OFFSET 2"} {
			var got []string
			for _, row := range must(results.Read(strings.NewReader(must(f.write(query, format))(f)), format))(f).Rows {
				got = append(got, NewRow([]string{"v"}, row).String())
			}
			if want := must(Lines(f.run(query)))(f); !slices.Equal(got, want) {
				f.Errorf("%s: got %q, want %q", format, got, want)
			}
		}
	})
}

func TestWritingAllocatesNothingForEachTerm(t *testing.T) {
	store := storetest.New(t, 1)
	storetest.Put(t, store, "x:document", time.Now(), must(rdftest.Parse(rdf.TriG, []byte(prologue+chain(5000)), rdf.ReadOptions{}))(t))
	f := fixture{T: t, dataset: store.Now()}
	for _, format := range []results.Format{results.JSON, results.XML, results.CSV, results.SafeCSV, results.TSV} {
		allocations := testing.AllocsPerRun(1, func() {
			if err := results.Write(io.Discard, f.run(`SELECT * { ?s ?p ?o }`), format); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 1000 {
			t.Errorf("%s: %v allocations for 60,000 terms", format, allocations)
		}
	}
}

func TestDescribeFollowsBlankNodes(t *testing.T) {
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
			if slices.Sort(got); strings.Join(got, ", ") != want {
				f.Errorf("%s: got %q, want %q", query, got, want)
			}
		}
	})
}

func TestServiceCallsOnlyWhatIsAllowed(t *testing.T) {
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
	f := fixture{T: t, dataset: storetest.New(t, 1).Now()}
	for expression, want := range map[string]string{
		`9223372036854775807 + 1`:        "9223372036854775808",
		`99999999999 * 99999999999`:      "9999999999800000000001",
		`0.1 + 0.2`:                      "0.3",
		`1 / 3`:                          "0.333333333333333333",
		`1 / 0`:                          "",
		`1e0 / 0`:                        `"INF"^^xsd:double`,
		`ROUND(-2.5)`:                    "-2.0",
		`FLOOR(-0.1)`:                    "-1.0",
		`xsd:integer(-7.9e0)`:            "-7",
		`xsd:decimal("INF"^^xsd:double)`: "",
		`xsd:byte(200)`:                  "",
		`"128"^^xsd:byte > 1`:            "",
		`UCASE("straße")`:                `"STRASSE"`,
		`SUBSTR("añb", 0, 3)`:            `"añ"`,
		`REGEX("é", "^\\w$")`:            "true",
		`REPLACE("ab", "(a)", "$10\\$")`: `"a0$b"`,
		`IRI("x:a b")`:                   "",
		`xsd:date("2020-02-30")`:         "",
		`DAY("2020-12-31T24:00:00"^^xsd:dateTime)`: "1",
	} {
		f.expect(`SELECT (`+expression+` AS ?v) {}`, want)
	}
	for expression, want := range map[string]string{`:nothing(1)`: "<x:nothing> is not known", `REGEX("aa", "(a)\\1")`: "back-reference"} {
		if _, err := f.write(`ASK { FILTER(`+expression+`) }`, results.JSON); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", expression, err)
		}
	}
}
