package filters_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/rdf"
)

const rdfNamespaces = `xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:a="http://a.test/"`

// samples each hold triple.
var samples = map[rdf.Syntax]string{
	rdf.NTriples: triple + "\n",
	rdf.Turtle:   "@prefix a: <http://a.test/> .\na:s a:p \"café\" .\n",
	rdf.RDFXML:   `<rdf:RDF ` + rdfNamespaces + ">\n<rdf:Description rdf:about=\"http://a.test/s\"><a:p>café</a:p></rdf:Description>\n</rdf:RDF>\n",
	rdf.JSONLD:   "{\"@id\": \"http://a.test/s\",\n \"http://a.test/p\": \"café\"}\n",
	rdf.HTML:     "<!doctype html>\n<title>A page</title>\n<p about=\"http://a.test/s\" property=\"http://a.test/p\">café</p>\n",
}

func TestBytesDecideWhateverTheContentType(t *testing.T) {
	for syntax, body := range samples {
		for _, declared := range []string{"", "text/plain", "text/xml", "application/octet-stream", "text/html", "application/rdf+xml; qs=0.9", "application/ld+json", "TEXT/Turtle ;;charset", "application/n-triples"} {
			t.Run(string(syntax)+" as "+declared, func(t *testing.T) {
				r := read(body, declared)
				r.want(t, triple)
				if d := r.decision("syntax"); d.Output != string(r.Syntax) || r.Syntax != syntax && d.Input != "text/turtle" {
					t.Errorf("taken for %s: %+v", r.Syntax, d)
				}
			})
		}
	}
	if d := read(triple, "text/plain; qs=0.9").decision("syntax"); d.Input != "text/plain" || d.Output != "ntriples" {
		t.Errorf("%+v", d)
	}
}

func TestWhatIsNotRDF(t *testing.T) {
	for _, c := range []struct{ body, declared, reason string }{
		{`<?xml version="1.0"?><error><code>500</code></error>`, "text/turtle", "<error>"},
		{`<error><code>500</code></error>`, "text/turtle", "<error>"},
		{`<rss version="2.0" ` + rdfNamespaces + `><channel/></rss>`, "application/rdf+xml", "<rss>"},
		{`<svg xmlns="http://www.w3.org/2000/svg" ` + rdfNamespaces + `><metadata><rdf:RDF><a:W rdf:about=""/></rdf:RDF></metadata></svg>`, "", "<svg>"},
		{`<Ontology xmlns="http://www.w3.org/2002/07/owl#" ` + rdfNamespaces + ` ontologyIRI="x:y"></Ontology>`, "application/rdf+xml", "<Ontology>"},
		{`{"name": "plain", "http://a.test/p": {"http://a.test/q": 1}}`, "application/json", "JSON"},
		{`[1, 2, 3]`, "", "JSON"},
		{"# Title\n\nSome prose.\n\n```\n@prefix a: <http://a.test/> .\na:s a:p a:o .\n```\n", "text/plain", "text"},
		{"id,name\n1,<b>\n", "text/csv", "text"},
		{"PREFIX a: <http://a.test/>\nSELECT * WHERE { a:s a:p a:o }", "", "SPARQL"},
		{"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01", "text/turtle", "image/png"},
		{"%PDF-1.7\n", "", "application/pdf"},
		{"", "text/html", "empty"},
		{`<html><body><h1>Down for maintenance</h1></body></html>`, "text/turtle", "HTML, no data found"},
		{"Warning: something\n<html><body>Hello</body></html>", "text/turtle", "HTML, no data found"},
		{`<!doctype html><link rel="stylesheet" href="a.css"><link rel="https://api.test/" href="/api"><a rel="license" role="button" href="/l">`, "", "HTML, no data found"},
		{`<!doctype html><script>add({"@context": "https://schema.org", "@type": "Thing"})</script>`, "", "HTML, no data found"},
	} {
		if r := read(c.body, c.declared); r.err != nil || r.Outcome != filters.NotRDF || !strings.Contains(r.Reason, c.reason) || r.Quads+r.Rejected > 0 {
			t.Errorf("%q: %+v, %v", c.body, r.Summary, r.err)
		}
	}
}

