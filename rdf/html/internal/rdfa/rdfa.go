// Package rdfa is the processing sequence of RDFa Core 1.1 (section 7.5), with
// the rules that HTML+RDFa and XHTML+RDFa add to it.
package rdfa

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html/internal/dom"
	"github.com/lodestone/lodestone/rdf/internal/lenient"
)

const ns = "http://www.w3.org/ns/rdfa#"

var (
	hasRole        = rdf.IRI(xhtmlVocabulary + "role")
	usesVocabulary = rdf.IRI(ns + "usesVocabulary")
)

// Read emits a page's RDFa. Unless strict, it skips a page with no attribute that
// only RDFa uses, since ordinary rel links would otherwise be read as statements.
func Read(page *dom.Page, emit rdf.Handler) error {
	features := detectFeatures(page.Root)
	if !features.hasRDFa && !page.Strict {
		return nil
	}
	p := &processor{Page: page, handler: emit, xhtml1: features.xhtml1, roles: features.hasVocabOrType, speaking: features.speaking}
	var held []rdf.Quad
	if features.hasCopy {
		p.handler = func(q rdf.Quad) error {
			held = append(held, q.Clone())
			return nil
		}
	}
	base, _, _ := strings.Cut(page.Base, "#")
	for n := range page.Root.ChildNodes() {
		if n.Type == html.ElementNode {
			p.element(n, scope{base: base, lists: &lists{}})
		}
	}
	if p.err != nil || !features.hasCopy {
		return p.err
	}
	return copyPatterns(held, emit)
}

// features says which parts of RDFa a page uses.
type features struct {
	hasRDFa        bool // it has RDFa, if only Open Graph's meta elements
	hasVocabOrType bool // it has a vocabulary or types of its own
	xhtml1         bool // it declares XHTML+RDFa
	hasCopy        bool // it may use rdfa:copy
	// speaking has the elements that can make a statement, and their ancestors.
	speaking map[*html.Node]bool
}

func detectFeatures(root *html.Node) (s features) {
	s.speaking = map[*html.Node]bool{}
	for n := range root.Descendants() {
		if n.Type == html.DoctypeNode && (strings.Contains(n.Data, "XHTML+RDFa") || strings.Contains(dom.Attribute(n, "public"), "XHTML+RDFa")) {
			s.xhtml1 = true
		}
		for _, a := range n.Attr {
			switch a.Key {
			case "property", "rel", "rev", "typeof", "vocab", "role":
				for up := n; up != nil && !s.speaking[up]; up = up.Parent {
					s.speaking[up] = true
				}
			}
			switch a.Key {
			case "version":
				s.xhtml1 = s.xhtml1 || strings.HasPrefix(a.Val, "XHTML+RDFa")
			case "about", "resource", "inlist":
				s.hasRDFa = true
			case "vocab", "typeof":
				s.hasRDFa, s.hasVocabOrType = true, true
			case "property":
				s.hasRDFa = s.hasRDFa || strings.Contains(a.Val, ":")
				s.hasCopy = s.hasCopy || strings.Contains(a.Val, "copy")
			case "rel", "rev":
				s.hasRDFa = s.hasRDFa || strings.Contains(a.Val, ":") && !strings.Contains(a.Val, "://")
			}
		}
	}
	return s
}

type processor struct {
	*dom.Page
	handler  rdf.Handler
	xhtml1   bool
	roles    bool
	speaking map[*html.Node]bool
	err      error
}

// A scope is the evaluation context that an element gives its children.
type scope struct {
	base, language, vocabulary string
	prefixes                   *prefixes
	subject, object            resource
	incomplete                 []incomplete
	lists                      *lists
}

// A resource may be present with no term, if its IRI was rejected.
type resource struct {
	term    rdf.Term
	present bool
}

func firstPresent(resources ...resource) resource {
	for _, r := range resources {
		if r.present {
			return r
		}
	}
	return resource{}
}

// An incomplete statement waits for a descendant to give it its other end.
type incomplete struct {
	predicate rdf.Term
	reverse   bool
	list      *list
}

type list struct {
	predicate rdf.Term
	items     []rdf.Term
}

type lists struct {
	all   []*list
	index map[string]*list
}

func (l *lists) of(predicate rdf.Term) *list {
	found := l.index[string(predicate)]
	if found == nil {
		if l.index == nil {
			l.index = map[string]*list{}
		}
		found = &list{predicate: predicate.Clone()}
		l.all, l.index[string(predicate)] = append(l.all, found), found
	}
	return found
}

func (l *list) add(item rdf.Term) { l.items = append(l.items, item.Clone()) }

