package rdfxml

import (
	"slices"

	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/internal/xmlscan"
)

// IsEnvelope reports whether a root element, given by its local name, is that of a
// reply of CSW, OAI-PMH or SRU. Lenient reading takes the RDF/XML inside one.
func IsEnvelope(root string) bool {
	return slices.Contains([]string{"GetRecordsResponse", "GetRecordByIdResponse", "OAI-PMH", "searchRetrieveResponse"}, root)
}

// envelope reads each rdf:RDF below the root, and each element outside those that has an rdf:about.
func (r *reader) envelope(outer scope) error {
	err := r.repair(scan.RepairRDFXML, "the RDF/XML is inside the element "+scan.Quote(r.xml.Name.Qualified))
	for err == nil && r.xml.Depth() > 0 {
		if err = r.xml.Next(); err != nil || r.xml.Kind != xmlscan.Start {
			continue
		}
		r.terms = r.terms[:0]
		isNode := slices.ContainsFunc(r.xml.Attrs, func(a xmlscan.Attr) bool { return syntaxName(&a.Name) == nameAbout })
		switch isList := syntaxName(&r.xml.Name) == nameRDF; {
		case (isList || isNode) && r.xml.Fault != nil:
			err = r.rejectElement(r.xml.Fault)
		case isList:
			err = r.nodeElementList(outer)
		case isNode:
			r.documents++
			_, err = r.nodeElement(outer)
		}
	}
	return err
}
