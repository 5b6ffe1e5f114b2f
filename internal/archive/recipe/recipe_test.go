package recipe

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/recipe/script"
	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/sparql"
)

const sample = `<http://a.test/d> <x:name> "Étna"@it .
<http://a.test/d> <x:name> "Étna"@it .
<http://a.test/d> <x:height> "3357"^^<http://www.w3.org/2001/XMLSchema#integer> .
<http://a.test/d> <x:near> _:town .
_:town <x:name> "Catania, by the volcano" .
_:town <x:near> <http://a.test/sea> .
`

func document(t *testing.T, url string) *Document {
	g := memgraph.New(url)
	for _, q := range storetest.Parse(t, sample) {
		g.Add(q)
	}
	return &Document{
		Facts: Facts{URL: url}, Text: func() (string, error) { return sample, nil },
		Graph: func() (sparql.Dataset, error) { return g, nil }, Previous: func() (*Document, error) { return nil, nil },
	}
}

func apply(t *testing.T, source string) (Result, error) {
	t.Helper()
	r, err := Compile(t.Context(), source, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer r.CloseIdle()
	return r.Apply(t.Context(), document(t, "http://a.test/d"), nil)
}

func TestFaultsAreFoundWithTheirPlace(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"def filter(doc)\n  return True":                "line 2, column 1: got newline",
		"def filter(doc):\n  return open('/x')":         "line 2, column 10: undefined: open",
		"def filter(doc):\n  return doc.txt()":          "line 2, column 14: doc has no .txt",
		"def filter(doc):\n  return doc.ask('ASK {')":   "line 2, column 18: in the query",
		"def visit(l):\n  return re.search('(', l.url)": "line 2, column 20: error parsing regexp",
		"def filter(a, b): pass":                        "line 1, column 5: filter: it must be a function of one parameter",
		"load('other.star', 'x')":                       "line 1, column 1: a recipe cannot load",
		"x = model('m', 1)":                             "line 1, column 10: only filter, batch and route",
		"keywords = ['']":                               "line 1, column 1: keywords: it must list",
		"def fliter(doc): return True":                  "it defines none of",
		"\xff":                                          "not UTF-8",
	} {
		if err := Check(t.Context(), source); !errors.As(err, new(*Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", source, err, want)
		}
	}
	if err := Check(t.Context(), "\uFEFFdef filter(doc):\r\n\treturn True\r\n"); err != nil {
		t.Errorf("with a byte order mark, tabs and CRLF: %v", err)
	}
}

func TestHelpers(t *testing.T) {
	t.Parallel()
	cases := [][2]string{
		{`re.search(r"(\d+)\"", doc.text())[1]`, "3357"},
		{`re.match("b", "ab"), re.findall("a(.)", "ab ac"), re.sub("(a)", "<$1>", "ab"), re.split(", *", "a, b")`, `None ["b", "c"] <a>b ["a", "b"]`},
		{`json.decode('{"a": [1]}')["a"], json.encode({"b": None})`, `[1] {"b":null}`},
		{`[getattr(url.parse("https://w.example.co.uk:8/p?q=a%20b#f"), n) for n in ("host", "domain", "port", "path", "params")]`, `["w.example.co.uk", "example.co.uk", "8", "/p", {"q": "a b"}]`},
		{`url.join(doc.url, "../e"), url.quote("a b/c")`, "http://a.test/e a%20b%2Fc"},
		{`doc.ask("ASK { <> <x:height> ?h FILTER(?h > 3000) }"), doc.ask("ASK { ?s ?p 7 }")`, "True False"},
		{`doc.ask("ASK { GRAPH <> { <> <x:near>+ <http://a.test/sea> } }"), doc.ask("ASK { ?s ?p <http://a.test/sea> }")`, "True True"},
		{`[(r["n"].value, r["n"].language, r["no"]) for r in doc.select("SELECT ?n ?no { <> <x:name> ?n }")]`, `[("Étna", "it", None)]`},
		{`len(doc.triples()), doc.construct("CONSTRUCT { <x:a> <x:b> ?h } { ?s <x:height> ?h }")[0][2] == literal(3357)`, "5 True"},
		{`literal("2024-01-01", datatype = "xsd:date"), literal("a", language = "en")`, `"2024-01-01"^^<http://www.w3.org/2001/XMLSchema#date> "a"@en`},
		{`doc.previous, doc.earlier(3)`, "None []"},
	}
	source := "def filter(doc):\n"
	for _, c := range cases {
		source += "  print(" + c[0] + ")\n"
	}
	result, err := apply(t, source)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		if result.Printed[i] != c[1] {
			t.Errorf("%s: got %s, want %s", c[0], result.Printed[i], c[1])
		}
	}
}