func TestOutcomesOfRDF(t *testing.T) {
	for _, c := range [][2]string{{"", "text/turtle"}, {"", ""}, {"# nothing yet\n", "text/turtle"}, {"@prefix a: <http://a.test/> .", ""}, {"[]", "application/ld+json"}, {"<rdf:RDF " + rdfNamespaces + "/>", ""}} {
		read(c[0], c[1]).want(t)
	}
	for _, c := range [][2]string{{"Service unavailable.\n", "text/turtle"}, {`{"@context": "http://gone.test/", "name": "x"}`, ""}, {`<html><script type="application/ld+json">{"a": </script>`, ""}} {
		if r := read(c[0], c[1]); r.err != nil || r.Outcome != filters.Unreadable || !strings.Contains(r.Reason, "line 1") {
			t.Errorf("%q: %+v, %v", c[0], r.Summary, r.err)
		}
	}
	for syntax, body := range samples {
		var fault *rdf.SyntaxError
		start, _, _ := strings.Cut(body, "fé")
		if r := read(start, ""); syntax != rdf.HTML && (!errors.As(r.err, &fault) || r.Outcome != "") {
			t.Errorf("%s that is cut off: %+v, %v", syntax, r.Summary, r.err)
		}
	}
}

func TestRDFXMLRoots(t *testing.T) {
	longProlog := "<?xml version='1.0'?>\n<!--" + strings.Repeat("a licence <b> ", 20000) + "-->\n<!DOCTYPE r [<!ENTITY a 'x > y'>\n<!-- it's -->]>\n"
	read(longProlog+samples[rdf.RDFXML], "text/xml").want(t, triple)
	read(`<RDF xmlns="`+rdf.NS+`"/>`, "").want(t)
	read(`<a:T `+rdfNamespaces+` rdf:about="http://a.test/s"><a:p>café</a:p></a:T>`, "text/xml").want(t, triple,
		`<http://a.test/s> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <http://a.test/T> .`)
}

func numbered(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "<http://a.test/s%d> <http://a.test/p> \"value\" .\n", i)
	}
	return b.String()
}

