package html_test

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html"
)

// microdataExceptions are explained in docs/reading.md.
var microdataExceptions = []string{"test0073", "test0074"}

// askOnly holds the ASK queries of the RDFa tests whose Turtle file is not the right result.
var askOnly = map[string]func(got []rdf.Quad) bool{
	"0180": func(got []rdf.Quad) bool { // a negative test: the file holds what must not come out
		return len(got) == 1 && !got[0].Predicate.Is("http://xmlns.com/foaf/0.1/name")
	},
	"0280": func(got []rdf.Quad) bool { // the file has a blank node for "any subject"
		return len(got) == 1 && got[0].Predicate.Is(rdf.NS+"value") && got[0].Object.Equal(rdf.Typed("P2011Y06M28DT00H00M00S", rdf.XSD+"duration"))
	},
	"0295": func(got []rdf.Quad) bool { return len(got) > 0 }, // all other tests in one page, as a benchmark
}

func readStrictly(t *testing.T, suite rdftest.Suite, iri string) (quads []rdf.Quad, err error) {
	err = html.Reader{XHTML: !strings.HasSuffix(iri, ".html")}.Read(t.Context(), bytes.NewReader(suite.Bytes(t, iri)), rdf.ReadOptions{Base: iri, Strict: true},
		func(q rdf.Quad) error {
			quads = append(quads, q.Clone())
			return nil
		})
	return quads, err
}

func check(t *testing.T, name, fault string, exceptions []string) {
	t.Helper()
	if (fault != "") != slices.Contains(exceptions, name) {
		t.Errorf("%s: %s", name, cmp.Or(fault, "it passes, but is listed as an exception"))
	}
}

// TestRDFaSuite asks for exactly the statements of each test's Turtle file, which is more than its ASK query does.
func TestRDFaSuite(t *testing.T) {
	suite := rdftest.Suite{Dir: filepath.Join(testenv.Unpack(t, "suites/rdfa.tar.gz"), "rdfa"), Base: "http://rdfa.info/test-suite/test-cases/"}
	for host, want := range map[string]int{"html5": 170, "html5-invalid": 28, "xhtml1": 181, "xhtml5": 177, "xhtml5-invalid": 23} {
		entries := suite.Entries(t, "rdfa1.1/"+host+"/manifest.ttl")
		if len(entries) != want {
			t.Errorf("%s has %d tests, want %d", host, len(entries), want)
		}
		for _, entry := range entries {
			input := entry.Get(rdftest.MF + "action").Text()
			got, err := readStrictly(t, suite, input)
			fault := rdftest.Diff(got, suite.Quads(t, strings.TrimSuffix(input, filepath.Ext(input))+".ttl"))
			if ask := askOnly[entry.Name()]; ask != nil && ask(got) {
				fault = ""
			}
			if err != nil {
				fault = err.Error()
			}
			check(t, host+"/"+entry.Name(), fault, nil)
		}
	}
}

func TestMicrodataSuite(t *testing.T) {
	suite := rdftest.Suite{Dir: filepath.Join(testenv.Unpack(t, "suites/microdata.tar.gz"), "microdata"), Base: "http://w3c.github.io/microdata-rdf/tests/"}
	manifest := rdftest.NewGraph(suite.Quads(t, suite.Base+"manifest.ttl")).OfType(rdftest.MF + "Manifest")[0]
	entries := manifest.All(rdftest.MF + "entries")
	if len(entries) != 84 {
		t.Errorf("%d tests, want 84", len(entries))
	}
	for _, entry := range entries {
		got, err := readStrictly(t, suite, entry.Get(rdftest.MF+"action").Text())
		var fault string
		switch result := entry.Get(rdftest.MF + "result"); {
		case !result.Exists() && err == nil:
			fault = "no error"
		case !result.Exists():
		case err != nil:
			fault = err.Error()
		default:
			fault = rdftest.Diff(got, suite.Quads(t, result.Text()))
		}
		check(t, entry.Name(), fault, microdataExceptions)
	}
}
