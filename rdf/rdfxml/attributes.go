package rdfxml

import (
	"bytes"
	"fmt"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/internal/xmlscan"
)

const itsNamespace = "http://www.w3.org/2005/11/its"

// A name is a bit for one of RDF/XML's syntax names, such as rdf:about, or a set of such bits.
type name uint16

const (
	nameOrdinary name = 1 << iota // as an attribute, a property
	nameRDF
	nameDescription
	nameLi
	nameID
	nameAbout
	nameNodeID
	nameResource
	nameDatatype
	nameParseType
	nameAnnotation
	nameAnnotationNodeID
	nameAboutEach
	nameBagID
)

func syntaxName(n *xmlscan.Name) name {
	if string(n.Space) != rdf.NS {
		return nameOrdinary
	}
	return localSyntaxName(n.Local)
}

func localSyntaxName(local []byte) name {
	switch string(local) {
	case "RDF":
		return nameRDF
	case "Description":
		return nameDescription
	case "li":
		return nameLi
	case "ID":
		return nameID
	case "about":
		return nameAbout
	case "nodeID":
		return nameNodeID
	case "resource":
		return nameResource
	case "datatype":
		return nameDatatype
	case "parseType":
		return nameParseType
	case "annotation":
		return nameAnnotation
	case "annotationNodeID":
		return nameAnnotationNodeID
	case "aboutEach", "aboutEachPrefix":
		return nameAboutEach
	case "bagID":
		return nameBagID
	default:
		return nameOrdinary
	}
}

// A scope is what an element inherits.
type scope struct {
	base, language []byte
	direction      rdf.Direction
	rdf12          bool // rdf:version is set
}

// attributes are the RDF syntax attributes of a start tag. The values are valid
// only until the tokenizer's next token.
type attributes struct {
	present                                                                name
	id, about, nodeID, resource, datatype, parseType, reifier, reifierNode []byte
}

// attributeName says what an attribute is for. It gives 0 for one that sets the
// scope, or that XML reserves.
func attributeName(a *xmlscan.Attr) name {
	switch {
	case string(a.Space) == rdf.NS:
		if string(a.Local) == "version" {
			return 0
		}
		return localSyntaxName(a.Local)
	case len(a.Qualified) >= 3 && bytes.EqualFold(a.Qualified[:3], []byte("xml")):
		return 0
	case string(a.Space) == itsNamespace && (string(a.Local) == "dir" || string(a.Local) == "version"):
		return 0
	case len(a.Space) == 0 && localSyntaxName(a.Local)&(nameID|nameAbout|nameResource|nameParseType) != 0:
		return localSyntaxName(a.Local) // as the first RDF wrote them (section 6.1.4)
	default:
		return nameOrdinary
	}
}

func (r *reader) readAttributes(s *scope, a *attributes) error {
	for i := range r.xml.Attrs {
		attr := &r.xml.Attrs[i]
		var err error
		kind := attributeName(attr)
		switch kind {
		case 0:
			err = r.applyToScope(s, attr)
		case nameID:
			a.id = attr.Value
		case nameAbout:
			a.about = attr.Value
		case nameNodeID:
			a.nodeID = attr.Value
		case nameResource:
			a.resource = attr.Value
		case nameDatatype:
			a.datatype = attr.Value
		case nameParseType:
			a.parseType = attr.Value
		case nameAnnotation:
			a.reifier = attr.Value
		case nameAnnotationNodeID:
			a.reifierNode = attr.Value
		case nameBagID:
			kind, err = 0, r.repair(scan.RepairRDFXML, "rdf:bagID is no longer part of RDF")
		}
		if err != nil {
			return err
		}
		a.present |= kind
	}
	return r.in.CheckMemory(0, len(r.terms))
}

// applyToScope applies an attribute to the scope.
func (r *reader) applyToScope(s *scope, a *xmlscan.Attr) error {
	switch {
	case string(a.Qualified) == "xml:lang":
		start := len(r.terms)
		r.terms = append(r.terms, a.Value...)
		s.language = r.terms[start:]
	case string(a.Qualified) == "xml:base":
		base := r.iri(s, a.Value)
		s.base = base.Value()
		if base.fault != nil {
			s.base = nil // what depends on it is rejected, rather than misread
			return r.in.Reject(base.fault)
		}
	case string(a.Space) == rdf.NS:
		s.rdf12 = len(a.Value) > 0 && string(a.Value) != "1.1"
	case string(a.Space) == itsNamespace && string(a.Local) == "dir":
		s.direction = scan.ParseDirection(a.Value)
		if s.direction == rdf.NoDirection && len(a.Value) > 0 {
			return r.repair(scan.RepairRDFXML, "the base direction "+scan.Quote(a.Value)+" is neither ltr nor rtl")
		}
	}
	return nil
}

