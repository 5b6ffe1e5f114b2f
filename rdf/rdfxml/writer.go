package rdfxml

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/output"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/internal/xmlscan"
)

const endDescription = "\t</rdf:Description>\n"

type writer struct {
	out      output.Buffer
	prefixes map[string]string // by namespace
	subject  rdf.Term          // of the open rdf:Description
	label    []byte
	closed   bool
}

// NewWriter returns a writer of RDF/XML. It drops graph names. It refuses a
// triple whose predicate does not end in an XML name, or whose literal holds a
// character that XML forbids; the document stays whole, and may be written on.
func NewWriter(w io.Writer) rdf.Writer {
	prefixes := map[string]string{}
	head := []byte(`<?xml version="1.0" encoding="UTF-8"?>` + "\n<rdf:RDF")
	for _, prefix := range rdf.CommonPrefixes() {
		prefixes[prefix.Namespace] = prefix.Name
		head = fmt.Appendf(head, "\n\txmlns:%s=%q", prefix.Name, prefix.Namespace)
	}
	return &writer{out: output.Buffer{To: w, Buf: append(head, ">\n"...)}, prefixes: prefixes}
}

func (w *writer) Write(q rdf.Quad) error {
	q.Graph = nil
	if err := output.Prepare(&q); err != nil {
		return err
	}
	b := w.out.Buf
	if !q.Subject.Equal(w.subject) {
		if len(w.subject) > 0 {
			b = append(b, endDescription...)
		}
		b = append(w.startDescription(append(b, '\t'), q.Subject), '\n')
	}
	b, err := w.property(append(b, "\t\t"...), q.Predicate, q.Object)
	if err != nil {
		return fmt.Errorf("RDF/XML cannot hold a triple about %s: %w; choose another syntax, such as Turtle", q.Subject, err)
	}
	b = append(b, '\n')
	w.out.Buf, w.subject = b, append(w.subject[:0], q.Subject...)
	return w.out.FlushIfFull()
}

func (w *writer) Close() error {
	if !w.closed {
		w.closed = true
		if len(w.subject) > 0 {
			w.out.Buf = append(w.out.Buf, endDescription...)
		}
		w.out.Buf = append(w.out.Buf, "</rdf:RDF>\n"...)
	}
	return w.out.Flush()
}

func (w *writer) startDescription(b []byte, subject rdf.Term) []byte {
	return append(w.node(append(b, "<rdf:Description"...), "rdf:about", subject), '>')
}

// node appends the attribute that names an IRI or a blank node.
func (w *writer) node(b []byte, iriAttribute string, node rdf.Term) []byte {
	if node.Kind() == rdf.KindIRI {
		return appendAttribute(b, iriAttribute, node.Value())
	}
	// An XML name cannot start with a digit, and the changed label must stay unique.
	label := node.Value()
	if !scan.StartsName(label) || label[0] == '_' {
		w.label = append(append(w.label[:0], '_'), label...)
		label = w.label
	}
	return appendAttribute(b, "rdf:nodeID", label)
}

func (w *writer) property(b []byte, predicate, object rdf.Term) ([]byte, error) {
	name, err := splitPredicate(predicate)
	if err != nil {
		return nil, err
	}
	b = append(b, '<')
	start := len(b)
	prefix, common := w.prefixes[string(name.Space)]
	if !common {
		prefix = "ns"
	}
	b = append(append(append(b, prefix...), ':'), name.Local...)
	tag := b[start:]
	if !common {
		b = appendAttribute(b, "xmlns:ns", name.Space)
	}
	switch object.Kind() {
	case rdf.KindLiteral:
		b, err = appendLiteral(b, object)
	case rdf.KindTriple:
		s, p, o := object.Triple()
		b, err = w.property(w.startDescription(append(b, ` rdf:version="1.2" rdf:parseType="Triple">`...), s), p, o)
		b = append(b, "</rdf:Description>"...)
	default:
		return append(w.node(b, "rdf:resource", object), "/>"...), nil
	}
	return append(append(append(b, "</"...), tag...), '>'), err
}

// appendLiteral appends the rest of a start tag, and the text after it.
func appendLiteral(b []byte, literal rdf.Term) ([]byte, error) {
	text := literal.Value()
	if i := bytes.IndexFunc(text, func(r rune) bool { return !xmlscan.IsChar(r) }); i >= 0 {
		return nil, fmt.Errorf("XML forbids the character %s in the literal %s", scan.QuoteFirst(text[i:]), scan.Quote(text))
	}
	if !literal.IsString() {
		b = appendAttribute(b, "rdf:datatype", literal.Datatype())
	}
	if language := literal.Language(); len(language) > 0 {
		b = appendAttribute(b, "xml:lang", language)
	}
	if dir := literal.Direction(); dir != rdf.NoDirection {
		b = append(b, ` rdf:version="1.2" xmlns:its="`+itsNamespace+`" its:version="2.0"`...)
		b = appendAttribute(b, "its:dir", []byte(dir.String()))
	}
	return appendEscaped(append(b, '>'), text, &textEscapes), nil
}

// splitPredicate makes an XML name of as much of an IRI's end as it can.
func splitPredicate(predicate rdf.Term) (xmlscan.Name, error) {
	iri := predicate.Value()
	start := len(iri)
	for i := len(iri); i > 0; {
		r, size := utf8.DecodeLastRune(iri[:i])
		i -= size
		if !scan.IsNameChar(r) {
			break
		}
		if scan.IsNameStart(r) {
			start = i
		}
	}
	name := xmlscan.Name{Space: iri[:start], Local: iri[start:]}
	switch {
	case start == len(iri):
		return name, fmt.Errorf("the predicate %s does not end in an XML name", predicate)
	case syntaxName(&name)&(nameOrdinary|nameAnnotation|nameAnnotationNodeID) == 0 || string(name.Space) == xmlscan.XMLNSNamespace:
		return name, fmt.Errorf("the predicate %s is reserved for the syntax itself", predicate)
	default:
		return name, nil
	}
}
