// Package microdata reads Microdata as the W3C note "Microdata to RDF" (second
// edition) says, with the note's default registry.
package microdata

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html/internal/dom"
	"github.com/lodestone/lodestone/rdf/internal/lenient"
)

// itemref lets every item walk the whole page, so the walking is bounded: by this
// many steps for each element, and a million more.
const stepsPerElement = 32

type reader struct {
	*dom.Page
	emit      rdf.Handler
	ids       map[string]*html.Node
	items     map[*html.Node]*item
	stepsLeft int
}

type item struct {
	subject rdf.Term
	open    bool // its properties are being read
}

// Read emits the statements of a page's items.
func Read(page *dom.Page, emit rdf.Handler) error {
	r := reader{Page: page, emit: emit, stepsLeft: 1 << 20}
	var top, nested []*html.Node
	for n := range dom.Elements(page.Root) {
		r.stepsLeft += stepsPerElement
		switch {
		case !isItem(n):
		case isProperty(n):
			nested = append(nested, n)
		default:
			top = append(top, n)
		}
	}
	if !page.Strict { // also read items that have an itemprop but belong to no other item
		top = append(top, nested...)
	}
	r.items = make(map[*html.Node]*item, len(top))
	for _, n := range top {
		if isProperty(n) && dom.Attribute(n, "itemtype") == "" {
			continue
		}
		if _, err := r.item(n, "", 0); err != nil {
			return err
		}
	}
	return nil
}

func isItem(n *html.Node) bool {
	_, ok := dom.Lookup(n, "itemscope")
	return ok
}

func isProperty(n *html.Node) bool {
	return dom.Attribute(n, "itemprop") != "" || dom.Attribute(n, "itemprop-reverse") != ""
}

// item emits an item's statements, the first time, and returns its subject.
func (r *reader) item(n *html.Node, vocabulary string, depth int) (rdf.Term, error) {
	if known := r.items[n]; known != nil {
		if known.open && r.Strict {
			return nil, &rdf.SyntaxError{Position: r.Locate("itemref"), Reason: "an item is its own property, through itemref"}
		}
		return known.subject, nil
	}
	if depth > r.Limits.Nesting {
		return nil, &rdf.SyntaxError{Position: r.Locate("itemref"), Reason: "items nest deeper than the nesting limit"}
	}
	it := &item{open: true}
	r.items[n] = it
	if id, ok := dom.Lookup(n, "itemid"); ok && (r.Strict || dom.URL(id) != "") {
		it.subject = r.IRI(r.Base, id)
	} else {
		it.subject = r.Terms.NewBlank()
	}
	typed := false
	for _, class := range dom.Words(dom.Attribute(n, "itemtype")) {
		if strings.HasPrefix(class, "//") && !r.Strict {
			class = rdf.Resolve(r.Base, class)
		}
		class = r.Vocabulary(class)
		if !rdf.IsAbsolute(class) {
			continue
		}
		if !typed {
			typed, vocabulary = true, vocabularyOf(class)
		}
		if err := r.emit(rdf.Quad{Subject: it.subject, Predicate: lenient.RDFType, Object: r.IRI("", class)}); err != nil {
			return nil, err
		}
	}
	properties, err := r.properties(n)
	for i := 0; i < len(properties) && err == nil; i++ {
		err = r.property(it.subject, properties[i], vocabulary, depth)
	}
	it.open = false
	return it.subject, err
}

func vocabularyOf(class string) string {
	for _, registered := range [...]string{"http://schema.org/", "https://schema.org/"} {
		if strings.HasPrefix(class, registered) {
			return registered
		}
	}
	if hcard := "http://microformats.org/profile/hcard"; strings.HasPrefix(class, hcard) {
		return hcard + "#"
	}
	if end := strings.LastIndexAny(class, "/#"); end >= 0 {
		return class[:end+1]
	}
	return class + "#"
}

