package rdfxml

import (
	"bytes"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/internal/xmlscan"
)

// warnOfUnknownName reports a misspelt name in the RDF namespace. The specification has it read
// as any other, with a warning (section 5.1).
func (r *reader) warnOfUnknownName(n *xmlscan.Name) {
	if string(n.Space) == rdf.NS && !isRDFName(n.Local) {
		r.in.Report(rdf.Problem{
			Position: r.in.Position(0), Repair: scan.RepairRDFName,
			Reason: "RDF has no name " + scan.Quote(n.Qualified) + ", so it may be misspelt; it was read as written",
		})
	}
}

func isRDFName(local []byte) bool {
	switch string(local) {
	case "type", "first", "rest", "value", "subject", "predicate", "object", "reifies", "language", "direction", "nil",
		"Property", "Statement", "List", "Bag", "Seq", "Alt", "CompoundLiteral", "PropositionForm",
		"propositionFormSubject", "propositionFormPredicate", "propositionFormObject",
		"XMLLiteral", "HTML", "JSON", "PlainLiteral", "langString", "dirLangString", "langRange":
		return true
	}
	return len(local) > 1 && local[0] == '_' && len(bytes.TrimLeft(local[1:], "0123456789")) == 0
}
