package jsonld_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

const base = "http://a.test/doc"

type result struct {
	quads    []rdf.Quad
	problems []rdf.Problem
	err      error
}

func readWith(reader jsonld.Reader, r io.Reader, opts rdf.ReadOptions) (got result) {
	opts.Base, opts.Report = base, func(p rdf.Problem) { got.problems = append(got.problems, p) }
	got.err = reader.Read(context.Background(), r, opts, collect(&got.quads))
	return got
}

func read(document string) result {
	return readWith(jsonld.Reader{}, iotest.OneByteReader(strings.NewReader(document)), rdf.ReadOptions{})
}

// want compares with TriG, in which ":" is the host of base, and with problems as "line:column repair".
func (r result) want(t *testing.T, trig string, problems ...string) {
	t.Helper()
	quads, err := rdftest.Parse(rdf.TriG, []byte("PREFIX : <http://a.test/> PREFIX s: <http://schema.org/> "+trig), rdf.ReadOptions{Strict: true})
	if err := errors.Join(err, r.err); err != nil {
		t.Fatal(err)
	}
	if diff := rdftest.Diff(r.quads, quads); diff != "" {
		t.Error(diff)
	}
	var got []string
	for _, p := range r.problems {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%d:%d %s", p.Line, p.Column, p.Repair)))
	}
	if !slices.Equal(got, problems) {
		t.Errorf("problems %q, want %q: %v", got, problems, r.problems)
	}
}

const start = `{"@context": {"@vocab": "http://a.test/"}, "@id": "s",` + "\n"

func TestAFaultCostsOnlyItsValue(t *testing.T) {
	for name, c := range map[string][]string{
		"raw line break":       {"\"p\": \"a\r\nb\"}", `:s :p "a\nb" .`, "2:8 json"},
		"trailing semicolon":   {`"p": 1};`, `:s :p 1 .`, "2:8 json"},
		"trailing commas":      {`"p": [1,],}`, `:s :p 1 .`, "2:9 json", "2:11 json"},
		"missing comma":        {"\"p\": 1\n\"q\": 2}", `:s :p 1; :q 2 .`, "3:1 json"},
		"comments":             {"/* a */ \"p\": 1 // b\n}", `:s :p 1 .`, "2:1 json", "2:16 json"},
		"single quotes":        {`"p": 'a "b"'}`, `:s :p 'a "b"' .`, "2:6 json"},
		"stray escapes":        {`"p": "it\'s C:\dir"}`, `:s :p "it's C:\\dir" .`, "2:9 json"},
		"quotes in a string":   {`"p": "a "b" c", "q": 2}`, `:s :q 2 .`, "2:10"},
		"one quote in one":     {"\"p\": \"5\" nail\",\n\"q\": 2}", `:s :q 2 .`, "2:10"},
		"missing value":        {`"p": , "q": [NaN, 2]}`, `:s :q 2 .`, "2:6", "2:14"},
		"bad value object":     {`"é": [{"@value": {}}, 2]}`, `:s :é 2 .`, "2:18"},
		"bad @id":              {`"p": {"@id": 7, "q": 2}}`, `:s :p [ :q 2 ] .`, "2:14"},
		"bad IRI":              {`"p": {"@id": "a b%"}}`, `:s :p <http://a.test/a%20b%25> .`, "2:6 iri"},
		"bad language":         {`"p": {"@value": "a", "@language": "en_US"}}`, `:s :p "a"@en-US .`, "2:6 language-tag"},
		"bad datatype":         {`"p": [{"@value": "a", "@type": 5}, 2]}`, `:s :p 2 .`, "2:32"},
		"space around a type":  {`"@type": " T"}`, `:s a :T .`, "2:10 iri"},
		"bad term":             {`"p": {"@context": {"q": {"@protected": "yes"}}, "q": 1, "r": 2}}`, `:s :p [ :r 2 ] .`, "2:40"},
		"unreachable context":  {`"p": {"@context": "http://gone.test/", "q": 1}, "r": 2}`, `:s :r 2 .`, "2:19"},
		"a name twice":         {`"p": 1, "p": 2, "@id": "t"}`, `:t :p 1, 2 .`},
		"big integers":         {`"p": [9007199254740993, 123456789012345678901234567890, 1.0, 1e3, 0.1]}`, `:s :p 9007199254740993, 123456789012345678901234567890, 1, 1000, 1.0E-1 .`},
		"direction":            {`"p": {"@value": "a", "@language": "ar", "@direction": "rtl"}}`, `:s :p "a"@ar--rtl .`},
		"labels never collide": {`"p": [{"@id": "_:anon1"}, {}, {"@id": "_:a b"}]}`, `:s :p [], [], [] .`},
	} {
		t.Run(name, func(t *testing.T) {
			read(start+c[0]).want(t, c[1], c[2:]...)
			strict := readWith(jsonld.Reader{}, strings.NewReader(start+c[0]), rdf.ReadOptions{Strict: true})
			if len(c) > 2 && strict.err == nil && !slices.ContainsFunc(strict.problems, rdf.Problem.Rejected) {
				t.Error("strict mode let it pass")
			}
		})
	}
}

