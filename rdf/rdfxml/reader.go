// Package rdfxml reads and writes RDF/XML, as RDF 1.2 defines it.
package rdfxml

import (
	"cmp"
	"io"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/internal/xmlscan"
)

// A term is an rdf.Term, or a fault that rejects every triple that the term is part of.
type term struct {
	rdf.Term
	fault *scan.Fault
}

func (t term) isSet() bool { return len(t.Term) > 0 || t.fault != nil }

func rdfTerm(name string) term { return term{Term: rdf.IRI(rdf.NS + name)} }

var (
	rdfType, rdfFirst, rdfRest, rdfNil  = rdfTerm("type"), rdfTerm("first"), rdfTerm("rest"), rdfTerm("nil")
	rdfSubject, rdfPredicate, rdfObject = rdfTerm("subject"), rdfTerm("predicate"), rdfTerm("object")
	rdfStatement, rdfReifies            = rdfTerm("Statement"), rdfTerm("reifies")
)

// A reader descends the grammar of RDF/XML, section 7.2. A method for an element
// is called at its start tag, and returns at its end tag.
type reader struct {
	in   *scan.Input
	xml  *xmlscan.Tokenizer
	emit rdf.Handler

	terms []byte // a stack of the terms in use; a production pops what it pushed
	text  []byte
	ids   map[string]bool // strict mode only
	// documents counts those that the file has begun. They share no blank nodes.
	documents int
	// quoted collects the triples inside rdf:parseType="Triple", which are not emitted.
	quoted *quotedTriples
}

type quotedTriples struct {
	triple term
	count  int
}

// Read passes each triple of a document to emit. The text must be UTF-8,
// whatever its XML declaration says. An error from r or emit is returned as it is.
func Read(r io.Reader, opts rdf.ReadOptions, emit rdf.Handler) error {
	in := scan.NewInput(r, opts)
	return (&reader{in: in, xml: xmlscan.New(in), emit: emit, ids: map[string]bool{}}).document(scope{base: scan.Base(opts.Base)})
}

func (r *reader) document(outer scope) error {
	for first := true; ; first = false {
		found, err := r.nextChild()
		if err == nil && !found && first {
			return r.in.Faultf(0, "the document has no root element")
		}
		if !found {
			return err
		}
		switch wrapper := syntaxName(&r.xml.Name) == nameRDF; {
		case !first && (!wrapper || r.xml.Fault != nil):
			err = r.rejectElement(r.in.Faultf(0, "the element %s comes after the root element", scan.Quote(r.xml.Name.Qualified)))
		case r.xml.Fault != nil:
			err = r.xml.Fault
		case !r.in.Strict && IsEnvelope(string(r.xml.Name.Local)):
			err = r.envelope(outer)
		case len(r.xml.Name.Space) == 0:
			err = r.in.Faultf(0, "the root element %s has no namespace, so this is not RDF/XML", scan.Quote(r.xml.Name.Qualified))
		case wrapper:
			err = r.nodeElementList(outer)
		default:
			_, err = r.nodeElement(outer)
		}
		if err != nil {
			return err
		}
		r.terms = r.terms[:0]
	}
}

func (r *reader) nodeElementList(s scope) error {
	r.documents++
	var a attributes
	if err := r.readAttributes(&s, &a); err != nil {
		return err
	}
	if a.present != 0 {
		if err := r.repair(scan.RepairRDFXML, "rdf:RDF has attributes that mean nothing there"); err != nil {
			return err
		}
	}
	for top := len(r.terms); ; r.terms = r.terms[:top] {
		if found, err := r.nextChild(); !found {
			return err
		}
		if _, err := r.nodeElement(s); err != nil {
			return err
		}
	}
}

// nextChild moves to the next child, in an element that may hold only elements.
// Stray text beside children is dropped as a repair. Text in an element with no
// children was probably meant as a value, so it is reported as a rejection.
func (r *reader) nextChild() (bool, error) {
	var stray *scan.Fault
	for alone := r.xml.Kind == xmlscan.Start; ; {
		if err := r.xml.Next(); err != nil {
			return false, err
		}
		kind := r.xml.Kind
		switch {
		case kind != xmlscan.Start && r.xml.Fault != nil:
			if err := r.in.Reject(r.xml.Fault); err != nil {
				return false, err
			}
		case kind == xmlscan.Text && stray == nil:
			if text := scan.TrimSpace(r.xml.Text); len(text) > 0 {
				stray = r.in.Faultf(r.xml.TextOffset(), "expected an element, found the text %s", scan.Quote(text))
			}
		}
		switch {
		case kind == xmlscan.Text || kind == xmlscan.Comment || kind == xmlscan.Instruction:
			continue
		case stray == nil:
		case r.in.Strict || alone && kind == xmlscan.End:
			return false, r.in.Reject(stray)
		default:
			r.in.Report(rdf.Problem{Position: stray.Position, Repair: scan.RepairRDFXML, Reason: stray.Reason})
		}
		return kind == xmlscan.Start, nil
	}
}

// rejectElement rejects the element whose start tag this is, with all that it holds.
func (r *reader) rejectElement(fault *scan.Fault) error { return r.rejectRest(r.xml.Depth(), fault) }

// rejectRest rejects what is left of the open element at the given depth.
func (r *reader) rejectRest(depth int, fault *scan.Fault) error {
	if r.in.Strict {
		return fault
	}
	if err := r.skipRest(depth); err != nil {
		return err
	}
	return r.in.RejectSkipped(fault)
}

func (r *reader) skipRest(depth int) error {
	for r.xml.Depth() >= depth {
		if err := r.xml.Next(); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) repair(name, reason string) error {
	return scan.AsError(r.in.Repair(0, name, reason))
}

// finishTerm returns the term that has been pushed since start.
func (r *reader) finishTerm(start int, fault *scan.Fault) term {
	t := term{r.terms[start:len(r.terms):len(r.terms)], fault}
	if fault == nil && len(t.Term)-1 > r.in.Limits.TermBytes {
		r.terms, t = r.terms[:start], term{fault: r.in.TooLong(0)}
	}
	return t
}

func (r *reader) newBlank() term {
	start := len(r.terms)
	r.terms = r.in.AppendNewBlank(r.terms)
	return term{Term: r.terms[start:len(r.terms):len(r.terms)]}
}

func (r *reader) tripleTerm(subject, predicate, object term) term {
	start := len(r.terms)
	r.terms = rdf.AppendTriple(r.terms, subject.Term, predicate.Term, object.Term)
	return r.finishTerm(start, cmp.Or(subject.fault, predicate.fault, object.fault))
}

func (r *reader) triple(subject, predicate, object term) error {
	if q := r.quoted; q != nil {
		triple := r.tripleTerm(subject, predicate, object)
		q.triple = term{append(q.triple.Term[:0], triple.Term...), triple.fault}
		q.count++
		return nil
	}
	if fault := cmp.Or(subject.fault, predicate.fault, object.fault); fault != nil {
		return r.in.Reject(fault)
	}
	return r.emit(rdf.Quad{Subject: subject.Term, Predicate: predicate.Term, Object: object.Term})
}
