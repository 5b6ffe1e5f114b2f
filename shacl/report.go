package shacl

import (
	"strconv"

	"github.com/lodestone/lodestone/rdf"
)

// A Report writes results as SHACL's validation report. The labels of its own blank nodes start with "report".
type Report struct {
	emit    rdf.Handler
	blanks  int
	results int
	err     error
}

// NewReport returns a Report that passes its triples to emit.
func NewReport(emit rdf.Handler) *Report { return &Report{emit: emit} }

var reportNode = rdf.Blank("report")

func (r *Report) add(subject rdf.Term, predicate string, object rdf.Term) {
	if r.err == nil && len(object) > 0 {
		r.err = r.emit(rdf.Quad{Subject: subject, Predicate: rdf.IRI(predicate), Object: object})
	}
}

func (r *Report) blank() rdf.Term {
	r.blanks++
	return rdf.Blank("report" + strconv.Itoa(r.blanks))
}

// Add writes a result. A document, unless it is empty, is given as the result's prov:wasDerivedFrom.
func (r *Report) Add(result Result, document string) error {
	r.results++
	n := r.blank()
	r.add(reportNode, NS+"result", n)
	var path rdf.Term
	if result.path != nil {
		path = r.addPath(result.path)
	}
	r.add(n, rdfType, rdf.IRI(NS+"ValidationResult"))
	r.add(n, NS+"focusNode", result.Focus)
	r.add(n, NS+"resultPath", path)
	r.add(n, NS+"value", result.Value)
	r.add(n, NS+"resultSeverity", result.Severity)
	r.add(n, NS+"sourceShape", result.Shape)
	r.add(n, NS+"sourceConstraint", result.constraint)
	r.add(n, NS+"sourceConstraintComponent", result.Component)
	for _, message := range result.messages {
		r.add(n, NS+"resultMessage", message)
	}
	if len(result.messages) == 0 {
		r.add(n, NS+"resultMessage", rdf.String(result.Message))
	}
	if document != "" {
		r.add(n, "http://www.w3.org/ns/prov#wasDerivedFrom", rdf.IRI(document))
	}
	return r.err
}

// Close writes whether the data conforms, which ends the report.
func (r *Report) Close() error {
	r.add(reportNode, rdfType, rdf.IRI(NS+"ValidationReport"))
	r.add(reportNode, NS+"conforms", rdf.Typed(strconv.FormatBool(r.results == 0), rdf.XSD+"boolean"))
	return r.err
}

func (r *Report) addPath(p *path) rdf.Term {
	switch p.kind {
	case predicatePath:
		return p.iri
	case sequencePath:
		return r.addList(p.parts)
	}
	n := r.blank()
	if p.kind == alternativePath {
		r.add(n, NS+string(p.kind), r.addList(p.parts))
	} else {
		r.add(n, NS+string(p.kind), r.addPath(p.parts[0]))
	}
	return n
}

func (r *Report) addList(paths []*path) rdf.Term {
	if len(paths) == 0 {
		return rdf.IRI(rdfNil)
	}
	n, first, rest := r.blank(), r.addPath(paths[0]), r.addList(paths[1:])
	r.add(n, rdfFirst, first)
	r.add(n, rdfRest, rest)
	return n
}