func TestFaultsOnADocument(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`def batch(doc): return [("x:a", iri("x:b"), 1)]`:                                "must be made with iri() or blank()",
		`def batch(doc): return [(iri("x:a> <x:b"), iri("x:b"), 1)]`:                     "is not an absolute IRI",
		`def batch(doc): return [(iri("x:a"), iri("x:b"))]`:                              "triple 1: want (subject, predicate, object)",
		"seen = []\ndef filter(doc): seen.append(doc.url)":                               "frozen list",
		`def filter(doc): doc.ask("ASK { SERVICE <http://127.0.0.1:1/> { ?s ?p ?o } }")`: sparql.ErrServiceNotAllowed.Error(),
	} {
		if _, err := apply(t, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestKeywords(t *testing.T) {
	t.Parallel()
	result, err := apply(t, Rules{Keywords: []string{"éTNA", "Cat", "by the volcano"}}.AppendTo(""))
	const want = `it has "éTNA" at line 1, column 29 (2 times in all); "by the volcano" at line 5, column 27`
	if err != nil || result.Decisions[0].Reason != want {
		t.Errorf("got %+v, %v", result, err)
	}
	if found := locateWords("富士山は火山です", []string{"火山"}); len(found) != 1 {
		t.Errorf("in text without spaces, found %q", found)
	}
}

func TestLimitsFailOneDocument(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		body, want string
		time       time.Duration
	}{
		"steps":            {"while True: pass", "the script took more than its limit of 100000 steps", time.Minute},
		"a long built-in":  {"return max(range(1 << 50))", "longer than its limit of 2s", 2 * time.Second},
		"gathered memory":  {`all = [str(i) * (1 << 20) for i in range(5000)]`, "limit of 32 MiB of memory", time.Minute},
		"memory in a gulp": {`return [0] * (1 << 27)`, "limit of 32 MiB of memory", time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := fmt.Sprintf("def filter(doc):\n  if doc.url.endswith('bad'):\n    %s\n  return True", c.body)
			pool, err := script.Start(t.Context(), source, script.Limits{Steps: 100_000, Time: c.time, Memory: 32 << 20})
			if err != nil {
				t.Fatal(err)
			}
			r := &Recipe{script: pool}
			defer r.CloseIdle()
			if _, err := r.Apply(t.Context(), document(t, "http://a.test/bad"), nil); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
			if result, err := r.Apply(t.Context(), document(t, "http://a.test/good"), nil); err != nil || result.Rejection != "" {
				t.Errorf("the next document: %+v, %v", result, err)
			}
		})
	}
}

func TestRequiredShapesSeeWhatWouldBeStored(t *testing.T) {
	t.Parallel()
	const shapes = `require_shapes = """@prefix sh: <http://www.w3.org/ns/shacl#> .
[] sh:targetNode <http://a.test/d> ; sh:property [ sh:path <x:name> ; sh:minCount 1 ], [ sh:path <x:kind> ; sh:minCount 1 ],
  [ sh:path <x:other> ; sh:minCount 1 ; sh:severity sh:Warning ] ."""
`
	for steps, valid := range map[string]bool{
		``: false,
		`def batch(doc): return [(iri(doc.url), iri("x:kind"), 1)]`:          true,
		`reshape = "CONSTRUCT { <> <x:kind> 1 } {}"`:                         false,
		`reshape = "CONSTRUCT { <> <x:kind> 1 ; <x:name> 'Etna' } WHERE {}"`: true,
	} {
		if _, err := apply(t, shapes+steps); valid && err != nil || !valid && !errors.Is(err, ErrInvalid) {
			t.Errorf("with %q: %v", steps, err)
		}
	}
}
