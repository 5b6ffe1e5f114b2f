package lineage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, shards int) *datafolder.Folder {
	a, err := datafolder.Open(t.Context(), t.TempDir(), datafolder.Options{Shards: shards})
	check(t, err)
	t.Cleanup(func() { check(t, a.Close()) })
	return a
}

func sortedRows(t testing.TB, query *sparql.Query, dataset sparql.Dataset) (lines []string) {
	result, err := query.Run(t.Context(), dataset, sparql.Options{})
	check(t, err)
	_, rows := lineage.Table(result)
	for row, err := range rows {
		check(t, err)
		lines = append(lines, fmt.Sprint(row))
	}
	slices.Sort(lines)
	return lines
}

// The graph must answer as it would if it were stored, in place of whatever a document put under its name.
func TestTheGraphAnswersAsIfItWereStored(t *testing.T) {
	for _, shards := range []int{1, 3} {
		a := open(t, shards)
		loader := ingest.NewLoader(t.Context(), &a.Archive, ingest.LoadOptions{ParseOptions: ingest.ParseOptions{KeepGraphs: true}})
		for i := range 300 {
			text := fmt.Sprintf(`PREFIX : <http://a.test/> PREFIX prov: <http://www.w3.org/ns/prov#>
				<> a prov:Entity ; :n %d ; :kind "load" . <urn:lodestone:capture:%d> a prov:Entity ; :seen <> .
				<urn:lodestone:lineage> { <> a :Forgery }`, i, i)
			check(t, loader.Add(t.Context(), ingest.File{Document: fmt.Sprint("http://a.test/d", i%100), Time: time.Unix(int64(1000+i), 0), Body: strings.NewReader(text)}))
		}
		_, err := loader.Close()
		check(t, err)
		graph := lineage.Graph{Catalog: a.Catalog, Snapshot: a.Store.Now()}

		var quads []rdf.Quad
		check(t, graph.Snapshot.Quads(t.Context(), nil, func(q rdf.Quad) error {
			if !q.Graph.Is(lineage.GraphName) {
				quads = append(quads, q.Clone())
			}
			return nil
		}))
		check(t, graph.Quads(t.Context(), func(q rdf.Quad) error {
			quads = append(quads, q.Clone())
			return nil
		}))
		stored := storetest.New(t, 1)
		storetest.Put(t, stored, "urn:all", time.Now(), quads)

		for _, text := range []string{
			`SELECT * { GRAPH u:lineage { ?s ?p ?o } }`,
			`SELECT * FROM u:lineage FROM :d1 FROM :d2 { ?s ?p ?o }`,
			`SELECT * FROM NAMED u:lineage FROM NAMED :d1 FROM NAMED :d2 { GRAPH ?g { ?s a ?class } }`,
			`SELECT * FROM u:lineage FROM :d1 { ?s ?p "load" }`,
			`SELECT * FROM u:lineage { ?s ?p :d7 }`,
			`SELECT * FROM u:lineage { ?s l:bytes ?n FILTER(?n > 1 && ?n < 1000) }`,
			`SELECT * FROM u:lineage { ?s prov:generatedAtTime ?t FILTER(?t > "1970-01-01T00:20:00Z"^^xsd:dateTime) }`,
			`SELECT * FROM u:lineage { :d3 l:version/prov:wasRevisionOf* ?v }`,
			`SELECT ?p (COUNT(*) AS ?n) FROM u:lineage { ?s ?p ?o } GROUP BY ?p`,
			`SELECT * { ?d :n ?n GRAPH u:lineage { ?d l:version [ prov:wasGeneratedBy ?r ] . ?x l:decisionOf ?r ; l:operator ?op } }`,
			`SELECT * { GRAPH u:lineage { ?c l:kind ?kind } OPTIONAL { ?c :seen ?d . ?d :kind ?kind } }`,
			`SELECT * { GRAPH u:lineage { ?c a l:Capture } FILTER NOT EXISTS { GRAPH ?c { ?s :n ?o } } }`,
			`DESCRIBE :d5 FROM u:lineage`,
		} {
			query, err := sparql.Parse("PREFIX : <http://a.test/> PREFIX u: <urn:lodestone:> PREFIX l: <urn:lodestone:vocab:> "+text, "")
			check(t, err)
			dataset, err := graph.Dataset(t.Context(), query, &sparql.Options{})
			check(t, err)
			if got, want := sortedRows(t, query, dataset), sortedRows(t, query, stored.Now()); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("%d shards, %s: got %d rows, want %d", shards, text, len(got), len(want))
			}
		}
	}
}
