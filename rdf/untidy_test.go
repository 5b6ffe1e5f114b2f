package rdf_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/rdf"
)

// An untidy is a document and what lenient reading must make of it.
type untidy struct {
	name     string
	syntax   rdf.Syntax
	document string
	want     string // in TriG, after turtleHead
	problems string // each as "line:column repair", with "rejected" for no repair
	failure  string // part of the error that ends the document
}

const (
	base       = "http://x.test/"
	turtleHead = "@prefix : <" + base + "> . @prefix xsd: <" + rdf.XSD + "> . @prefix rdf: <" + rdf.NS + "> .\n"
	xmlHead    = `<rdf:RDF xmlns:rdf="` + rdf.NS + `" xmlns="` + base + `">`
	sp         = "<x:s> <x:p> "
)

// about returns a document whose second line holds the properties of :s.
func about(properties string) string {
	return xmlHead + "<rdf:Description rdf:about='s'>\n" + properties + "\n</rdf:Description></rdf:RDF>\n"
}

func doctype(subset string) string { return "<!DOCTYPE rdf:RDF [" + subset + "]>" }

func untidyCases() []untidy { return slices.Concat(untidyLines, untidyTurtle, untidyXML) }

var untidyLines = []untidy{
	{"BOM", rdf.NTriples, "\uFEFF" + sp + `"a" .`, sp + `"a" .`, "", ""},
	{"only a BOM", rdf.NTriples, "\uFEFF", "", "", ""},
	{"raw and escaped UTF-8", rdf.NTriples, sp + "\"é\" .\n" + sp + `"\u00E9" .`, sp + `"é" .`, "", ""},
	{"any line ends", rdf.NTriples, sp + "\"a\" .\r\n" + sp + "\"b\" .\r" + sp + "1 .\n", sp + `"a", "b" .`, "3:13 rejected", ""},
	{"Latin-1", rdf.NTriples, sp + "\"é\" .\n" + sp + "\"\x93\xe9\x94\" .\n", sp + `"é", "“é”" .`, "2:14 encoding", ""},
	{"bad escape", rdf.NTriples, sp + "\"a\" .\n" + sp + "\"é\\q\" .\n" + sp + "\"c\" .\n", sp + `"a", "c" .`, "2:15 rejected", ""},
	{"bad last line", rdf.NTriples, sp + `"\q" .`, "", "1:14 rejected", ""},
	{"surrogates", rdf.NTriples, sp + `"\uD83C\uDCA1" .` + "\n" + sp + `"\uD83C" .`, sp + `"🂡" .`, "1:14 surrogate-pair, 2:14 rejected", ""},
	{"space in an IRI", rdf.NTriples, sp + "<x:a b> .", sp + "<x:a%20b> .", "1:13 iri", ""},
	{"brackets in an IRI", rdf.NTriples, sp + "<http://[::1]:80/a[1]?{b}> .", sp + "<http://[::1]:80/a%5B1%5D?%7Bb%7D> .", "1:13 iri", ""},
	{"stray signs in an IRI", rdf.NTriples, sp + `<http://h:p/5%/é%41\d#a#b> .`, sp + "<http://h%3Ap/5%25/é%41%5Cd#a%23b> .", "1:13 iri", ""},
	{"unclosed IRI", rdf.NQuads, "<x:s <x:p> <x:o> <x:g> .\n", "", "1:1 rejected", ""},
	{"relative IRIs", rdf.NQuads, sp + "<> <x:g> .\n" + sp + "<a@b.test> .\n" + sp + "<x:o> <x:g> .", "<x:g> {" + sp + "<x:o>}", "1:13 rejected, 2:13 rejected", ""},
	{"quad among triples", rdf.NTriples, sp + "<x:o> <x:g> .\n", "", "1:19 rejected", ""},
	{"locale for a tag", rdf.NTriples, sp + `"a"@en_us .`, sp + `"a"@en-US .`, "1:16 language-tag", ""},
	{"name for a tag", rdf.NTriples, sp + `"a"@français .`, sp + `"a" .`, "1:16 language-dropped", ""},
	{"long first subtag", rdf.NTriples, sp + `"a"@portuguese .`, sp + `"a"@x-portuguese .`, "1:16 language-tag", ""},
	{"long later subtag", rdf.NTriples, sp + `"a"@zh-classical .`, sp + `"a"@zh-classical .`, "", ""},
	{"untagged langString", rdf.NTriples, sp + `"a"^^<` + rdf.NS + `langString> .`, sp + `"a" .`, "1:18 untagged-langstring", ""},
	{"ill-typed literal", rdf.NTriples, sp + `"400.000"^^<` + rdf.XSD + `integer> .`, sp + `"400.000"^^xsd:integer .`, "", ""},
	{"bad labels", rdf.NTriples, "_:a:b <x:p> _:a_3Ab .\n_:a:b <x:p> _:0x-a_3Ab .", "[] <x:p> [], [] .", "1:3 blank-label, 2:3 blank-label", ""},
	{"last dot missing", rdf.NTriples, sp + "\"a\"\n\n", sp + `"a" .`, "1:16 dot", ""},
	{"inner dot missing", rdf.NTriples, sp + "\"a\"\n" + sp + "\"b\" .\n", sp + `"b" .`, "1:16 rejected", ""},
	{"Latin-1 after a missing dot", rdf.NTriples, sp + "<x:o> #\xe9\n?\n", "", "1:20 encoding, 1:19 rejected, 2:1 rejected", ""},
	{"cut in a string", rdf.NTriples, sp + "\"a\" .\n" + sp + `"The end.`, sp + `"a" .`, "", "line 2, column 22: the document ends"},
	{"cut in a datatype", rdf.NTriples, sp + `"a"^`, "", "", "cut off"},
	{"cut in a tag", rdf.NTriples, sp + `"a"@en-`, "", "", "cut off"},
	{"cut between terms", rdf.NTriples, sp, "", "", "cut off"},
}

