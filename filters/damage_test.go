package filters_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/rdf"
)

// In these documents each token that may be damaged is two or more letters, "ZZ", and more letters.
const (
	damageTurtle = `e:subZZone e:preZZa "litZZa" ;
  e:preZZb e:objZZa ,
    e:objZZb ,
    <http://v.test/objZZc> ;
  a e:ClaZZss ;
  e:preZZc ( e:itZZa e:itZZb ) ;
  e:preZZd [ e:preZZe "litZZb"@en ;
    e:preZZf "1"^^e:tyZZpe ] .
<http://v.test/subZZtwo> <http://v.test/preZZg> "litZZc" ,
    "litZZd" ;
  e:preZZh _:blaZZnk .
_:subZZthree e:preZZi 1 ;
  e:preZZj e:objZZd .
`
	damageLines = `<http://v.test/subZZa> <http://v.test/preZZa> "litZZa"@en GRAPH.
_:subZZb <http://v.test/preZZb> <http://v.test/objZZa> GRAPH.
<http://v.test/subZZc> <http://v.test/preZZc> "1"^^<http://v.test/tyZZpe> GRAPH.
<http://v.test/subZZd> <http://v.test/preZZd> _:objZZb GRAPH.
`
)

var damageDocuments = map[string]string{
	"a.nt":   strings.ReplaceAll(damageLines, "GRAPH", ""),
	"a.nq":   strings.ReplaceAll(damageLines, "GRAPH", "<http://v.test/graZZph> "),
	"a.ttl":  turtleStart + damageTurtle,
	"a.trig": turtleStart + "e:graZZph {\n" + damageTurtle + "}\nGRAPH <http://v.test/graZZtwo> { e:a e:b e:c }\n",
	"a.rdf": xmlStart + `
<rdf:Description rdf:about="http://v.test/subZZa" e:attZZr="litZZa">
  <e:p rdf:resource="http://v.test/objZZa"/>
  <e:preZZa rdf:nodeID="n"/>
  <e:q rdf:datatype="http://v.test/tyZZpe">litZZb</e:q>
  <e:r><e:ClaZZss rdf:about="http://v.test/subZZb"/></e:r>
</rdf:Description></rdf:RDF>`,
	"a.jsonld": `{"@context": {"@vocab": "http://v.test/", "link": {"@type": "@id"}},
"@id": "http://v.test/subZZa",
"@type": "ClaZZss",
"preZZa": ["litZZa",
  {"@value": "litZZb", "@type": "tyZZpe"}],
"link": "http://v.test/objZZa",
"preZZb": {"@id": "http://v.test/subZZb", "p": 1}}`,
	"a.html": script(`{"@context":"https://schema.org","@id":"http://v.test/subZZa","name":"litZZa"}`) + `
<div itemscope itemtype="http://v.test/T" itemid="http://v.test/subZZb"><a itemprop="link" href="http://v.test/objZZa"></a><p itemprop="name">litZZb</p></div>
<div about="http://v.test/subZZc"><p property="dc:title" content="litZZc"></p><a rel="dc:source" href="http://v.test/objZZb"></a></div>`,
}

var (
	damageToken = regexp.MustCompile(`([A-Za-z]+)ZZ([A-Za-z]+)`)
	blankLabel  = regexp.MustCompile(`_:\S+`)
)

// TestDamageInventsNothing holds every reader to the rule that no statement is stored which
// its source did not make. It puts each of many characters into each token of a valid document.
// Then every statement is the original's, or holds the damaged token from its start to its end.
func TestDamageInventsNothing(t *testing.T) {
	for name, document := range damageDocuments {
		read := func(text string, strict bool) *result {
			return readInput(filters.Input{Body: strings.NewReader(text), Name: name}, filters.Options{ReadOptions: rdf.ReadOptions{Strict: strict}})
		}
		original := read(document, false)
		if original.err != nil || len(original.problems) > 0 || len(original.quads) < 4 {
			t.Fatalf("%s: %+v", name, original)
		}
		for _, at := range damageToken.FindAllStringSubmatchIndex(document, -1) {
			start, end := document[at[2]:at[3]], document[at[4]:at[5]]
			whole := regexp.MustCompile(start + `Z[^Z]{0,12}Z` + end)
			for _, stray := range " \n\t\"'`‘–…\u00a0()[]{}<>|\\/,;.:!?*&%$#@^~=+" {
				damaged := document[:at[3]+1] + string(stray) + document[at[3]+1:]
				// A document that is still valid says what it says. So does HTML, which always is,
				// with a new tag or attribute, and Turtle with a new comment.
				isHTML, isComment := name == "a.html", stray == '#' && strings.HasPrefix(name, "a.t")
				if isComment || isHTML && (stray == '"' || stray == '<') || !isHTML && read(damaged, true).err == nil {
					continue
				}
				r := read(damaged, false)
				for _, quad := range r.quads {
					if r.err == nil && !isEntailed(whole.ReplaceAllString(quad, start+"ZZ"+end), original.quads) {
						t.Errorf("%s, with %q in %sZZ%s: %s", name, stray, start, end, quad)
					}
				}
			}
		}
	}
}

// isEntailed reports whether a quad is one of some others, if a blank node may stand for any node.
func isEntailed(quad string, others []string) bool {
	parts := blankLabel.Split(quad, -1)
	for i := range parts {
		parts[i] = regexp.QuoteMeta(parts[i])
	}
	return slices.Contains(others, quad) || slices.ContainsFunc(others, regexp.MustCompile("^"+strings.Join(parts, `[<_]\S+`)+"$").MatchString)
}
