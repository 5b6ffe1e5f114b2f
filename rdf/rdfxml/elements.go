package rdfxml

import (
	"cmp"
	"math/bits"
	"strconv"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/internal/xmlscan"
)

// nodeElement returns the node that the element describes, or no term if the
// element was rejected.
func (r *reader) nodeElement(s scope) (term, error) {
	const naming = nameID | nameAbout | nameNodeID
	if r.xml.Fault != nil {
		return term{}, r.rejectElement(r.xml.Fault)
	}
	var a attributes
	if err := r.readAttributes(&s, &a); err != nil {
		return term{}, err
	}
	kind := syntaxName(&r.xml.Name)
	switch {
	case kind&(nameOrdinary|nameDescription|nameAnnotation) == 0 || len(r.xml.Name.Space) == 0:
		return term{}, r.rejectElement(r.in.Faultf(0, "%s cannot name a node element", scan.Quote(r.xml.Name.Qualified)))
	case a.present&^(naming|nameOrdinary) != 0:
		return term{}, r.rejectElement(r.misplacedAttribute(naming|nameOrdinary, "on a node element"))
	case bits.OnesCount16(uint16(a.present&naming)) > 1:
		return term{}, r.rejectElement(r.in.Faultf(0, "a node element may have only one of rdf:about, rdf:ID and rdf:nodeID"))
	}
	var subject term
	switch a.present & naming {
	case nameAbout:
		subject = r.iri(&s, a.about)
	case nameID:
		subject = r.idIRI(&s, a.id)
	case nameNodeID:
		subject = r.blank(a.nodeID)
	default:
		subject = r.newBlank()
	}
	if subject.fault != nil && r.in.Strict {
		return term{}, subject.fault
	}
	var class term
	if kind != nameDescription {
		class = r.nameIRI(&s, &r.xml.Name)
	}
	if class.isSet() && len(r.xml.Attrs) > 0 { // an attribute shows that the name is whole
		if err := r.triple(subject, rdfType, class); err != nil {
			return term{}, err
		}
		class = term{}
	}
	if a.present&nameOrdinary != 0 {
		if err := r.propertyAttributes(&s, subject); err != nil {
			return term{}, err
		}
	}
	return subject, r.propertyElementList(&s, subject, class)
}

// propertyElementList reads the properties of subject. If class is set, it first emits
// that as the type, unless the element's end shows that its name was cut short by a ">".
func (r *reader) propertyElementList(s *scope, subject, class term) error {
	for items, top := 0, len(r.terms); ; r.terms, class = r.terms[:top], (term{}) {
		found, err := r.nextChild()
		if err == nil && class.isSet() && (found || r.xml.Fault == nil) {
			err = r.triple(subject, rdfType, class)
		}
		if !found || err != nil {
			return err
		}
		if err := r.propertyElement(*s, subject, &items); err != nil {
			return err
		}
	}
}

