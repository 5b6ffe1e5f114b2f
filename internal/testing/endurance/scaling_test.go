//go:build linux

package endurance_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A shape is a kind of input that grows along one line, and stays below the limits.
// Its text is start, n times unit as numbered does it, middle, n times closer, and end.
type shape struct {
	name, command                    string
	n                                int
	start, unit, middle, closer, end string
}

func (s shape) text(n int) string {
	return s.start + numbered(s.unit, n) + s.middle + numbered(s.closer, n) + s.end
}

var shapes = []shape{
	{name: "lines", command: "load", n: 50_000, unit: "<a:s§> <a:p> \"§\" .\n"},
	{name: "predicates", command: "load", n: 20_000, unit: "<a:s> <a:p§> <a:o> .\n"},
	{name: "graphs", command: "load", n: 20_000, unit: "<a:s> <a:p> <a:o> <a:g§> .\n"},
	{name: "repeats", command: "load", n: 100_000, unit: triple},
	{name: "rejections", command: "load", n: 5000, start: times(triple, 100), unit: triple + "<a:s§> <a:p> .\n"},
	{name: "blank chain", command: "load", n: 15_000, unit: "_:b§ <a:p> _:b¶ .\n"},
	{name: "blank twins", command: "load", n: 15_000, unit: "_:hub <a:p> _:b§ .\n"},
	{name: "a term", command: "load", n: 500_000, start: `<a:s> <a:p> "`, unit: `§\n`, end: `" .`},
	{name: "tar members", command: "load", n: 3000, unit: tarMembers("_:s <a:p> <a:o> .\n", 1)},
	{name: "WARC records", command: "load", n: 500, unit: "WARC/1.1\r\nWARC-Type: resource\r\nWARC-Target-URI: http://a.test/§\r\nWARC-Date: 2020-01-01T00:00:00Z\r\nContent-Length: 20\r\n\r\n" + triple + "\r\n\r\n"},
	{name: "Turtle on one line", command: "convert", n: 100_000, start: turtle + ":s :p 0", unit: ", §", end: "."},
	{name: "Turtle faults on one line", command: "convert", n: 10_000, start: turtle + times(triple, 100), unit: ":s :p § . :s :p ) . "},
	{name: "Turtle open quotes", command: "convert", n: 10_000, start: turtle + times(triple, 100), unit: ":s :p § .\n:s :p \"x .\n:s :p <x .\n"},
	{name: "Turtle prefixes", command: "convert", n: 30_000, unit: "@prefix p§: <a:§/> . p§:s p§:p p§:o .\n"},
	{name: "Turtle list", command: "convert", n: 50_000, start: turtle + ":s :p (", unit: " §", end: ") ."},
	{name: "dot segments", command: "convert", n: 100_000, start: "@base <http://a.test/> . <", unit: "x/", closer: "../", end: "> <p> <o> ."},
	{name: "to Turtle", command: "convert --format turtle", n: 30_000, unit: "<a:s> <http://a.test/§/p> <a:o> .\n"},
	{name: "to RDF/XML", command: "convert --format rdfxml", n: 30_000, unit: "<a:s> <http://a.test/§/p> <a:o> .\n"},
	{name: "to JSON-LD", command: "convert --format jsonld", n: 30_000, unit: "<a:s> <http://a.test/§/p> <a:o> .\n"},
	{name: "XML nodes", command: "convert", n: 30_000, start: rdfRoot, unit: `<T rdf:ID="i§"><p>§</p></T>`, end: "</rdf:RDF>"},
	{name: "XML attributes", command: "convert", n: 9000, start: rdfRoot + `<T xmlns:a="a:"`, unit: ` a:p§="x"`, end: "/></rdf:RDF>"},
	{name: "XML namespaces", command: "convert", n: 9000, start: rdfRoot + "<T", unit: ` xmlns:n§="a:§"`, middle: ">", closer: `<n§:p rdf:parseType="Literal"><b/></n§:p>`, end: "</T></rdf:RDF>"},
	{name: "XML entities", command: "convert", n: 10_000, start: "<!DOCTYPE r [", unit: `<!ENTITY e§ "§">`, middle: "]>" + rdfRoot, closer: "<T><p>&e§;</p></T>", end: "</rdf:RDF>"},
	{name: "XML literal", command: "convert", n: 30_000, start: rdfRoot + `<T><p rdf:parseType="Literal">`, unit: `<b xmlns:n§="a:">§</b>`, end: "</p></T></rdf:RDF>"},
	{name: "JSON nodes", command: "convert", n: 20_000, start: jsonRoot + `"@graph": [`, unit: `{"@id": "a:§", "p": §},`, end: "{}]}"},
	{name: "JSON keys", command: "convert", n: 20_000, start: jsonRoot, unit: `"p§": §,`, end: `"p": 0}`},
	{name: "JSON terms and contexts", command: "convert", n: 5000, start: `{"@context": {`, unit: `"t§": "a:§",`, middle: `"p": "a:p"}, "p": [`, closer: `{"@context": {"x": "a:§"}, "x": 1},`, end: "1]}"},
	{name: "JSON scoped contexts", command: "convert", n: 5000, start: `{"@context": {`, unit: `"T§": {"@id": "a:§", "@context": {"x": "a:x§"}},`, middle: `"p": "a:p"}, "p": [`, closer: `{"@type": "T§", "x": 1},`, end: "1]}"},
	{name: "JSON types", command: "convert", n: 20_000, start: jsonRoot + `"@type": [`, unit: `"T§",`, end: `"T"]}`},
	{name: "JSON documents", command: "convert", n: 10_000, unit: jsonRoot + `"p": §}` + "\n"},
	{name: "scripts", command: "convert", n: 3000, start: htmlRoot, unit: `<script type="application/ld+json">{"@context": "https://schema.org", "name": "§"}</script>`},
	{name: "Microdata", command: "convert", n: 5000, start: htmlRoot, unit: itemRoot + ` itemref="r§"></div><i id="r§" itemprop="name">§</i>`},
	{name: "Microdata names", command: "convert", n: 10_000, start: htmlRoot + itemRoot + `><i itemprop="`, unit: "p§ ", end: `">x</i>`},
	{name: "RDFa", command: "convert", n: 5000, start: htmlRoot + `<div vocab="a:" about="a:s">`, unit: `<i property="p§" inlist>§</i>`},
	{name: "RDFa prefixes", command: "convert", n: 5000, start: htmlRoot + `<div prefix="`, unit: "n§: a:§ ", middle: `">`, closer: `<i prefix="m: a:" property="n§:p">§</i>`},
	{name: "HTML attributes", command: "convert", n: 10_000, start: htmlRoot + itemRoot, unit: ` a§="x"`, end: `><i itemprop="name">x</i>`},
	{name: "unclosed HTML", command: "convert", n: 5000, start: htmlRoot + itemRoot + ">", unit: `<b id="§"><meta itemprop="name" content="§">`},
	{name: "stray end tags", command: "convert", n: 50_000, start: htmlRoot + itemRoot + `><meta itemprop="name" content="x">`, unit: "<span>", closer: "</b>"},
	{name: "HTML text in pieces", command: "convert", n: 20_000, start: htmlRoot + itemRoot + `><p itemprop="name">`, unit: "text §</x>"},
	{name: "VALUES", command: "query", n: 30_000, start: "SELECT * { ?s ?p ?o VALUES ?s {", unit: " <a:s§>", end: "} }"},
	{name: "IN", command: "query", n: 30_000, start: "SELECT * { ?s ?p ?o FILTER(?o NOT IN (", unit: "§,", end: "0)) }"},
	{name: "FROM", command: "query", n: 20_000, start: "SELECT *", unit: " FROM <a:g§> FROM NAMED <a:g§>", end: "{ ?s ?p ?o }"},
	{name: "PREFIX", command: "query", n: 30_000, unit: "PREFIX p§: <a:§> ", end: "ASK {}"},
	{name: "a star", command: "query", n: 20, start: "SELECT * {", unit: "?s <a:p> ?o§ .", end: "}"},
	{name: "a chain", command: "query", n: 20, start: "SELECT * {", unit: "?v§ <a:next> ?v¶ .", end: "} LIMIT 1"},
	{name: "OPTIONAL", command: "query", n: 150, start: "SELECT ?s { ?s <a:p> 1", unit: " OPTIONAL { ?s <a:p> ?o§ }", end: "}"},
	{name: "UNION", command: "query", n: 150, start: "SELECT * {", unit: "{ ?s <a:p> § } UNION ", end: "{} }"},
	{name: "FILTER", command: "query", n: 150, start: "SELECT * { ?s <a:p> ?o", unit: " FILTER(?o != -§)", end: "}"},
	{name: "BIND", command: "query", n: 150, start: "SELECT * { BIND(0 AS ?v0)", unit: " BIND(?v§ AS ?v¶)", end: "}"},
}

