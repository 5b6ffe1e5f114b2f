package sparqltest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// The store counts stretches of rows, looks up many keys at once and reads segments apart. Here a key's rows
// fill several groups, and the answers must be those of the same quads in memory, queried with lineage so that no rows merge.
func TestShortcutsOfLargeScansChangeNoAnswer(t *testing.T) {
	t.Parallel()
	queries := []string{
		`SELECT (COUNT(*) AS ?n) { ?s :link ?o . ?s :size ?v }`,
		`SELECT (COUNT(?s) AS ?n) (SUM(?v) AS ?sum) (AVG(?v / 2) AS ?mean) (MIN(?v) AS ?least) { ?s :size ?v ; :link ?o }`,
		`SELECT ?o (COUNT(*) AS ?n) { ?s :link ?o } GROUP BY ?o`,
		`SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p`,
		`SELECT (COUNT(DISTINCT ?o) AS ?n) { ?s ?p ?o }`,
		`SELECT ?s ?o { ?s :size 3 ; :link ?o }`,
		`SELECT ?s ?o { ?o :size 3 . ?s :link ?o }`,
		`SELECT ?v (COUNT(*) AS ?n) { ?o :size ?v OPTIONAL { ?s :link ?o } } GROUP BY ?v`,
		`SELECT ?s { ?s :size ?v ; :link :n1 }`,
		`SELECT ?s { ?s :size ?v FILTER NOT EXISTS { ?s :link ?o } }`,
		`SELECT (COUNT(*) AS ?n) { ?s :link ?o FILTER EXISTS { ?o :rare ?r } }`,
		`SELECT (COUNT(*) AS ?n) FROM <x:d1> FROM <x:d2> { ?s :size ?v ; :link ?o }`,
		`SELECT ?s ?o { ?s ?p ?o FILTER(STR(?o) = "7") }`,
	}
	compare := func(state string, snapshot *rdfstore.Snapshot) {
		plain := memgraph.New("x:none")
		if err := snapshot.Quads(t.Context(), nil, func(q rdf.Quad) error {
			plain.Add(q)
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		for _, query := range queries {
			answer := func(dataset sparql.Dataset, why bool) []string {
				lines := must(Lines(must(Run(t.Context(), dataset, prologue+query, "", sparql.Options{Why: why}))(t)))(t)
				slices.Sort(lines)
				return lines
			}
			want := answer(plain, true)
			if len(want) == 0 || !slices.Equal(answer(snapshot, false), want) || !slices.Equal(answer(tuned{snapshot, index.Tuning{Cores: 2}}, false), want) {
				t.Errorf("%s: %s", state, query)
			}
		}
	}
	random, store := rand.New(rand.NewPCG(3, 4)), storetest.New(t, 1)
	put := func(document, at, firstSubject, subjects int) {
		var text strings.Builder
		for s := firstSubject; s < firstSubject+subjects; s++ {
			fmt.Fprintf(&text, "<x:n%d> <x:size> %s .\n", s, typed(fmt.Sprint(random.IntN(9)), "integer"))
			for range 400/(1+s%200) - 2 {
				fmt.Fprintf(&text, "<x:n%d> <x:link> <x:n%d> .\n", s, random.IntN(1+random.IntN(900)))
			}
		}
		fmt.Fprintf(&text, "<x:n%d> <x:rare> \"7\"@en-%d .\n", 1+document, at)
		storetest.Put(t, store, fmt.Sprint("x:d", document), time.Unix(int64(at), 0), storetest.Parse(t, text.String()))
	}
	for document := range 3 {
		put(document, 10, 200*document, 200)
	}
	compare("segments with their own subjects", store.Now())
	put(3, 20, 199, 3)
	compare("a few shared triples", store.Now())
	put(1, 30, 100, 300)
	compare("many shared triples, and hidden ones", store.Now())
	if err := store.Compact(t.Context()); err != nil {
		t.Fatal(err)
	}
	compare("merged", store.Now())
	compare("the past", must(store.At(time.Unix(25, 0), rdfstore.Epoch{}))(t))
}

func TestEqualRowsAreCountedWithoutBeingMade(t *testing.T) {
	t.Parallel()
	withData(t, chain(2000), func(f fixture) {
		const pair = `?a :rank ?b . ?c :rank ?d . `
		f.expect(`SELECT (COUNT(*) AS ?n) (SUM(?b) AS ?sum) { `+pair+`?e :rank ?f . ?g :rank ?h }`, "16000000000000 15992000000000000")
		_, err := f.write(`SELECT (COUNT(*) AS ?n) { `+pair+`?e :rank ?f . ?g :rank ?h . ?i :rank ?j . ?k :rank ?l }`, results.TSV)
		if !errors.Is(err, sparql.ErrBadQuery) {
			f.Errorf("6.4e19 rows: %v", err)
		}
	})
}

func TestTextIsFoundInEveryLanguageAndDatatype(t *testing.T) {
	t.Parallel()
	withData(t, chain(300)+`:a :v "7", "7"@en, "7"@ar--rtl, "7"^^:mine, 7, "7"^^xsd:decimal, 7.0, 07, "x:a", :a, [] .`, func(f fixture) {
		for range 3 { // the dictionary is surveyed once that has paid
			f.expect(`SELECT (COUNT(*) AS ?n) { ?s ?p ?o FILTER(STR(?o) = "7") }`, "7")
			f.expect(`SELECT (COUNT(*) AS ?n) { ?s :v ?o FILTER(STR(?o) IN ("x:a", "07", "7.0")) }`, "4")
		}
	})
}

// A call of variables is computed a batch at a time from ids, and one of COALESCE from values.
func TestFunctionsGiveTheSameForIDsAsForValues(t *testing.T) {
	t.Parallel()
	operands := []string{"0", "-7", "99999999999999999", "3037000500", "-2.5", "7.000", "true", `"2024-02-29"^^xsd:date`, `"0001-12-31T23:59:58Z"^^xsd:dateTime`, ":a"}
	f := fixture{T: t, dataset: memgraph.New("x:none")}
	for _, call := range strings.Fields(`?x+?y ?x-?y ?x*?y ?x<?y ?x>=?y ?x=?y ?x!=?y -?x ABS(?x) CEIL(?x) FLOOR(?x) ROUND(?x) xsd:integer(?x)
		YEAR(?x) MONTH(?x) DAY(?x) HOURS(?x) MINUTES(?x) isIRI(?x) isLiteral(?x) isBlank(?x)`) {
		for _, x := range operands {
			for _, y := range operands[:1+(len(operands)-1)*strings.Count(call, "?y")] {
				want := must(f.write(`SELECT (`+strings.NewReplacer("?x", " COALESCE("+x+") ", "?y", " COALESCE("+y+") ").Replace(call)+` AS ?v) {}`, results.TSV))(t)
				if got := must(f.write(`SELECT (`+call+` AS ?v) { VALUES (?x ?y) { (`+x+` `+y+`) } }`, results.TSV))(t); got != want {
					t.Errorf("%s for %s and %s: got %q, want %q", call, x, y, got, want)
				}
			}
		}
	}
}

func TestQuotientsAreCutAfterEighteenDigits(t *testing.T) {
	t.Parallel()
	f := fixture{T: t, dataset: memgraph.New("x:none")}
	f.expect(`SELECT (1/3 AS ?a) (-100/8 AS ?b) (0/5 AS ?c) (1/700 AS ?d) (1000/-7.5 AS ?e) (999999999999999999/1 AS ?f) (1000/3 > 999.9/3 AS ?g) {}`,
		"0.333333333333333333 -12.5 0.0 0.0014285714285714285 -133.333333333333333333 999999999999999999.0 true")
	// Operands of over 18 digits take another way to the same quotient.
	random, scale := rand.New(rand.NewPCG(5, 6)), strings.Repeat("0", 20)
	for range 300 {
		x, y := random.Int64()>>(4+random.IntN(59))-1000, 1+random.Int64()>>(4+random.IntN(59))
		f.expect(fmt.Sprintf(`SELECT (sameTerm(%d/%d, %[1]d%[3]s/%[2]d%[3]s) AS ?same) {}`, x, y, scale), "true")
	}
}
