package expand

import (
	"cmp"

	"github.com/lodestone/lodestone/rdf/jsonld/internal/contexts"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

func (e *Expander) languageMap(c *contexts.Context, term *contexts.Term, v *tree.Value) ([]*Item, error) {
	if err := v.Load(true, &e.budget); err != nil {
		return nil, err
	}
	var items []*Item
	for i := range v.Items {
		language := v.Items[i].Key
		if c.Vocab(language) == "@none" {
			language = ""
		}
		for _, text := range v.Items[i].List() {
			switch text.Kind {
			case tree.Null:
			case tree.String:
				items = append(items, &Item{Kind: Value, At: text.At, Value: &text, Language: language, Direction: direction(c, term)})
			default:
				if err := e.rejectIfLenient(text.Faultf("invalid language map value: it must be a string")); err != nil {
					return nil, err
				}
			}
		}
	}
	return items, nil
}

// indexMap expands an index map, an id map or a type map.
func (e *Expander) indexMap(c *contexts.Context, term *contexts.Term, v *tree.Value) ([]*Item, error) {
	var out []*Item
	for i := range v.Items {
		m, inner := &v.Items[i], c
		var err error
		if term.Container&(contexts.ID|contexts.Type) != 0 {
			inner = cmp.Or(c.Previous, c)
		}
		if term.Container&contexts.Type != 0 {
			if inner, err = e.Scoped(inner, inner.Term(m.Key), contexts.TypeMapScope); err != nil {
				return nil, err
			}
		}
		if inner.Term(v.Key) == nil {
			inner = c
		}
		items, err := e.expand(nil, place{context: inner, key: v.Key, inMap: true}, m)
		if err != nil {
			return nil, err
		}
		for _, it := range items {
			if term.Container&contexts.Graph != 0 && !it.isGraph() {
				it = graphOf(it)
			}
			if err := e.rejectIfLenient(cmp.Or(e.index(it, c, term, m), e.countIRI(c.Vocab(m.Key), m))); err != nil {
				return nil, err
			}
			out = append(out, it)
		}
	}
	return out, nil
}

// index applies the key of the map entry m to an item in it, as a property, an id or a type.
func (e *Expander) index(it *Item, c *contexts.Context, term *contexts.Term, m *tree.Value) error {
	switch {
	case c.Vocab(m.Key) == "@none":
	case term.Index != "":
		if it.Kind != Node {
			return m.Faultf("invalid value object: only a node can be indexed by a property")
		}
		key := e.scalar(c, term.Index, &tree.Value{Kind: tree.String, Text: m.Key, At: m.At})
		it.Properties = append(it.Properties, Property{IRI: c.Vocab(term.Index), At: m.At, Items: []*Item{key}})
	case term.Container&contexts.ID != 0 && !it.HasID():
		it.setID(c.Resolve(m.Key, false, e.Base))
	case term.Container&contexts.Type != 0:
		if iri, ok := c.Resolve(m.Key, true, e.Base); ok {
			it.Types = append(it.Types, iri)
		}
	}
	return nil
}