func (p *processor) emit(subject, predicate, object rdf.Term) {
	if p.err == nil {
		p.err = p.handler(rdf.Quad{Subject: subject, Predicate: predicate, Object: object})
	}
}

func (p *processor) blank() resource { return resource{p.Terms.NewBlank(), true} }

// An element holds the local values of the processing sequence.
type element struct {
	*html.Node
	scope
	attributes
	parent                            *scope
	newSubject, target, typedResource resource // target is the current object resource
	link                              resource // from resource, href or src
	skip                              bool
}

func (p *processor) element(n *html.Node, parent scope) {
	defer p.Terms.Release(p.Terms.Mark())
	e := element{Node: n, scope: parent, parent: &parent, attributes: readAttributes(n)}
	p.declarations(&e)
	if e.property.set && !p.xhtml1 { // beside property, plain words in rel and rev keep their HTML meaning
		e.rel, e.rev = e.rel.withoutTerms(), e.rev.withoutTerms()
	}
	p.role(&e)
	p.establishSubject(&e)
	for _, class := range p.iris(&e, e.typeof, true) {
		p.emit(e.typedResource.term, lenient.RDFType, class)
	}
	if !e.newSubject.term.Equal(parent.subject.term) || !parent.subject.present {
		e.lists = &lists{}
	}
	waiting := p.emitRelations(&e)
	p.emitProperties(&e)
	if !e.skip {
		p.complete(&e)
		e.subject, e.object, e.incomplete = e.newSubject, firstPresent(e.target, e.newSubject), waiting
	}
	for child := n.FirstChild; child != nil && p.err == nil; child = child.NextSibling {
		if child.Type == html.ElementNode && (len(e.incomplete) > 0 || p.speaking[child]) {
			p.element(child, e.scope)
		}
	}
	if e.lists != parent.lists {
		p.closeLists(&e)
	}
}

// declarations applies what an element sets for itself and its descendants (steps 2 to 4).
func (p *processor) declarations(e *element) {
	if base, ok := dom.Lookup(e.Node, "xml:base"); ok && p.XHTML && !p.xhtml1 {
		e.base, _, _ = strings.Cut(rdf.Resolve(e.base, dom.URL(base)), "#")
	}
	if e.vocab.set {
		e.vocabulary = p.Vocabulary(dom.URL(e.vocab.text))
		if e.vocabulary != "" {
			e.vocabulary = rdf.Resolve(e.base, e.vocabulary)
			p.emit(p.IRI(e.base, ""), usesVocabulary, p.IRI("", e.vocabulary))
		}
	}
	e.prefixes = e.prefixes.with(e.Node, p.Page)
	if language, ok := dom.OwnLanguage(e.Node); ok {
		e.language = language
	}
}

// role emits the statements of Role Attribute 1.0, section 4.
func (p *processor) role(e *element) {
	roles := dom.Attribute(e.Node, "role")
	if roles == "" || !p.roles {
		return
	}
	subject := p.Terms.NewBlank()
	if id := dom.Attribute(e.Node, "id"); id != "" {
		subject = p.IRI(e.base, "#"+id)
	}
	inXHTML := &element{scope: scope{prefixes: e.prefixes, vocabulary: xhtmlVocabulary}}
	for _, role := range p.iris(inXHTML, attribute{roles, true}, false) {
		p.emit(subject, hasRole, role)
	}
}

// establishSubject finds the new subject, the current object resource and the typed resource (steps 5 and 6).
func (p *processor) establishSubject(e *element) {
	related := e.rel.set || e.rev.set
	about, link := p.resource(e, e.about), p.resource(e, e.resourceValue)
	if e.Parent.Type == html.DocumentNode && !about.present && (related || !link.present || e.property.set) {
		about = resource{p.IRI(e.base, ""), true}
	}
	// A link that no statement can use is not looked at, so that its faults are not reported.
	if url := cmp.Or(e.href, e.src); url.set && !link.present {
		link.present = true
		used := e.property.set || e.typeof.set || len(e.parent.incomplete) > 0 || e.FirstChild != nil && hasData(e.Node)
		if used || p.anyExpands(e, e.rel) || p.anyExpands(e, e.rev) {
			link.term = p.IRI(e.base, url.text)
		}
	}
	inherited := e.parent.object
	switch {
	case related:
		e.newSubject, e.target = firstPresent(about, inherited), link
		if e.typeof.set && !about.present && !link.present {
			e.target = p.blank()
		}
		e.typedResource = firstPresent(about, e.target)
	case e.property.set && !e.content.set && !e.datatype.set:
		e.newSubject = firstPresent(about, inherited)
		if e.typeof.set {
			e.typedResource = firstPresent(about, link)
			if !e.typedResource.present {
				e.typedResource = p.blank()
			}
			e.target = e.typedResource
		}
	default:
		e.newSubject = firstPresent(about, link)
		switch {
		case e.newSubject.present:
		case e.DataAtom == atom.Head || e.DataAtom == atom.Body:
			e.newSubject = inherited
		case e.typeof.set:
			e.newSubject = p.blank()
		default:
			e.newSubject, e.skip = inherited, !e.property.set
		}
		e.typedResource = e.newSubject
	}
	e.link = link
}

