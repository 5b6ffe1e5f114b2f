package terse

import (
	"bytes"
	"strings"

	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// prefixOverhead is about what an entry costs in the table of prefixes.
const prefixOverhead = 64

var directives = map[string]func(*parser) error{
	"prefix": (*parser).prefix, "base": (*parser).setBase, "version": (*parser).version,
}

func (p *parser) atDirective() error {
	rest := p.in.Need(len("@version "))
	n := 1
	for n < min(len(rest), len("@version ")) && scan.IsLetter(rest[n]) {
		n++
	}
	name := string(rest[1:n])
	body := directives[strings.ToLower(name)]
	if body == nil {
		return p.expected("@prefix, @base or @version")
	}
	if directives[name] == nil {
		if fault := p.in.Repair(0, scan.RepairDirective, "@"+name+" must be in lower case"); fault != nil {
			return fault
		}
	}
	p.in.Pos += n
	return p.directive(body, true)
}

// directive reads what follows a directive's keyword.
func (p *parser) directive(body func(*parser) error, dotted bool) error {
	if p.inGraph {
		if fault := p.in.Repair(0, scan.RepairDirective, "a directive may not stand inside a graph"); fault != nil {
			return fault
		}
	}
	if err := body(p); err != nil {
		return err
	}
	if p.peek() == endOfInput && p.in.Failed() {
		return p.in.Err()
	}
	var fault *scan.Fault
	if hasDot := p.peek() == '.'; hasDot != dotted {
		fault = p.in.Repair(0, scan.RepairDirective, `a directive ends in "." if, and only if, it starts with "@"`)
	}
	p.accept(".")
	return scan.AsError(fault)
}

func (p *parser) prefix() error {
	p.peek()
	n, err := p.measure(wordLength)
	if err != nil {
		return err
	}
	rest := p.in.Rest()
	if n == len(rest) || rest[n] != ':' {
		return p.expected(`a prefix and ":"`)
	}
	name := string(rest[:n])
	p.in.Pos += n + 1
	if old, ok := p.prefixes[name]; ok {
		p.prefixBytes -= len(name) + len(old) + prefixOverhead
		delete(p.prefixes, name)
	}
	namespace, err := p.declaredIRI()
	if namespace != nil {
		p.prefixes[name] = namespace
		p.prefixBytes += len(name) + len(namespace) + prefixOverhead
	}
	return err
}

func (p *parser) setBase() (err error) {
	p.base, err = p.declaredIRI()
	return err
}

// declaredIRI reads a directive's IRI. It returns nil for one that was
// rejected, so that what depends on it is rejected too, rather than misread.
func (p *parser) declaredIRI() ([]byte, error) {
	if p.peek() != '<' {
		return nil, p.expected("an IRI in angle brackets")
	}
	iri, err := p.iriRef()
	if err != nil {
		return nil, err
	}
	if iri.fault != nil {
		return nil, p.in.Reject(iri.fault)
	}
	return bytes.Clone(iri.Value()), nil
}

// version reads a version announcement, which is only a hint.
func (p *parser) version() error {
	if c := p.peek(); c != '"' && c != '\'' || p.next(`"""`) || p.next(`'''`) {
		return p.expected("a version in single or double quotes")
	}
	version, err := p.quoted()
	if err == nil && version.fault != nil {
		return p.in.Reject(version.fault)
	}
	return err
}
