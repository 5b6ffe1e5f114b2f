// Package contexts is the Context Processing of JSON-LD 1.1 (section 4 of its
// algorithms), with remote contexts and a cache of processed ones.
package contexts

import (
	"maps"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

// A Context is an active context. Once made it never changes, so goroutines can
// share it. It holds only the terms that it adds to the context below it.
type Context struct {
	Language  string
	Direction rdf.Direction
	// Previous is what a context that does not propagate gives way to in the next node object.
	Previous *Context

	terms     map[string]*Term // nil hides a term of below
	below     *Context
	layers    int
	protected int // the number of protected terms
	vocab     string
	hasVocab  bool
	base      string
	ownBase   bool // base replaces the document's
	shared    bool // it is in the cache, and so can be part of a key
}

// Initial is the context that every document starts with.
var Initial = &Context{shared: true}

// A Container is a set of container keywords.
type Container uint8

// The containers.
const (
	Set Container = 1 << iota
	List
	Index
	Language
	ID
	Type
	Graph
)

// A Term is a term definition.
type Term struct {
	IRI          string // "" for a term that is mapped to null
	Type         string
	Index        string
	Language     string
	HasLanguage  bool
	Direction    rdf.Direction
	HasDirection bool
	Reverse      bool
	Container    Container
	Scoped       *tree.Value

	nest      string
	scopedURL string // what Scoped's references are relative to; "" for the document
	prefix    bool
	protected bool
}

func (t *Term) sameAs(u *Term) bool {
	a, b := *t, *u
	a.protected, a.Scoped, a.scopedURL = b.protected, b.Scoped, b.scopedURL
	return a == b && t.Scoped.Equal(u.Scoped)
}

// Term returns a term's definition, or nil.
func (c *Context) Term(name string) *Term {
	for ; c != nil; c = c.below {
		if t, ok := c.terms[name]; ok {
			return t
		}
	}
	return nil
}

// HasOwnBase reports whether a context has set @base.
func (c *Context) HasOwnBase() bool { return c.ownBase }

// maxLayers bounds the cost of looking a term up.
const maxLayers = 8

// extend returns a context to add to.
func (c *Context) extend(size int) *Context {
	next := *c
	next.shared = false
	switch {
	case len(c.terms) == 0:
		next.terms = make(map[string]*Term, size)
	case c.layers < maxLayers:
		next.terms, next.below, next.layers = make(map[string]*Term, size), c, c.layers+1
	default: // the lowest layer, usually the largest, stays shared
		next.terms, next.layers = map[string]*Term{}, 1
		next.below = c.copyUpperLayers(next.terms)
	}
	return &next
}

func (c *Context) copyUpperLayers(to map[string]*Term) (lowest *Context) {
	if c.below == nil {
		return c
	}
	lowest = c.below.copyUpperLayers(to)
	maps.Copy(to, c.terms)
	return lowest
}

func (c *Context) set(name string, t *Term) {
	if old := c.Term(name); old != nil && old.protected {
		c.protected--
	}
	if t != nil && t.protected {
		c.protected++
	}
	c.terms[name] = t
}

// IsKeyword reports whether s is a keyword of JSON-LD 1.1.
func IsKeyword(s string) bool {
	switch s {
	case "@base", "@container", "@context", "@direction", "@graph", "@id", "@import", "@included", "@index", "@json", "@language", "@list",
		"@nest", "@none", "@prefix", "@propagate", "@protected", "@reverse", "@set", "@type", "@value", "@version", "@vocab":
		return true
	default:
		return false
	}
}

// isReserved reports whether s has the form of a keyword.
func isReserved(s string) bool {
	return len(s) > 1 && s[0] == '@' && !strings.ContainsFunc(s[1:], func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' })
}

// IsBlank reports whether s is a blank node identifier.
func IsBlank(s string) bool { return strings.HasPrefix(s, "_:") }

// compactIRI splits a value that may start with a prefix.
func compactIRI(value string) (prefix, suffix string, ok bool) {
	prefix, suffix, ok = strings.Cut(value, ":")
	return prefix, suffix, ok && prefix != "" && prefix != "_" && !strings.HasPrefix(suffix, "//")
}

// Vocab expands a key, a type or any other value that is relative to the
// vocabulary. It returns "" for one that is mapped to nothing.
func (c *Context) Vocab(value string) string {
	iri, _ := c.expand(value, true)
	return iri
}

// Resolve expands a value that is relative to the base, and first to the
// vocabulary if vocab is set. It reports false for one that is mapped to nothing.
func (c *Context) Resolve(value string, vocab bool, documentBase string) (string, bool) {
	iri, done := c.expand(value, vocab)
	if done {
		return iri, iri != ""
	}
	if c.ownBase {
		documentBase = c.base
	}
	if documentBase == "" {
		return value, true
	}
	return rdf.Resolve(documentBase, value), true
}

// expand is IRI Expansion but for its last step, which is left to do unless done is set.
func (c *Context) expand(value string, vocab bool) (iri string, done bool) {
	if isReserved(value) {
		if IsKeyword(value) {
			return value, true
		}
		return "", true
	}
	if t := c.Term(value); t != nil && (vocab || IsKeyword(t.IRI)) {
		return t.IRI, true
	}
	if prefix, suffix, ok := compactIRI(value); ok {
		if t := c.Term(prefix); t != nil && t.IRI != "" && t.prefix {
			return t.IRI + suffix, true
		}
	}
	switch {
	case IsBlank(value) || rdf.IsAbsolute(value), strings.HasPrefix(value, " ") && rdf.IsAbsolute(strings.TrimSpace(value)):
		return value, true
	case vocab && c.hasVocab:
		return c.vocab + value, true
	default:
		return value, false
	}
}
