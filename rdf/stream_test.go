package rdf_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/rdf"
)

// sample returns a document of n triples, shaped as published data commonly is.
func sample(t testing.TB, syntax rdf.Syntax, n int) []byte {
	var document bytes.Buffer
	w, err := rdfio.NewWriter(syntax, &document)
	if err != nil {
		t.Fatal(err)
	}
	for i := range n {
		q := rdf.Quad{Subject: rdf.IRI(fmt.Sprint("https://data.test/resource/Thing_", i/8)), Graph: rdf.IRI(fmt.Sprint("https://data.test/page/", i/64))}
		predicate := "https://data.test/ontology/related"
		switch i % 8 {
		case 0:
			predicate, q.Object = rdf.NS+"type", rdf.IRI("http://schema.org/Thing")
		case 1:
			predicate, q.Object = "http://schema.org/name", rdf.LangString(fmt.Sprint("Numéro ", i), "fr", rdf.NoDirection)
		case 2:
			predicate, q.Object = "http://schema.org/description", rdf.String(fmt.Sprintf("The thing that is \"number %d\" & comes\nafter the one before it.", i))
		case 3:
			predicate, q.Object = "http://schema.org/position", rdf.Typed(fmt.Sprint(i), rdf.XSD+"integer")
		case 4:
			predicate, q.Object = "http://schema.org/address", rdf.Blank(fmt.Sprint("b", i))
		case 5:
			q.Object = rdf.IRI(fmt.Sprint("https://data.test/resource/Category:Caf%C3%A9_", i%97))
		default:
			q.Object = rdf.IRI(fmt.Sprint("https://data.test/resource/Thing_", i*7919%n))
		}
		q.Predicate = rdf.IRI(predicate)
		if err := w.Write(q); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return document.Bytes()
}

func discard(rdf.Quad) error { return nil }

func TestErrorsOfTheStreamAndTheHandlerComeBackAsTheyAre(t *testing.T) {
	for _, syntax := range streamingSyntaxes {
		document := sample(t, syntax, 8)
		for _, strict := range []bool{false, true} {
			opts := rdf.ReadOptions{Strict: strict, Report: func(p rdf.Problem) { t.Errorf("%s: %s", syntax, p) }}
			for n := range len(document) + 1 {
				cut := io.MultiReader(bytes.NewReader(document[:n]), iotest.ErrReader(io.ErrUnexpectedEOF))
				if err := rdfio.Read(syntax, cut, opts, discard); !errors.Is(err, io.ErrUnexpectedEOF) {
					t.Fatalf("%s, failing after %q: got %v", syntax, document[:n], err)
				}
			}
			stop := &rdf.SyntaxError{Reason: "from the handler"}
			if err := rdfio.Read(syntax, bytes.NewReader(document), opts, func(rdf.Quad) error { return stop }); !errors.Is(err, stop) {
				t.Errorf("%s: got %v", syntax, err)
			}
		}
	}
}

func TestACutOffDocumentIsNeverMerelyRejected(t *testing.T) {
	for _, syntax := range streamingSyntaxes {
		document := sample(t, syntax, 16)
		for n := range len(document) {
			rejected := false
			_, err := rdftest.Parse(syntax, document[:n], rdf.ReadOptions{Report: func(p rdf.Problem) { rejected = rejected || p.Rejected() }})
			if err == nil && (rejected || syntax == rdf.RDFXML && n < len(document)-1) {
				t.Fatalf("%s: no error for %q", syntax, document[:n])
			}
		}
	}
}

func TestReadersDoNotAllocateForEachTerm(t *testing.T) {
	for _, syntax := range streamingSyntaxes {
		document := sample(t, syntax, 20_000)
		allocs := testing.AllocsPerRun(1, func() {
			if err := rdfio.Read(syntax, bytes.NewReader(document), rdf.ReadOptions{}, discard); err != nil {
				t.Fatal(err)
			}
		})
		if allocs > 200 {
			t.Errorf("%s: %v allocations", syntax, allocs)
		}
	}
}

func TestLimitsAreNamed(t *testing.T) {
	long, huge := strings.Repeat("a", 2000), strings.Repeat("a", 300_000)
	doubling := `<!ENTITY e0 "aa">`
	for i := range 60 {
		doubling += fmt.Sprintf(`<!ENTITY e%d "&e%d;&e%[2]d;">`, i+1, i)
	}
	var prefixes strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&prefixes, "PREFIX p%d: <x:>\n", i)
	}
	for i, c := range []struct {
		syntax          rdf.Syntax
		document, limit string
		kept            int
	}{
		{rdf.NTriples, sp + `"` + long + "\" .\n" + sp + "<x:o> .", "term length limit of 1000", 1},
		{rdf.NTriples, sp + `"` + huge + "\" .\n" + sp + "<x:o> .", "term length limit of 1000", 1},
		{rdf.NTriples, sp + strings.Repeat("<<( "+sp, 101) + "\n", "nesting limit of 100", 0},
		{rdf.Turtle, sp + "<" + long + "\n.", "term length limit of 1000", 0},
		{rdf.Turtle, sp + `"""` + huge, "term length limit of 1000", 0},
		{rdf.Turtle, "PREFIX : <x:" + long[:900] + "> :" + long[:900], "term length limit of 1000", 0},
		{rdf.Turtle, sp + strings.Repeat("(", 200), "nesting limit of 100", 0},
		{rdf.Turtle, sp + strings.Repeat("[ a ", 200), "nesting limit of 100", 0},
		{rdf.Turtle, strings.Repeat("<< ", 200), "nesting limit of 100", 0},
		{rdf.Turtle, prefixes.String(), "in-memory size limit of 100000", 0},
		{rdf.RDFXML, about("<p>" + long + "</p><q/>"), "term length limit of 1000", 1},
		{rdf.RDFXML, about("<p>" + huge + "</p>"), "term length limit of 1000", 0},
		{rdf.RDFXML, about(strings.Repeat("<p rdf:parseType='Resource'>", 200)), "nesting limit of 100", 0},
		{rdf.RDFXML, doctype(doubling) + about("<p>&e60;</p>"), "entity expansion limit of 5000", 0},
		{rdf.RDFXML, doctype(doubling) + about(strings.Repeat("<p>&e11;</p>", 1000)), "over 100 times as long", 0},
	} {
		var said string
		quads, err := rdftest.Parse(c.syntax, []byte(c.document), rdf.ReadOptions{
			Base: base, Limits: rdf.Limits{Nesting: 100, TermBytes: 1000, EntityBytes: 5000, TreeBytes: 100_000},
			Report: func(p rdf.Problem) { said = p.Reason },
		})
		if err != nil {
			said = err.Error()
		}
		if !strings.Contains(said, c.limit) || len(quads) != c.kept {
			t.Errorf("case %d: got %d quads and %q, want %d and %q", i, len(quads), said, c.kept, c.limit)
		}
	}
}
