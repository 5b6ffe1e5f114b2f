package rdf_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/nquads"
	"github.com/lodestone/lodestone/rdf/ntriples"
)

func w3cSuite(t testing.TB) rdftest.Suite {
	return rdftest.Suite{
		Dir:  testenv.Unpack(t, "suites/rdf11.tar.gz", "suites/rdf12.tar.gz"),
		Base: "https://w3c.github.io/rdf-tests/rdf/",
	}
}

// kindOf splits a type such as TestTurtleEval into a syntax and a kind of test.
func kindOf(entry rdftest.Node) (rdf.Syntax, string) {
	for prefix, syntax := range map[string]rdf.Syntax{
		"TestNTriples": rdf.NTriples, "TestNQuads": rdf.NQuads, "TestTurtle": rdf.Turtle, "TestTrig": rdf.TriG, "TestXML": rdf.RDFXML,
	} {
		if kind, ok := strings.CutPrefix(entry.Type(), prefix); ok {
			return syntax, kind
		}
	}
	return "", entry.Type()
}

func TestW3CSuites(t *testing.T) {
	suite := w3cSuite(t)
	for version, want := range map[string]int{"rdf11": 992, "rdf12": 332} {
		passed := 0
		for _, entry := range suite.Entries(t, version+"/manifest.ttl") {
			// The manifests of RDF 1.2 include those of RDF 1.1.
			name := strings.TrimPrefix(entry.Get(rdftest.MF+"action").Text(), suite.Base)
			if strings.HasPrefix(name, version) && t.Run(name, func(t *testing.T) { runEntry(t, suite, entry) }) {
				passed++
			}
		}
		if passed != want {
			t.Errorf("%s: %d tests passed, want %d", version, passed, want)
		}
	}
}

func runEntry(t *testing.T, suite rdftest.Suite, entry rdftest.Node) {
	syntax, kind := kindOf(entry)
	action, result := entry.Get(rdftest.MF+"action").Text(), entry.Get(rdftest.MF+"result").Text()
	document := suite.Bytes(t, action)
	quads, err := rdftest.Parse(syntax, document, rdf.ReadOptions{Base: action, Strict: true})
	if kind == "NegativeSyntax" {
		if fault, ok := errors.AsType[*rdf.SyntaxError](err); !ok || fault.Line == 0 || fault.Column == 0 {
			t.Fatalf("got %v, want a syntax error with a position", err)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	switch kind {
	case "PositiveSyntax":
	case "Eval":
		if diff := rdftest.Diff(quads, suite.Quads(t, result)); diff != "" {
			t.Error(diff)
		}
	case "PositiveC14N":
		var got bytes.Buffer
		w := nquads.NewCanonicalWriter(&got)
		if syntax == rdf.NTriples {
			w = ntriples.NewCanonicalWriter(&got)
		}
		if err := writeAll(w, quads); err != nil {
			t.Fatal(err)
		}
		if want := suite.Bytes(t, result); !bytes.Equal(got.Bytes(), want) {
			t.Errorf("got %q, want %q", &got, want)
		}
	default:
		t.Fatalf("unknown kind of test %q", kind)
	}
}

func writeAll(w rdf.Writer, quads []rdf.Quad) error {
	for _, q := range quads {
		if err := w.Write(q); err != nil {
			return err
		}
	}
	return w.Close()
}
