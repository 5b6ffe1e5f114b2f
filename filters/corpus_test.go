package filters_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

func collect(quads *[]rdf.Quad) rdf.Handler {
	return func(q rdf.Quad) error {
		*quads = append(*quads, q.Clone())
		return nil
	}
}

// corpusExceptions are the differences from the reference counts that docs/reading.md explains.
var corpusExceptions = map[string]int{
	"html/json-ld-api-rec.html":              +1, // an RDFa statement, where the reference counts only the JSON-LD
	"w3c-ns/sparql-service-description.html": -1, // a stylesheet link
}

// TestCorpus reads every file with no hint of its syntax, and takes it through the JSON-LD writer.
func TestCorpus(t *testing.T) {
	for _, file := range testenv.Corpus(t) {
		t.Run(file.Name, func(t *testing.T) {
			t.Parallel()
			var quads []rdf.Quad
			sum, err := filters.Read(t.Context(), filters.Input{Body: bytes.NewReader(must(os.ReadFile(file.Path)))},
				filters.Options{ReadOptions: rdf.ReadOptions{Base: file.Base}}, filters.Sink{Quad: collect(&quads)})
			if err != nil || sum.Outcome != filters.RDF {
				t.Fatalf("%+v: %v", sum, err)
			}
			format, _, _ := strings.Cut(file.Format, "+")
			if string(sum.Syntax) != format && (format != "turtle" || sum.Syntax != rdf.NTriples) {
				t.Errorf("taken for %s, not %s", sum.Syntax, format)
			}
			if got := rdftest.Distinct(quads); got != file.Quads+corpusExceptions[file.Name] && (file.Status == "agreed" || file.Status == "majority") {
				t.Errorf("%d quads, want %d: %+v", got, file.Quads+corpusExceptions[file.Name], sum)
			}
			var text bytes.Buffer
			w := jsonld.NewWriter(&text)
			for _, q := range quads {
				must(0, w.Write(q))
			}
			must(0, w.Close())
			var back []rdf.Quad
			if err := jsonld.Read(&text, rdf.ReadOptions{Strict: true}, collect(&back)); err != nil {
				t.Fatal(err)
			}
			if diff := rdftest.Diff(back, quads); diff != "" {
				t.Errorf("after a round trip through JSON-LD: %s", diff)
			}
		})
	}
}