var untidyTurtle = []untidy{
	{"BOM", rdf.Turtle, "\uFEFF" + turtleHead + ":s :p :o .", ":s :p :o .", "", ""},
	{"joined files", rdf.Turtle, turtleHead + "\uFEFF:s :p :o .", ":s :p :o .", "2:1 encoding", ""},
	{
		"lexical forms", rdf.Turtle, turtleHead + `:s :p +01, 1.50, 1E0, "+1"^^xsd:int, "1"^^xsd:boolean, "1."^^xsd:decimal, "2020-01-01T00:00:00.500Z"^^xsd:dateTime .`,
		`:s :p "+01"^^xsd:integer, "1.50"^^xsd:decimal, "1E0"^^xsd:double, "+1"^^xsd:int, "1"^^xsd:boolean, "1."^^xsd:decimal, "2020-01-01T00:00:00.500Z"^^xsd:dateTime .`, "", "",
	},
	{"labels like our own", rdf.Turtle, turtleHead + "_:anon1 :p [], _:0x-anon1 .", "_:a :p _:b, _:c .", "", ""},
	{"bad escape", rdf.Turtle, turtleHead + `:s :p "a", "\q", "c" ; :q :o .`, `:s :p "a", "c" ; :q :o .`, "2:13 rejected", ""},
	{"undeclared prefix", rdf.Turtle, turtleHead + ":s no:p 1, 2 ; :q 3 .", ":s :q 3 .", "2:4 rejected, 2:4 rejected", ""},
	{"rejected prefix", rdf.Turtle, turtleHead + "@prefix : <\\uZZ> .\n:s :p :o .", "", "2:12 rejected, 3:1 rejected", ""},
	{"bare date", rdf.Turtle, turtleHead + ":s :p 2020-01-01 ;\n  :q 1 .", ":s :q 1 .", "2:11 rejected", ""},
	{"bad object in a list", rdf.Turtle, turtleHead + ":s :p 1,\n  <a,\n  2 ; :q ? ; :r 3,\n  4 .", ":s :p 1, 2 .", "3:3 rejected, 4:10 rejected", ""},
	{"version number", rdf.Turtle, turtleHead + ":s :p 1.2.3 .\n:t :q 1 .", ":t :q 1 .", "2:10 rejected", ""},
	{"quotes in a string", rdf.Turtle, turtleHead + ":s :p [ :q \"a \"b\" c\" ;\n  :r 1 ] .", ":s :p [ :r 1 ] .", "2:16 rejected", ""},
	{"brackets in a name", rdf.Turtle, turtleHead + ":s :p :a_(b) ;\n  :q 1 .", ":s :p <a_(b)> ; :q 1 .", "2:7 prefixed-name", ""},
	{"wide characters in a fault", rdf.Turtle, turtleHead + ":s ?€€€€€€€€€€€€€€€€€€€€ . :s no:p 1 .", "", "2:4 rejected, 2:31 rejected", ""},
	{"unclosed string", rdf.Turtle, turtleHead + " :s :p \"a .\n :t :q 1 .", ":t :q 1 .", "2:8 rejected", ""},
	{"line end in a string", rdf.Turtle, turtleHead + ":s :p \"a\nb\" .\n:t :q 1 .", ":t :q 1 .", "2:7 rejected", ""},
	{"inner dot missing", rdf.Turtle, turtleHead + ":s :p 1, 2\n:t :q 3 ;\n  :r 4 .", ":s :p 1 . :t :q 3 ; :r 4 .", "3:1 rejected", ""},
	{"semicolon for a dot", rdf.Turtle, turtleHead + ":s :p 1 ;\n:t a :C ;\n  :q 2 .\n:u :r 3 .", ":s :p 1 . :u :r 3 .", "3:4 rejected", ""},
	{"Notation3 formula", rdf.Turtle, turtleHead + "{ :a :b :c . :d :e :f . } => :g .\n:s :p 1 .", ":s :p 1 .", "2:1 rejected, 2:1 rejected, 2:1 rejected, 2:27 rejected", ""},
	{"directives", rdf.Turtle, "@prefix a: <x:>\nPREFIX b: <x:> .\n@PREFIX c: <x:> .\na:s b:p c:o .", sp + "<x:o> .", "2:1 directive, 2:16 directive, 3:1 directive", ""},
	{"space in an IRI", rdf.Turtle, turtleHead + ":s :p <a b>, < http://x.test/c > .", ":s :p :a%20b, :c .", "2:7 iri, 2:14 iri", ""},
	{"last dot missing", rdf.Turtle, turtleHead + ":s :p [ :q 1 ]", ":s :p [ :q 1 ] .", "2:15 dot", ""},
	{"cut after a semicolon", rdf.Turtle, turtleHead + ":s :p 1 ;\n", ":s :p 1 .", "", "cut off"},
	{"cut in an IRI", rdf.Turtle, turtleHead + ":s :p <http://www.", "", "", "cut off"},
	{"cut in brackets", rdf.Turtle, turtleHead + ":s :p [ :q 1", "", "", "cut off"},
	{"cut in a long string", rdf.Turtle, turtleHead + ":s :p '''a .\n", "", "", "the string that starts at line 2, column 7"},
	{"cut in a graph", rdf.TriG, turtleHead + ":g { :s :p 1 .", ":g { :s :p 1 }", "", "cut off"},
	{"fault in a graph", rdf.TriG, turtleHead + ":g { :s :p ? . :s :p 1 . :s ? } :s :p 2 .", ":g { :s :p 1 } :s :p 2 .", "2:12 rejected, 2:29 rejected", ""},
	{"bad graph name", rdf.TriG, turtleHead + "no:g { :s :p 1 } :s :p 2 .", ":s :p 2 .", "2:1 rejected", ""},
	{"unclosed graph", rdf.TriG, turtleHead + ":g { :s :p 1 .\n:h { :s :p 2 }", ":g { :s :p 1 } :h { :s :p 2 }", "3:4 rejected", ""},
}

