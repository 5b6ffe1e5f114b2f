package expand

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/contexts"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

// members expands the members of v, which is the object itself or one that @nest holds.
func (e *Expander) members(o *object, c *contexts.Context, v *tree.Value) error {
	for i := range v.Items {
		m := &v.Items[i]
		if m.Key == "@context" {
			continue
		}
		iri := c.Vocab(m.Key)
		err := e.countIRI(iri, m)
		switch {
		case err != nil:
		case iri == "@nest":
			err = e.nest(o, c, m)
		case contexts.IsKeyword(iri):
			err = e.keyword(o, c, iri, m)
			if err != nil && (iri == "@language" || iri == "@direction" || iri == "@type") {
				o.lostQualifier = true
			}
		case strings.Contains(iri, ":"):
			err = e.property(o.Item, c, iri, m, false)
		}
		if err := e.rejectIfLenient(err); err != nil {
			return err
		}
	}
	return nil
}

// uniqueKeywords holds the keywords that an object may have only once.
var uniqueKeywords = map[string]keywords{
	"@id": hasID, "@graph": hasGraph, "@value": hasValue, "@language": hasLanguage, "@direction": hasDirection,
	"@index": hasIndex, "@list": hasList, "@set": hasSet, "@reverse": hasReverse,
}

func (e *Expander) keyword(o *object, c *contexts.Context, keyword string, m *tree.Value) (err error) {
	flag := uniqueKeywords[keyword]
	if flag != 0 {
		// Two aliases of a keyword collide. A repeated key does not: as in JSON, the last one counts.
		key := &o.keys[bits.TrailingZeros16(uint16(flag))]
		if o.has&flag != 0 && *key != m.Key {
			return m.Faultf("colliding keywords: the object has %s twice", keyword)
		}
		*key = m.Key
	}
	switch keyword {
	case "@id":
		if m.Kind != tree.String {
			return m.Faultf("invalid @id value: it must be a string")
		}
		o.setID(c.Resolve(m.Text, false, e.Base))
		err = e.countIRI(o.ID, m)
	case "@type":
		err = e.types(o, m)
	case "@graph":
		o.Graph, err = e.stream(o.Graph, place{context: c, key: "@graph"}, m)
	case "@included":
		err = e.included(o, c, m)
	case "@value":
		o.Value = m
	case "@language":
		if m.Kind == tree.Null && !e.Strict {
			return nil
		}
		o.Language = m.Text
		if m.Kind != tree.String {
			return m.Faultf("invalid language-tagged string: @language must be a string")
		}
	case "@direction":
		o.Direction, err = contexts.ParseDirection(m)
	case "@index":
		if m.Kind != tree.String {
			return m.Faultf("invalid @index value: it must be a string")
		}
	case "@list":
		o.Items, err = e.expand(nil, place{context: c, key: o.at.key, inList: true}, m)
	case "@set":
		o.Items, err = e.expand(nil, place{context: c, key: o.at.key, inList: o.at.inList}, m)
	case "@reverse":
		err = e.reverse(o, c, m)
	}
	o.has |= flag
	return err
}

func (e *Expander) types(o *object, m *tree.Value) error {
	if err := m.Load(false, &e.budget); err != nil {
		return err
	}
	o.has |= hasType
	if m.Kind == tree.Array {
		o.has |= hasTypeArray
	}
	var fault error
	for _, name := range m.List() {
		if trimmed := strings.TrimSpace(name.Text); trimmed != name.Text && !e.Strict {
			e.Report(rdf.Problem{Position: name.At, Repair: scan.RepairIRI, Reason: "the type " + scan.Quote(name.Text) + " has space around it"})
			name.Text = trimmed
		}
		if name.Kind != tree.String {
			fault = name.Faultf("invalid type value: @type must be a string or an array of strings")
		} else if iri, ok := o.typeScoped.Resolve(name.Text, true, e.Base); ok {
			o.Types = append(o.Types, iri)
			if err := e.countIRI(iri, m); err != nil {
				return err
			}
		}
	}
	return fault
}

