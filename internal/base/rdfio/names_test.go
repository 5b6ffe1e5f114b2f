package rdfio_test

import (
	"testing"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/rdf"
)

func TestSyntaxNames(t *testing.T) {
	for name, want := range map[string]rdf.Syntax{
		"nt": rdf.NTriples, "N-Quads": rdf.NQuads, "ttl": rdf.Turtle, "RDF/XML": rdf.RDFXML, "json-ld": rdf.JSONLD,
		"Application/X-Turtle; qs=0.9": rdf.Turtle, "application/trig": rdf.TriG, "text/plain": "", "": "",
	} {
		if got, err := rdfio.ParseSyntax(name); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", name, got, err, want)
		}
	}
	for name, want := range map[string]rdf.Syntax{"a.b/dump.NT.gz": rdf.NTriples, "go.owl": rdf.RDFXML, "a.ttl/b": "", "nt.gz": ""} {
		if got, ok := rdfio.ByExtension(name); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