// hasData reports whether an element below n can make a statement.
func hasData(n *html.Node) bool {
	for d := range dom.Elements(n) {
		if slices.ContainsFunc(d.Attr, func(a html.Attribute) bool { return a.Key == "property" || a.Key == "rel" || a.Key == "rev" }) {
			return true
		}
	}
	return false
}

// emitRelations emits the statements of rel and rev, or returns those that lack an object (steps 9 and 10).
func (p *processor) emitRelations(e *element) (waiting []incomplete) {
	hanging := !e.target.present
	for _, predicate := range p.iris(e, e.rel, false) {
		switch {
		case hanging && e.inlist.set:
			waiting = append(waiting, incomplete{list: e.lists.of(predicate)})
		case hanging:
			waiting = append(waiting, incomplete{predicate: predicate})
		case e.inlist.set:
			e.lists.of(predicate).add(e.target.term)
		default:
			p.emit(e.newSubject.term, predicate, e.target.term)
		}
	}
	for _, predicate := range p.iris(e, e.rev, false) {
		if hanging {
			waiting = append(waiting, incomplete{predicate: predicate, reverse: true})
		} else {
			p.emit(e.target.term, predicate, e.newSubject.term)
		}
	}
	if hanging && (e.rel.set || e.rev.set) {
		e.target = p.blank()
	}
	return waiting
}

// emitProperties emits the statements of property (step 11).
func (p *processor) emitProperties(e *element) {
	defer p.Terms.Release(p.Terms.Mark())
	predicates := p.iris(e, e.property, false)
	if len(predicates) == 0 {
		return
	}
	value := p.value(e)
	for _, predicate := range predicates {
		if e.inlist.set {
			e.lists.of(predicate).add(value)
		} else {
			p.emit(e.newSubject.term, predicate, value)
		}
	}
}

func (p *processor) value(e *element) rdf.Term {
	text := func() string {
		if given := cmp.Or(e.content, e.datetime); given.set {
			return given.text
		}
		return p.Value(e.Node)
	}
	datatype, typed := p.expand(e, strings.Trim(e.datatype.text, dom.Space))
	typed = typed && rdf.IsAbsolute(datatype)
	switch {
	case typed && datatype == rdf.NS+"XMLLiteral":
		return p.Terms.Typed(xmlLiteral(e.Node, e.prefixes, p.Limits.TermBytes), datatype)
	case typed && datatype == rdf.NS+"HTML":
		return p.Terms.Typed(htmlLiteral(e.Node), datatype)
	case typed:
		p.SourceText = e.datatype.text
		return p.Terms.Typed(text(), datatype)
	case e.datatype.set || e.content.set:
		return p.String(text(), e.language)
	case e.datetime.set || e.DataAtom == atom.Time:
		return p.Time(text(), e.language)
	case !e.rel.set && !e.rev.set && e.link.present:
		return e.link.term
	case e.typeof.set && !e.about.set:
		return e.typedResource.term
	default:
		return p.String(text(), e.language)
	}
}

// complete gives the parent's incomplete statements their other end (step 12).
func (p *processor) complete(e *element) {
	for _, waiting := range e.parent.incomplete {
		switch {
		case waiting.list != nil:
			waiting.list.add(e.newSubject.term)
		case waiting.reverse:
			p.emit(e.newSubject.term, waiting.predicate, e.parent.subject.term)
		default:
			p.emit(e.parent.subject.term, waiting.predicate, e.newSubject.term)
		}
	}
}

// closeLists emits the lists that began on an element (step 14).
func (p *processor) closeLists(e *element) {
	for _, l := range e.lists.all {
		subject, predicate := e.newSubject.term, l.predicate
		for _, item := range l.items {
			cell := p.Terms.NewBlank()
			p.emit(subject, predicate, cell)
			p.emit(cell, lenient.RDFFirst, item)
			subject, predicate = cell, lenient.RDFRest
		}
		p.emit(subject, predicate, lenient.RDFNil)
	}
}