// BenchmarkTenfold reports the CPU time of an input of ten times the size, over that of the input.
// What a command takes for next to no input is left out of both.
func BenchmarkTenfold(b *testing.B) {
	queried := b.TempDir()
	confines{}.start(b, strings.NewReader(numbered("<a:s§> <a:p> § ; <a:next> <a:s¶> .\n", 2000)), "load", "-", "--data", queried).succeeds(b)
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			cost := func(n int) time.Duration {
				dir := b.TempDir()
				file := filepath.Join(dir, "input")
				if err := os.WriteFile(file, []byte(s.text(n)), 0o644); err != nil {
					b.Fatal(err)
				}
				args := append(strings.Fields(s.command), file, "--data", filepath.Join(dir, "data"))
				if s.command == "query" {
					args = []string{"query", "--file", file, "--format", "csv", "--data", queried}
				}
				p := capped.start(b, nil, args...)
				p.succeeds(b)
				return p.cpuTime()
			}
			var least, usual, tenfold []time.Duration
			for b.Loop() {
				least, usual, tenfold = append(least, cost(1)), append(usual, cost(s.n)), append(tenfold, cost(10*s.n))
			}
			median := func(d []time.Duration) float64 {
				slices.Sort(d)
				return d[len(d)/2].Seconds() * 1000
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(tenfold)-median(least), "ms")
			b.ReportMetric((median(tenfold)-median(least))/max(median(usual)-median(least), 1), "times")
		})
	}
}
