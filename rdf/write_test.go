package rdf_test

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/trig"
)

func write(syntax rdf.Syntax, to io.Writer, quads ...rdf.Quad) error {
	w, err := rdfio.NewWriter(syntax, to)
	if err != nil {
		return err
	}
	return writeAll(w, quads)
}

func TestWrittenText(t *testing.T) {
	quads, err := rdftest.Parse(rdf.TriG, []byte(turtleHead+`<x:s> a rdf:Bag ; <x:p> +01, "1"^^xsd:int . <x:g> { <x:s> <x:p> "é" }`), rdf.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for syntax, want := range map[rdf.Syntax]string{
		rdf.NTriples: sp + `"+01"^^<` + rdf.XSD + "integer> .\n" + sp + `"1"^^<` + rdf.XSD + "int> .\n" + sp + "\"é\" .\n",
		rdf.Turtle:   "\n<x:s> a rdf:Bag ;\n\t<x:p> +01 ,\n\t\t\"1\"^^xsd:int ,\n\t\t\"é\" .\n",
		rdf.TriG:     "\"1\"^^xsd:int .\n\n<x:g> {\n\t<x:s> <x:p> \"é\" .\n}\n",
		rdf.RDFXML:   "\t\t<ns:p xmlns:ns=\"x:\">é</ns:p>\n\t</rdf:Description>\n</rdf:RDF>\n",
	} {
		var got strings.Builder
		if err := write(syntax, &got, quads...); err != nil || !strings.HasSuffix(got.String(), want) {
			t.Errorf("%s: got %v and\n%s\nwant it to end in\n%s", syntax, err, &got, want)
		}
	}
}

func TestWritersMendTermsThatNoReaderChecked(t *testing.T) {
	iri := rdf.IRI("x:[a] b")
	q := rdf.Quad{Subject: rdf.Blank("a b"), Predicate: iri, Object: rdf.Triple(iri, iri, rdf.Typed("", "x:%")), Graph: iri}
	for _, syntax := range streamingSyntaxes {
		var document strings.Builder
		if err := write(syntax, &document, q); err != nil {
			t.Fatal(err)
		}
		got, err := rdftest.Parse(syntax, []byte(document.String()), rdf.ReadOptions{Strict: true})
		if err != nil || len(got) != 1 || got[0].Object.String() != `<<( <x:%5Ba%5D%20b> <x:%5Ba%5D%20b> ""^^<x:%25> )>>` {
			t.Errorf("%s: got %v, %v", syntax, got, err)
		}
	}
}

func TestWritersRefuseWhatTheyCannotHold(t *testing.T) {
	iri := rdf.IRI("x:a")
	for _, c := range []struct {
		syntaxes []rdf.Syntax
		s, p, o  rdf.Term
		want     string
	}{
		{streamingSyntaxes, rdf.String("a"), iri, iri, "subject"},
		{streamingSyntaxes, iri, rdf.Blank("b"), iri, "predicate"},
		{streamingSyntaxes, iri, iri, nil, "object"},
		{streamingSyntaxes, iri, iri, rdf.IRI("a"), "relative IRI"},
		{[]rdf.Syntax{rdf.RDFXML}, iri, rdf.IRI("x:a/1"), iri, "does not end in an XML name"},
		{[]rdf.Syntax{rdf.RDFXML}, iri, rdf.IRI(rdf.NS + "li"), iri, "reserved"},
		{[]rdf.Syntax{rdf.RDFXML}, iri, iri, rdf.String("\x01"), "XML forbids"},
	} {
		for _, syntax := range c.syntaxes {
			if err := write(syntax, io.Discard, rdf.Quad{Subject: c.s, Predicate: c.p, Object: c.o}); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", syntax, err, c.want)
			}
		}
	}
}

func TestWritersReturnTheErrorOfTheStream(t *testing.T) {
	iri := rdf.IRI("x:a")
	r, w := io.Pipe()
	r.Close()
	for _, syntax := range streamingSyntaxes {
		if err := write(syntax, w, rdf.Quad{Subject: iri, Predicate: iri, Object: iri}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", syntax, err)
		}
	}
}

func TestOnlyUsedPrefixesAreDeclared(t *testing.T) {
	// The second prefix is first needed long after the start of the document has been written.
	quads := slices.Repeat([]rdf.Quad{{Subject: rdf.IRI(base + "s"), Predicate: rdf.IRI(rdf.NS + "type"), Object: rdf.IRI("x:o"), Graph: rdf.IRI("x:g")}}, 20_000)
	quads = append(quads, rdf.Quad{Subject: quads[0].Subject, Predicate: rdf.IRI("http://schema.org/p"), Object: rdf.IRI("x:o"), Graph: rdf.IRI("x:g")})
	var text strings.Builder
	if err := writeAll(trig.NewWriterWithPrefixes(&text, []rdf.Prefix{{Name: "unused", Namespace: "y:"}, {Name: "x", Namespace: base}}), quads); err != nil {
		t.Fatal(err)
	}
	if got := regexp.MustCompile(`@prefix (\w+)`).FindAllString(text.String(), -1); fmt.Sprint(got) != "[@prefix x @prefix schema]" || !strings.HasPrefix(text.String(), "@prefix") {
		t.Errorf("declared: %v", got)
	}
	if back, err := rdftest.Parse(rdf.TriG, []byte(text.String()), rdf.ReadOptions{Strict: true}); err != nil || !rdftest.Isomorphic(back, quads) {
		t.Errorf("read back: %d quads, %v", len(back), err)
	}
}