func TestNothingIsLostToAWrongGuess(t *testing.T) {
	const n = 50000 // more than the reader looks at in one piece
	const quad = "<http://a.test/s> <http://a.test/p> \"x\" <http://a.test/g> .\n"
	head := numbered(n)
	for name, c := range map[string]struct {
		body     string
		syntax   rdf.Syntax
		quads    int64
		rejected int // the line
	}{
		"prefixes later":              {head + samples[rdf.Turtle], rdf.Turtle, n + 1, 0},
		"abbreviations later":         {head + "<http://a.test/s> a <http://a.test/T> ;\n <http://a.test/p> 1, 2 .\n" + head, rdf.Turtle, 2*n + 3, 0},
		"a long literal":              {triple + "\n<http://a.test/s> <http://a.test/p> \"\"\"\n" + strings.Repeat("line.\n", n) + "\"\"\" .\n", rdf.Turtle, 2, 0},
		"graph names later":           {head + quad, rdf.NQuads, n + 1, 0},
		"graph blocks later":          {head + "<http://a.test/g> {\n" + head + "}\n", rdf.TriG, 2 * n, 0},
		"a broken line, then quads":   {triple + "\n<http://a.test/s> <broken\n" + head + quad, rdf.NQuads, n + 2, 2},
		"one Turtle line, then quads": {triple + "\n<http://a.test/s> <http://a.test/p> 1 .\n" + head + quad, rdf.TriG, n + 3, 0},
		"a broken first line":         {"alue\" .\n" + head, rdf.NTriples, n, 1},
		"a broken line in Turtle":     {"oops .\n" + samples[rdf.Turtle], rdf.Turtle, 1, 1},
		"a late broken line":          {head + "<http://a.test/s> \"x\" .\n" + triple, rdf.NTriples, n + 1, n + 1},
		"a late broken statement":     {head + samples[rdf.Turtle] + "a:s b:p 1 .\n", rdf.Turtle, n + 1, n + 3},
		"CR line ends":                {strings.ReplaceAll(head+"broken\n"+triple, "\n", "\r"), rdf.NTriples, n + 1, n + 1},
		"CR LF line ends":             {strings.ReplaceAll(head+"broken\n"+triple, "\n", "\r\n"), rdf.NTriples, n + 1, n + 1},
		"a long comment header":       {strings.Repeat("# a comment\n", n) + samples[rdf.Turtle], rdf.Turtle, 1, 0},
		"relative IRIs":               {"<a> <b> <c> .\n<#d> <b> <e/> .\n", rdf.Turtle, 2, 0},
		"a relative IRI among quads":  {quad + "<> <http://a.test/p> \"x\" .\n" + quad, rdf.NQuads, 2, 2},
		"a blank node first":          {"[ <http://a.test/p> 1 ] .", rdf.Turtle, 1, 0},
		"a default graph block":       {"{ <http://a.test/s> <http://a.test/p> 1 }", rdf.Turtle, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var lines []int
			opts := filters.Options{ReadOptions: rdf.ReadOptions{Base: base, Report: func(p rdf.Problem) { lines = append(lines, p.Line) }}}
			sum, err := filters.Read(t.Context(), filters.Input{Body: strings.NewReader(c.body)}, opts, filters.Sink{})
			if err != nil || sum.Syntax != c.syntax || sum.Quads != c.quads || len(lines) != min(c.rejected, 1) || c.rejected > 0 && lines[0] != c.rejected {
				t.Errorf("%+v, %v, problems on lines %v", sum, err, lines)
			}
		})
	}
}

func TestBlankNodesSurviveAChangeOfReader(t *testing.T) {
	r := read("_:anon1 <http://a.test/p> _:b .\n@prefix a: <http://a.test/> .\n_:anon1 a:p _:b .\n[] a:p _:b .\n", "")
	if len(r.quads) != 3 || r.quads[0] != r.quads[1] || r.quads[0] == r.quads[2] {
		t.Errorf("%q", r.quads)
	}
}

func TestStrictAndForcedSyntax(t *testing.T) {
	strict := filters.Options{ReadOptions: rdf.ReadOptions{Strict: true}}
	readInput(filters.Input{Body: strings.NewReader(samples[rdf.Turtle])}, strict).want(t, triple)
	for name, c := range map[string]struct {
		in   filters.Input
		opts filters.Options
		line int
	}{
		"a broken line":      {filters.Input{Body: strings.NewReader(triple + "\nbroken\n" + other)}, strict, 2},
		"declared N-Triples": {filters.Input{Body: strings.NewReader(samples[rdf.Turtle]), Name: "a.nt"}, strict, 1},
		"forced":             {filters.Input{Body: strings.NewReader(triple)}, filters.Options{Syntax: rdf.JSONLD, ReadOptions: strict.ReadOptions}, 1},
	} {
		var fault *rdf.SyntaxError
		if r := readInput(c.in, c.opts); !errors.As(r.err, &fault) || fault.Line != c.line {
			t.Errorf("%s: %v", name, r.err)
		}
	}
}

func TestFoldingSchemaOrg(t *testing.T) {
	const body = `<http://a.test/s> <https://schema.org/about> <<( <https://schema.org/Book> <http://schema.org/name> "https://schema.org/x"^^<https://schema.org/URL> )>> .`
	read(body, "").want(t, body)
	r := readInput(filters.Input{Body: strings.NewReader(body)}, filters.Options{FoldSchema: true})
	r.want(t, strings.ReplaceAll(body, "<https:", "<http:"))
	if d := r.decision("fold"); !strings.HasSuffix(d.Reason, ": 3") {
		t.Errorf("%+v", d)
	}
}
