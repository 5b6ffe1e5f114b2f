package filters_test

import (
	"bytes"
	"cmp"
	"compress/flate"
	"compress/zlib"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/rdf"
)

const (
	prefixes = "@prefix e: <http://v.test/> . @prefix s: <http://schema.org/> . @prefix ss: <https://schema.org/> .\n" +
		"@prefix dcat: <http://www.w3.org/ns/dcat#> . @prefix dct: <http://purl.org/dc/terms/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .\n"
	turtleStart = "@prefix e: <http://v.test/> .\n"
	xmlStart    = `<rdf:RDF xmlns:rdf="` + rdf.NS + `" xmlns:e="http://v.test/">`
	xmlDocument = xmlStart + `<e:T rdf:about="http://v.test/a"/></rdf:RDF>`
	xmlBlank    = `<?xml version="1.0"?>` + xmlStart + `<e:T rdf:nodeID="n"/></rdf:RDF>`
)

func script(json string) string {
	return `<!doctype html><script type="application/ld+json">` + json + `</script>`
}

func schemaScript(members string) string {
	return script(`{"@context":"https://schema.org","@id":"urn:a",` + members + `}`)
}

// A webCase is a document, and what lenient reading makes of it.
type webCase struct {
	name, file, body string
	opts             filters.Options
	want             string // in TriG, after prefixes
	problems         string // the names of the repairs, and "rejected", each once and in order
}

var (
	tidy     = filters.Options{ReadOptions: rdf.ReadOptions{Tidy: true}}
	explicit = filters.Options{ReadOptions: rdf.ReadOptions{BaseIsExplicit: true}}
)

