// Package lenient builds terms for the readers of JSON-LD and HTML, by the rules
// that the other readers follow. Their specifications leave a statement with a
// bad term out and read on, so here strict mode rejects it and does not stop.
package lenient

import (
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// Terms of the RDF vocabulary.
var (
	RDFType  = rdf.IRI(rdf.NS + "type")
	RDFFirst = rdf.IRI(rdf.NS + "first")
	RDFRest  = rdf.IRI(rdf.NS + "rest")
	RDFNil   = rdf.IRI(rdf.NS + "nil")
)

// Terms builds terms. Each method returns nil for one that it has rejected.
type Terms struct {
	input     *scan.Input
	report    func(repair, reason string)
	buf       []byte
	text      []byte
	tagOrType []byte
}

// New returns a builder that tells report of each repair, and of each rejection as the repair "".
func New(strict bool, limits rdf.Limits, report func(repair, reason string)) *Terms {
	opts := rdf.ReadOptions{Strict: strict, Limits: limits, Report: func(p rdf.Problem) { report(p.Repair, p.Reason) }}
	return &Terms{input: scan.NewInput(strings.NewReader(""), opts), report: report, buf: make([]byte, 0, 512)}
}

// Mark returns the present end of the terms' memory, for Release.
func (t *Terms) Mark() int { return len(t.buf) }

// Release reuses the memory of the terms that were built since Mark.
func (t *Terms) Release(mark int) { t.buf = t.buf[:mark] }

// finishTerm returns the term that was appended to buf, or reports its fault and returns nil.
func (t *Terms) finishTerm(buf []byte, fault *scan.Fault) rdf.Term {
	start := len(t.buf)
	if fault == nil && len(buf)-start > t.input.Limits.TermBytes {
		fault = t.input.TooLong(0)
	}
	if limit := t.input.Limits.TreeBytes; fault == nil && len(buf) > limit {
		fault = t.input.Faultf(0, "the terms in use at once are larger than the tree size limit of %d bytes", limit)
	}
	if fault != nil {
		t.buf = buf[:start]
		t.report("", fault.Reason)
		return nil
	}
	t.buf = buf
	return buf[start:len(buf):len(buf)]
}

// IRI returns an absolute IRI.
func (t *Terms) IRI(iri string) rdf.Term {
	t.text = append(t.text[:0], iri...)
	return t.finishTerm(t.input.AppendIRI(t.buf, t.text, nil, 0))
}

// Blank returns the blank node that the document calls label.
func (t *Terms) Blank(label string) rdf.Term {
	t.text = append(t.text[:0], label...)
	return t.finishTerm(scan.AppendBlank(t.buf, t.text, true), nil)
}

// NewBlank returns a blank node that differs from all others.
func (t *Terms) NewBlank() rdf.Term { return t.finishTerm(t.input.AppendNewBlank(t.buf), nil) }

// Typed returns a typed literal.
func (t *Terms) Typed(lexical, datatype string) rdf.Term {
	mark := t.Mark()
	iri := t.IRI(datatype)
	if iri == nil {
		return nil
	}
	t.tagOrType = append(t.tagOrType[:0], iri.Value()...)
	t.Release(mark)
	t.text = append(t.text[:0], lexical...)
	return t.finishTerm(t.input.AppendTyped(t.buf, t.text, t.tagOrType, 0))
}

// String returns a string, with a language tag unless language is "".
func (t *Terms) String(text, language string, dir rdf.Direction) rdf.Term {
	if language == "" {
		return t.finishTerm(rdf.AppendString(t.buf, text), nil)
	}
	t.text, t.tagOrType = append(t.text[:0], text...), append(t.tagOrType[:0], language...)
	return t.finishTerm(t.input.AppendLangString(t.buf, t.text, t.tagOrType, dir, 0))
}

// Scoped returns a handler that puts scope before each blank node label, which
// keeps apart the nodes of documents that are read as one.
func Scoped(scope string, emit rdf.Handler) rdf.Handler {
	var buf []byte
	scoped := func(t rdf.Term) rdf.Term {
		if t.Kind() != rdf.KindBlank {
			return t
		}
		start := len(buf)
		buf = append(rdf.AppendBlank(buf, scope), t.Value()...)
		return buf[start:len(buf):len(buf)]
	}
	return func(q rdf.Quad) error {
		buf = buf[:0]
		return emit(rdf.Quad{Subject: scoped(q.Subject), Predicate: q.Predicate, Object: scoped(q.Object), Graph: scoped(q.Graph)})
	}
}
