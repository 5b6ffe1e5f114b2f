package sparql_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"maps"
	"slices"
	"strconv"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// ages is a program's own data.
type ages map[string]int

// Match looks up the subject if the pattern has one. The evaluator checks the other terms.
func (a ages) Match(_ context.Context, pattern rdf.Quad) iter.Seq2[rdf.Quad, error] {
	return func(yield func(rdf.Quad, error) bool) {
		people := maps.Keys(a)
		if len(pattern.Subject) > 0 {
			people = slices.Values([]string{string(pattern.Subject.Value())})
		}
		for person := range people {
			age, known := a[person]
			quad := rdf.Quad{
				Subject:   rdf.IRI(person),
				Predicate: rdf.IRI("http://xmlns.com/foaf/0.1/age"),
				Object:    rdf.Typed(strconv.Itoa(age), rdf.XSD+"integer"),
			}
			if known && !yield(quad, nil) {
				return
			}
		}
	}
}

func ExampleNewDataset() {
	dataset := sparql.NewDataset(ages{"http://example.org/ada": 36, "http://example.org/alan": 41, "http://example.org/grace": 85})
	query, err := sparql.Parse(`SELECT ?who { ?who foaf:age ?age FILTER(?age > 40) } ORDER BY DESC(?age)`, "")
	if err != nil {
		log.Fatal(err)
	}
	result, err := query.Run(context.Background(), dataset, sparql.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for row, err := range result.Rows() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(row[0])
	}
	// Output:
	// <http://example.org/grace>
	// <http://example.org/alan>
}