var untidyXML = []untidy{
	{"BOM and a stale encoding", rdf.RDFXML, "\uFEFF<?xml version='1.0' encoding='ISO-8859-1'?>" + about("<p>é</p>"), `:s :p "é" .`, "", ""},
	{"Latin-1", rdf.RDFXML, about("<p>\xe9</p>"), `:s :p "é" .`, "2:4 encoding", ""},
	{"late declaration", rdf.RDFXML, " <?xml version='1.0'?>" + about("<p/>"), `:s :p "" .`, "1:2 xml", ""},
	{"line ends", rdf.RDFXML, about("<p>a\r\nb\rc&#13;<![CDATA[<\r\n]]><!-- -->d</p><q xmlns:x='http://x.test/' x:r='a\r\n\tb&#10;'/>"), `:s :p "a\nb\nc\r<\nd" ; :q [ :r "a  b\n" ] .`, "", ""},
	{
		"entities", rdf.RDFXML, doctype(`<!-- ]> ' --><!ENTITY b "&a;b/"><!ENTITY a 'http://x.test/'><!ENTITY a "no"><!ENTITY c "&#38;#60;&amp;>">`) +
			about("<p rdf:resource='&b;c'/><q>&c;</q>"), `:s :p <b/c> ; :q "<&>" .`, "", "",
	},
	{"markup in an entity", rdf.RDFXML, doctype(`<!ENTITY v "1"><!ENTITY e "<p>&v;</p> <q/>">`) + about("&e;<r/>"), `:s :p "1" ; :q "" ; :r "" .`, "", ""},
	{
		"parameter entity and default", rdf.RDFXML, doctype(`<!ENTITY % d "<!ATTLIST p a (b | c) #IMPLIED xml:lang CDATA 'en'>"> %d;`) + about("<p>a</p><p xml:lang='fr'>b</p>"),
		`:s :p "a"@en, "b"@fr .`, "", "",
	},
	{"external entity", rdf.RDFXML, doctype(`<!ENTITY e SYSTEM "other.txt">`) + about("<p>&e;</p><q/>"), `:s :q "" .`, "2:4 rejected", ""},
	{"undeclared entity", rdf.RDFXML, about("<p rdf:resource='&no;a'/><q/>"), `:s :q "" .`, "2:18 rejected", ""},
	{"circular entity", rdf.RDFXML, doctype(`<!ENTITY a "&b;"><!ENTITY b "&a;">`) + about("<p>&a;</p>"), "", "", "defined through itself"},
	{"reference in pieces", rdf.RDFXML, doctype(`<!ENTITY a "&#38;"><!ENTITY b "&a;b;">`) + about("<p>&b;</p>"), "", "2:4 rejected", ""},
	{"unescaped signs", rdf.RDFXML, about("<p>a & b&nbsp;< c\x0b</p>"), `:s :p "a & b\u00A0< c\u000B" .`, "2:6 xml, 2:9 xml, 2:15 xml, 2:18 xml", ""},
	{"surrogates", rdf.RDFXML, about("<p>&#xD83C;&#xDCA1;</p><q>&#xD83C;</q>"), `:s :p "🂡" .`, "2:4 surrogate-pair, 2:27 rejected", ""},
	{"element in a typed literal", rdf.RDFXML, about("<p rdf:datatype='t'><b>a</b></p><q/>"), `:s :q "" .`, "2:21 rejected", ""},
	{"element in text", rdf.RDFXML, about("<p>a <b>b</b> c</p><q/>"), `:s :q "" .`, "2:6 rejected", ""},
	{
		"XML literal", rdf.RDFXML, about(`<p rdf:parseType='Literal' xmlns:a='x:a'><b z='"' a:y='1' c='2'><i xmlns=''/>&gt;<!--c--><?pi  d?></b></p>`),
		`:s :p '<b xmlns="http://x.test/" xmlns:a="x:a" c="2" z="&quot;" a:y="1"><i xmlns=""></i>&gt;<!--c--><?pi d?></b>'^^rdf:XMLLiteral .`, "", "",
	},
	{"language tags", rdf.RDFXML, about("<p xml:lang='en_US'>a</p><p xml:lang='Français'>b</p>"), `:s :p "a"@en-US, "b" .`, "2:22 language-tag, 2:50 language-dropped", ""},
	{"untagged langString", rdf.RDFXML, about("<p rdf:datatype='" + rdf.NS + "langString'/>"), `:s :p "" .`, "2:74 untagged-langstring", ""},
	{"tagged langString", rdf.RDFXML, about("<p rdf:datatype='" + rdf.NS + "langString' xml:lang='en'/>"), `:s :p ""@en .`, "2:88 rdfxml", ""},
	{"Latin-1 in stray text", rdf.RDFXML, about("\xe9<p/>"), `:s :p "" .`, "2:1 encoding, 2:1 rdfxml", ""},
	{"node IDs", rdf.RDFXML, about("<p rdf:nodeID='1a'/><q rdf:nodeID='a.'/><r rdf:nodeID='anon1'/><t><T/></t>"), ":s :p [] ; :q [] ; :r [] ; :t [ a :T ] .", "2:1 blank-label", ""},
	{"space in an IRI", rdf.RDFXML, about("<p rdf:resource='a b'> </p>"), ":s :p :a%20b .", "2:1 iri, 2:24 rdfxml", ""},
	{"stray text", rdf.RDFXML, about("<p>a</p>/p><q/>"), `:s :p "a" ; :q "" .`, "2:9 rdfxml", ""},
	{"undeclared prefix", rdf.RDFXML, about("<no:p>a</no:p><q/>"), `:s :q "" .`, "2:1 rejected", ""},
	{"misspelt end tag", rdf.RDFXML, about("<p>a</pp><q/>"), `:s :q "" .`, "2:5 rejected", ""},
	{"extra end tag", rdf.RDFXML, about("<p>a</p></p><q/>"), `:s :p "a" ; :q "" .`, "2:9 rejected", ""},
	{"unclosed element", rdf.RDFXML, about("<q/><p>a"), `:s :q "" .`, "3:1 rejected", ""},
	{"unclosed tags", rdf.RDFXML, about("<p <T/></p><q/ <r>a</r <t/>"), `:s :r "a" ; :t "" .`, "2:4 rejected, 2:14 rejected, 2:20 xml", ""},
	{"unclosed attribute", rdf.RDFXML, about("<p rdf:resource='a/><q rdf:resource='b'/>"), ":s :q :b .", "2:18 rejected", ""},
	{"joined files", rdf.RDFXML, about("<p/>") + about("<q/>"), `:s :p "" ; :q "" .`, "4:1 xml", ""},
	{"cut off", rdf.RDFXML, xmlHead + "<T rdf:about='s'><p>a", ":s a :T .", "", `in the middle of the element "p"`},
	{"empty", rdf.RDFXML, "", "", "", "no root element"},
	{"other XML", rdf.RDFXML, "<feed><item/></feed>", "", "", "not RDF/XML"},
}

