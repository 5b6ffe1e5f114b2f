package sparqltest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

func TestSmallBudgetsAndSeveralCoresChangeNoAnswer(t *testing.T) {
	t.Parallel()
	const pairs = `?a :rank ?r ; :name ?n . ?b :rank ?s FILTER(?s < 40)` // 120,000 rows
	withData(t, chain(3000), func(f fixture) {
		for _, query := range []string{
			`SELECT ?r ?s { ` + pairs + ` } ORDER BY DESC(?s) ?r`,
			`SELECT ?x { ` + pairs + ` FILTER(?s < 12) BIND(CONCAT(?n, "/", STR(?s), "-and a long tail to make the text take room") AS ?x) } ORDER BY DESC(?x)`,
			`SELECT DISTINCT ?a ?s { { ` + pairs + ` } UNION { ` + pairs + ` } }`,
			`SELECT ?k (COUNT(*) AS ?c) (SUM(?s) AS ?sum) (MIN(?n) AS ?least) { ` + pairs + ` BIND(?r * 20 + FLOOR(?s / 2) AS ?k) } GROUP BY ?k`,
			`SELECT ?s (COUNT(DISTINCT ?a) AS ?c) (SUM(DISTINCT ?r) AS ?sum) { ` + pairs + ` } GROUP BY ?s`,
			`SELECT (COUNT(*) AS ?c) (SUM(?r) AS ?sum) { { SELECT ?a ?b ?r { ` + pairs + ` } LIMIT 200000 } { SELECT ?a ?b { ` + pairs + ` } LIMIT 200000 } }`,
			`SELECT (COUNT(*) AS ?c) { ?a :rank ?r FILTER(?r > 2300) ?a :next+ ?b }`,
			`SELECT DISTINCT ?a ?s { ` + pairs + ` } ORDER BY ?r ?s`,
			`SELECT (COUNT(DISTINCT CONCAT(?n, STR(?s), "a")) AS ?c) (COUNT(DISTINCT CONCAT(?n, STR(?s), "b")) AS ?d) { ` + pairs + ` }`,
			`CONSTRUCT { ?a :with ?b } { ` + pairs + ` }`,
		} {
			answer := func(f fixture) []string {
				f.Helper()
				format := results.TSV
				if strings.HasPrefix(query, "CONSTRUCT") {
					format = results.Format(rdf.NTriples)
				}
				text, err := f.write(query, format)
				if err != nil {
					f.Fatalf("%s: %v", query, err)
				}
				lines := strings.Split(text, "\n")
				if !strings.Contains(query, "ORDER BY") {
					slices.Sort(lines)
				}
				return lines
			}
			want, small, shared := answer(f), f, f
			small.options = sparql.Options{Memory: 3 << 20, TempDir: f.TempDir()}
			shared.dataset = tuned{f.dataset, index.Tuning{Cores: 3}}
			if !slices.Equal(answer(small), want) || !slices.Equal(answer(shared), want) {
				f.Errorf("%s: the answer changed", query)
			}
			if left := must(os.ReadDir(small.options.TempDir))(f); len(left) > 0 {
				f.Errorf("%s left %v behind", query, left)
			}
			small.options.TempSpace = -1
			_, err := small.write(query, results.Table)
			if _, ok := errors.AsType[*sparql.MemoryError](err); !ok {
				f.Errorf("%s fits without the disk, so it tests nothing: %v", query, err)
			}
		}
	})
}

func TestLineageSpills(t *testing.T) {
	t.Parallel()
	withData(t, chain(400), func(f fixture) {
		const query = `SELECT (COUNT(*) AS ?n) { ?a :rank ?r . ?b :class ?c }`
		f.options = sparql.Options{Why: true, Memory: 3 << 20}
		result := f.run(query)
		if lines := must(Lines(result))(f); len(lines) != 1 || len(result.Sources()) != 800 {
			f.Errorf("got %v from %d triples", lines, len(result.Sources()))
		}
		f.options.TempSpace = -1
		if _, err := f.write(query, results.TSV); err == nil {
			f.Error("it fits without the disk, so it tests nothing")
		}
	})
}

func TestABindThatIsOnlyReadHoldsNothing(t *testing.T) {
	t.Parallel()
	withData(t, chain(5000), func(f fixture) {
		f.options = sparql.Options{Memory: 2 << 20, TempSpace: -1}
		bind := `{ ?a :name ?n BIND(CONCAT(?n, "` + strings.Repeat("x", 4000) + `") AS ?long) FILTER(?long != "y") }`
		f.expect(`SELECT (COUNT(?long) AS ?c) (SUM(STRLEN(?long)) AS ?size) (SUBSTR(MAX(?long), 1, 10) AS ?last) `+bind, `5000 20050000 "name 04999"`)
	})
}

func TestJoinsByEqualityCompareValues(t *testing.T) {
	t.Parallel()
	withData(t, chain(300)+`:a :v 7.0, "08"^^xsd:integer, 9e0, "10"^^xsd:float, "11", -0e0, 0.5 . :a :w "0.1"^^xsd:float . :b :rank 0.1 .`, func(f fixture) {
		f.expect(`SELECT ?r { ?x :v ?v . ?y :rank ?r FILTER(?v = ?r) } ORDER BY ?r`, "0", "7", "8", "9", "10")
		f.expect(`SELECT ?r { ?y :rank ?r FILTER EXISTS { ?x :v|:w ?v FILTER(?r = ?v) } } ORDER BY ?r`, "0", "0.1", "7", "8", "9", "10")
		f.expect(`SELECT ?r { ?x :v ?v . ?y :rank ?r FILTER(STR(?v) = STR(?r)) } ORDER BY ?r`, "10", "11")
	})
}

func TestPathsBetweenKnownEndsAndTriplesInManyGraphs(t *testing.T) {
	t.Parallel()
	var pages strings.Builder
	for i := range 200 {
		fmt.Fprintf(&pages, ":page%d { :article%[1]d :by :org . :org :title \"The Paper\" ; :issue %[1]d }\n", i)
	}
	withData(t, chain(300)+pages.String(), func(f fixture) {
		count := func(pattern, want string) { f.expect(`SELECT (COUNT(*) AS ?n) { `+pattern+` }`, want) }
		count(`?a :rank ?r FILTER EXISTS { ?a :next+ :n100 }`, "100")
		count(`?a :class :c0 . ?b :class :c1 FILTER EXISTS { ?a :next+ ?b }`, "946")
		count(`:n299 :next* :n0`, "0")
		count(`GRAPH ?g { ?a :by ?o . ?o :title ?t ; :issue ?i }`, "200")
		count(`GRAPH ?g { ?a :by :org . ?s ?p ?o }`, "600")
		count(`?a :by ?o . ?o :title ?t`, "200")
	})
}
