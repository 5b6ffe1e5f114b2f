package programs_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/promises"
)

// expressions call each function of recipes, with its parameters by name where it takes them so.
var expressions = []string{
	`doc.url`, `doc.media_type`, `doc.syntax`, `doc.status`, `doc.size`, `doc.digest`, `type(doc.time)`, `type(doc.timestamp)`,
	`doc.text()`, `doc.triples()`, `doc.previous`, `doc.earlier(n=2)`, `doc.ask(query="ASK { ?s ?p ?o }")`,
	`doc.select(query="SELECT ?o { ?s ?p ?o }")`, `doc.construct(query="CONSTRUCT WHERE { ?s ?p ?o }")`,
	`iri("urn:a").kind`, `iri("urn:a").value`, `blank("b").kind`, `literal(value="a", language="en").language`,
	`literal("2026-01-01", datatype="xsd:date").datatype`, `literal(1)`, `reason("grounds")`,
	`re.search(pattern="(b)c", text="abc")`, `re.match(pattern="b", text="abc")`, `re.findall(pattern="a.", text="abac")`,
	`re.split(pattern=",", text="a,b")`, `re.sub(pattern="(a)", replacement="$1$1", text="ab")`,
	`link_parts.scheme`, `link_parts.host`, `link_parts.port`, `link_parts.domain`, `link_parts.path`, `link_parts.query`,
	`link_parts.params`, `link_parts.fragment`, `url.join("http://a.test/b/c", "../d")`, `url.quote("a b")`,
	`json.decode("[1]")`, `json.encode({"a": 1})`, `math.sqrt(4)`, `len(set([1, 1]))`,
	`model(name="topic", input="text").verdict`, `model("topic", "text").explanation`,
}

const everyHook = `
keywords = ["Ada"]
keep_if = "ASK { ?s ?p ?o }"
reshape = "CONSTRUCT WHERE { ?s ?p ?o }"

def members(name, value):
    print("\n".join([name + "." + member + "\texists" for member in dir(value)]))

def visit(link):
    members("link", link)
    print("visit(link)\t" + repr([link.url, type(link.via), type(link.predicate), type(link.relation), type(link.depth)]))
    return True

def batch(doc):
    return [(iri(doc.url), iri("urn:added"), 1)]

def route(doc):
    print("route(doc)\tis called")
    return None

def filter(doc):
    for name, value in dict(doc=doc, term=iri("urn:a"), re=re, url=url, json=json, math=math).items():
        members(name, value)
    link_parts = url.parse("http://www.a.test:81/b?c=d#e")
`

func TestReleasedRecipeFunctionsAreKept(t *testing.T) {
	t.Parallel()
	recipe := everyHook
	for _, e := range expressions {
		recipe += fmt.Sprintf("    print(%q + repr(%s))\n", e+"\t", e)
	}
	s := newShell(t, map[string]string{"all.star": recipe + "    return True\n", "ada.nt": `<urn:ada> <urn:name> "Ada" .`})
	s = s.with("LODESTONE_PROXY=" + startWeb(t).proxy)
	var trial struct {
		Printed   []string
		Decisions []struct{ Operator string }
	}
	out := s.run("lodestone recipe test all.star ada.nt --document http://site.test/ada --link http://site.test/1 --model topic=http://model.test/ --json")
	check(t, json.Unmarshal([]byte(out), &trial))
	lines := strings.Split(strings.Join(trial.Printed, "\n"), "\n")
	for _, decision := range trial.Decisions {
		lines = append(lines, "operator "+decision.Operator+"\tdecides")
	}
	promises.Check(t, "recipes.txt", func([]string) []string { return lines })
}
