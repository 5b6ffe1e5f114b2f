package expand

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/contexts"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

// An Expander expands the values of one document.
type Expander struct {
	*contexts.Processor
	// budget is how much more may be held, of arrays from disk and of expanded
	// IRIs, which a long prefix can make far larger than the document.
	budget int
}

// A place is where a value stands.
type place struct {
	context *contexts.Context
	key     string // the active property
	inMap   bool   // directly in an index, id or type map
	inList  bool
}

// noTerm stands in for the definition of a key that has none.
var noTerm = &contexts.Term{}

func termOf(c *contexts.Context, key string) *contexts.Term { return cmp.Or(c.Term(key), noTerm) }

// Top expands a value at the top of a document.
func (e *Expander) Top(active *contexts.Context, v *tree.Value) ([]*Item, error) {
	e.budget = e.Limits.TreeBytes
	return e.expand(nil, place{context: active, key: "@graph"}, v)
}

// rejectIfLenient reports a fault as a rejection, if lenient.
func (e *Expander) rejectIfLenient(err error) error {
	fault, isFault := errors.AsType[*rdf.SyntaxError](err)
	if !isFault || e.Strict || e.budget < 0 {
		return err
	}
	e.Report(rdf.Problem{Position: fault.Position, Reason: fault.Reason})
	return nil
}

// countIRI counts an expanded IRI against the memory budget.
func (e *Expander) countIRI(iri string, v *tree.Value) error {
	e.budget -= len(iri)
	if e.budget < 0 {
		return v.Faultf("the expanded IRIs are larger than the tree size limit of %d bytes", e.Limits.TreeBytes)
	}
	return nil
}

// expand appends the items that v stands for.
func (e *Expander) expand(out []*Item, at place, v *tree.Value) ([]*Item, error) {
	var err error
	switch v.Kind {
	case tree.Null:
	case tree.Array:
		return e.array(out, at, v)
	case tree.Object:
		out, err = e.object(out, at, v)
	default:
		var c *contexts.Context
		if c, err = e.Scoped(at.context, at.context.Term(at.key), contexts.PropertyScope); err == nil {
			it := e.scalar(c, at.key, v)
			if it.Kind == Node || it.Datatype != "" || strings.TrimSpace(v.Text) != "" || termOf(c, at.key).Type != "@id" { // an empty link is dropped
				out, err = append(out, it), e.countIRI(it.ID, v)
			}
		}
	}
	return out, e.rejectIfLenient(err)
}

func (e *Expander) array(out []*Item, at place, v *tree.Value) ([]*Item, error) {
	err := v.Load(false, &e.budget)
	out = slices.Grow(out, len(v.Items))
	for i := 0; i < len(v.Items) && err == nil; i++ {
		if element := &v.Items[i]; at.inList && element.Kind == tree.Array {
			list := &Item{Kind: List, At: element.At}
			list.Items, err = e.array(nil, at, element)
			out = append(out, list)
		} else {
			out, err = e.expand(out, at, element)
		}
	}
	return out, err
}

// stream is like expand, but an array on disk becomes one Stream item that is expanded
// as it is read. Use it only where the caller does not inspect the items.
func (e *Expander) stream(out []*Item, at place, v *tree.Value) ([]*Item, error) {
	if !v.OnDisk() {
		return e.expand(out, at, v)
	}
	return append(out, &Item{Kind: Stream, At: v.At, Each: func(visit func(*Item) error) error {
		return v.Stream(func(element *tree.Value) error {
			e.budget = e.Limits.TreeBytes
			items, err := e.expand(nil, at, element)
			for i := 0; i < len(items) && err == nil; i++ {
				err = visit(items[i])
			}
			return err
		})
	}}), nil
}

// scalar is Value Expansion.
func (e *Expander) scalar(c *contexts.Context, key string, v *tree.Value) *Item {
	term := termOf(c, key)
	it := &Item{Kind: Value, At: v.At, Value: v}
	switch coerced := term.Type == "@id" || term.Type == "@vocab"; {
	case e.UsesDCATUS && key == "isPartOf" && strings.TrimSpace(v.Text) != "": // it holds a dataset's identifier
		it.Kind = Node
		it.setID(e.datasetName(v.Text), true)
	case coerced && v.Kind == tree.String && (term.Type == "@vocab" || !e.keepsAsText(c, v)):
		it.Kind = Node
		it.setID(c.Resolve(v.Text, term.Type == "@vocab", e.Base))
	case !coerced && term.Type != "" && term.Type != "@none":
		it.Datatype = term.Type
	case v.Kind == tree.String:
		it.Language, it.Direction = c.Language, direction(c, term)
		if term.HasLanguage {
			it.Language = term.Language
		}
	}
	return it
}

func direction(c *contexts.Context, term *contexts.Term) rdf.Direction {
	if term.HasDirection {
		return term.Direction
	}
	return c.Direction
}

// An object is a JSON object that is being expanded.
type object struct {
	*Item
	at            place
	typeScoped    *contexts.Context // the context before those of its types
	keys          [16]string        // the name that each of its keywords was given by
	lostQualifier bool              // its @type, @language or @direction was rejected, so its value would be a different literal
}

