package jsonld_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// FuzzRead checks that where the input is split changes nothing, and that what is read survives the writer.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		recipe,
		start + `"p": [1e3, -0.5, true, null, 'a\u00e9\ud83d\ude00',], /* c */ "q": {"@list": [[1], {"@set": []}]}};` + "\n{}",
		`{"@context": ["http://c.test/", {"@import": "x", "@base": "b/", "@vocab": "", "@language": "en", "@direction": "rtl", "@version": 1.1}], "p": "x"}`,
		`{"@context": {"@vocab": "x:", "@protected": true, "T": {"@context": [null, {"@propagate": false, "i": "@id"}]}, "n": "@nest", "r": {"@reverse": "p"},
		"j": {"@type": "@json"}, "e": {"@id": "x:/", "@prefix": true}}, "@type": "T", "n": {"r": {"i": "e:a"}}, "j": {"b": [1.0], "a": 1}, "@included": [{"@reverse": {"p": {}}}]}`,
		`[{"@context": {"@vocab": "x:", "l": {"@container": "@language"}, "i": {"@container": "@index", "@index": "p"}, "t": {"@container": "@type"},
		"g": {"@container": ["@graph", "@id"]}}, "l": {"en": ["a"], "@none": "b"}, "i": {"k": {}}, "t": {"T": "_:a"}, "g": {"h": {"p": {"@value": 1, "@type": "x:y"}}}, "@graph": {}}]`,
	} {
		f.Add([]byte(seed), uint16(9), false)
		f.Add([]byte(seed), uint16(40), true)
	}
	f.Fuzz(func(t *testing.T, document []byte, split uint16, strict bool) {
		// Every remote context is the document itself.
		reader := jsonld.Reader{Loader: func(context.Context, string) (jsonld.Remote, error) { return jsonld.Remote{Body: document}, nil }}
		opts, at := rdf.ReadOptions{Strict: strict}, int(split)%(len(document)+1)
		whole := readWith(reader, bytes.NewReader(document), opts)
		parts := readWith(reader, io.MultiReader(bytes.NewReader(document[:at]), bytes.NewReader(document[at:])), opts)
		if a, b := fmt.Sprint(whole.quads, whole.err), fmt.Sprint(parts.quads, parts.err); a != b {
			t.Fatalf("whole: %s\nsplit: %s", a, b)
		}
		roundTrip(t, whole.quads[:min(len(whole.quads), 60)])
	})
}

const recipe = `{
  "@context": "https://schema.org",
  "@type": "Recipe",
  "name": "Barley soup",
  "url": "https://kitchen.test/recipes/barley-soup",
  "datePublished": "2024-03-09",
  "author": {"@type": "Person", "name": "The kitchen"},
  "recipeIngredient": ["200 g pearl barley", "2 carrots", "1 leek"],
  "aggregateRating": {"@type": "AggregateRating", "ratingValue": 4.5, "ratingCount": 18}
}`

// BenchmarkSchemaOrg reads a small document (400 bytes, 14 statements) with the built-in context.
func BenchmarkSchemaOrg(b *testing.B) {
	b.ReportAllocs()
	quads := 0
	for b.Loop() {
		if err := jsonld.Read(strings.NewReader(recipe), rdf.ReadOptions{Base: base}, func(rdf.Quad) error { quads++; return nil }); err != nil {
			b.Fatal(err)
		}
	}
	if quads != 14*b.N {
		b.Fatalf("%d statements in %d documents", quads, b.N)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "docs/s")
}