// properties returns the elements that give an item its properties.
func (r *reader) properties(root *html.Node) ([]*html.Node, error) {
	var found []*html.Node
	var seen map[*html.Node]bool // only itemref can lead to an element twice
	references := dom.Words(dom.Attribute(root, "itemref"))
	if len(references) > 0 {
		seen = map[*html.Node]bool{root: true}
	}
	var visit func(*html.Node)
	visit = func(n *html.Node) {
		if n == nil || n.Type != html.ElementNode || seen[n] {
			return
		}
		r.stepsLeft--
		if seen != nil {
			seen[n] = true
		}
		if isProperty(n) {
			found = append(found, n)
		}
		for child := n.FirstChild; child != nil && !isItem(n); child = child.NextSibling {
			visit(child)
		}
	}
	for child := range root.ChildNodes() {
		visit(child)
	}
	for _, id := range references {
		visit(r.byID(id))
	}
	if r.stepsLeft < 0 {
		return nil, &rdf.SyntaxError{Position: r.Locate("itemref"), Reason: "itemref repeats the page's elements more often than the limit allows"}
	}
	return found, nil
}

func (r *reader) byID(id string) *html.Node {
	if r.ids == nil {
		r.ids = map[string]*html.Node{}
		for n := range dom.Elements(r.Root) {
			if id := dom.Attribute(n, "id"); id != "" && r.ids[id] == nil {
				r.ids[id] = n
			}
		}
	}
	return r.ids[id]
}

func (r *reader) property(subject rdf.Term, n *html.Node, vocabulary string, depth int) (err error) {
	var value rdf.Term
	if isItem(n) {
		if value, err = r.item(n, vocabulary, depth+1); err != nil {
			return err
		}
	}
	defer r.Terms.Release(r.Terms.Mark())
	if !isItem(n) {
		value = r.value(n)
	}
	for _, name := range dom.Words(dom.Attribute(n, "itemprop")) {
		predicate := r.predicate(name, vocabulary)
		err := r.emit(rdf.Quad{Subject: subject, Predicate: predicate, Object: value})
		if err == nil && (predicate.Is("http://schema.org/additionalType") || predicate.Is("https://schema.org/additionalType")) {
			err = r.emit(rdf.Quad{Subject: subject, Predicate: lenient.RDFType, Object: value})
		}
		if err != nil {
			return err
		}
	}
	for _, name := range dom.Words(dom.Attribute(n, "itemprop-reverse")) {
		if value.Kind() != rdf.KindLiteral && err == nil {
			err = r.emit(rdf.Quad{Subject: value, Predicate: r.predicate(name, vocabulary), Object: subject})
		}
	}
	return err
}

func (r *reader) predicate(name, vocabulary string) rdf.Term {
	r.SourceText = name
	switch {
	case rdf.IsAbsolute(name):
		return r.Terms.IRI(name)
	case vocabulary == "":
		return r.Terms.IRI(rdf.Resolve(r.Base, "#"+name))
	default:
		return r.Terms.IRI(vocabulary + name)
	}
}

var (
	integer = regexp.MustCompile(`^[+-]?\d+$`)
	double  = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$`)
)

func (r *reader) value(n *html.Node) rdf.Term {
	if url, ok := dom.Lookup(n, urlAttributes[n.DataAtom]); ok {
		return r.IRI(r.Base, url)
	}
	if content, ok := dom.Lookup(n, "content"); ok {
		return r.String(content, language(n))
	}
	switch {
	case n.DataAtom == atom.Meta || urlAttributes[n.DataAtom] != "":
		return r.String("", "")
	case n.DataAtom == atom.Data || n.DataAtom == atom.Meter:
		switch value := dom.Attribute(n, "value"); {
		case integer.MatchString(value):
			return r.Terms.Typed(value, rdf.XSD+"integer")
		case double.MatchString(value):
			return r.Terms.Typed(value, rdf.XSD+"double")
		default:
			return r.String(value, "")
		}
	case n.DataAtom == atom.Time:
		value, ok := dom.Lookup(n, "datetime")
		if !ok {
			value = dom.Text(n)
		}
		return r.Time(value, language(n))
	default:
		return r.String(r.Value(n), language(n))
	}
}

// urlAttributes names the attribute that holds the value of each element whose value is a URL.
var urlAttributes = map[atom.Atom]string{
	atom.A: "href", atom.Area: "href", atom.Link: "href",
	atom.Audio: "src", atom.Embed: "src", atom.Iframe: "src", atom.Img: "src", atom.Source: "src", atom.Track: "src", atom.Video: "src",
	atom.Object: "data",
}

func language(n *html.Node) string {
	for ; n != nil; n = n.Parent {
		if language, ok := dom.OwnLanguage(n); ok {
			return language
		}
	}
	return ""
}