func TestUntidyDocuments(t *testing.T) {
	for _, c := range untidyCases() {
		t.Run(string(c.syntax)+"/"+c.name, func(t *testing.T) {
			var problems []string
			got, err := rdftest.Parse(c.syntax, []byte(c.document), rdf.ReadOptions{Base: base, Report: func(p rdf.Problem) {
				t.Log(p)
				problems = append(problems, fmt.Sprintf("%d:%d %s", p.Line, p.Column, cmp.Or(p.Repair, "rejected")))
			}})
			if _, ok := errors.AsType[*rdf.SyntaxError](err); ok != (c.failure != "") || err != nil && !strings.Contains(err.Error(), c.failure) {
				t.Errorf("got the error %v, want %q", err, c.failure)
			}
			if got := strings.Join(problems, ", "); got != c.problems {
				t.Errorf("got the problems %q, want %q", got, c.problems)
			}
			want, err := rdftest.Parse(rdf.TriG, []byte(turtleHead+c.want), rdf.ReadOptions{Base: base, Strict: true})
			if err != nil {
				t.Fatal(err)
			}
			if diff := rdftest.Diff(got, want); diff != "" {
				t.Error(diff)
			}
			_, err = rdftest.Parse(c.syntax, []byte(c.document), rdf.ReadOptions{Base: base, Strict: true})
			if sound := c.problems == "" && c.failure == ""; sound != (err == nil) {
				t.Errorf("strict reading gave the error %v", err)
			}
		})
	}
}
