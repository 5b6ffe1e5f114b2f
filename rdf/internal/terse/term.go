package terse

import (
	"bytes"
	"cmp"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

const (
	xsdInteger = rdf.XSD + "integer"
	xsdDecimal = rdf.XSD + "decimal"
	xsdDouble  = rdf.XSD + "double"
	xsdBoolean = rdf.XSD + "boolean"
)

// A form is a way of writing a term, or a set of them.
type form uint8

const (
	formIRI   form = 1 << iota
	formBlank      // _:a or []
	formLiteral
	formProperties // [ :p :o ]
	formCollection // ( :a :b )
	formTripleTerm // <<( :s :p :o )>>
	formReified    // << :s :p :o >>

	anyForm = ^form(0)
)

// nextForm returns the form that the next term would have. It takes "[" for
// formBlank, since only reading past it can tell.
func (p *parser) nextForm() form {
	switch p.peek() {
	case '<':
		if !p.next("<<") {
			return formIRI
		}
		if p.next("<<(") {
			return formTripleTerm
		}
		return formReified
	case '_', '[':
		return formBlank
	case '(':
		return formCollection
	case '"', '\'', '+', '-', '.', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return formLiteral
	case 't', 'f':
		if p.nextKeyword("true", lowerCase) || p.nextKeyword("false", lowerCase) {
			return formLiteral
		}
	}
	return formIRI
}

// node reads a term in one of the allowed forms.
func (p *parser) node(allowed form, at role) (t term, found form, err error) {
	found = p.nextForm()
	switch found & allowed {
	case formIRI:
		if p.peek() == '<' {
			t, err = p.iriRef()
		} else {
			t, err = p.prefixedName(at)
		}
	case formBlank:
		if !p.accept("[") {
			t, err = p.labelledBlank(at)
			break
		}
		t = p.newBlank()
		if !p.accept("]") {
			found = formProperties
			if allowed&found == 0 {
				return t, found, p.expected(`"]"`)
			}
			err = p.bracketedProperties(t, "]")
		}
	case formLiteral:
		t, err = p.literal(at.name)
	case formCollection:
		t, err = p.collection()
	case formTripleTerm:
		t, err = p.tripleTerm()
	case formReified:
		t, err = p.reifiedTriple()
	default:
		err = p.expected(at.name)
	}
	return t, found, err
}

// finishTerm returns the term that has been pushed since start, and moves past the
// n bytes of its token.
func (p *parser) finishTerm(start, n int, fault *scan.Fault) (term, error) {
	if fault != nil && p.in.Strict {
		return term{}, fault
	}
	t := term{p.terms[start:len(p.terms):len(p.terms)], fault}
	if err := p.in.CheckMemory(len(t.Term)-1, len(p.terms)+p.prefixBytes); err != nil {
		return term{}, err
	}
	p.in.Pos += n
	return t, nil
}

// replaceTerms pops the terms from start on, and pushes the one built in p.text.
func (p *parser) replaceTerms(start, n int, fault *scan.Fault) (term, error) {
	p.terms = append(p.terms[:start], p.text...)
	return p.finishTerm(start, n, fault)
}

// measureIRI returns the length of the next IRIREF, or 0 if it is not closed.
func (p *parser) measureIRI() (int, error) {
	n, err := p.measure(iriLength)
	if n == 0 && err == nil {
		if _, sure := iriLength(p.in.Rest()); !sure {
			err = p.in.CutOff("an IRI")
		}
	}
	return n, err
}

func (p *parser) iriRef() (term, error) {
	n, err := p.measureIRI()
	if err != nil {
		return term{}, err
	}
	if n == 0 {
		return term{}, p.unclosed(`an IRI lacks its closing ">"`)
	}
	var fault *scan.Fault
	start, ref := len(p.terms), p.in.Rest()[1:n-1]
	if bytes.IndexByte(ref, '\\') >= 0 {
		p.text, fault = p.in.AppendUnescaped(p.text[:0], ref, 1, true)
		ref = p.text
	}
	if fault == nil {
		p.terms, fault = p.in.AppendIRI(p.terms, ref, p.base, 0)
	}
	return p.finishTerm(start, n, fault)
}

func (p *parser) prefixedName(at role) (term, error) {
	n, err := p.measure(nameLength)
	if err != nil {
		return term{}, err
	}
	if n == 0 {
		return term{}, p.expected(at.name)
	}
	valid := n
	if !p.in.Strict {
		n = p.wholeName(n, at)
	}
	start, name := len(p.terms), p.in.Rest()[:n]
	colon := bytes.IndexByte(name, ':')
	namespace, ok := p.prefixes[string(name[:colon])]
	if !ok {
		return p.finishTerm(start, n, p.in.Faultf(0, "the prefix %s is not declared", scan.Quote(name[:colon+1])))
	}
	if n > valid {
		p.in.Report(rdf.Problem{Position: p.in.Position(0), Repair: scan.RepairName, Reason: "the name " + scan.Quote(name) + " may not hold " + scan.QuoteFirst(name[valid:])})
	}
	p.terms = rdf.AppendIRI(p.terms, namespace)
	local := name[colon+1:]
	for i := bytes.IndexByte(local, '\\'); i >= 0; i = bytes.IndexByte(local, '\\') {
		p.terms, local = append(p.terms, local[:i]...), local[i+1:]
	}
	var fault *scan.Fault
	p.terms, fault = p.in.ValidateIRI(append(p.terms, local...), start, 0)
	return p.finishTerm(start, n, fault)
}

func (p *parser) labelledBlank(at role) (term, error) {
	if !p.next("_:") {
		return term{}, p.expected(at.name)
	}
	n, err := p.measure(blankLength)
	if err != nil {
		return term{}, err
	}
	if n == len("_:") {
		return term{}, p.expected(`a label after "_:"`)
	}
	if !p.in.Strict {
		if whole := p.wholeName(n, at); whole > n {
			n = whole
			p.in.Report(rdf.Problem{Position: p.in.Position(0), Repair: scan.RepairLabel, Reason: scan.Quote(p.in.Rest()[:n]) + " is not a valid blank node label"})
		}
	}
	start := len(p.terms)
	p.terms = scan.AppendBlank(p.terms, p.in.Rest()[2:n], true)
	return p.finishTerm(start, n, nil)
}

func (p *parser) newBlank() term {
	start := len(p.terms)
	p.terms = p.in.AppendNewBlank(p.terms)
	return term{Term: p.terms[start:len(p.terms):len(p.terms)]}
}

func (p *parser) literal(role string) (term, error) {
	length := numberLength
	switch p.peek() {
	case '"', '\'':
		return p.rdfLiteral()
	case 't', 'f':
		length = wordLength
	}
	n, err := p.measure(length)
	if err != nil {
		return term{}, err
	}
	if n == 0 {
		return term{}, p.expected(role)
	}
	start, lexical := len(p.terms), p.in.Rest()[:n]
	_, datatype := number(lexical)
	p.terms = rdf.AppendTyped(p.terms, lexical, cmp.Or(datatype, xsdBoolean))
	return p.finishTerm(start, n, nil)
}

func (p *parser) rdfLiteral() (term, error) {
	start := len(p.terms)
	plain, err := p.quoted()
	if err != nil {
		return term{}, err
	}
	var fault *scan.Fault
	switch {
	case p.peek() == '@':
		n, err := p.measure(tagLength)
		if err != nil {
			return term{}, err
		}
		rest := p.in.Rest()
		if n == len(rest) && (n == 1 || rest[n-1] == '-') {
			return term{}, p.in.CutOff("a language tag")
		}
		if p.in.Offset() == p.lineStart && directives[string(rest[1:n])] != nil {
			return plain, nil // a dot is missing before a directive
		}
		p.text, fault = p.in.AppendTagged(p.text[:0], plain.Value(), rest[1:n], 0)
		return p.replaceTerms(start, n, cmp.Or(plain.fault, fault))
	case p.accept("^^"):
		datatype, _, err := p.node(formIRI, asDatatype)
		if err != nil {
			return term{}, err
		}
		p.text, fault = p.in.AppendTyped(p.text[:0], plain.Value(), datatype.Value(), 0)
		return p.replaceTerms(start, 0, cmp.Or(plain.fault, datatype.fault, fault))
	default:
		return plain, nil
	}
}

// measureString returns the length of the next string, or 0 if its line ends
// first, and how many quotes open it.
func (p *parser) measureString() (n, quotes int, err error) {
	if b := p.in.Need(3); len(b) < 3 || b[1] != b[0] || b[2] != b[0] {
		n, err = p.measure(shortStringLength)
		if n == 0 && err == nil && !hasLineEnd(p.in.Rest()) {
			err = p.in.CutOff("a string")
		}
		return n, 1, err
	}
	n, err = p.measure(longStringLength)
	if n == 0 && err == nil {
		err = p.in.CutOff("the string that starts at " + p.in.Position(0).String())
	}
	return n, 3, err
}

func (p *parser) quoted() (term, error) {
	n, quotes, err := p.measureString()
	if err != nil {
		return term{}, err
	}
	if n == 0 {
		return term{}, p.unclosed("a string lacks its closing quote")
	}
	var fault *scan.Fault
	start := len(p.terms)
	p.terms, fault = p.in.AppendUnescaped(rdf.AppendString(p.terms, ""), p.in.Rest()[quotes:n-quotes], quotes, false)
	return p.finishTerm(start, n, fault)
}

func (p *parser) collection() (term, error) {
	p.in.Pos++
	if p.accept(")") {
		return rdfNil, nil
	}
	if err := p.enter(); err != nil {
		return term{}, err
	}
	head := p.newBlank()
	for cell, top := head, len(p.terms); ; {
		item, _, err := p.node(anyForm, asItem)
		if err != nil {
			return term{}, err
		}
		if !p.in.Strict && p.peek() != ')' && !p.atTerm() {
			return term{}, p.expected(asItem.name) // what was read is the first part of a broken item
		}
		if err := p.triple(cell, rdfFirst, item); err != nil {
			return term{}, err
		}
		if p.peek() == ')' {
			if err := p.triple(cell, rdfRest, rdfNil); err != nil {
				return term{}, err
			}
			return head, p.leave(")")
		}
		next := p.newBlank()
		if err := p.triple(cell, rdfRest, next); err != nil {
			return term{}, err
		}
		p.terms = append(p.terms[:top], next.Term...)
		cell = term{Term: p.terms[top:len(p.terms):len(p.terms)]}
	}
}

func (p *parser) tripleTerm() (term, error) {
	p.in.Pos += len("<<(")
	triple, err := p.innerTriple(0)
	if err != nil {
		return term{}, err
	}
	return triple, p.leave(")>>")
}

func (p *parser) reifiedTriple() (term, error) {
	p.in.Pos += len("<<")
	triple, err := p.innerTriple(formReified)
	if err != nil {
		return term{}, err
	}
	if !p.accept("~") && !p.next(">>") {
		return term{}, p.expected(`">>"`)
	}
	reifier, err := p.reifier(triple)
	if err != nil {
		return term{}, err
	}
	return reifier, p.leave(">>")
}

// innerTriple reads the three terms inside double angle brackets as a triple
// term. Its subject and object may also take the given forms.
func (p *parser) innerTriple(also form) (term, error) {
	if err := p.enter(); err != nil {
		return term{}, err
	}
	start := len(p.terms)
	subject, _, err := p.node(formIRI|formBlank|also, asSubject)
	if err != nil {
		return term{}, err
	}
	predicate, err := p.verb()
	if err != nil {
		return term{}, err
	}
	object, _, err := p.node(formIRI|formBlank|formLiteral|formTripleTerm|also, asObject)
	if err != nil {
		return term{}, err
	}
	triple := p.tripleTermOf(subject, predicate, object)
	p.terms = append(p.terms[:start], triple.Term...)
	return p.finishTerm(start, 0, triple.fault)
}

func (p *parser) tripleTermOf(subject, predicate, object term) term {
	start := len(p.terms)
	p.terms = rdf.AppendTriple(p.terms, subject.Term, predicate.Term, object.Term)
	return term{p.terms[start:len(p.terms):len(p.terms)], cmp.Or(subject.fault, predicate.fault, object.fault)}
}