var webCases = []webCase{
	{name: "a quotation mark in a subject", body: turtleStart + "e:O‘ra e:n 1 ;\n e:m 2 .", want: "<http://v.test/O‘ra> e:n 1 ; e:m 2 .", problems: "prefixed-name"},
	{
		name: "names as DBpedia writes them", body: turtleStart + "e:A_(b) e:x/y e:C,_D, e:1–2,e:L'Isle ;\n e:area(2010) e:Inc. ;\n e:p ( e:R&B ), [ e:q e:F_(g)] .", problems: "prefixed-name",
		want: "<http://v.test/A_(b)> <http://v.test/x/y> <http://v.test/C,_D>, <http://v.test/1–2>, <http://v.test/L'Isle> ; <http://v.test/area(2010)> <http://v.test/Inc.> ;" +
			"e:p ( <http://v.test/R&B> ), [ e:q <http://v.test/F_(g)> ] .",
	},
	{name: "names that touch the next token", body: turtleStart + "e:a e:p(e:b),e:c;e:q'x',1;e:r+1;e:s[e:t e:u].", want: "e:a e:p (e:b), e:c; e:q 'x', 1; e:r +1; e:s [e:t e:u]."},
	{name: "a space in a subject", body: turtleStart + "e:O ra e:n 1 ;\n e:m 2 .\ne:b e:p 3 .", want: "e:b e:p 3 .", problems: "rejected"},
	{name: "quotes in a subject", body: turtleStart + "e:The_\"X\" e:n 1 ;\n e:m 2 .\ne:b e:p 3 .", want: "e:b e:p 3 .", problems: "rejected"},
	{name: "Notation3", file: "a.n3", body: turtleStart + "e:a = e:b ; is e:p of e:c ; has e:q 1 ; <- e:r e:d .", want: "e:a owl:sameAs e:b ; e:q 1 . e:c e:p e:a . e:d e:r e:a .", problems: "n3"},
	{name: "a value as a subject", file: "a.n3", body: turtleStart + "e:a e:p 1 ; is e:p of 2 .", want: "e:a e:p 1 .", problems: "n3 rejected"},
	{name: "N-Quads with prefixes", file: "a.nq", body: "# c\n" + turtleStart + "e:a e:p 1 .\ne:a e:p \"x\"@en e:g .", want: "e:a e:p 1 . e:g { e:a e:p 'x'@en }", problems: "directive"},
	{name: "the same with lines that end in CR", file: "a.nq", body: "@prefix e: <http://v.test/> .\re:a e:p 1 e:g .\r", want: "e:g { e:a e:p 1 }", problems: "directive"},
	{name: "the same with no name", body: turtleStart + "e:a e:p \"x y\" <urn:g> .\n", want: "<urn:g> { e:a e:p 'x y' }", problems: "directive"},
	{name: "a missing comma is no graph", file: "a.ttl", body: turtleStart + "e:a e:p e:b e:c .\ne:a e:p 1 .", want: "e:a e:p 1 .", problems: "rejected"},
	{name: "an explicit base", file: "a.nq", opts: explicit, body: "<a> <p> <o> <g> .\n", want: "<g> { <a> <p> <o> }"},
	{name: "a base by default", file: "a.nt", body: "<a> <p> <o> .\n<urn:a> <urn:p> <urn:o> .\n", want: "<urn:a> <urn:p> <urn:o> .", problems: "rejected"},

	{name: "a notice before XML", body: "<br />\n<b>Warning</b>: odd in <b>x.php</b><br />\n<?xml version=\"1.0\"?>" + xmlDocument, want: "e:a a e:T .", problems: "preamble"},
	{name: "the same in plain text", body: "PHP Deprecated: old\n" + xmlDocument, want: "e:a a e:T .", problems: "preamble"},
	{name: "a document on each line", body: "http://v.test/1\n" + xmlBlank + "\nhttp://v.test/2\n" + xmlBlank, want: "[] a e:T . [] a e:T .", problems: "preamble xml"},
	{
		name: "OAI-PMH", want: "e:a a e:T . e:b a e:T .", problems: "rdfxml",
		body: `<OAI-PMH xmlns="urn:oai"><record><metadata>` + xmlDocument + `</metadata></record><record><e:T xmlns:e="http://v.test/" xmlns:r="` + rdf.NS + `" r:about="http://v.test/b"/></record></OAI-PMH>`,
	},
	{name: "a link with text", body: xmlStart + `<rdf:Description rdf:about="urn:a"><e:p rdf:resource="urn:b">B</e:p></rdf:Description></rdf:RDF>`, want: "<urn:a> e:p <urn:b> .", problems: "rdfxml"},
	{name: "a misspelt attribute", body: xmlStart + `<e:T rdf:abuot="x"/></rdf:RDF>`, want: "[] a e:T ; <" + rdf.NS + "abuot> 'x' .", problems: "rdf-name"},

	{
		name: "decimals", body: `{"@context":{"d":{"@id":"urn:d","@type":"` + rdf.XSD + `decimal"}},"@id":"urn:a","d":[12.5,1.25e-7,0.12345678901234567890123]}`,
		want: "<urn:a> <urn:d> 12.5, 0.000000125, 0.12345678901234567890123 .",
	},
	{name: "spaces of Unicode", body: schemaScript("\u2028\"name\"\u3000:\u200b\"A\"\f"), want: "<urn:a> s:name 'A' .", problems: "json"},
	{name: "Google's copy of the context", body: script(`{"@context":"http://schema.googleapis.com/","name":"A"}`), want: "[] s:name 'A' .", problems: "context-url"},
	{name: "a class as the context", body: script(`{"@context":["https://schema.org/Recipe"],"name":"A"}`), want: "[] s:name 'A' .", problems: "context-url"},
	{name: "a namespace with no slash", body: `{"@context":{"@vocab":"https://schema.org","x":"www.schema.org/"},"name":"A","x:url":"B"}`, want: "[] ss:name 'A' ; s:url 'B' .", problems: "schema-namespace"},
	{name: "Microdata with www", body: `<div itemscope itemtype="http://www.schema.org/Thing"><b itemprop=name>A</b></div>`, want: "[] a s:Thing ; s:name 'A' .", problems: "schema-namespace"},
	{name: "RDFa with no slash", body: `<div prefix="x: http://schema.org" typeof="x:Thing"></div>`, want: "[] a s:Thing .", problems: "schema-namespace"},
	{name: "a script with no context", body: script(`[{"@type":"Dataset","name":"A"},{"@type":"Widget","a":1}]`) + script(`{"@graph":[{"@type":"Person"}]}`), want: "[] a s:Dataset ; s:name 'A' . [] a s:Person .", problems: "context-missing"},
	{
		name: "folding to https", opts: filters.Options{FoldSchema: true, FoldToHTTPS: true},
		body: "<http://schema.org.test/a> <http://www.schema.org/p> <http://schema.orgThing> .", want: "<http://schema.org.test/a> ss:p ss:Thing .",
	},

	{name: "entities", opts: tidy, body: schemaScript(`"name":"A &amp;amp; B&#39;s &copyright;","url":"http://v.test/?a&amp;b&copy=1"`), want: `<urn:a> s:name "A & B's &copyright;" ; s:url <http://v.test/?a&b&copy=1> .`, problems: "string-entities"},
	{name: "words for links", opts: tidy, body: schemaScript(`"license":["TBD","N/A","See: terms"],"image":["","a.png","/b"]`), want: `<urn:a> s:license "TBD", "N/A", "See: terms" ; s:image <a.png>, </b> .`, problems: "words-for-link"},
	{name: "blocks and code", opts: tidy, body: `<div itemscope itemtype="http://schema.org/Thing"><div itemprop=name><p>A</p>B<b>C</b><br> D<style>x</style></div></div>`, want: `[] a s:Thing ; s:name "A\nBC D" .`, problems: "element-text"},

	{name: "the user's context", opts: filters.Options{Context: []byte(`{"@context":{"@base":"http://v.test/","@vocab":"http://v.test/","id":"@id"}}`)}, body: `[{"id":"a","p":1},{"@context":{},"@id":"urn:b","p":2,"urn:q":3}]`, want: "e:a e:p 1 . <urn:b> <urn:q> 3 ."},
	{name: "a pinned context", opts: filters.Options{ContextFor: map[string][]byte{"https://schema.org": []byte(`{"@context":{"@vocab":"http://v.test/"}}`)}}, body: schemaScript(`"p":1`), want: "<urn:a> e:p 1 ."},
	{
		name: "data.json",
		body: `{"conformsTo":"https://project-open-data.cio.gov/v1.1/schema","dataset":[{"identifier":"a 1","license":"free to use","distribution":[{"downloadURL":"http://v.test/f"}]},{"identifier":"http://v.test/b","isPartOf":"a 1"}]}`,
		want: `<> a dcat:Catalog ; dct:conformsTo <https://project-open-data.cio.gov/v1.1/schema> ; dcat:dataset <#dataset/a%201>, e:b .
			<#dataset/a%201> a dcat:Dataset ; dct:identifier "a 1" ; dct:license "free to use" ; dcat:distribution [ a dcat:Distribution ; dcat:downloadURL e:f ] .
			e:b a dcat:Dataset ; dct:identifier "http://v.test/b" ; dct:isPartOf <#dataset/a%201> .`,
	},

	{name: "one member", body: tarred("x/a.ttl", "<#a> <urn:p> 1 .", "README", "Some words."), want: "<#a> <urn:p> 1 ."},
	{name: "several members", body: zipped("x/a.ttl", "<./> <urn:p> 1 .", "y z/a.ttl", "<./> <urn:p> 2 ."), want: "<doc/x/> <urn:p> 1 . <doc/y%20z/> <urn:p> 2 ."},
	{
		name: "a context later in the archive", want: "<urn:a> e:p 1 . <urn:b> e:p 2 .",
		body: tarred("x/a.json", `{"@context":"../c.json","@id":"urn:a","p":1}`, "c.json", `{"@context":["d.json"]}`, "d.json", `{"@context":{"p":"http://v.test/p"}}`, "b.json", `{"@context":"c.json","@id":"urn:b","p":2}`),
	},
}

