package terse

import (
	"bytes"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// This file reads what relatives of Turtle add to it, in lenient mode.

var (
	owlSameAs  = term{Term: rdf.IRI("http://www.w3.org/2002/07/owl#sameAs")}
	logImplies = term{Term: rdf.IRI("http://www.w3.org/2000/10/swap/log#implies")}
)

// n3Verb reads a verb of Notation3 that makes a plain triple. The predicate is
// empty if there is none, and reverse is set if the object comes first.
func (p *parser) n3Verb() (predicate term, reverse bool, err error) {
	if c := p.peek(); p.in.Strict || c == '<' && !p.next("<= ") && !p.next("<- ") || c != '<' && c != '=' && c != 'i' && c != 'h' {
		return term{}, false, nil
	}
	at := p.in.Position(0)
	switch {
	case p.accept("=>"):
		predicate = logImplies
	case p.accept("<="):
		predicate, reverse = logImplies, true
	case p.accept("="):
		predicate = owlSameAs
	case p.acceptKeyword("has", lowerCase):
		predicate, err = p.verb()
	case p.accept("<-"):
		predicate, err = p.verb()
		reverse = true
	case p.acceptKeyword("is", lowerCase):
		predicate, err = p.verb()
		if reverse = true; err == nil && !p.acceptKeyword("of", lowerCase) {
			err = p.expected(`"of"`)
		}
	default:
		return term{}, false, nil
	}
	if err == nil {
		p.in.Report(rdf.Problem{Position: at, Repair: scan.RepairN3, Reason: "this way of writing a predicate is Notation3, not Turtle"})
	}
	return predicate, reverse, err
}

// ReadQuads reads the rest of a file of N-Quads that has directives, and so prefixed names.
func ReadQuads(in *scan.Input, base string, emit rdf.Handler) error {
	p := newParser(in, base, true, emit)
	p.quads = true
	return p.document()
}

// atFourthTerm reports whether the line goes on with a graph name after an object.
func (p *parser) atFourthTerm() bool {
	if !p.quads || p.inGraph || p.depth > 0 {
		return false
	}
	c := p.peek()
	if p.lineStart > p.statementStart {
		return false
	}
	line, _ := p.restOfLine()
	return c == '<' && !bytes.HasPrefix(line, []byte("<<")) || startsName(line)
}

// quad reads a graph name, and emits a triple in that graph.
func (p *parser) quad(subject, predicate, object term) (err error) {
	outer := p.graph
	defer func() { p.graph = outer }()
	if p.graph, _, err = p.node(formIRI|formBlank, asGraphName); err != nil {
		return err
	}
	if c := p.peek(); c != '.' && (c != endOfInput || !p.mayEndHere()) {
		return p.unexpectedToken(`"."`, false)
	}
	return p.triple(subject, predicate, object)
}
