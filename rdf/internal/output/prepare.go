package output

import (
	"fmt"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// Prepare makes sure that a strict parser will take q, which may come from a
// query rather than from a reader. It percent-encodes what an IRI may not hold,
// and returns an error for a term that RDF does not allow where it stands.
func Prepare(q *rdf.Quad) (err error) {
	if q.Subject, err = node(q.Subject, "subject"); err != nil {
		return err
	}
	if q.Predicate, err = iri(q.Predicate, "predicate"); err != nil {
		return err
	}
	if q.Object, err = object(q.Object); err != nil {
		return err
	}
	if len(q.Graph) > 0 {
		q.Graph, err = node(q.Graph, "graph name")
	}
	return err
}

func object(t rdf.Term) (rdf.Term, error) {
	switch kind := t.Kind(); {
	case kind == rdf.KindTriple:
		var q rdf.Quad
		q.Subject, q.Predicate, q.Object = t.Triple()
		err := Prepare(&q)
		return rdf.Triple(q.Subject, q.Predicate, q.Object), err
	case kind != rdf.KindLiteral:
		return node(t, "object")
	case t.IsString() || scan.IsPlainIRI(t.Datatype()):
		return t, nil
	default:
		datatype, err := iri(rdf.AppendIRI(nil, t.Datatype()), "datatype")
		return rdf.AppendTyped(nil, t.Value(), datatype.Value()), err
	}
}

func node(t rdf.Term, role string) (rdf.Term, error) {
	if t.Kind() != rdf.KindBlank {
		return iri(t, role)
	}
	if label := t.Value(); len(label) == 0 || scan.LabelLength(label) < len(label) {
		return scan.AppendBlank(nil, label, false), nil
	}
	return t, nil
}

func iri(t rdf.Term, role string) (rdf.Term, error) {
	switch text := t.Value(); {
	case t.Kind() == rdf.KindIRI && scan.IsPlainIRI(text):
		return t, nil
	case t.Kind() == rdf.KindIRI && rdf.IsAbsolute(text):
		return scan.AppendValidIRI(rdf.AppendIRI(make([]byte, 0, len(t)), ""), text), nil
	case t.Kind() == rdf.KindIRI:
		return nil, fmt.Errorf("cannot write a statement whose %s is the relative IRI %s", role, scan.Quote(text))
	default:
		return nil, fmt.Errorf("cannot write a statement whose %s is %s: RDF does not allow it", role, scan.Quote(t.String()))
	}
}