func (c webCase) read(opts filters.Options) *result {
	return readInput(filters.Input{Body: strings.NewReader(c.body), Name: c.file}, opts)
}

func TestOrdinaryInput(t *testing.T) {
	for _, c := range webCases {
		t.Run(c.name, func(t *testing.T) {
			r := c.read(c.opts)
			got := must(rdftest.Parse(rdf.NQuads, []byte(strings.Join(r.quads, "\n")), rdf.ReadOptions{Strict: true}))
			want := must(rdftest.Parse(rdf.TriG, []byte(prefixes+c.want), rdf.ReadOptions{Base: base, Strict: true}))
			if diff := rdftest.Diff(got, want); diff != "" || r.err != nil {
				t.Errorf("%v, %s: %s", r.err, r.Reason, diff)
			}
			var problems []string
			for _, p := range r.problems {
				problems = append(problems, cmp.Or(p.Repair, "rejected"))
			}
			if got := strings.Join(slices.Compact(problems), " "); got != c.problems {
				t.Errorf("got the problems %v, want %q", r.problems, c.problems)
			}
			if plain := c.read(filters.Options{}); c.opts.Tidy && (plain.Untidy != r.Repaired || r.Untidy != 0 || slices.Equal(plain.quads, r.quads)) {
				t.Errorf("without Tidy: %+v", plain)
			}
		})
	}
}

