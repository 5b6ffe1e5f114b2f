// Package terse reads and writes Turtle and its extension TriG.
//
// The parser descends the grammar of Turtle 1.2 and emits each triple as soon
// as it has seen what follows it. A term that is well delimited but wrong (a bad
// escape, an undeclared prefix) costs only the triples that it is part of; any
// other fault starts the search for a safe place to read on from, in recover.go.
package terse

import (
	"cmp"
	"errors"
	"io"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// A term is an rdf.Term, or a fault that rejects every triple that the term is part of.
type term struct {
	rdf.Term
	fault *scan.Fault
}

var (
	rdfType    = term{Term: rdf.IRI(rdf.NS + "type")}
	rdfFirst   = term{Term: rdf.IRI(rdf.NS + "first")}
	rdfRest    = term{Term: rdf.IRI(rdf.NS + "rest")}
	rdfNil     = term{Term: rdf.IRI(rdf.NS + "nil")}
	rdfReifies = term{Term: rdf.IRI(rdf.NS + "reifies")}
)

type parser struct {
	in    *scan.Input // Pos stays at the start of the token being read
	emit  rdf.Handler
	trig  bool
	quads bool // a graph name may follow an object

	base        []byte
	prefixes    map[string][]byte
	prefixBytes int
	graph       term
	inGraph     bool

	terms []byte // a stack of the terms in use; a production pops what it pushed
	text  []byte
	depth int
	// subjectInDoubt is set until a predicate shows that the subject was not the first part of a broken name.
	subjectInDoubt bool

	// Offsets in the document: where the statement starts, and where the latest
	// white space and the latest line end stop.
	statementStart, afterSpace, lineStart int64
}

// Read reads Turtle, or TriG if trig is true.
func Read(r io.Reader, opts rdf.ReadOptions, trig bool, emit rdf.Handler) error {
	return newParser(scan.NewInput(r, opts), opts.Base, trig, emit).document()
}

func newParser(in *scan.Input, base string, trig bool, emit rdf.Handler) *parser {
	return &parser{in: in, emit: emit, trig: trig, base: scan.Base(base), prefixes: map[string][]byte{}}
}

func (p *parser) document() error {
	for p.peek() != endOfInput {
		p.terms, p.depth, p.statementStart, p.subjectInDoubt = p.terms[:0], 0, p.in.Offset(), false
		err := p.statement()
		if recoverable, ok := errors.AsType[*recoverableError](err); ok {
			err = p.skipStatement(recoverable.fault)
		}
		if err != nil {
			return err
		}
	}
	if p.inGraph {
		return p.in.CutOff("a graph")
	}
	return p.in.Err()
}

// statement reads a directive, some triples, or either end of a graph.
func (p *parser) statement() error {
	switch c := p.peek(); {
	case c == '}' && p.inGraph:
		p.in.Pos++
		p.graph, p.inGraph = term{Term: p.graph.Term[:0]}, false
		return nil
	case c == '{' && p.trig:
		return p.openGraph(term{})
	case c == '@':
		return p.atDirective()
	case c == int(scan.BOM[0]) && !p.in.Strict && p.next(scan.BOM):
		p.in.ReportInnerBOM()
		p.in.Pos += len(scan.BOM)
		return nil
	case p.acceptKeyword("prefix", anyCase):
		return p.directive((*parser).prefix, false)
	case p.acceptKeyword("base", anyCase):
		return p.directive((*parser).setBase, false)
	case p.acceptKeyword("version", anyCase):
		return p.directive((*parser).version, false)
	case p.trig && p.acceptKeyword("graph", anyCase):
		name, _, err := p.node(formIRI|formBlank, asGraphName)
		if err != nil {
			return err
		}
		return p.openGraph(name)
	default:
		return p.triples()
	}
}

func (p *parser) openGraph(name term) error {
	if p.peek() != '{' {
		return p.expected(`"{"`)
	}
	if p.inGraph {
		if err := p.in.Reject(p.in.Faultf(0, `a graph starts before the last one has its closing "}"`)); err != nil {
			return err
		}
	}
	p.in.Pos++
	p.graph, p.inGraph = term{append(p.graph.Term[:0], name.Term...), name.fault}, true
	return nil
}

func (p *parser) triples() error {
	delimited := p.peek() == '<'
	subject, form, err := p.node(formIRI|formBlank|formProperties|formCollection|formReified, asSubject)
	if err != nil {
		return err
	}
	end := p.in.Offset()
	c := p.peek()
	p.subjectInDoubt = form&(formIRI|formBlank) != 0 && (!delimited || end == p.in.Offset())
	if c == '{' && p.trig && form&(formIRI|formBlank) != 0 {
		return p.openGraph(subject)
	}
	if form&(formProperties|formReified) == 0 || c != '.' && c != '}' {
		if err := p.predicateObjectList(subject); err != nil {
			return err
		}
	}
	switch c := p.peek(); {
	case c == '.':
		p.in.Pos++
		return nil
	case c == '}' && p.inGraph:
		return nil
	case c == endOfInput && p.mayEndHere():
		return scan.AsError(p.in.Repair(0, scan.RepairDot, `the last statement lacks its "."`))
	default:
		return p.expected(`"."`)
	}
}

// mayEndHere reports whether, at the end of the input, only a dot is missing.
func (p *parser) mayEndHere() bool {
	return p.depth == 0 && !p.inGraph && !p.in.Strict && !p.in.Failed()
}

func (p *parser) predicateObjectList(subject term) error {
	for top, depth := len(p.terms), p.depth; ; p.terms = p.terms[:top] {
		if err := p.objectList(subject); err != nil {
			if p.subjectInDoubt || !p.skipLine(err, ";") {
				return err
			}
			p.depth = depth
		}
		if p.peek() != ';' {
			return nil
		}
		for p.peek() == ';' {
			p.in.Pos++
		}
		if c := p.peek(); c == '.' || c == ']' || c == '}' || c == '|' {
			return nil
		}
	}
}

// objectList reads a verb and its objects.
func (p *parser) objectList(subject term) error {
	predicate, reverse, err := p.n3Verb()
	if err == nil && predicate.Term == nil && predicate.fault == nil {
		predicate, err = p.verb()
	}
	if err != nil {
		return err
	}
	p.subjectInDoubt = false
	for top, depth, first := len(p.terms), p.depth, true; ; p.terms, first = p.terms[:top], false {
		// A first object that is no term may be the rest of the predicate, so the later ones go with it.
		end := p.in.Offset()
		c := p.peek()
		predicateInDoubt := first && (end == p.in.Offset() || c != '"' && c != '<')
		start := p.in.Offset()
		err := p.object(subject, predicate, reverse)
		if err != nil && (p.depth > depth || predicateInDoubt && (start == p.in.Offset() || start == end) || !p.skipLine(err, ",")) {
			return err
		}
		if p.peek() != ',' {
			return nil
		}
		p.in.Pos++
	}
}

// object reads an object and its annotation.
func (p *parser) object(subject, predicate term, reverse bool) error {
	object, _, err := p.node(anyForm, asObject)
	if err != nil {
		return err
	}
	if p.atFourthTerm() {
		return p.quad(subject, predicate, object)
	}
	if err := p.checkObjectEnds(); err != nil {
		return err
	}
	if reverse {
		subject, object = object, subject
		if kind := subject.Kind(); subject.fault == nil && kind != rdf.KindIRI && kind != rdf.KindBlank {
			subject.fault = p.in.Faultf(0, "a reversed predicate makes a value its subject, which RDF does not allow")
		}
	}
	if err := p.triple(subject, predicate, object); err != nil {
		return err
	}
	if c := p.peek(); c == '~' || c == '{' {
		return p.annotation(p.tripleTermOf(subject, predicate, object))
	}
	return nil
}

// checkObjectEnds looks at what follows an object, so that the first part of a
// broken one, such as 2020 in 2020-01-01, is never taken for the whole.
func (p *parser) checkObjectEnds() error {
	var ends bool
	switch p.peek() {
	case ',', ';', '~':
		ends = true
	case '.':
		rest := p.in.Need(2)
		ends = len(rest) < 2 || scan.IsSpace(rest[1]) || !scan.IsDigit(rest[1]) && (p.in.Strict || p.afterSpace == p.in.Offset() || startsStatement(p.ahead()[1:]))
	case ']', '|':
		ends = p.depth > 0
	case '}':
		ends = p.inGraph
	case '{':
		ends = p.next("{|")
	case endOfInput:
		ends = p.mayEndHere()
	}
	if ends {
		return nil
	}
	spaced := p.afterSpace == p.in.Offset()
	return p.unexpectedToken(`".", ";" or ","`, !spaced)
}

func (p *parser) verb() (term, error) {
	if p.acceptKeyword("a", lowerCase) {
		return rdfType, nil
	}
	predicate, _, err := p.node(formIRI, asPredicate)
	return predicate, err
}

// annotation reads the reifiers and annotation blocks of a triple.
func (p *parser) annotation(triple term) error {
	var reifier term
	for top, named := len(p.terms), false; ; {
		var err error
		switch {
		case p.accept("~"):
			p.terms = p.terms[:top]
			reifier, err = p.reifier(triple)
			named = true
		case p.accept("{|"):
			if !named {
				p.terms = p.terms[:top]
				reifier = p.newBlank()
				err = p.triple(reifier, rdfReifies, triple)
			}
			named = false
			if err == nil {
				err = p.bracketedProperties(reifier, "|}")
			}
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// reifier reads the name, if any, that follows "~", and says that it reifies triple.
func (p *parser) reifier(triple term) (reifier term, err error) {
	switch p.peek() {
	case ',', ';', '.', ']', '}', '{', '|', '~', '>':
		reifier = p.newBlank()
	default:
		if reifier, _, err = p.node(formIRI|formBlank, asReifier); err != nil {
			return reifier, err
		}
	}
	return reifier, p.triple(reifier, rdfReifies, triple)
}

// bracketedProperties reads the properties of subject, and the bracket that closes them.
func (p *parser) bracketedProperties(subject term, closer string) error {
	if err := p.enter(); err != nil {
		return err
	}
	if err := p.predicateObjectList(subject); err != nil {
		return err
	}
	return p.leave(closer)
}

func (p *parser) enter() error {
	p.depth++
	if p.depth > p.in.Limits.Nesting {
		return p.in.TooDeep(0)
	}
	return nil
}

func (p *parser) leave(closer string) error {
	if !p.accept(closer) {
		return p.expected(scan.Quote(closer))
	}
	p.depth--
	return nil
}

func (p *parser) triple(subject, predicate, object term) error {
	if fault := cmp.Or(p.graph.fault, subject.fault, predicate.fault, object.fault); fault != nil {
		return p.in.Reject(fault)
	}
	q := rdf.Quad{Subject: subject.Term, Predicate: predicate.Term, Object: object.Term}
	if len(p.graph.Term) > 0 {
		q.Graph = p.graph.Term
	}
	return p.emit(q)
}
