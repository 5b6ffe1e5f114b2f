package filters_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
)

// TestSniffingChangesNothing takes the odd documents of the RDF suites through the
// reading path. A sound one must give what its own reader gives, with a name or
// without, and a broken one must not pass in strict mode.
func TestSniffingChangesNothing(t *testing.T) {
	dir := testenv.Unpack(t, "suites/rdf11.tar.gz", "suites/rdf12.tar.gz")
	suite := rdftest.Suite{Dir: filepath.Clean(dir), Base: "https://w3c.github.io/rdf-tests/rdf/"}
	entries := suite.Entries(t, "rdf12/manifest.ttl")
	if len(entries) != 992+332 {
		t.Fatalf("%d tests", len(entries))
	}
	for _, entry := range entries {
		iri := entry.Get(rdftest.MF + "action").Text()
		body, opts := suite.Bytes(t, iri), rdf.ReadOptions{Base: iri, Strict: true}
		read := func(name string, strict bool) (quads []rdf.Quad, whole bool) {
			sum, err := filters.Read(t.Context(), filters.Input{Body: bytes.NewReader(body), Name: name},
				filters.Options{ReadOptions: rdf.ReadOptions{Base: iri, Strict: strict}}, filters.Sink{Quad: collect(&quads)})
			return quads, err == nil && sum.Outcome == filters.RDF
		}
		if strings.Contains(entry.Type(), "Negative") {
			if _, whole := read(iri, true); whole {
				t.Errorf("%s passed", iri)
			}
			continue
		}
		syntax, _ := rdfio.ByExtension(iri)
		want := must(rdftest.Parse(syntax, body, opts))
		names := []string{iri, ""}
		if syntax == rdf.RDFXML && !bytes.Contains(body, []byte(rdf.NS)) { // only its name tells it from other XML
			names = names[:1]
		}
		for _, name := range names {
			for _, strict := range []bool{true, false} {
				if got, whole := read(name, strict); !whole && (strict || len(want) > 0) || !rdftest.Isomorphic(got, want) {
					t.Errorf("%s (named: %t, strict: %t, whole: %t): %s", iri, name != "", strict, whole, rdftest.Diff(got, want))
				}
			}
		}
	}
}