// nodesOnly drops the items that are not nodes, and returns a fault if there was one.
func nodesOnly(items []*Item, m *tree.Value, reason string) ([]*Item, error) {
	nodes := slices.DeleteFunc(items, func(it *Item) bool { return it.Kind != Node })
	if len(nodes) < len(items) {
		return nodes, m.Faultf("%s", reason)
	}
	return nodes, nil
}

func (e *Expander) included(o *object, c *contexts.Context, m *tree.Value) error {
	items, err := e.expand(nil, place{context: c, key: "@included"}, m)
	if err != nil {
		return err
	}
	items, err = nodesOnly(items, m, "invalid @included value: it may hold only nodes")
	o.Included = append(o.Included, items...)
	o.has |= hasIncluded
	return err
}

func (e *Expander) reverse(o *object, c *contexts.Context, v *tree.Value) error {
	if v.Kind != tree.Object {
		return v.Faultf("invalid @reverse value: it must be an object")
	}
	c, err := e.objectContext(place{context: c, key: "@reverse"}, v)
	for i := 0; i < len(v.Items) && err == nil; i++ {
		m := &v.Items[i]
		switch iri := c.Vocab(m.Key); {
		case iri == "@context":
		case contexts.IsKeyword(iri):
			err = e.rejectIfLenient(m.Faultf("invalid reverse property map: it may not hold %s", iri))
		case strings.Contains(iri, ":"):
			err = e.rejectIfLenient(cmp.Or(e.property(o.Item, c, iri, m, true), e.countIRI(iri, m)))
		}
	}
	return err
}

func (e *Expander) nest(o *object, c *contexts.Context, m *tree.Value) error {
	if err := m.Load(false, &e.budget); err != nil {
		return err
	}
	c, err := e.Scoped(c, c.Term(m.Key), contexts.PropertyScope)
	if err != nil {
		return err
	}
	for _, nested := range m.List() {
		if nested.Kind != tree.Object || slices.ContainsFunc(nested.Items, func(n tree.Value) bool { return c.Vocab(n.Key) == "@value" }) {
			err = e.rejectIfLenient(nested.Faultf("invalid @nest value: it must be an object of properties"))
		} else {
			err = e.members(o, c, &nested)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Expander) property(node *Item, c *contexts.Context, iri string, m *tree.Value, reverse bool) (err error) {
	term, at := termOf(c, m.Key), place{context: c, key: m.Key}
	reverse = reverse != term.Reverse
	var items []*Item
	switch {
	case term.Type == "@json":
		items, err = []*Item{{Kind: Value, At: m.At, Value: m, Datatype: "@json"}}, m.Load(true, &e.budget)
	case m.Kind == tree.Null:
		return nil
	case m.Kind == tree.Object && term.Container&contexts.Language != 0:
		items, err = e.languageMap(c, term, m)
	case m.Kind == tree.Object && term.Container&(contexts.Index|contexts.ID|contexts.Type) != 0:
		items, err = e.indexMap(c, term, m)
	case term.Container&^contexts.Set == 0 && !reverse:
		items, err = e.stream(nil, at, m)
	default:
		at.inList = term.Container&contexts.List != 0
		items, err = e.expand(nil, at, m)
	}
	if err != nil {
		return err
	}
	if len(items) == 0 && m.Kind == tree.Object && term.Container&^(contexts.List|contexts.Set) == 0 && !isSet(c, m) {
		return nil
	}
	if term.Container&contexts.List != 0 && (m.Kind == tree.Array || len(items) != 1 || items[0].Kind != List) {
		items = []*Item{{Kind: List, At: m.At, Items: items}}
	}
	if term.Container&^contexts.Set == contexts.Graph {
		for i, it := range items {
			items[i] = graphOf(it)
		}
	}
	if reverse {
		items, err = nodesOnly(items, m, "invalid reverse property value: only a node can be a subject")
	}
	node.Properties = append(node.Properties, Property{IRI: iri, Reverse: reverse, At: m.At, Items: items})
	return err
}

func isSet(c *contexts.Context, v *tree.Value) bool {
	return slices.ContainsFunc(v.Items, func(m tree.Value) bool { return c.Vocab(m.Key) == "@set" })
}
