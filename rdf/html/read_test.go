package html_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html"
	"github.com/lodestone/lodestone/rdf/jsonld"
	"github.com/lodestone/lodestone/rdf/nquads"
)

const (
	base  = "http://a.test/page"
	thing = `{"@context": "https://schema.org", "@id": "s", "name": "a"}`
	named = `:s s:name "a" .`
)

func script(text string) string { return `<script type="application/ld+json">` + text + `</script>` }

func read(reader html.Reader, page io.Reader, strict bool) (quads []rdf.Quad, problems []string, err error) {
	opts := rdf.ReadOptions{Base: base, Strict: strict, Report: func(p rdf.Problem) {
		problems = append(problems, strings.TrimSpace(fmt.Sprintf("%d:%d %s", p.Line, p.Column, p.Repair)))
	}}
	err = reader.Read(context.Background(), page, opts, func(q rdf.Quad) error {
		quads = append(quads, q.Clone())
		return nil
	})
	return quads, problems, err
}

// pages holds a page, its statements in TriG, and its problems as "line:column repair".
var pages = map[string][]string{
	"CDATA in line comments":  {script("//<![CDATA[\n" + thing + "\n//]]>"), named, "1:36 script-wrapper"},
	"CDATA in block comments": {script("/* <![CDATA[ */" + thing + "/* ]]> */"), named, "1:36 script-wrapper"},
	"CDATA in both":           {script("<!--//--><![CDATA[//><!--\n" + thing + "\n//--><!]]>"), named, "1:36 script-wrapper"},
	"an HTML comment":         {script("<!-- " + thing + " -->"), named, "1:36 script-wrapper"},
	"escaped as HTML":         {script(strings.ReplaceAll(thing, `"`, "&quot;")), named, "1:36 script-entities"},
	"a bad block":             {"<p>\r\n" + script("{\r\n  \"a\": [") + script(" ") + script(thing+";"), named, "3:9", "3:157 json"},
	"a type with parameters":  {`<SCRIPT TYPE=' Application/LD+JSON;profile="x"'>` + thing + `</SCRIPT><script type="application/json">{"@id": "x", "x:y": 1}</script>`, named},
	"a graph with a name":     {script(`{"@id": "g", "@graph": [` + thing + `]}`), `:g { ` + named + ` }`},
	"a graph with none":       {script(`{"@graph": [`+thing+`]}`) + script(`{}`), named},
	"one label in two blocks": {strings.Repeat(script(`{"@id": "_:b0", "http://a.test/p": 1}`), 2) + `<p about="_:b0" property="http://a.test/p">x`, `[] :p 1 . [] :p 1 . [] :p "x" .`},
	"a base element":          {`<base href="/b/">` + script(thing), `<http://a.test/b/s> s:name "a" .`},
	"all three": {
		script(thing) + `<div itemscope itemtype="http://schema.org/Book"><b itemprop="name">b</b></div><div vocab="http://schema.org/" typeof="Film"></div>`,
		named + `[] a s:Book; s:name "b" . [] a s:Film . :page <http://www.w3.org/ns/rdfa#usesVocabulary> s: .`,
	},
	"Open Graph":            {`<link rel="stylesheet" href="a b.css"><meta property="og:title" content="a"><a role="button" href="c d">`, `:page <http://ogp.me/ns#title> "a" .`},
	"bad terms":             {"<div itemscope itemid=s itemtype=http://a.test/T lang=en_US>\n<a itemprop=p href='a b'></a><i itemprop=p>c", `:s a :T; :p <http://a.test/a%20b>, "c"@en-US .`, "2:21 iri", "1:55 language-tag"},
	"a property of no item": {`<div itemprop="main" itemscope itemtype="http://a.test/T"></div>`, `[] a :T .`},
	"an itemref cycle":      {`<p itemscope itemid=s itemtype=http://a.test/T itemref=a></p><p id=a itemprop=p itemscope itemid=t itemref=b></p><p id=b itemprop=p itemscope itemid=u itemref=a>`, `:s a :T; :p :t . :t :p :u . :u :p :t .`},
	"tags left open":        {strings.Repeat("<div>", 3000) + script(thing), named},
	"inside noscript":       {`<body><noscript><p about=s property=schema:name>a</p></noscript>`, named},
}

func TestPages(t *testing.T) {
	for name, c := range pages {
		t.Run(name, func(t *testing.T) {
			want, err := rdftest.Parse(rdf.TriG, []byte("PREFIX : <http://a.test/> PREFIX s: <http://schema.org/> "+c[1]), rdf.ReadOptions{Strict: true})
			if err != nil {
				t.Fatal(err)
			}
			got, problems, err := read(html.Reader{}, strings.NewReader(c[0]), false)
			if diff := rdftest.Diff(got, want); err != nil || diff != "" || !slices.Equal(problems, c[2:]) {
				t.Errorf("%v\n%s\nproblems %q, want %q", err, diff, problems, c[2:])
			}
		})
	}
}

