//go:build linux

package endurance_test

import (
	"errors"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

var large = flag.Bool("large", false, "also pass the limits that take hundreds of megabytes to reach")

// capped is the kernel's cap on a process's memory. Go dies if it meets it.
var capped = confines{memory: 1536 << 20}

func (p *process) cpuTime() time.Duration {
	return p.ProcessState.UserTime() + p.ProcessState.SystemTime()
}

// logCost shows peak memory, which Linux counts from that of the test at the time of the fork.
func (p *process) logCost(t *testing.T) {
	t.Helper()
	t.Logf("%v of CPU time and %d MiB: %.150s", p.cpuTime().Round(time.Millisecond), p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10, &p.stderr)
}

func TestReadingPastALimit(t *testing.T) {
	t.Parallel()
	text := func(s string) io.Reader { return strings.NewReader(s) }
	laughs := `<!DOCTYPE r [<!ENTITY e30 "ha">` + numbered(`<!ENTITY e§ "&e¶;&e¶;&e¶;">`, 30) + `]>`
	for _, c := range []struct {
		name  string
		large bool
		input io.Reader
		says  string
		flags string
	}{
		{name: "unpacked size", says: "more than 1000000 bytes", input: forever("", gzipped(times(triple, 100), 1)), flags: "--limit unpacked-size=1MB"},
		{name: "ratio", says: "1000 times", input: text(gzipped(times(gzipped(times("#"+times(" ", 999)+"\n", 1000), 1), 10_000), 1)), flags: "--input-format ntriples"},
		{name: "members", says: "1000000 archive members", large: true, input: forever("", tarMembers("", 1))},
		{name: "layers", says: "8 layers", input: text(gzipped(triple, 9))},
		{name: "zstd window", says: "window size", input: forever("\x28\xb5\x2f\xfd\x00\xa0", "\x02\x00\x10 ")},
		{name: "nested lists", says: "nesting limit", input: forever(turtle+":s :p ", "( ")},
		{name: "nested triple terms", says: "nesting limit", large: true, input: forever("<a:s> <a:p> ", "<<( <a:s> <a:p> ")},
		{name: "nested elements", says: "nesting limit", input: forever(rdfRoot, "<T><p>")},
		{name: "nested JSON", says: "nesting limit", input: forever(jsonRoot, `"p": {`)},
		{name: "nested items", says: "nesting limit", input: text(htmlRoot + itemRoot + ` itemref="i0"></div>` + numbered(`<p id="i§" itemprop="p" itemscope itemref="i¶"></p>`, 2000))},
		{name: "a line", says: "term length limit", large: true, input: forever(triple+`<a:s> <a:p> "`, "x")},
		{name: "a Turtle term", says: "term length limit", input: forever(turtle+`:s :p """`, "x\n")},
		{name: "XML text", says: "term length limit", large: true, input: forever(rdfRoot+"<T><p>", "x")},
		{name: "an XML comment", says: "term length limit", large: true, input: forever(rdfRoot+"<!--", "x")},
		{name: "XML attributes", says: "100000 attributes", input: text(rdfRoot + "<T" + numbered(` p§=""`, 100_001) + "/></rdf:RDF>")},
		{name: "entities", says: "entity expansion limit", input: text(laughs + rdfRoot + "<T><p>&e0;</p></T></rdf:RDF>")},
		{name: "all entities", says: "entity expansion limit", input: forever(`<!DOCTYPE r [<!ENTITY e "`+times("x", 100_000)+`">]>`+rdfRoot, `<T rdf:about="a:s"><!-- --><p>&e;</p></T>`)},
		{name: "a JSON string", says: "term length limit", input: forever(jsonRoot+`"p": "`, "x")},
		{name: "JSON held at once", says: "tree size limit", large: true, input: forever(jsonRoot, `"p": 1, `)},
		{name: "a page", says: "tree size limit", large: true, input: forever(htmlRoot, "<p>text</p>")},
		{name: "open brackets", says: "in-memory size limit", large: true, input: forever(turtle+":s :p ", "[ :"+times("p", 1<<20)+" ")},
		{name: "terms of a context", says: "context overflow", large: true, input: text(`{"@context": {` + numbered(`"t§": "a:t",`, 1_200_000) + `"p": "a:p"}, "p": 1}`)},
		{name: "itemref", says: "itemref repeats", large: true, input: text(htmlRoot + times(itemRoot+` itemref="r"></div>`, 5000) + `<div id="r">` + times(`<i itemprop="p">x</i>`, 5000))},
		{name: "rdfa:copy", says: "rdfa:copy repeats", input: text(htmlRoot + `<div vocab="a:">` + times(`<p typeof="T"><link property="rdfa:copy" href="#r"></p>`, 5000) +
			`<div resource="#r" typeof="rdfa:Pattern">` + numbered(`<i property="p">§</i>`, 5000))},
	} {
		if c.large && !*large {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			p := capped.start(t, c.input, strings.Fields("convert - --strict "+c.flags)...)
			p.fails(t, c.says)
			p.logCost(t)
		})
	}
}

func TestRequestsPastALimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := capped.serve(t, w.flags("--max-upload", "100MiB")...)
	s.must(t, "PUT", "/store?graph=a:g", numbered("<a:s§> <a:p> § .\n", 1000))
	double := func(how string) string {
		return `SELECT (STRLEN(?v0) AS ?n) { BIND("` + times("x", 1000) + `" AS ?v30) ` + reversed(numbered("BIND("+how+" AS ?v§)\n", 30)) + `}`
	}
	query := func(text string) io.Reader { return strings.NewReader(text) }
	for _, c := range []struct {
		name, path string
		large      bool
		body       io.Reader
		status     int
		says       string
	}{
		{name: "nested groups", says: "200 deep", path: "/sparql", body: query("ASK " + times("{", 1e6)), status: 400},
		{name: "nested expressions", says: "200 deep", path: "/sparql", body: query("ASK { FILTER" + times("(", 1e6)), status: 400},
		{name: "nested paths", says: "200 deep", path: "/sparql", body: query("ASK { ?s " + times("(", 1e6)), status: 400},
		{name: "variables", says: "2000 variables", path: "/sparql", body: query("SELECT" + numbered(" ?v§", 5e5) + "{}"), status: 400},
		{name: "patterns", says: "5000 patterns", path: "/sparql", body: query("ASK {" + times("?s ?p ?o .", 5e5) + "}"), status: 400},
		{name: "operators", says: "5000 patterns", path: "/sparql", body: query("ASK { FILTER(1" + times("+1", 2e6) + ") }"), status: 400},
		{name: "CONCAT", says: "64 MiB", path: "/sparql", body: query(double("CONCAT(?v¶, ?v¶)")), status: 400},
		{name: "REPLACE", says: "64 MiB", path: "/sparql", large: true, body: query(double(`REPLACE(?v¶, ".+", "$0$0$0$0$0$0$0$0")`)), status: 400},
		{name: "memory", says: "temporary space", path: "/sparql?memory=16MiB", large: true, body: query("SELECT * { ?a ?p ?b . ?c ?p ?d . ?e ?p ?f } ORDER BY ?b ?d ?f"), status: 507},
		{name: "a query's size", says: "8388608 bytes", path: "/sparql", body: forever("ASK {}", " "), status: 413},
		{name: "an upload's size", says: "104857600 bytes", path: "/store?graph=a:h", body: forever(triple, "#"+times(" ", 999)+"\n"), status: 413},
		{name: "a job's size", says: "67108864 bytes", large: true, path: "/api/jobs", body: forever(`{"seeds": ["`, "x"), status: 413},
		{name: "a watch's size", says: "1048576 bytes", path: "/api/watches", body: forever(`{"query": "`, "x"), status: 413},
	} {
		if c.large && !*large {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			start := time.Now()
			_, _, err := s.send(t.Context(), http.MethodPost, c.path, c.body)
			if r := new(refusal); !errors.As(err, &r) || r.status != c.status || !regexp.MustCompile(c.says).MatchString(r.text) {
				t.Errorf("want %d and %q, got %v\n%.500s", c.status, c.says, err, &s.stderr)
			}
			t.Logf("%v: %.150v", time.Since(start).Round(time.Millisecond), err)
		})
	}
	s.must(t, "POST", "/sparql", "ASK {}")
	s.stop(t)
	s.logCost(t)
}

func reversed(lines string) (text string) {
	for line := range strings.Lines(lines) {
		text = line + text
	}
	return text
}

func TestRecipesPastALimit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, recipe, document, says string
		large                        bool
	}{
		{name: "steps", says: "20000000 steps", recipe: "for i in range(1 << 30): pass"},
		{name: "time", says: "limit of 10s", large: true, recipe: "s = 'x' * 50000000\n  for i in range(1000000): s.count('xy')"},
		{name: "memory", says: "256 MiB", recipe: "a = []\n  for i in range(100000): a.append('x' * 1000000)"},
		{name: "a leap of memory", says: "256 MiB", recipe: "return len('x' * 1000000000) > 0"},
		{name: "text", says: "32 MiB", recipe: "return 'x' in doc.text()", document: times("#"+times(" ", 1023)+"\n", 33<<10) + triple},
		{name: "statements", says: "128 MiB", large: true, recipe: "return doc.ask('ASK { ?s ?p ?o }')", document: numbered("<a:s§> <a:p> <a:o§> .\n", 1_000_000)},
		{name: "reasons", says: "100 reasons", recipe: "for i in range(1000): reason(str(i))\n  return True"},
		{name: "size", says: "1048576 bytes", recipe: "return True\n#" + times("x", 1<<20)},
	} {
		if c.large && !*large {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			recipe, document := filepath.Join(dir, "r.star"), filepath.Join(dir, "d.nt")
			if err := errors.Join(os.WriteFile(recipe, []byte("def filter(doc):\n  "+c.recipe), 0o644), os.WriteFile(document, []byte(triple+c.document), 0o644)); err != nil {
				t.Fatal(err)
			}
			p := capped.start(t, nil, "recipe", "test", recipe, document, "--data", filepath.Join(dir, "data"))
			p.fails(t, c.says)
			p.logCost(t)
		})
	}
}
