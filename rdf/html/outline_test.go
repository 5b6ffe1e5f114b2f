package html_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html"
)

// checkOutline holds the reading of a page's outline to that of its whole tree.
func checkOutline(t *testing.T, name string, page []byte) {
	t.Helper()
	read := func(reader html.Reader, withLinks bool) (quads []rdf.Quad, links []string) {
		if withLinks {
			reader.Link = func(l html.Link) { links = append(links, fmt.Sprint(l)) }
		}
		err := reader.Read(t.Context(), bytes.NewReader(page), rdf.ReadOptions{Base: "http://a.test/dir/page"}, func(q rdf.Quad) error {
			quads = append(quads, q.Clone())
			return nil
		})
		// The parser repeats a link that is not closed, and moves one that is misplaced in a table.
		slices.Sort(links)
		return quads, append(slices.Compact(links), fmt.Sprint(err))
	}
	want, wantLinks := read(html.Reader{}.WithWholeTree(), true)
	for _, withLinks := range []bool{true, false} {
		got, links := read(html.Reader{}, withLinks)
		if !rdftest.Isomorphic(got, want) {
			t.Fatalf("%s: %s", name, rdftest.Diff(got, want))
		}
		if withLinks && !slices.Equal(links, wantLinks) {
			t.Fatalf("%s: got the links %.2000q, want %.2000q", name, links, wantLinks)
		}
	}
}

// realPages returns the records of the corpus of pages, each from its first tag on.
func realPages(t testing.TB) (pages [][]byte) {
	file, err := os.Open(testenv.Shared(t, "corpus/pages.warc.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	all, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	for record := range bytes.SplitSeq(all, []byte("\r\nWARC/1.")) {
		if parts := bytes.SplitN(record, []byte("\r\n\r\n"), 3); len(parts) == 3 {
			pages = append(pages, parts[2])
		}
	}
	return pages
}

func TestOutlineOfRealPages(t *testing.T) {
	pages := realPages(t)
	if len(pages) < 100 {
		t.Fatalf("%d pages", len(pages))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i, page := range pages {
		checkOutline(t, fmt.Sprint("page ", i), page)
		if i%4 == 0 {
			checkOutline(t, fmt.Sprint("mutated page ", i), mutate(random, page))
		}
	}
}

func TestOutlineOfTheSuites(t *testing.T) {
	pages := 0
	err := filepath.WalkDir(testenv.Unpack(t, "suites/rdfa.tar.gz", "suites/microdata.tar.gz"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "html") {
			return err
		}
		page, err := os.ReadFile(path)
		pages++
		checkOutline(t, path, page)
		return err
	})
	if err != nil || pages < 600 {
		t.Fatalf("%d pages, %v", pages, err)
	}
}

// pieces are what the outline must take care over.
var pieces = strings.Split(`<html lang=de>|<html prefix="og: http://x.test/#">|<head lang=fr>|</head>|<body lang=es>|</body>|<base href=/b/>|<base href="/c/">|text|&am|p;|`+
	`<meta property="og:title" content="a&amp;b">|<META PROPERTY=og:x CONTENT=y/>|<meta name=robots content=nofollow>|<meta http-equiv=refresh content="0;url=r">|<link rel="dc:source" href=s>|`+
	`<a href="1" rel=license>|<a href=2 href=3>|<a href='4>'/>|</a>|<area href=5>|<iframe src=6>|</iframe>|<img src=7 itemprop=image>|<div lang=it>|</div>|<p>|</p>|<b class=x>|<b>|</b>|<br/>|`+
	`<script type="application/ld+json">{"@id":"urn:a","urn:p":"<b>&amp;"}</script>|<script type=application/ld+json>{"@id":"urn:b","urn:p":"&lt;"}</script>|<script>|</script>|</SCRIPT >|</scriptx>|<style>|</style>|<style/>|`+
	`<title>|</title>|<textarea>|</textarea>|<noscript>|</noscript>|<template>|</template>|<svg>|<svg/>|</svg>|<foreignObject>|<desc>|<math>|<mi>|</math>|<![CDATA[|]]>|<!--|-->|<!-->|--!>|<?x|</ |<|>|"|'|=|`+
	`<table>|<tr>|<td>|<col>|</table>|<select>|<option>|</select>|<pre>|`+"\n"+`|<!doctype html>|<div itemscope itemtype="http://schema.org/T" itemref=r>|<span itemprop=name>|</span>|<i id=r itemprop=x>|`+
	`<div typeof="foaf:Agent" role=main id=m>|<span property="dc:title">|<span rel="dc:creator">`, "|")

var tagStart = regexp.MustCompile(`<`)

// mutate puts some pieces into a page, mostly between its tags.
func mutate(random *rand.Rand, page []byte) []byte {
	for range 6 {
		at := random.IntN(len(page) + 1)
		if next := tagStart.FindIndex(page[at:]); next != nil && random.IntN(4) > 0 {
			at += next[0]
		}
		page = slices.Concat(page[:at], []byte(pieces[random.IntN(len(pieces))]), page[at:])
	}
	return page
}

func TestOutlineOfTagSoup(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		var page []byte
		for range 2 + random.IntN(14) {
			page = append(page, pieces[random.IntN(len(pieces))]...)
		}
		checkOutline(t, string(page), page)
	}
}

func FuzzOutline(f *testing.F) {
	for some := range slices.Chunk(pieces, 8) {
		f.Add([]byte(strings.Join(some, "")))
	}
	f.Fuzz(func(t *testing.T, page []byte) { checkOutline(t, "the page", page) })
}

func BenchmarkRealPages(b *testing.B) {
	pages := realPages(b)
	for name, reader := range map[string]html.Reader{"outline": {}, "links": {Link: func(html.Link) {}}, "tree": html.Reader{}.WithWholeTree()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, page := range pages {
					if err := reader.Read(b.Context(), bytes.NewReader(page), rdf.ReadOptions{Base: "http://a.test/"}, func(rdf.Quad) error { return nil }); err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(b.N*len(pages))/b.Elapsed().Seconds(), "pages/s")
		})
	}
}
