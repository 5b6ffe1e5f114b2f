package sparql_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

func TestSyntaxErrorsSayWhereAndWhat(t *testing.T) {
	for text, want := range map[string]string{
		"":                                          "line 1, column 1: expected SELECT, ASK, CONSTRUCT or DESCRIBE, but the query ends",
		"\uFEFFSELECT * {\r\n  ?é ?p }":             `line 2, column 9: expected a variable, an IRI, a literal or a blank node, found "}"`,
		"ASK { ?s ex:p ?o }":                        `line 1, column 10: the prefix "ex:" is not declared`,
		"ASK { ?s ?p 'open }":                       "line 1, column 13: expected ' to close this string",
		"ASK { ?s ?p ?o ?x ?y ?z }":                 `column 16: expected ".", ";", "," or "}"`,
		"ASK { <s> ?p ?o }":                         "relative IRI",
		"ASK { ?s ?p '\xff' }":                      "not in UTF-8",
		"SELECT ?s (COUNT(*) AS ?n) {}":             "?s is not grouped",
		"ASK { FILTER(STRLEN(1, 2)) }":              "expected 1 argument(s) for STRLEN, found 2",
		"ASK " + strings.Repeat("{", 1e5):           "nests more than",
		"ASK { ?s " + strings.Repeat("(", 1e5):      "nests more than",
		"ASK { FILTER(" + strings.Repeat("1+", 1e5): "patterns and operators",
	} {
		_, err := sparql.Parse(text, "")
		if _, ok := errors.AsType[*rdf.SyntaxError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
	if _, err := sparql.Parse("PREFIX : <x:> insert data { :a :b :c }", ""); !errors.Is(err, sparql.ErrUpdate) {
		t.Errorf("an update gave %v", err)
	}
}

func TestWhatAnAnswerDependsOn(t *testing.T) {
	for text, want := range map[string]string{
		"ASK { ?s :b ?o ; :a/:b ?x FILTER NOT EXISTS { ?s :c 1 } }": "[<x:a> <x:b> <x:c>]",
		"ASK { :s :a* ?o }":                         "[<x:a>]",
		"ASK { GRAPH ?g { ?s :a+ ?o } }":            "[<x:a>]",
		"ASK { ?s :a ?o FILTER(?o < NOW()) }":       "[<x:a>] volatile",
		"ASK { SERVICE :e { ?s ?p ?o } }":           "[] volatile",
		"SELECT * {} ORDER BY RAND()":               "[] volatile",
		"ASK { ?s ?p ?o }":                          "all",
		"ASK { ?s !:a ?o }":                         "all",
		"ASK { ?s :a* ?o }":                         "all",
		"ASK { GRAPH ?g {} }":                       "all",
		"ASK { GRAPH :g { OPTIONAL { ?s :a 1 } } }": "all",
		"DESCRIBE :a":                               "all",
	} {
		query, err := sparql.Parse("PREFIX : <x:> "+text, "")
		if err != nil {
			t.Fatal(err)
		}
		iris, all := query.Predicates()
		got := fmt.Sprint(iris)
		if all {
			got = "all"
		}
		if query.Volatile() {
			got += " volatile"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