func TestNewlineDelimited(t *testing.T) {
	const line = `{"@id": "_:b", "http://a.test/p": %d}` + "\n"
	read(fmt.Sprintf(line+`{"@id": "_:b", "http://a.te`+"\n"+line+"junk\n"+line, 1, 2, 3)).want(t, `[] :p 1 . [] :p 2 . [] :p 3 .`, "2:1", "4:1")
}

func TestCutOffDocumentFails(t *testing.T) {
	const document = start + `"p": [true, 12.5, "a\u00e9", {"q": null}]}`
	for cut := range len(document) {
		if read(document[:cut]).err == nil {
			t.Errorf("no error for %q", document[:cut])
		}
	}
}

func TestLimits(t *testing.T) {
	for reason, c := range map[string]struct {
		document string
		limits   rdf.Limits
	}{
		"nesting limit":     {strings.Repeat("[", 5000), rdf.Limits{}},
		"term length limit": {start + `"p": "` + strings.Repeat("a", 200) + `"}`, rdf.Limits{TermBytes: 100}},
		"expanded IRIs":     {`{"@context": {"@vocab": "x:` + strings.Repeat("a", 5000) + `"}` + strings.Repeat(`, "p": 1`, 100) + `}`, rdf.Limits{TreeBytes: 100000}},
		"tree size limit":   {start + `"p": [` + strings.Repeat("1, ", 200) + `1]}`, rdf.Limits{TreeBytes: 1000}},
	} {
		if err := readWith(jsonld.Reader{}, strings.NewReader(c.document), rdf.ReadOptions{Limits: c.limits}).err; err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: %v", reason, err)
		}
	}
}

func TestLongArraysAreNotHeld(t *testing.T) {
	const n = 60000
	var nodes strings.Builder
	for i := range n {
		fmt.Fprintf(&nodes, `{"@id": "s%d", "p": "%s"},`+"\n", i, strings.Repeat("x", 200))
	}
	array := "[" + nodes.String() + `{"@id": 1}]`
	const context = `"@context": {"@vocab": "http://a.test/"}`
	for name, c := range map[string]struct {
		document, graph string
		quads           int
	}{
		"context and name last": {`{"@graph": ` + array + `, "@id": "g", ` + context + `}`, "<http://a.test/g>", n},
		"one property's values": {`{` + context + `, "q": {"r": ` + array + `}}`, "", 2*n + 2},
		"the top array":         {strings.ReplaceAll(array, `"p"`, `"http://a.test/p"`), "", n},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			got := readWith(jsonld.Reader{TempDir: dir}, strings.NewReader(c.document), rdf.ReadOptions{Limits: rdf.Limits{TreeBytes: 6 << 20}})
			if got.err != nil || len(got.quads) != c.quads || got.quads[n-1].Graph.String() != c.graph || len(got.problems) != 1 || got.problems[0].Line != n+1 {
				t.Fatalf("%d quads, %v, %v", len(got.quads), got.err, got.problems)
			}
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestSchemaOrgIsBuiltIn(t *testing.T) {
	const thing = `{"@context": %s, "type": "Book", "url": "b", "name": "c", "datePublished": "2020-01-02", "brandNew": 1}`
	const want = `[] a s:Book; s:url :b; s:name "c"; s:datePublished "2020-01-02"^^s:Date; s:brandNew 1 .`
	for _, url := range []string{"http://schema.org", "https://schema.org/", "https://www.schema.org", "https://schema.org/docs/jsonldcontext.json", "http://schema.org/docs/jsonldcontext.jsonld"} {
		read(fmt.Sprintf(thing, `"`+url+`"`)).want(t, want)
	}
	read(fmt.Sprintf(thing, `"schema.org"`)).want(t, want, "1:14 context-url")
	read(fmt.Sprintf(thing, `["https://schema.org", {"@vocab": "http://a.test/"}]`)).want(t, strings.Replace(want, "s:brandNew", ":brandNew", 1))
}

// site is a loader over fixed replies.
type site map[string]jsonld.Remote

func (s site) load(_ context.Context, url string) (jsonld.Remote, error) {
	if reply, ok := s[url]; ok {
		return reply, nil
	}
	return jsonld.Remote{}, errors.New("not found")
}

func contextOf(text string) jsonld.Remote {
	return jsonld.Remote{Body: []byte(`{"@context": ` + text + `}`)}
}

func (s site) read(context string) result {
	return readWith(jsonld.Reader{Loader: s.load}, strings.NewReader(`{"@context": `+context+`, "@id": "s", "p": 1}`), rdf.ReadOptions{})
}

func TestContextBehindALinkHeader(t *testing.T) {
	web := site{
		"http://c.test/":           {URL: "http://c.test/v/", MediaType: "text/html", Body: []byte("<html>"), Links: []string{`<x>; rel=next, <c.jsonld>; title="a, b"; rel="alternate"; type="application/ld+json"`}},
		"http://c.test/v/c.jsonld": contextOf(`{"p": "http://a.test/p"}`),
	}
	var used []jsonld.ContextUse
	reader := jsonld.Reader{Loader: web.load, Used: func(c jsonld.ContextUse) { used = append(used, c) }}
	const node = `{"@context": "http://c.test/", "@id": "s", "p": 1}`
	readWith(reader, strings.NewReader("["+node+","+node+"]"), rdf.ReadOptions{}).want(t, `:s :p 1 .`)
	if len(used) != 1 || used[0].URL != "http://c.test/" || used[0].Source != "http://c.test/v/c.jsonld" || len(used[0].Digest) != len("sha256:")+64 {
		t.Errorf("%+v", used)
	}
}

func TestCacheFollowsEachLoader(t *testing.T) {
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			web := site{"http://c.test/outer": contextOf(`["https://schema.org", "inner"]`), "http://c.test/inner": contextOf(fmt.Sprintf(`{"p": "http://a.test/p%d"}`, i%2))}
			for range 50 {
				web.read(`"http://c.test/outer"`).want(t, fmt.Sprintf(`:s :p%d 1 .`, i%2))
				web.read(`{"@import": "http://c.test/inner", "p": "http://a.test/own"}`).want(t, `:s :own 1 .`)
			}
		})
	}
	all.Wait()
	site{}.read(`"http://c.test/outer"`).want(t, "", "1:14")
}

