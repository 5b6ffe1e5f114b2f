// Package rdfa is the processing sequence of RDFa Core 1.1 (section 7.5), with
// the rules that HTML+RDFa and XHTML+RDFa add to it.
package rdfa

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html/internal/dom"
)

const ns = "http://www.w3.org/ns/rdfa#"

var (
	rdfType        = rdf.IRI(rdf.NS + "type")
	rdfFirst       = rdf.IRI(rdf.NS + "first")
	rdfRest        = rdf.IRI(rdf.NS + "rest")
	rdfNil         = rdf.IRI(rdf.NS + "nil")
	hasRole        = rdf.IRI(xhtmlVocabulary + "role")
	usesVocabulary = rdf.IRI(ns + "usesVocabulary")
)

// Read emits a page's RDFa. Unless strict, it leaves alone a page that shows no
// sign of meaning any, whose ordinary links would pass for statements.
func Read(page *dom.Page, emit rdf.Handler) error {
	signs := survey(page.Root)
	if !signs.meant && !page.Strict {
		return nil
	}
	p := &processor{Page: page, handler: emit, xhtml1: signs.xhtml1, roles: signs.describes}
	var held []rdf.Quad
	if signs.copies {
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
	if p.err != nil || !signs.copies {
		return p.err
	}
	return copyPatterns(held, emit)
}

// signs are what a first look at a page shows.
type signs struct {
	meant     bool // it has RDFa, if only Open Graph's meta elements
	describes bool // it has a vocabulary or types of its own
	xhtml1    bool
	copies    bool
}

func survey(root *html.Node) (s signs) {
	for n := range root.Descendants() {
		if n.Type == html.DoctypeNode && (strings.Contains(n.Data, "XHTML+RDFa") || strings.Contains(dom.Attribute(n, "public"), "XHTML+RDFa")) {
			s.xhtml1 = true
		}
		for _, a := range n.Attr {
			switch a.Key {
			case "version":
				s.xhtml1 = s.xhtml1 || strings.HasPrefix(a.Val, "XHTML+RDFa")
			case "about", "resource", "inlist":
				s.meant = true
			case "vocab", "typeof":
				s.meant, s.describes = true, true
			case "property":
				s.meant = s.meant || strings.Contains(a.Val, ":")
				s.copies = s.copies || strings.Contains(a.Val, "copy")
			case "rel", "rev":
				s.meant = s.meant || strings.Contains(a.Val, ":") && !strings.Contains(a.Val, "://")
			}
		}
	}
	return s
}

type processor struct {
	*dom.Page
	handler rdf.Handler
	xhtml1  bool
	roles   bool
	err     error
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

func first(resources ...resource) resource {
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
	parent                   *scope
	newSubject, target, kind resource // kind is the typed resource
	link                     resource // from resource, href or src
	skip                     bool
}

func (p *processor) element(n *html.Node, parent scope) {
	defer p.Terms.Release(p.Terms.Mark())
	e := element{Node: n, scope: parent, parent: &parent, attributes: readAttributes(n)}
	p.declarations(&e)
	if e.property.set && !p.xhtml1 { // beside property, plain words in rel and rev keep their HTML meaning
		e.rel, e.rev = e.rel.withoutTerms(), e.rev.withoutTerms()
	}
	p.role(&e)
	p.establish(&e)
	for _, class := range p.iris(&e, e.typeof, true) {
		p.emit(e.kind.term, rdfType, class)
	}
	if !e.newSubject.term.Equal(parent.subject.term) || !parent.subject.present {
		e.lists = &lists{}
	}
	waiting := p.relate(&e)
	p.literal(&e)
	if !e.skip {
		p.complete(&e)
		e.subject, e.object, e.incomplete = e.newSubject, first(e.target, e.newSubject), waiting
	}
	for child := n.FirstChild; child != nil && p.err == nil; child = child.NextSibling {
		if child.Type == html.ElementNode {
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
		if e.vocabulary = dom.URL(e.vocab.text); e.vocabulary != "" {
			e.vocabulary = rdf.Resolve(e.base, e.vocabulary)
			p.emit(p.IRI(e.base, ""), usesVocabulary, p.IRI("", e.vocabulary))
		}
	}
	e.prefixes = e.prefixes.with(e.Node)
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

// establish finds the new subject, the current object resource and the typed resource (steps 5 and 6).
func (p *processor) establish(e *element) {
	related := e.rel.set || e.rev.set
	about, link := p.resource(e, e.about), p.resource(e, e.resourceValue)
	if e.Parent.Type == html.DocumentNode && !about.present && (related || !link.present || e.property.set) {
		about = resource{p.IRI(e.base, ""), true}
	}
	// A link that no statement can use is not looked at, so that its faults are not reported.
	if used := e.property.set || e.typeof.set || len(e.parent.incomplete) > 0 || e.FirstChild != nil && hasData(e.Node); !link.present {
		if url := firstSet(e.href, e.src); url.set && (used || p.means(e, e.rel) || p.means(e, e.rev)) {
			link = resource{p.IRI(e.base, url.text), true}
		} else if url.set {
			link.present = true
		}
	}
	inherited := e.parent.object
	switch {
	case related:
		e.newSubject, e.target = first(about, inherited), link
		if e.typeof.set && !about.present && !link.present {
			e.target = p.blank()
		}
		e.kind = first(about, e.target)
	case e.property.set && !e.content.set && !e.datatype.set:
		e.newSubject = first(about, inherited)
		if e.typeof.set {
			if e.kind = first(about, link); !e.kind.present {
				e.kind = p.blank()
			}
			e.target = e.kind
		}
	default:
		switch e.newSubject = first(about, link); {
		case e.newSubject.present:
		case e.DataAtom == atom.Head || e.DataAtom == atom.Body:
			e.newSubject = inherited
		case e.typeof.set:
			e.newSubject = p.blank()
		default:
			e.newSubject, e.skip = inherited, !e.property.set
		}
		e.kind = e.newSubject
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

// relate emits the statements of rel and rev, or returns those that lack an object (steps 9 and 10).
func (p *processor) relate(e *element) (waiting []incomplete) {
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

// literal emits the statements of property (step 11).
func (p *processor) literal(e *element) {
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
		if given := firstSet(e.content, e.datetime); given.set {
			return given.text
		}
		return dom.Text(e.Node)
	}
	datatype, typed := p.expand(e, strings.Trim(e.datatype.text, dom.Space))
	switch typed = typed && rdf.IsAbsolute(datatype); {
	case typed && datatype == rdf.NS+"XMLLiteral":
		return p.Terms.Typed(xmlLiteral(e.Node, e.prefixes, p.Limits.TermBytes), datatype)
	case typed && datatype == rdf.NS+"HTML":
		return p.Terms.Typed(htmlLiteral(e.Node), datatype)
	case typed:
		p.Near = e.datatype.text
		return p.Terms.Typed(text(), datatype)
	case e.datatype.set || e.content.set:
		return p.String(text(), e.language)
	case e.datetime.set || e.DataAtom == atom.Time:
		return p.Time(text(), e.language)
	case !e.rel.set && !e.rev.set && e.link.present:
		return e.link.term
	case e.typeof.set && !e.about.set:
		return e.kind.term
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
			p.emit(cell, rdfFirst, item)
			subject, predicate = cell, rdfRest
		}
		p.emit(subject, predicate, rdfNil)
	}
}
