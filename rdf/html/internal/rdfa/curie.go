package rdfa

import (
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html/internal/dom"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// prefixes holds the prefixes that one element declares. They hide those of its ancestors.
type prefixes struct {
	own   map[string]string
	outer *prefixes
}

// with adds the declarations of an element.
func (p *prefixes) with(n *html.Node, page *dom.Page) *prefixes {
	result := p
	declare := func(name, iri string) {
		if name == "_" || !scan.IsNCName([]byte(name)) || iri == "" {
			return
		}
		if result == p {
			result = &prefixes{own: map[string]string{}, outer: p}
		}
		result.own[strings.ToLower(name)] = page.Vocabulary(iri)
	}
	for _, a := range n.Attr {
		if name, ok := strings.CutPrefix(a.Key, "xmlns:"); ok {
			declare(name, a.Val)
		} else if a.Namespace == "xmlns" {
			declare(a.Key, a.Val)
		}
	}
	for words := dom.Words(dom.Attribute(n, "prefix")); len(words) > 1; words = words[1:] {
		if name, ok := strings.CutSuffix(words[0], ":"); ok {
			words = words[1:]
			declare(name, words[0])
		}
	}
	return result
}

// curie expands a CURIE whose prefix is known. A blank node stays as it is.
func (p *prefixes) curie(value string) (string, bool) {
	prefix, reference, ok := strings.Cut(value, ":")
	switch {
	case !ok || strings.HasPrefix(reference, "//"):
		return "", false
	case prefix == "_":
		return value, true
	case prefix == "":
		return xhtmlVocabulary + reference, true
	}
	prefix = strings.ToLower(prefix)
	for ; p != nil; p = p.outer {
		if iri, ok := p.own[prefix]; ok {
			return iri + reference, true
		}
	}
	iri, ok := initialPrefixes[prefix]
	return iri + reference, ok
}

// expand reads a term, a CURIE or an absolute IRI.
func (p *processor) expand(e *element, value string) (string, bool) {
	if strings.Contains(value, ":") {
		if iri, ok := e.prefixes.curie(value); ok {
			return iri, true
		}
		return value, rdf.IsAbsolute(value)
	}
	switch lower := strings.ToLower(value); {
	case !scan.IsNCName([]byte(strings.ReplaceAll(value, "/", "-"))):
		return "", false
	case e.vocabulary != "":
		return e.vocabulary + value, true
	case !p.Strict && (lower == "stylesheet" || lower == "icon"): // they say how a page looks, not what it is about
		return "", false
	case lower == "describedby":
		return "http://www.w3.org/2007/05/powder-s#describedby", true
	default:
		return xhtmlVocabulary + lower, lower == "license" || lower == "role" || p.xhtml1 && slices.Contains(xhtmlTerms, lower)
	}
}

// iris expands the words of an attribute, leaving out those that do not expand.
func (p *processor) iris(e *element, a attribute, blanks bool) (terms []rdf.Term) {
	for _, word := range dom.Words(a.text) {
		if iri, ok := p.expand(e, word); ok && (blanks || !strings.HasPrefix(iri, "_:")) {
			terms = append(terms, p.term(iri, word))
		}
	}
	return terms
}

// anyExpands reports whether any word of an attribute expands.
func (p *processor) anyExpands(e *element, a attribute) bool {
	return slices.ContainsFunc(dom.Words(a.text), func(word string) bool {
		_, ok := p.expand(e, word)
		return ok
	})
}

func (p *processor) term(iri, written string) rdf.Term {
	if label, ok := strings.CutPrefix(iri, "_:"); ok {
		return p.Terms.Blank("rdfa_" + label)
	}
	p.SourceText = written
	return p.Terms.IRI(rdf.Resolve(p.Address, iri)) // a prefix may be relative
}

// resource reads a safe CURIE, a CURIE or an IRI. A safe CURIE that does not expand counts as absent.
func (p *processor) resource(e *element, a attribute) resource {
	if !a.set {
		return resource{}
	}
	value := dom.URL(a.text)
	safe := strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]")
	if safe {
		value = value[1 : len(value)-1]
	}
	iri, ok := e.prefixes.curie(value)
	switch {
	case ok:
		return resource{p.term(iri, value), true}
	case safe:
		return resource{}
	default:
		return resource{p.IRI(e.base, value), true}
	}
}
