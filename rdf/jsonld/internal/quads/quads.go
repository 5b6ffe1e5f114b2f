// Package quads turns expanded JSON-LD into statements as it walks it, with no
// node map in between. A statement that a document makes twice comes out twice.
package quads

import (
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/lenient"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/contexts"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/expand"
)

// An Emitter emits the statements of one document.
type Emitter struct {
	Emit rdf.Handler

	opts  rdf.ReadOptions
	terms *lenient.Terms
	at    rdf.Position
}

// New returns an emitter. opts has its Report set.
func New(opts rdf.ReadOptions) *Emitter {
	e := &Emitter{opts: opts}
	e.terms = lenient.New(opts.Strict, opts.Limits, e.problem)
	return e
}

func (e *Emitter) problem(repair, reason string) {
	e.opts.Report(rdf.Problem{Position: e.at, Repair: repair, Reason: reason})
}

// Graph emits the statements of the nodes among items.
func (e *Emitter) Graph(items []*expand.Item, graph rdf.Term) error {
	return e.each(items, func(it *expand.Item) error {
		if it.Kind != expand.Node {
			return nil
		}
		return e.describe(it, e.name(it), graph)
	})
}

func (e *Emitter) each(items []*expand.Item, visit func(*expand.Item) error) (err error) {
	mark := e.terms.Mark()
	for i := 0; i < len(items) && err == nil; i++ {
		if it := items[i]; it.Kind == expand.Stream {
			err = it.Each(func(it *expand.Item) error {
				defer e.terms.Release(mark)
				return visit(it)
			})
		} else {
			err = visit(it)
		}
		e.terms.Release(mark)
	}
	return err
}

// emit emits a statement, unless one of its terms was rejected.
func (e *Emitter) emit(s, p, o, graph rdf.Term) error {
	if s == nil || p == nil || o == nil {
		return nil
	}
	return e.Emit(rdf.Quad{Subject: s, Predicate: p, Object: o, Graph: graph})
}

func (e *Emitter) name(node *expand.Item) rdf.Term {
	e.at = node.At
	switch {
	case node.HasNullID():
		e.problem("", "a node's @id has the form of a keyword, or is a term that is mapped to null")
		return nil
	case node.HasID():
		return e.identifier(node.ID)
	default:
		return e.terms.NewBlank()
	}
}

func (e *Emitter) identifier(id string) rdf.Term {
	if contexts.IsBlank(id) {
		return e.terms.Blank(id[2:])
	}
	return e.terms.IRI(id)
}

func (e *Emitter) describe(node *expand.Item, subject, graph rdf.Term) error {
	for _, class := range node.Types {
		if err := e.emit(subject, lenient.RDFType, e.identifier(class), graph); err != nil {
			return err
		}
	}
	mark := e.terms.Mark()
	for i := range node.Properties {
		if err := e.property(&node.Properties[i], subject, graph); err != nil {
			return err
		}
		e.terms.Release(mark)
	}
	if subject != nil && len(node.Graph) > 0 {
		if err := e.Graph(node.Graph, subject); err != nil {
			return err
		}
	}
	return e.Graph(node.Included, graph)
}

func (e *Emitter) property(p *expand.Property, subject, graph rdf.Term) error {
	var predicate rdf.Term
	e.at = p.At
	if contexts.IsBlank(p.IRI) {
		e.problem("", "the property "+scan.Quote(p.IRI)+" is a blank node, which RDF does not allow")
	} else {
		predicate = e.terms.IRI(p.IRI)
	}
	return e.each(p.Items, func(it *expand.Item) error {
		if it.Kind == expand.List && (subject == nil || predicate == nil) {
			return e.Graph(it.Items, graph)
		}
		object := e.object(it)
		from, to := subject, object
		if p.Reverse {
			from, to = object, subject
		}
		if err := e.emit(from, predicate, to, graph); err != nil {
			return err
		}
		return e.contents(it, object, graph)
	})
}

func (e *Emitter) object(it *expand.Item) rdf.Term {
	switch {
	case it.Kind == expand.Value:
		return e.literal(it)
	case it.Kind == expand.Node:
		return e.name(it)
	case len(it.Items) == 0:
		return lenient.RDFNil
	default:
		return e.terms.NewBlank()
	}
}

// contents emits what is said inside an item, given the term that stands for it.
func (e *Emitter) contents(it *expand.Item, term, graph rdf.Term) error {
	if it.Kind == expand.Node {
		return e.describe(it, term, graph)
	}
	for i, element := range it.Items {
		next := lenient.RDFNil
		if i+1 < len(it.Items) {
			next = e.terms.NewBlank()
		}
		mark := e.terms.Mark()
		first := e.object(element)
		if err := e.emit(term, lenient.RDFFirst, first, graph); err != nil {
			return err
		}
		if err := e.emit(term, lenient.RDFRest, next, graph); err != nil {
			return err
		}
		if err := e.contents(element, first, graph); err != nil {
			return err
		}
		e.terms.Release(mark)
		term = next
	}
	return nil
}