func TestWhatOnlyLooksLikeData(t *testing.T) {
	for body, reason := range map[string]string{
		`{"@type":"Catalog","@id":"http://a.test/","dataset":[{"@type":"Dataset","title":"T"}]}`: "no JSON-LD context",
		script(`{"@type":"Widget","size":1}`):                                                    "no JSON-LD context",
		"Warning: this is an example.\n```\n" + xmlDocument + "\n```\n":                          "no RDF syntax",
	} {
		if r := read(body, ""); r.Outcome != filters.NotRDF || !strings.Contains(r.Reason, reason) || r.Quads > 0 {
			t.Errorf("%s: %+v", body, r)
		}
	}
}

func TestLineNumbersCountTheComments(t *testing.T) {
	r := read("# 1\n# 2\n"+turtleStart+"e:a e:p 1\n e:q 2 .\ne:c e:p 1 .", "")
	if len(r.problems) != 1 || r.problems[0].Line != 5 {
		t.Fatal(r.problems)
	}
	r = read("# 1\n# 2\n"+turtleStart+"e:a e:p 1\n e:q 2 ,\n 3 .\ne:c e:p 1 .", "")
	if len(r.problems) != 1 || !strings.Contains(r.problems[0].Reason, "skipped to line 6") {
		t.Fatal(r.problems)
	}
}

func inBrotli(text string) string {
	return through(text, func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) })
}

// encodings holds a body for each Content-Encoding that says how it is packed.
func encodings(text string) map[string]string {
	return map[string]string{
		"br":       inBrotli(text),
		"deflate":  through(text, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }),
		"Deflate":  through(text, func(w io.Writer) io.WriteCloser { return must(flate.NewWriter(w, 6)) }),
		"gzip, br": inBrotli(gzipped(text)),
		"br,gzip":  gzipped(inBrotli(text)),
	}
}

func readEncoded(body, encoding string, limit int64) *result {
	return readInput(filters.Input{Body: strings.NewReader(body), Encoding: encoding}, filters.Options{Unpacking: filters.UnpackLimits{Bytes: limit}})
}

func TestContentEncodings(t *testing.T) {
	for encoding, body := range encodings(triple) {
		readEncoded(body, encoding, 0).want(t, triple)
		readEncoded(triple, encoding, 0).want(t, triple) // the header has outlived the packing
	}
	for encoding, body := range encodings(strings.Repeat(triple+"\n", 5000)) {
		if r := readEncoded(body[:len(body)-3], encoding, 0); r.err == nil {
			t.Errorf("%s, cut off: %+v", encoding, r.Summary)
		}
		if r := readEncoded(body, encoding, 100_000); !errors.Is(r.err, filters.ErrLimit) {
			t.Errorf("%s, past the limit: %v", encoding, r.err)
		}
	}
}

func TestACutOffBrotliStreamIsNotTakenForText(t *testing.T) {
	const text = "<urn:a> <urn:p> \"Zoë\" .\n<urn:b> <urn:p> \"two words\" .\n"
	const stored = "\x0b\x1b\x80" + text + "\x03" // as an encoder writes what it cannot compress
	if r := readEncoded(stored, "br", 0); r.err != nil || r.Quads != 2 {
		t.Errorf("the whole stream: %+v, %v", r.Summary, r.err)
	}
	for n := 4; n < len(stored); n++ {
		if r := readEncoded(stored[:n], "br", 0); r.err == nil {
			t.Errorf("cut after %d bytes: %+v", n, r.Summary)
		}
	}
}

// FuzzEncodings checks that no body makes a decoder panic, or pass its limit.
func FuzzEncodings(f *testing.F) {
	for encoding, body := range encodings(triple) {
		f.Add([]byte(body), encoding)
	}
	f.Fuzz(func(t *testing.T, body []byte, encoding string) {
		const limit = 1 << 20
		in := filters.Input{Body: bytes.NewReader(body), Encoding: encoding}
		_ = filters.Unpack(t.Context(), in, filters.Options{Unpacking: filters.UnpackLimits{Bytes: limit}}, func(f filters.File) error {
			n, err := io.Copy(io.Discard, f.Body)
			if n > 4*max(limit, int64(len(body))) { // a byte of a legacy charset takes up to three in UTF-8
				t.Fatalf("%d bytes came out", n)
			}
			return err
		})
	})
}