func (r *reader) iri(s *scope, ref []byte) term {
	start := len(r.terms)
	var fault *scan.Fault
	r.terms, fault = r.in.AppendIRI(r.terms, ref, s.base, 0)
	return r.finishTerm(start, fault)
}

// nameIRI returns the IRI that the name of an element or attribute stands for.
func (r *reader) nameIRI(s *scope, n *xmlscan.Name) term {
	if len(n.Space) == 0 {
		return term{fault: r.in.Faultf(0, "the name %s has no namespace", scan.Quote(n.Qualified))}
	}
	r.warnOfUnknownName(n)
	if !rdf.IsAbsolute(n.Space) {
		if fault := r.in.Repair(0, scan.RepairRDFXML, "the namespace "+scan.Quote(n.Space)+" is relative"); fault != nil {
			return term{fault: fault}
		}
		r.text = append(append(r.text[:0], n.Space...), n.Local...)
		return r.iri(s, r.text)
	}
	start := len(r.terms)
	var fault *scan.Fault
	r.terms, fault = r.in.ValidateIRI(append(rdf.AppendIRI(r.terms, n.Space), n.Local...), start, 0)
	return r.finishTerm(start, fault)
}

// idIRI returns the IRI that an rdf:ID stands for.
func (r *reader) idIRI(s *scope, id []byte) term {
	if !scan.IsNCName(id) {
		if fault := r.in.Repair(0, scan.RepairRDFXML, "the rdf:ID "+scan.Quote(id)+" is not an XML name"); fault != nil {
			return term{fault: fault}
		}
	}
	r.text = append(append(r.text[:0], '#'), id...)
	iri := r.iri(s, r.text)
	if r.in.Strict && iri.fault == nil {
		if r.ids[string(iri.Term)] {
			return term{fault: r.in.Faultf(0, "the rdf:ID %s is used twice", scan.Quote(id))}
		}
		r.ids[string(iri.Term)] = true
	}
	return iri
}

func (r *reader) blank(label []byte) term {
	var fault *scan.Fault
	switch {
	case len(label) == 0:
		fault = r.in.Faultf(0, "an rdf:nodeID is empty")
	case !scan.IsNCName(label):
		fault = r.in.Repair(0, scan.RepairLabel, "the rdf:nodeID "+scan.Quote(label)+" is not an XML name")
	}
	if r.documents > 1 {
		label = fmt.Appendf(nil, "%d %s", r.documents, label)
	}
	start := len(r.terms)
	r.terms = scan.AppendBlank(r.terms, label, true)
	return r.finishTerm(start, fault)
}

// literal returns a string in the language and direction of the scope.
func (r *reader) literal(s *scope, text []byte) term {
	start := len(r.terms)
	var fault *scan.Fault
	switch {
	case len(s.language) == 0:
		r.terms = rdf.AppendString(r.terms, text)
	case s.rdf12:
		r.terms, fault = r.in.AppendLangString(r.terms, text, s.language, s.direction, 0)
	default:
		r.terms, fault = r.in.AppendLangString(r.terms, text, s.language, rdf.NoDirection, 0)
	}
	return r.finishTerm(start, fault)
}

// propertyAttributes emits the properties that the present tag gives to subject.
func (r *reader) propertyAttributes(s *scope, subject term) error {
	for i, top := 0, len(r.terms); i < len(r.xml.Attrs); i, r.terms = i+1, r.terms[:top] {
		a := &r.xml.Attrs[i]
		if attributeName(a) != nameOrdinary {
			continue
		}
		var object term
		predicate := rdfType
		if string(a.Qualified) != "type" {
			predicate = r.nameIRI(s, &a.Name)
		}
		if predicate.Equal(rdfType.Term) {
			object = r.iri(s, a.Value)
		} else {
			object = r.literal(s, a.Value)
		}
		if err := r.triple(subject, predicate, object); err != nil {
			return err
		}
	}
	return nil
}

// misplacedAttribute returns the fault of the first attribute that is not among those allowed.
func (r *reader) misplacedAttribute(allowed name, where string) *scan.Fault {
	for i := range r.xml.Attrs {
		if a := &r.xml.Attrs[i]; attributeName(a)&^(allowed|nameBagID) != 0 {
			return r.in.Faultf(0, "the attribute %s is not allowed %s", scan.Quote(a.Qualified), where)
		}
	}
	return nil
}
