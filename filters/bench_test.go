package filters_test

import (
	"strings"
	"testing"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/ntriples"
)

func discard(rdf.Quad) error { return nil }

func benchmarkRead(b *testing.B, body string) {
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		sum, err := filters.Read(b.Context(), filters.Input{Body: strings.NewReader(body)}, filters.Options{ReadOptions: rdf.ReadOptions{Base: base}}, filters.Sink{Quad: discard})
		if err != nil || sum.Quads == 0 {
			b.Fatal(sum, err)
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "docs/s")
}

// BenchmarkSmall reads documents of about 4 KB.
func BenchmarkSmall(b *testing.B) {
	turtle := "# A vocabulary\n@prefix a: <http://a.test/> .\n" + strings.Repeat("a:subject a a:Class ; a:label \"a label\"@en .\n", 90)
	page := "<!doctype html><title>A page</title><script type=application/ld+json>" + samples[rdf.JSONLD] + "</script>" + strings.Repeat("<p>Some text, and <a href=next>a link</a>.</p>\n", 85)
	for _, c := range [][2]string{{"ntriples", numbered(85)}, {"turtle", turtle}, {"turtle.gz", gzipped(turtle)}, {"html", page}} {
		b.Run(c[0], func(b *testing.B) { benchmarkRead(b, c[1]) })
	}
}

// BenchmarkDump shows what the reading path adds to the reader of N-Triples.
func BenchmarkDump(b *testing.B) {
	dump := numbered(1_000_000)
	b.Run("filters", func(b *testing.B) { benchmarkRead(b, dump) })
	b.Run("reader", func(b *testing.B) {
		b.SetBytes(int64(len(dump)))
		for b.Loop() {
			must(0, ntriples.Read(strings.NewReader(dump), rdf.ReadOptions{}, discard))
		}
	})
}