func TestLinks(t *testing.T) {
	var got []html.Link
	reader := html.Reader{Link: func(l html.Link) { got = append(got, l) }}
	const page = `<base href="/b/"><link rel="Alternate  meta" type="Text/Turtle; x=y" href=" d.ttl "><meta http-equiv=refresh content="0; URL='r'">
		<a href="e?x=1&amp;y#f" rel=nofollow>e</a><a name=n></a><img src=i.png><iframe src="//c.test/"></iframe>`
	want := []html.Link{
		{URL: "http://a.test/b/d.ttl", Element: "link", Rel: "alternate meta", Type: "text/turtle"},
		{URL: "http://a.test/b/r", Element: "meta", Rel: "refresh"},
		{URL: "http://a.test/b/e?x=1&y#f", Element: "a", Rel: "nofollow", NoFollow: true},
		{URL: "http://c.test/", Element: "iframe"},
	}
	if _, _, err := read(reader, strings.NewReader(page), false); err != nil || !slices.Equal(got, want) {
		t.Errorf("%v: %+v", err, got)
	}
	got = nil
	if _, _, err := read(reader, strings.NewReader(page+`<meta name=ROBOTS content="noindex, NoFollow">`), false); err != nil || len(got) != 4 || !got[0].NoFollow {
		t.Errorf("%v: %+v", err, got)
	}
}

func TestScriptsShareTheirContexts(t *testing.T) {
	loads, uses := 0, 0
	reader := html.Reader{Scripts: jsonld.Reader{
		Loader: func(context.Context, string) (jsonld.Remote, error) {
			loads++
			return jsonld.Remote{Body: []byte(`{"@context": {"@vocab": "http://a.test/"}}`)}, nil
		},
		Used: func(jsonld.ContextUse) { uses++ },
	}}
	quads, _, err := read(reader, strings.NewReader(strings.Repeat(script(`{"@context": "c", "p": 1}`), 3)), false)
	if err != nil || len(quads) != 3 || loads != 1 || uses != 1 {
		t.Errorf("%v: %d quads, %d loads, %d uses", err, len(quads), loads, uses)
	}
}

func TestLimits(t *testing.T) {
	ignore := func(rdf.Quad) error { return nil }
	if err := html.Read(strings.NewReader(script(thing)), rdf.ReadOptions{Limits: rdf.Limits{TreeBytes: 50}}, ignore); err == nil || !strings.Contains(err.Error(), "limit of 50") {
		t.Errorf("a large page: %v", err)
	}
	page := strings.Repeat("<p itemscope itemref=a></p>", 2000) + "<div id=a>" + strings.Repeat("<br>", 2000)
	if err := html.Read(strings.NewReader(page), rdf.ReadOptions{}, ignore); err == nil || !strings.Contains(err.Error(), "itemref") {
		t.Errorf("many references: %v", err)
	}
}

// FuzzRead checks that where the input is split changes nothing, and that whatever is accepted is strict N-Quads.
func FuzzRead(f *testing.F) {
	for _, c := range pages {
		f.Add(c[0][:min(len(c[0]), 600)], uint16(11), false, false)
	}
	f.Add(`<html xmlns:a="x:" xml:base="b" prefix="b: y:"><p rel="a:p" inlist=""><i typeof="rdfa:Pattern" resource="[_:c]" rev="b:q"><time property="a:r" role="x">2020</time></i></p>
		<b property="rdfa:copy" resource="_:c"/><b property="a:s" datatype="rdf:XMLLiteral" xml:lang="en"><br/>&amp;</b></html>`, uint16(5), true, true)
	f.Fuzz(func(t *testing.T, page string, split uint16, xhtml, strict bool) {
		at := int(split) % (len(page) + 1)
		quads, _, err := read(html.Reader{XHTML: xhtml}, strings.NewReader(page), strict)
		again, _, errAgain := read(html.Reader{XHTML: xhtml}, io.MultiReader(strings.NewReader(page[:at]), strings.NewReader(page[at:])), strict)
		if a, b := fmt.Sprint(quads, err), fmt.Sprint(again, errAgain); a != b {
			t.Fatalf("whole: %s\nsplit: %s", a, b)
		}
		for _, q := range quads {
			if err := nquads.Read(strings.NewReader(q.String()), rdf.ReadOptions{Strict: true}, func(rdf.Quad) error { return nil }); err != nil {
				t.Fatalf("%v in %s", err, q)
			}
		}
	})
}