func TestLoadingIsBounded(t *testing.T) {
	site{"http://c.test/self": contextOf(`"self"`)}.read(`"http://c.test/self"`).want(t, "", "1:14")
	loads := 0
	endless := jsonld.Reader{Loader: func(_ context.Context, url string) (jsonld.Remote, error) {
		loads++
		return contextOf(`"` + url + `x"`), nil
	}}
	readWith(endless, strings.NewReader(`{"@context": "file:///nowhere/context.jsonld"}`), rdf.ReadOptions{}).want(t, "", "1:14")
	if loads != 0 {
		t.Error("the loader was asked for a file")
	}
	readWith(endless, strings.NewReader(`{"@context": "http://c.test/x"}`), rdf.ReadOptions{}).want(t, "", "1:14")
	if loads != 32 {
		t.Errorf("%d loads", loads)
	}
}

func roundTrip(t *testing.T, quads []rdf.Quad) {
	t.Helper()
	var text bytes.Buffer
	w := jsonld.NewWriter(&text)
	for _, q := range quads {
		if err := w.Write(q); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	back := readWith(jsonld.Reader{}, bytes.NewReader(text.Bytes()), rdf.ReadOptions{})
	if diff := rdftest.Diff(back.quads, quads); diff != "" || back.err != nil || len(back.problems) > 0 {
		t.Fatalf("%s %v %v\n%s", diff, back.err, back.problems, &text)
	}
}

func TestWriter(t *testing.T) {
	quads, err := rdftest.Parse(rdf.TriG, []byte(`PREFIX : <http://a.test/>
		:s :p 01, 1.50, "\u0001\"\\\n"@ar--rtl, " { }"^^<`+rdf.NS+`JSON>; a :T, [], "text"; :p (1) . :g { :s :p :o } _:g { _:g :p :o } :s :q :o .`), rdf.ReadOptions{Strict: true})
	if err != nil {
		t.Fatal(err)
	}
	for n := range len(quads) + 1 {
		roundTrip(t, quads[:n])
	}
	q := quads[0]
	q.Object = rdf.Triple(q.Subject, q.Predicate, q.Object)
	if err := jsonld.NewWriter(io.Discard).Write(q); err == nil || !strings.Contains(err.Error(), "triple term") {
		t.Errorf("a triple term: %v", err)
	}
}
