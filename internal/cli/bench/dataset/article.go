package dataset

import (
	"slices"
	"strconv"
	"time"

	"github.com/lodestone/lodestone/rdf"
)

// Terms is the namespace of the encyclopaedia's classes and properties.
const Terms = "http://terms.test/"

const rdfs = "http://www.w3.org/2000/01/rdf-schema#"

// The kinds of entity. An entity's is its number modulo kinds.
const (
	place = iota
	person
	organisation
	work
	kinds
)

// branching is the number of narrower entities that each has, in a tree that holds all.
const branching = 8

var (
	classes = [kinds][]string{
		place:        {"Place", "Settlement", "River", "Mountain", "District", "Lake"},
		person:       {"Person", "Musician", "Footballer", "Painter", "Engineer", "Judge"},
		organisation: {"Organisation", "Firm", "School", "Party", "Museum"},
		work:         {"Work", "Album", "Film", "Novel", "Opera"},
	}
	languages = []struct{ tag, article string }{{"de", "Über "}, {"pl", "Część "}, {"el", "Το "}, {"zh", "关于"}, {"pt", "São "}}
)

// An article writes what is said about one entity after another.
type article struct {
	dice
	world   *World
	subject []byte
	text    []byte
	links   []int64
	quads   int64
}

func (a *article) describe(n int64) {
	w := a.world
	a.Seed(mix(w.Seed), mix(uint64(n)))
	a.subject, a.text = a.appendEntity(a.subject[:0], n), a.text[:0]

	class := classes[n%kinds]
	a.term(rdf.NS, "type", class[0])
	a.term(rdf.NS, "type", class[1+a.popular(int64(len(class)-1))])
	a.prose(rdfs, "label", "", 2+a.below(2), "en")
	for _, language := range languages[:a.below(int64(len(languages)))] {
		a.prose(rdfs, "label", language.article, 2, language.tag)
	}
	a.prose(rdfs, "comment", "", 10+a.below(50), "en")
	a.number("pageID", n)
	a.begin(Terms, "source")
	a.text = strconv.AppendUint(append(a.text, "<http://sources.test/record/"...), a.Uint64()>>24, 36)
	a.end(">")
	a.facts(n % kinds)
	for i := range 1 + a.below(5) { // a long tail of rare properties
		a.prose(Terms, words()[1000+i*100+a.popular(100)], "", 1+i%3, "")
	}

	if n > 0 {
		a.link("broader", (n-1)/branching)
	}
	for child := n*branching + 1; child <= (n+1)*branching && child < w.Entities; child++ {
		a.link("narrower", child)
	}
	a.links = a.links[:0]
	for range 4 + a.below(13) {
		a.mention()
	}

	edit := w.lastEdit(n)
	a.Seed(a.Uint64(), mix(uint64(edit)))
	a.number("revision", int64(edit))
	a.number("length", 500+a.below(90_000))
	a.mention()
}

func (a *article) facts(kind int64) {
	switch kind {
	case place:
		a.number("population", 50+a.below(1000)*a.popular(10_000))
		a.decimal("latitude", 90)
		a.decimal("longitude", 180)
	case person:
		a.date("born")
		a.link("birthPlace", a.some(place))
		a.link("memberOf", a.some(organisation))
	case organisation:
		a.date("founded")
		a.link("seat", a.some(place))
		if a.below(2) == 0 {
			a.number("staff", 1+a.popular(100_000))
		}
	case work:
		a.date("published")
		a.link("author", a.some(person))
		a.link("setting", a.some(place))
	}
}

// some picks an entity of a kind, the first ones most often.
func (a *article) some(kind int64) int64 {
	return min(a.popular(max(a.world.Entities/kinds, 1))*kinds+kind, a.world.Entities-1)
}

// mention links to a popular entity or to any, unless that link is there.
func (a *article) mention() {
	target := a.below(a.world.Entities)
	if a.below(2) == 0 {
		target = a.popular(a.world.Entities)
	}
	if !slices.Contains(a.links, target) {
		a.links = append(a.links, target)
		a.link("mentions", target)
	}
}

func (a *article) appendEntity(dst []byte, n int64) []byte {
	return append(a.world.appendURL(append(dst, '<'), n), "#it>"...)
}

func (a *article) begin(namespace, property string) {
	a.text = append(append(a.text, a.subject...), " <"...)
	a.text = append(append(append(a.text, namespace...), property...), "> "...)
}

func (a *article) end(rest string) {
	a.text = append(append(a.text, rest...), " .\n"...)
	a.quads++
}

func (a *article) term(namespace, property, name string) {
	a.begin(namespace, property)
	a.text = append(append(a.text, "<"+Terms...), name...)
	a.end(">")
}

func (a *article) link(property string, target int64) {
	a.begin(Terms, property)
	a.text = a.appendEntity(a.text, target)
	a.end("")
}

func (a *article) prose(namespace, property, opening string, length int64, language string) {
	a.begin(namespace, property)
	a.text = append(a.appendWords(append(append(a.text, '"'), opening...), length), '"')
	if language != "" {
		a.text = append(a.text, '@')
	}
	a.end(language)
}

func (a *article) number(property string, value int64) {
	a.begin(Terms, property)
	a.text = strconv.AppendInt(append(a.text, '"'), value, 10)
	a.end(`"^^<` + rdf.XSD + "integer>")
}

func (a *article) decimal(property string, bound int64) {
	a.begin(Terms, property)
	a.text = strconv.AppendFloat(append(a.text, '"'), float64(a.below(bound*2e4)-bound*1e4)/1e4, 'f', 4, 64)
	a.end(`"^^<` + rdf.XSD + "decimal>")
}

func (a *article) date(property string) {
	const day, year = 24 * 60 * 60, 365
	a.begin(Terms, property)
	a.text = time.Unix((a.below(250*year)-200*year)*day, 0).UTC().AppendFormat(append(a.text, '"'), time.DateOnly)
	a.end(`"^^<` + rdf.XSD + "date>")
}
