package syntax

import (
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A block collects what triples translate to. In a template there are no
// paths, and triple terms keep their variables.
type block struct {
	nodes    []*algebra.Node
	template bool
}

func rdfName(local string) algebra.Slot { return algebra.Slot{Term: rdf.IRI(rdf.NS + local)} }

func (p *parser) addTriple(b *block, subject, predicate, object algebra.Slot) {
	n := &algebra.Node{Op: algebra.Triple, Pattern: algebra.Pattern{subject, predicate, object}}
	if !b.template {
		n = p.unpackTripleTerms(n)
	}
	p.count()
	b.nodes = append(b.nodes, n)
}

// unpackTripleTerms puts a variable in place of each triple term that has variables in
// a new node's pattern, and returns the node with those terms taken apart.
func (p *parser) unpackTripleTerms(n *algebra.Node) *algebra.Node {
	outer := n
	for i, slot := range n.Pattern {
		if slot.Triple != nil {
			n.Pattern[i] = p.anonymous()
			outer = p.unpackTripleTerms(algebra.Node{Op: algebra.Unpack, Var: n.Pattern[i].Var, Pattern: *slot.Triple}.Over(outer))
		}
	}
	return outer
}

func (p *parser) triplesSameSubject(b *block) {
	before := len(b.nodes)
	subject := p.graphNode(b)
	if standsAlone := len(b.nodes) > before; !standsAlone || p.atVerb() {
		p.propertyList(b, subject)
	}
}

func (p *parser) atVerb() bool {
	return p.token.kind == tokenVariable || p.atIRI() || p.at("a", "^", "!", "(")
}

func (p *parser) propertyList(b *block, subject algebra.Slot) {
	defer p.nest()()
	for {
		var route *path
		if b.template || p.token.kind == tokenVariable {
			route = &path{predicate: p.verb()}
		} else {
			route = p.path()
		}
		for more := true; more; more = p.accept(",") {
			object := p.graphNode(b)
			p.addPath(b, subject, route, object, false)
			if p.at("~", "{|") {
				if route.op != "" {
					p.failAt(p.token.start, "a property path cannot have a reifier or an annotation")
				}
				p.annotations(b, tripleTerm(subject, route.predicate, object))
			}
		}
		if !p.at(";") {
			return
		}
		for p.at(";") {
			p.advance()
		}
		if !p.atVerb() {
			return
		}
	}
}

func (p *parser) annotations(b *block, triple algebra.Slot) {
	for p.at("~", "{|") {
		reifier := p.reifier()
		p.addTriple(b, reifier, rdfName("reifies"), triple)
		if p.accept("{|") {
			p.propertyList(b, reifier)
			p.expect("|}")
		}
	}
}

// reifier reads a Reifier if there is one, and otherwise makes a blank node.
func (p *parser) reifier() algebra.Slot {
	if p.accept("~") && (p.token.kind == tokenVariable || p.token.kind == tokenBlank || p.atIRI() || p.at("[")) {
		return p.varOrTerm()
	}
	return p.anonymous()
}

func (p *parser) graphNode(b *block) algebra.Slot {
	switch {
	case p.accept("["):
		node := p.anonymous()
		if !p.at("]") {
			p.propertyList(b, node)
		}
		p.expect("]")
		return node
	case p.accept("("):
		return p.collection(b)
	default:
		return p.reifiedOrTerm(b)
	}
}

func (p *parser) reifiedOrTerm(b *block) algebra.Slot {
	if !p.accept("<<") {
		return p.varOrTerm()
	}
	defer p.nest()()
	subject := p.reifiedOrTerm(b)
	predicate := p.verb()
	object := p.reifiedOrTerm(b)
	reifier := p.reifier()
	p.expect(">>")
	p.addTriple(b, reifier, rdfName("reifies"), tripleTerm(subject, predicate, object))
	return reifier
}

func (p *parser) collection(b *block) algebra.Slot {
	if p.accept(")") {
		return rdfName("nil")
	}
	defer p.nest()()
	head := p.anonymous()
	for cell := head; ; {
		p.addTriple(b, cell, rdfName("first"), p.graphNode(b))
		if p.accept(")") {
			p.addTriple(b, cell, rdfName("rest"), rdfName("nil"))
			return head
		}
		next := p.anonymous()
		p.addTriple(b, cell, rdfName("rest"), next)
		cell = next
	}
}
