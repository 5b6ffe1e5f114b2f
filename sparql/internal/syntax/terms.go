package syntax

import (
	"regexp"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

var languageTag = regexp.MustCompile(`^([a-zA-Z]+(?:-[a-zA-Z0-9]+)*)(?:--(ltr|rtl))?$`)

func (p *parser) atIRI() bool { return p.token.kind == tokenIRI || p.token.kind == tokenName }

func (p *parser) iriReference() string {
	if p.token.kind != tokenIRI {
		p.expected("an IRI in <angle brackets>")
	}
	if p.query.Base == "" {
		if !rdf.IsAbsolute(p.token.text) {
			p.failAt(p.token.start, "<%.80s> is a relative IRI: write it in full, or declare a BASE", p.token.text)
		}
		return p.advance().text
	}
	return rdf.Resolve(p.query.Base, p.advance().text)
}

func (p *parser) iri() rdf.Term {
	if !p.atIRI() {
		p.expected("an IRI")
	}
	if p.token.kind == tokenIRI {
		return rdf.IRI(p.iriReference())
	}
	prefix, local, _ := strings.Cut(p.token.text, ":")
	namespace, declared := p.prefixes[prefix]
	if !declared {
		p.failAt(p.token.start, "the prefix %q is not declared: add a PREFIX line above", prefix+":")
	}
	p.used[prefix] = true
	p.advance()
	return rdf.IRI(namespace + local)
}

func (p *parser) predicateIRI() rdf.Term {
	if p.accept("a") {
		return rdf.IRI(rdf.NS + "type")
	}
	if !p.atIRI() {
		p.expected("a predicate")
	}
	return p.iri()
}

func (p *parser) varOrIRI() algebra.Slot {
	if p.token.kind == tokenVariable {
		return algebra.Slot{Var: p.variable()}
	}
	if !p.atIRI() {
		p.expected("a variable or an IRI")
	}
	return algebra.Slot{Term: p.iri()}
}

// constant reads an IRI or a literal, in a place that is described as what.
func (p *parser) constant(what string) rdf.Term {
	switch p.token.kind {
	case tokenIRI, tokenName:
		return p.iri()
	case tokenString:
		return p.stringLiteral()
	case tokenInteger:
		return rdf.Typed(p.advance().text, rdf.XSD+"integer")
	case tokenDecimal:
		return rdf.Typed(p.advance().text, rdf.XSD+"decimal")
	case tokenDouble:
		return rdf.Typed(p.advance().text, rdf.XSD+"double")
	}
	if !p.at("TRUE", "FALSE") {
		p.expected(what)
	}
	return rdf.Typed(strings.ToLower(p.advance().text), rdf.XSD+"boolean")
}

func (p *parser) stringLiteral() rdf.Term {
	text := p.advance().text
	if p.accept("^^") {
		return rdf.Typed(text, string(p.iri().Value()))
	}
	if p.token.kind != tokenLanguage {
		return rdf.String(text)
	}
	parts := languageTag.FindStringSubmatch(p.token.text)
	if parts == nil {
		p.expected("a language tag such as @en, @en-GB or @ar--rtl")
	}
	p.advance()
	direction := rdf.NoDirection
	switch parts[2] {
	case "ltr":
		direction = rdf.LeftToRight
	case "rtl":
		direction = rdf.RightToLeft
	}
	return rdf.LangString(text, parts[1], direction)
}

// A blankUse is the variable that a blank node label stands for, and the basic
// graph pattern that it belongs to.
type blankUse struct {
	v     algebra.Var
	block int
}

func (p *parser) anonymous() algebra.Slot { return algebra.Slot{Var: p.newVariable("")} }

func (p *parser) blankNode() algebra.Slot {
	if p.accept("[") {
		p.expect("]")
		return p.anonymous()
	}
	use, seen := p.blanks[p.token.text]
	if !seen {
		use = blankUse{p.newVariable(""), p.block}
		p.blanks[p.token.text] = use
	}
	if use.block != p.block {
		p.failAt(p.token.start, "_:%s is used in two basic graph patterns: use a variable instead", p.token.text)
	}
	p.advance()
	return algebra.Slot{Var: use.v}
}

// varOrTerm reads a node that stands for no triples of its own.
func (p *parser) varOrTerm() algebra.Slot {
	switch {
	case p.token.kind == tokenVariable:
		return algebra.Slot{Var: p.variable()}
	case p.token.kind == tokenBlank || p.at("["):
		return p.blankNode()
	case p.accept("<<("):
		defer p.nest()()
		subject := p.varOrTerm()
		predicate := p.verb()
		object := p.varOrTerm()
		p.expect(")>>")
		return tripleTerm(subject, predicate, object)
	}
	return algebra.Slot{Term: p.constant("a variable, an IRI, a literal or a blank node")}
}

func (p *parser) verb() algebra.Slot {
	if p.token.kind == tokenVariable {
		return algebra.Slot{Var: p.variable()}
	}
	return algebra.Slot{Term: p.predicateIRI()}
}

func tripleTerm(s, p, o algebra.Slot) algebra.Slot {
	if s.Term != nil && p.Term != nil && o.Term != nil {
		return algebra.Slot{Term: rdf.Triple(s.Term, p.Term, o.Term)}
	}
	return algebra.Slot{Triple: &algebra.Pattern{s, p, o}}
}
