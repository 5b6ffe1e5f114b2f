package sparqltest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// A quadList is a sparql.Matcher that counts the quads that it has given.
type quadList struct {
	quads   []rdf.Quad
	given   int
	failure error
}

func (l *quadList) Match(_ context.Context, pattern rdf.Quad) iter.Seq2[rdf.Quad, error] {
	fits := func(term, wanted rdf.Term) bool { return len(wanted) == 0 || term.Equal(wanted) }
	return func(yield func(rdf.Quad, error) bool) {
		for _, q := range l.quads {
			if fits(q.Subject, pattern.Subject) && fits(q.Predicate, pattern.Predicate) && fits(q.Object, pattern.Object) && fits(q.Graph, pattern.Graph) {
				l.given++
				if !yield(q, l.failure) {
					return
				}
			}
		}
	}
}

func listOf(t *testing.T, data string) *quadList {
	return &quadList{quads: must(rdftest.Parse(rdf.TriG, []byte(prologue+data), rdf.ReadOptions{Strict: true}))(t)}
}

func TestAMatcherIsAskedOnlyForWhatTheQueryNeeds(t *testing.T) {
	t.Parallel()
	list := listOf(t, chain(10_000))
	f := fixture{T: t, dataset: sparql.NewDataset(list)}
	for query, want := range map[string]string{
		`SELECT ?name { ?a :rank 7 ; :next/:name ?name }`:     `"name 00008"`,
		`SELECT (COUNT(*) AS ?n) { :n1 :next ?b . ?b ?p ?o }`: "4",
		`SELECT ?a { ?a :next+ :n1 }`:                         "<x:n0>",
	} {
		list.given = 0
		f.expect(query, want)
		if list.given > len(list.quads)/10 {
			t.Errorf("%s read %d of the %d quads", query, list.given, len(list.quads))
		}
	}
	f.expect(`SELECT (COUNT(*) AS ?n) { ?s ?p ?o }`, "40000")
}

func TestAMatchersQuadsWithoutAGraphAreInNoNamedOne(t *testing.T) {
	t.Parallel()
	f := fixture{T: t, dataset: sparql.NewDataset(listOf(t, `:a :p 1, 2 . :g { :a :p 2, 3 }`))}
	f.expect(`SELECT ?o { :a :p ?o } ORDER BY ?o`, "1", "2", "3")
	f.expect(`SELECT ?g ?o { GRAPH ?g { :a :p ?o } } ORDER BY ?o`, "<x:g> 2", "<x:g> 3")
	f.expect(`SELECT ?g { GRAPH ?g {} }`, "<x:g>")
}

func TestAQueryOverAMatcherStopsWhenItMust(t *testing.T) {
	t.Parallel()
	const query = `SELECT * { ?s :name ?o }`
	list := listOf(t, chain(2000))
	f := fixture{T: t, dataset: sparql.NewDataset(list), options: sparql.Options{Memory: 100_000}}
	if _, err := f.write(query, results.TSV); !errors.As(err, new(*sparql.MemoryError)) {
		t.Errorf("over its budget: %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	list.given = 0
	if _, err := Run(ended, f.dataset, prologue+query, "", sparql.Options{}); !errors.Is(err, context.Canceled) || list.given > 1 {
		t.Errorf("cancelled: %v, after %d quads", err, list.given)
	}
	f.options, list.failure = sparql.Options{}, errors.New("the database is down")
	if _, err := f.write(query, results.TSV); !errors.Is(err, list.failure) {
		t.Errorf("with a failing matcher: %v", err)
	}
	list.quads, list.failure = []rdf.Quad{{Predicate: rdf.IRI("x:name")}}, nil
	if _, err := f.write(query, results.TSV); !strings.Contains(fmt.Sprint(err), "without a subject") {
		t.Errorf("with half a quad: %v", err)
	}
}
