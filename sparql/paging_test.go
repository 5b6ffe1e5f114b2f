package sparql_test

import (
	"testing"

	"github.com/lodestone/lodestone/sparql"
)

func TestPagesOfAQuery(t *testing.T) {
	for text, want := range map[string]sparql.Page{
		"SELECT * { ?s ?p ?o } LIMIT 5":                           {0, 5, "SELECT * { ?s ?p ?o } "},
		"SELECT * { ?s ?p ?o }\noffset 10 limit 5\n":              {10, 5, "SELECT * { ?s ?p ?o } "},
		"SELECT * { ?s ?p ?o } OFFSET 3 VALUES ?s { 1 }":          {3, sparql.NoLimit, "SELECT * { ?s ?p ?o } VALUES ?s { 1 }"},
		"SELECT * { ?s ?p ?o } # LIMIT 5":                         {Limit: sparql.NoLimit},
		"SELECT * { SELECT * { ?s ?p ?o } LIMIT 5 }":              {Limit: sparql.NoLimit},
		"ASK { SELECT * { ?s ?p ?o } LIMIT 5 }":                   {Limit: sparql.NoLimit},
		"SELECT ?s { { SELECT * { ?s ?p ?o } LIMIT 5 } } LIMIT 2": {0, 2, "SELECT ?s { { SELECT * { ?s ?p ?o } LIMIT 5 } } "},
	} {
		query, err := sparql.Parse(text, "")
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := query.Page(); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}
