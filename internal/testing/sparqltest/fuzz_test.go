package sparqltest

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// FuzzQuery checks that any text parses or is refused with a position, and
// that what parses runs without a panic. No endpoint is allowed to SERVICE.
func FuzzQuery(f *testing.F) {
	for _, seed := range []string{
		`PREFIX : <x:> SELECT DISTINCT ?s (SUM(?o * 2.5) AS ?n) FROM :g { ?s :p|^:q/!(a|^:r)* ?o OPTIONAL { ?o ?p [ :q (1 -2e3) ] } } GROUP BY ?s HAVING (?n > 1) ORDER BY DESC(?n) LIMIT 3 OFFSET 1`,
		`CONSTRUCT { ?s ?p <<( _:b ?p ?o )>> ~ ?r {| a "x"@en--ltr |} } { GRAPH ?g { << ?s ?p ?o >> ?q ?z MINUS { ?s a ?c } } VALUES (?s) { (UNDEF) (<x:a>) } }`,
		`ASK { { ?s ?p ?o BIND(REPLACE(STR(?o), '''a\u00e9''', "$1", "i") AS ?t) } UNION { SELECT * { SERVICE SILENT ?e {} } } FILTER(?s NOT IN (1, true) || !EXISTS { ?s <x:p>+ ?s }) }`,
		`SELECT (IF(BOUND(?o), xsd:dateTime(?o), ROUND(-?o / 3)) AS ?v) (SUBSTR(CONCAT(?o, "a"), 2) AS ?w) { ?s <x:p>? ?o FILTER(?o <= 1e400) }`,
		`BASE <x:/> DESCRIBE ?s <a> { ?s rdfs:label "1"^^xsd:byte ; ?p ?s , _:x . } # comment`,
	} {
		f.Add(seed)
	}
	quads := must(rdftest.Parse(rdf.TriG, []byte(prologue+`:a :p :b, 1, "a" {| :q 2.5 |} . :g { :b :p :a ; :q [] }`), rdf.ReadOptions{}))(f)
	var datasets []sparql.Dataset
	for _, shards := range []int{1, 2} {
		store := storetest.New(f, shards)
		storetest.Put(f, store, "x:document", time.Now(), quads)
		datasets = append(datasets, store.Now())
	}
	f.Fuzz(func(t *testing.T, text string) {
		query, err := sparql.Parse(text, "")
		if err != nil {
			if syntax, ok := errors.AsType[*rdf.SyntaxError](err); !errors.Is(err, sparql.ErrUpdate) && (!ok || syntax.Line < 1 || syntax.Column < 1) {
				t.Fatalf("an error without a position: %v", err)
			}
			return
		}
		query.Predicates()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for _, dataset := range datasets {
			if result, err := query.Run(ctx, dataset, sparql.Options{Memory: 16 << 20}); err == nil {
				_ = results.Write(io.Discard, result, results.Table) // it may rightly fail
				result.Explain()
			}
		}
	})
}
