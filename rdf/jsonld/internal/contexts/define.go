package contexts

import (
	"errors"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

// A definer runs Create Term Definition over the entries of one context.
type definer struct {
	options
	p       *Processor
	result  *Context
	entries map[string]*entry
	protect bool
}

type entry struct {
	value *tree.Value
	state uint8
}

const (
	waiting = iota
	defining
	defined
)

// errReserved leaves undefined a term that is mapped to what may become a keyword.
var errReserved = errors.New("reserved for a keyword")

// define defines a term of this context, if there is one by that name.
func (d *definer) define(name string) error {
	e := d.entries[name]
	if e == nil || e.state == defined {
		return nil
	}
	v := e.value
	if e.state == defining {
		return v.Faultf("cyclic IRI mapping: the term %s is defined through itself", scan.Quote(name))
	}
	d.depth++
	defer func() { d.depth-- }()
	if err := d.p.step(v, d.depth); err != nil {
		return err
	}
	e.state = defining
	previous := d.result.Term(name)
	if previous != nil {
		d.result.set(name, nil)
	}
	t, err := d.create(name, e)
	e.state = defined
	if t != nil {
		d.p.steps += (len(t.IRI) + len(t.Type)) / bytesPerStep
	}
	guarded := previous != nil && previous.protected && !d.override
	switch {
	case errors.Is(err, errReserved) && !guarded:
		return nil
	case guarded && (t == nil || !t.sameAs(previous)):
		t, err = previous, v.Faultf("protected term redefinition: %s", scan.Quote(name))
	case guarded:
		t = previous
	case err != nil:
		t = &Term{} // its values are dropped, rather than read as something else
	}
	if !IsKeyword(name) || name == "@type" && err == nil {
		d.result.set(name, t)
	}
	return d.p.rejectIfLenient(err, d.options)
}

// expand expands a value against the vocabulary, once the terms that it depends on are defined.
func (d *definer) expand(value string) (string, error) {
	if isReserved(value) {
		return d.result.Vocab(value), nil
	}
	err := d.define(value)
	if prefix, _, ok := compactIRI(value); ok && err == nil && d.result.Term(value) == nil {
		err = d.define(prefix)
	}
	return d.result.Vocab(value), err
}

func (d *definer) create(name string, e *entry) (*Term, error) {
	v := e.value
	switch {
	case name == "":
		return nil, v.Faultf("invalid term definition: a term may not be empty")
	case name == "@type" && isTypeSet(v):
	case IsKeyword(name):
		return nil, v.Faultf("keyword redefinition: %s", name)
	case isReserved(name):
		return nil, errReserved
	case v.Kind != tree.Null && v.Kind != tree.String && v.Kind != tree.Object:
		return nil, v.Faultf("invalid term definition: %s must be an object, a string or null", scan.Quote(name))
	}
	t := &Term{protected: d.protect}
	id := v
	if v.Kind == tree.Object {
		id = v.Get("@id")
	}
	var err error
	if reverse := v.Get("@reverse"); reverse != nil {
		err = d.reverse(t, v, reverse)
	} else {
		err = d.mapping(t, name, e, id)
	}
	for i := 0; i < len(v.Items) && err == nil; i++ {
		err = d.option(t, name, &v.Items[i])
	}
	switch {
	case err != nil:
		return nil, err
	case t.Index != "" && t.Container&Index == 0:
		return nil, v.Faultf("invalid term definition: @index needs an @index container")
	case t.Container&Type != 0 && t.Type == "":
		t.Type = "@id"
	case t.Container&Type != 0 && t.Type != "@id" && t.Type != "@vocab":
		return nil, v.Faultf("invalid type mapping: a @type container holds only @id or @vocab")
	}
	if v.Get("@type") != nil {
		t.Language, t.HasLanguage, t.Direction, t.HasDirection = "", false, rdf.NoDirection, false
	}
	if t.Scoped != nil {
		err = d.check(t, name)
	}
	return t, err
}

func isTypeSet(v *tree.Value) bool {
	for _, m := range v.Items {
		if m.Key != "@protected" && (m.Key != "@container" || m.Text != "@set") {
			return false
		}
	}
	return v.Kind == tree.Object && len(v.Items) > 0
}

func isNodeName(iri string) bool { return rdf.IsAbsolute(iri) || IsBlank(iri) }

func (d *definer) reverse(t *Term, v, reverse *tree.Value) (err error) {
	switch {
	case v.Get("@id") != nil || v.Get("@nest") != nil:
		return v.Faultf("invalid reverse property: it may have neither @id nor @nest")
	case reverse.Kind != tree.String:
		return reverse.Faultf("invalid IRI mapping: @reverse must be a string")
	case isReserved(reverse.Text):
		return errReserved
	}
	t.Reverse = true
	t.IRI, err = d.expand(reverse.Text)
	if err == nil && !isNodeName(t.IRI) {
		err = reverse.Faultf("invalid IRI mapping: %s is not an IRI", scan.Quote(reverse.Text))
	}
	return err
}

// mapping finds the IRI that a term stands for.
func (d *definer) mapping(t *Term, name string, e *entry, id *tree.Value) (err error) {
	switch {
	case id == nil || id.Kind == tree.String && id.Text == name:
		return d.impliedMapping(t, name, e.value)
	case id.Kind == tree.Null:
		return nil
	case id.Kind != tree.String:
		return id.Faultf("invalid IRI mapping: @id must be a string")
	case isReserved(id.Text) && !IsKeyword(id.Text):
		return errReserved
	}
	t.IRI, err = d.expand(id.Text)
	switch {
	case err != nil:
		return err
	case t.IRI == "@context":
		return id.Faultf("invalid keyword alias: @context cannot have one")
	case !IsKeyword(t.IRI) && !isNodeName(t.IRI):
		return id.Faultf("invalid IRI mapping: %s is not an IRI", scan.Quote(id.Text))
	case len(name) > 2 && strings.Contains(name[1:len(name)-1], ":") || strings.Contains(name, "/"):
		e.state = defined
		iri, err := d.expand(name)
		if err == nil && iri != t.IRI && d.p.Strict { // JSON-LD 1.0 allowed it
			err = id.Faultf("invalid IRI mapping: the term %s looks like another IRI than it is mapped to", scan.Quote(name))
		}
		return err
	case !strings.Contains(name, ":"):
		// JSON-LD 1.0 let any term be a prefix. Lenient mode keeps that for one that
		// plainly ends a namespace, since otherwise the prefix is read as a scheme.
		last := t.IRI[len(t.IRI)-1]
		t.prefix = e.value.Kind == tree.String && (strings.IndexByte(":/?#[]@", last) >= 0 || IsBlank(t.IRI) || !d.p.Strict && last == '_')
	}
	return nil
}

func (d *definer) impliedMapping(t *Term, name string, v *tree.Value) error {
	prefix, suffix, compact := compactIRI(name)
	switch {
	case strings.Contains(name[1:], ":"):
		t.IRI = name
		if !compact {
			return nil
		}
		err := d.define(prefix)
		if p := d.result.Term(prefix); p != nil && p.IRI != "" {
			t.IRI = p.IRI + suffix
		}
		return err
	case name == "@type":
		t.IRI = name
	case d.result.hasVocab:
		t.IRI = d.result.vocab + name
	default:
		return v.Faultf("invalid IRI mapping: the term %s has no @id, and there is no @vocab", scan.Quote(name))
	}
	return nil
}

// option reads one member of an expanded term definition.
func (d *definer) option(t *Term, name string, m *tree.Value) (err error) {
	switch m.Key {
	case "@id", "@reverse":
	case "@protected":
		t.protected = m.Text == "true"
		if m.Kind != tree.Bool {
			return m.Faultf("invalid @protected value: it must be true or false")
		}
	case "@type":
		return d.typeMapping(t, m)
	case "@container":
		return containerMapping(t, m)
	case "@index":
		if m.Kind == tree.String && !isReserved(m.Text) {
			if iri, err := d.expand(m.Text); err != nil || rdf.IsAbsolute(iri) {
				t.Index = m.Text
				return err
			}
		}
		return m.Faultf("invalid term definition: @index must name a property")
	case "@context":
		t.Scoped, t.scopedURL = m, d.url
	case "@language":
		t.Language, t.HasLanguage = m.Text, true
		if m.Kind != tree.String && m.Kind != tree.Null {
			return m.Faultf("invalid language mapping: @language must be a string or null")
		}
	case "@direction":
		t.HasDirection = true
		t.Direction, err = ParseDirection(m)
	case "@nest":
		t.nest = m.Text
		if m.Kind != tree.String || IsKeyword(m.Text) && m.Text != "@nest" {
			return m.Faultf("invalid @nest value: it must be a term or @nest")
		}
	case "@prefix":
		t.prefix = m.Text == "true"
		switch {
		case m.Kind != tree.Bool:
			return m.Faultf("invalid @prefix value: it must be true or false")
		case strings.ContainsAny(name, ":/") || t.prefix && IsKeyword(t.IRI):
			return m.Faultf("invalid term definition: %s cannot be a prefix", scan.Quote(name))
		}
	default:
		if d.p.Strict { // JSON-LD 1.0 ignored them
			return m.Faultf("invalid term definition: %s has the member %s", scan.Quote(name), scan.Quote(m.Key))
		}
	}
	return err
}

func (d *definer) typeMapping(t *Term, m *tree.Value) (err error) {
	if m.Kind == tree.String {
		t.Type, err = d.expand(m.Text)
	}
	if err == nil && t.Type != "@id" && t.Type != "@vocab" && t.Type != "@json" && t.Type != "@none" && !rdf.IsAbsolute(t.Type) {
		return m.Faultf("invalid type mapping: %s is not an IRI", scan.Quote(m.Text))
	}
	return err
}

var containers = map[string]Container{"@set": Set, "@list": List, "@index": Index, "@language": Language, "@id": ID, "@type": Type, "@graph": Graph}

func containerMapping(t *Term, m *tree.Value) error {
	if t.Reverse && m.Kind == tree.Null {
		return nil
	}
	known := true
	for _, item := range m.List() {
		known = known && containers[item.Text] != 0
		t.Container |= containers[item.Text]
	}
	switch rest := t.Container &^ Set; {
	case t.Reverse && (!known || rest&^Index != 0):
		return m.Faultf("invalid reverse property: its container must be @set or @index")
	case known && (rest&(rest-1) == 0 && t.Container != List|Set || rest == Graph|ID || rest == Graph|Index):
		return nil
	default:
		return m.Faultf("invalid container mapping")
	}
}

// check finds the faults of a scoped context that may never be used. Lenient
// reading has no need of that, and so fetches no context that is not used.
func (d *definer) check(t *Term, name string) error {
	if !d.p.Strict {
		return nil
	}
	_, err := d.p.process(d.result, t.Scoped, options{url: d.url, remotes: d.remotes, override: true, checking: true, depth: d.depth})
	if fault, ok := errors.AsType[*rdf.SyntaxError](err); ok {
		reason := strings.TrimPrefix(fault.Reason, "invalid scoped context: ")
		return t.Scoped.Faultf("invalid scoped context: %s (in the term %s)", reason, scan.Quote(name))
	}
	return err
}