func (e *Expander) object(out []*Item, at place, v *tree.Value) ([]*Item, error) {
	c, err := e.objectContext(at, v)
	if err != nil {
		return out, err
	}
	o := object{Item: &Item{At: v.At, Properties: make([]Property, 0, len(v.Items))}, at: at, typeScoped: c}
	if o.at.context, err = e.applyTypes(c, v); err != nil {
		return out, err
	}
	if err := e.members(&o, o.at.context, v); err != nil {
		return out, err
	}
	if e.UsesDCATUS && len(o.Properties) > 0 {
		e.completeDCATUS(&o, v)
	}
	switch plain := len(o.Properties) == 0; {
	case o.has&hasValue != 0 && o.lostQualifier:
		return out, nil
	case o.has&hasValue != 0:
		return e.valueObject(out, o.Item, v)
	case o.has&(hasList|hasSet) != 0 && (!plain || o.has&^hasIndex != hasList && o.has&^hasIndex != hasSet):
		return out, v.Faultf("invalid set or list object: it may have only @index beside @set or @list")
	case o.has&hasSet != 0:
		return append(out, o.Items...), nil
	case o.has&hasList != 0:
		o.Kind = List
	case o.has == hasLanguage && plain:
		return out, nil
	}
	return append(out, o.Item), nil
}

// objectContext returns the active context of an object, before its type-scoped contexts apply.
func (e *Expander) objectContext(at place, v *tree.Value) (*contexts.Context, error) {
	c := at.context
	if c.Previous != nil && !at.inMap && !slices.ContainsFunc(v.Items, func(m tree.Value) bool {
		keyword := c.Vocab(m.Key)
		return keyword == "@value" || keyword == "@id" && len(v.Items) == 1
	}) {
		c = c.Previous
	}
	c, err := e.Scoped(c, at.context.Term(at.key), contexts.PropertyScope)
	local := v.Get("@context")
	if err != nil || local == nil {
		return c, err
	}
	if err := local.Load(true, &e.budget); err != nil {
		return nil, err
	}
	return e.Embedded(c, local)
}

// applyTypes applies the contexts of an object's types, in the order of their keys and names.
func (e *Expander) applyTypes(c *contexts.Context, v *tree.Value) (result *contexts.Context, err error) {
	type scoped struct{ key, name string }
	var types []scoped
	for i := range v.Items {
		m := &v.Items[i]
		if m.Key != "@type" && termOf(c, m.Key).IRI != "@type" {
			continue
		}
		for _, name := range m.List() {
			if name.Kind == tree.String && termOf(c, name.Text).Scoped != nil {
				types = append(types, scoped{m.Key, name.Text})
			}
		}
	}
	slices.SortFunc(types, func(a, b scoped) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.name, b.name)) })
	result = c
	for i := 0; i < len(types) && err == nil; i++ {
		result, err = e.Scoped(result, c.Term(types[i].name), contexts.TypeScope)
	}
	return result, err
}

// RepairValue names the repair of a value object that has both a type and a language.
const RepairValue = "typed-language"

func (e *Expander) valueObject(out []*Item, it *Item, v *tree.Value) ([]*Item, error) {
	it.Kind = Value
	if len(it.Types) > 0 {
		it.Datatype = it.Types[0]
	}
	if it.has&hasType != 0 && it.has&(hasLanguage|hasDirection) != 0 {
		const reason = "invalid value object: it has both a type and a language or direction"
		if e.Strict || it.Datatype != rdf.NS+"langString" && it.Datatype != rdf.XSD+"string" {
			return out, v.Faultf(reason)
		}
		e.Report(rdf.Problem{Position: v.At, Repair: RepairValue, Reason: reason})
		it.has, it.Datatype = it.has&^hasType, ""
	}
	switch {
	case len(it.Properties) > 0 || it.has&^(hasValue|hasType|hasTypeArray|hasLanguage|hasDirection|hasIndex) != 0:
		return out, v.Faultf("invalid value object: it may have only @type, @language, @direction and @index beside @value")
	case it.Datatype == "@json":
		return append(out, it), it.Value.Load(true, &e.budget)
	case it.Value.Kind == tree.Null:
		return out, nil
	case !it.Value.IsScalar():
		return out, it.Value.Faultf("invalid value object value: @value must be a string, a number or a boolean")
	case it.has&hasLanguage != 0 && it.Value.Kind != tree.String:
		return out, it.Value.Faultf("invalid language-tagged value: only a string can have a language")
	case it.has&hasType != 0 && (len(it.Types) != 1 || e.Strict && (it.has&hasTypeArray != 0 || !isIRI(it.Datatype)) || !rdf.IsAbsolute(it.Datatype)):
		return out, v.Faultf("invalid typed value: its @type must be one IRI")
	default:
		return append(out, it), nil
	}
}

func isIRI(iri string) bool { return len(scan.AppendValidIRI(nil, []byte(iri))) == len(iri) }