// propertyElement reads a property of subject; items counts its rdf:li elements.
func (r *reader) propertyElement(s scope, subject term, items *int) error {
	const reifying = nameID | nameAnnotation | nameAnnotationNodeID
	kind := syntaxName(&r.xml.Name)
	if kind == nameLi {
		*items++
	}
	if r.xml.Fault != nil {
		return r.rejectElement(r.xml.Fault)
	}
	var a attributes
	if err := r.readAttributes(&s, &a); err != nil {
		return err
	}
	var predicate, statement, reifier term
	switch kind {
	case nameLi:
		start := len(r.terms)
		r.terms = strconv.AppendInt(rdf.AppendIRI(r.terms, rdf.NS+"_"), int64(*items), 10)
		predicate = r.finishTerm(start, nil)
	case nameOrdinary, nameAnnotation, nameAnnotationNodeID:
		predicate = r.nameIRI(&s, &r.xml.Name)
	default:
		return r.rejectElement(r.in.Faultf(0, "%s cannot name a property element", scan.Quote(r.xml.Name.Qualified)))
	}
	if a.present&nameID != 0 {
		statement = r.idIRI(&s, a.id)
	}
	switch a.present & (nameAnnotation | nameAnnotationNodeID) {
	case 0:
	case nameAnnotation:
		reifier = r.iri(&s, a.reifier)
	case nameAnnotationNodeID:
		reifier = r.blank(a.reifierNode)
	default:
		reifier.fault = r.in.Faultf(0, "a property element may have only one of rdf:annotation and rdf:annotationNodeID")
	}

	var object term
	var err error
	switch a.present &^ reifying {
	case 0, nameDatatype:
		object, err = r.textOrNode(&s, &a)
	case nameParseType:
		object, err = r.parsedContent(&s, a.parseType)
	case nameResource, nameNodeID, nameOrdinary, nameResource | nameOrdinary, nameNodeID | nameOrdinary:
		object, err = r.emptyProperty(&s, &a)
	default:
		fault := r.misplacedAttribute(reifying|nameDatatype|nameParseType|nameResource|nameNodeID|nameOrdinary, "on a property element")
		err = r.rejectElement(cmp.Or(fault, r.in.Faultf(0, "the attributes of %s do not go together", scan.Quote(r.xml.Name.Qualified))))
	}
	if err != nil || !object.isSet() {
		return err
	}
	if err := r.triple(subject, predicate, object); err != nil {
		return err
	}
	if statement.isSet() {
		for _, pair := range [...][2]term{{rdfType, rdfStatement}, {rdfSubject, subject}, {rdfPredicate, predicate}, {rdfObject, object}} {
			if err := r.triple(statement, pair[0], pair[1]); err != nil {
				return err
			}
		}
	}
	if reifier.isSet() {
		return r.triple(reifier, rdfReifies, r.tripleTerm(subject, predicate, object))
	}
	return nil
}

// leadingText gathers an element's text in r.text, up to its end or its first child.
// If the text has a fault, it rejects the rest of the element and returns false.
func (r *reader) leadingText() (ok bool, err error) {
	var fault *scan.Fault
	depth := r.xml.Depth()
	for r.text = r.text[:0]; ; {
		if err := r.xml.Next(); err != nil {
			return false, err
		}
		switch r.xml.Kind {
		case xmlscan.End:
			fault = cmp.Or(fault, r.xml.Fault)
			fallthrough
		case xmlscan.Start:
			if fault != nil {
				return false, r.rejectRest(depth, fault)
			}
			return true, nil
		case xmlscan.Text:
			fault = cmp.Or(fault, r.xml.Fault)
			if fault == nil && len(r.text)+len(r.xml.Text) > r.in.Limits.TermBytes {
				fault = r.in.TooLong(0)
			}
			if fault == nil {
				r.text = append(r.text, r.xml.Text...)
			}
		}
	}
}

// textOrNode reads a property's content: a literal, or one node element.
func (r *reader) textOrNode(s *scope, a *attributes) (term, error) {
	var datatype term
	if a.present&nameDatatype != 0 {
		datatype = r.iri(s, a.datatype)
	}
	depth := r.xml.Depth()
	ok, err := r.leadingText()
	switch {
	case !ok:
		return term{}, err
	case r.xml.Kind == xmlscan.End && !datatype.isSet():
		return r.literal(s, r.text), nil
	case r.xml.Kind == xmlscan.End && datatype.Is(rdf.NS+"langString") && len(s.language) > 0:
		return r.literal(s, r.text), r.repair(scan.RepairRDFXML, "a literal with xml:lang needs no rdf:datatype")
	case r.xml.Kind == xmlscan.End:
		var fault *scan.Fault
		start := len(r.terms)
		r.terms, fault = r.in.AppendTyped(r.terms, r.text, datatype.Value(), 0)
		return r.finishTerm(start, cmp.Or(datatype.fault, fault)), nil
	case datatype.isSet() || len(scan.TrimSpace(r.text)) > 0:
		return term{}, r.rejectRest(depth, r.in.Faultf(0,
			`a literal holds the element %s: escape it, or use rdf:parseType="Literal"`, scan.Quote(r.xml.Name.Qualified)))
	}
	object, err := r.nodeElement(*s)
	if err != nil {
		return term{}, err
	}
	return object, r.noMoreChildren(depth)
}

