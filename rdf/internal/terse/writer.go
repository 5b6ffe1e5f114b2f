package terse

import (
	"io"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/output"
)

type writer struct {
	out      output.Buffer
	trig     bool
	prefixes prefixes
	flushed  bool     // the start of the document has been written
	last     rdf.Quad // without its object; it has no subject between statements
	scratch  rdf.Term
}

// NewWriter returns a writer of Turtle, or of TriG if trig is true.
func NewWriter(w io.Writer, trig bool, own []rdf.Prefix) rdf.Writer {
	return &writer{out: output.Buffer{To: w}, trig: trig, prefixes: newPrefixes(own)}
}

func (w *writer) Write(q rdf.Quad) error {
	if !w.trig {
		q.Graph = nil
	}
	if err := output.Prepare(&q); err != nil {
		return err
	}
	b := w.out.Buf
	w.prefixes.use(q.Graph)
	w.prefixes.useFor(q.Subject, q.Predicate, q.Object)
	if w.flushed && !w.prefixes.allDeclared() {
		b = w.prefixes.declare(append(w.endGraph(b), '\n'))
	}
	if !q.Graph.Equal(w.last.Graph) {
		b = w.endGraph(b)
		if len(q.Graph) > 0 {
			b = append(w.term(append(b, '\n'), q.Graph), " {"...)
		}
		w.last.Graph = append(w.last.Graph, q.Graph...)
	}
	switch {
	case !q.Subject.Equal(w.last.Subject):
		b = w.term(w.newLine(w.endStatement(b), 0), q.Subject)
		b = w.verb(append(b, ' '), q.Predicate)
		w.last.Subject = append(w.last.Subject, q.Subject...)
	case !q.Predicate.Equal(w.last.Predicate):
		b = w.verb(w.newLine(append(b, " ;"...), 1), q.Predicate)
	default:
		b = w.newLine(append(b, " ,"...), 2)
	}
	w.last.Predicate = append(w.last.Predicate[:0], q.Predicate...)
	w.out.Buf = w.term(b, q.Object)
	if w.out.IsFull() {
		w.declareAtTop()
	}
	return w.out.FlushIfFull()
}

// declareAtTop puts the prefixes that the first statements use before them.
func (w *writer) declareAtTop() {
	if !w.flushed {
		w.out.Buf, w.flushed = append(w.prefixes.declare(nil), w.out.Buf...), true
	}
}

func (w *writer) Close() error {
	w.out.Buf = w.endGraph(w.out.Buf)
	w.declareAtTop()
	return w.out.Flush()
}

func (w *writer) newLine(b []byte, indent int) []byte {
	if len(w.last.Graph) > 0 {
		indent++
	}
	return append(b, "\n\t\t\t"[:1+indent]...)
}

func (w *writer) endStatement(b []byte) []byte {
	if len(w.last.Subject) > 0 {
		b, w.last.Subject = append(b, " .\n"...), w.last.Subject[:0]
	}
	return b
}

func (w *writer) endGraph(b []byte) []byte {
	b = w.endStatement(b)
	if len(w.last.Graph) > 0 {
		b, w.last.Graph = append(b, "}\n"...), w.last.Graph[:0]
	}
	return b
}

// verb appends a predicate and the space after it.
func (w *writer) verb(b []byte, predicate rdf.Term) []byte {
	if predicate.Equal(rdfType.Term) {
		return append(b, "a "...)
	}
	return append(w.term(b, predicate), ' ')
}

func (w *writer) term(b []byte, t rdf.Term) []byte {
	switch kind := t.Kind(); {
	case kind == rdf.KindIRI:
		iri := t.Value()
		if i := abbreviating(w.prefixes.used, iri); i >= 0 {
			prefix := &w.prefixes.used[i]
			return append(append(append(b, prefix.Name...), ':'), iri[len(prefix.Namespace):]...)
		}
	case kind == rdf.KindTriple:
		s, p, o := t.Triple()
		b = append(w.term(append(b, "<<( "...), s), ' ')
		return append(w.term(w.verb(b, p), o), " )>>"...)
	case kind == rdf.KindLiteral && !t.IsString():
		if isBare(t.Value(), t.Datatype()) {
			return append(b, t.Value()...)
		}
		w.scratch = rdf.AppendString(w.scratch[:0], t.Value())
		b = append(w.scratch.AppendNTriples(b), "^^"...)
		w.scratch = rdf.AppendIRI(w.scratch[:0], t.Datatype())
		return w.term(b, w.scratch)
	}
	return t.AppendNTriples(b)
}

// isBare reports whether a lexical form, written without quotes, reads back as
// the same literal.
func isBare(lexical, datatype []byte) bool {
	if string(datatype) == xsdBoolean {
		return string(lexical) == "true" || string(lexical) == "false"
	}
	n, implied := number(lexical)
	return n > 0 && n == len(lexical) && implied == string(datatype)
}