func (r *reader) noMoreChildren(depth int) error {
	if found, err := r.nextChild(); !found {
		return err
	}
	return r.rejectRest(depth, r.in.Faultf(0, "a property holds a second node element, %s", scan.Quote(r.xml.Name.Qualified)))
}

// emptyProperty reads a property whose attributes name or describe its object.
func (r *reader) emptyProperty(s *scope, a *attributes) (term, error) {
	var object term
	switch {
	case a.present&nameResource != 0:
		object = r.iri(s, a.resource)
	case a.present&nameNodeID != 0:
		object = r.blank(a.nodeID)
	default:
		object = r.newBlank()
	}
	if a.present&nameOrdinary != 0 {
		if err := r.propertyAttributes(s, object); err != nil {
			return term{}, err
		}
	}
	const reason = "a property with rdf:resource, rdf:nodeID or property attributes must be empty"
	depth := r.xml.Depth()
	ok, err := r.leadingText()
	switch {
	case !ok:
		return term{}, err
	case r.xml.Kind == xmlscan.End && len(scan.TrimSpace(r.text)) > 0 && a.present&(nameResource|nameNodeID) != 0:
		return object, r.repair(scan.RepairRDFXML, reason+"; its text "+scan.Quote(scan.TrimSpace(r.text))+" is left out")
	case r.xml.Kind == xmlscan.Start || len(scan.TrimSpace(r.text)) > 0:
		return term{}, r.rejectRest(depth, r.in.Faultf(0, reason))
	case len(r.text) > 0:
		return object, r.repair(scan.RepairRDFXML, reason+", even of white space")
	default:
		return object, nil
	}
}

func (r *reader) parsedContent(s *scope, parseType []byte) (term, error) {
	switch string(parseType) {
	case "Resource":
		object := r.newBlank()
		return object, r.propertyElementList(s, object, term{})
	case "Collection":
		return r.collection(s)
	case "Triple":
		return r.quotedTriple(s)
	default:
		return r.xmlLiteral()
	}
}

func (r *reader) collection(s *scope) (term, error) {
	if found, err := r.nextChild(); !found {
		return rdfNil, err
	}
	head := r.newBlank()
	for cell, top := head, len(r.terms); ; {
		item, err := r.nodeElement(*s)
		if err == nil && item.isSet() {
			err = r.triple(cell, rdfFirst, item)
		}
		if err != nil {
			return term{}, err
		}
		if found, err := r.nextChild(); err != nil {
			return term{}, err
		} else if !found {
			return head, r.triple(cell, rdfRest, rdfNil)
		}
		next := r.newBlank()
		if err := r.triple(cell, rdfRest, next); err != nil {
			return term{}, err
		}
		r.terms = append(r.terms[:top], next.Term...)
		cell = term{Term: r.terms[top:len(r.terms):len(r.terms)]}
	}
}

func (r *reader) quotedTriple(s *scope) (term, error) {
	depth := r.xml.Depth()
	if !s.rdf12 {
		// The specification has it ignored, so it is no error even in strict mode.
		r.in.Report(rdf.Problem{Position: r.in.Position(0), Reason: `rdf:parseType="Triple" counts only where rdf:version="1.2" is set`})
		return term{}, r.skipRest(depth)
	}
	outer, inner := r.quoted, &quotedTriples{}
	r.quoted = inner
	found, err := r.nextChild()
	if found {
		if _, err = r.nodeElement(*s); err == nil {
			err = r.noMoreChildren(depth)
		}
	}
	r.quoted = outer
	if err == nil && inner.count != 1 {
		inner.triple.fault = r.in.Faultf(0, `rdf:parseType="Triple" must hold one triple, not %d`, inner.count)
	}
	return inner.triple, err
}
