package jsonld

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/output"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

// A node object is closed, and another opened for the same subject, at these sizes.
const (
	maxProperties = 128
	maxNodeBytes  = 256 << 10
)

// NewWriter returns a writer of JSON-LD in expanded form, which needs no context
// and keeps every literal as it is. It streams: statements that follow each other
// share a node object and a graph object. It refuses triple terms.
func NewWriter(w io.Writer) rdf.Writer {
	return &writer{out: output.Buffer{To: w, Buf: []byte("[")}}
}

type writer struct {
	out            output.Buffer
	graph, subject rdf.Term
	properties     []property // of subject, not yet written
	nodeBytes      int
	started        bool // the open array has an element
	key, label     []byte
}

type property struct{ key, values []byte }

func (w *writer) Write(q rdf.Quad) error {
	if err := output.Prepare(&q); err != nil {
		return err
	}
	if q.Object.Kind() == rdf.KindTriple {
		return fmt.Errorf("JSON-LD 1.1 cannot hold the triple term %s: write N-Quads, TriG or Turtle", scan.Quote(q.Object.String()))
	}
	if !q.Subject.Equal(w.subject) || !q.Graph.Equal(w.graph) || len(w.properties) == maxProperties || w.nodeBytes > maxNodeBytes {
		w.endNode()
		w.enterGraph(q.Graph)
		w.subject = append(w.subject[:0], q.Subject...)
	}
	isClass := q.Predicate.Is(rdf.NS+"type") && q.Object.Kind() != rdf.KindLiteral
	if isClass {
		w.key = append(w.key[:0], `"@type"`...)
	} else {
		w.key = w.appendName(w.key[:0], q.Predicate)
	}
	p := w.property()
	before := len(p.values)
	switch {
	case isClass:
		p.values = w.appendName(p.values, q.Object)
	case q.Object.Kind() == rdf.KindLiteral:
		p.values = appendLiteral(p.values, q.Object)
	default:
		p.values = append(w.appendName(append(p.values, `{"@id": `...), q.Object), '}')
	}
	w.nodeBytes += len(p.values) - before
	return w.out.FlushIfFull()
}

// property returns the property that key names, ready for one more value.
func (w *writer) property() *property {
	if i := slices.IndexFunc(w.properties, func(p property) bool { return bytes.Equal(p.key, w.key) }); i >= 0 {
		p := &w.properties[i]
		p.values = append(p.values, ", "...)
		return p
	}
	w.properties = slices.Grow(w.properties, 1)[:len(w.properties)+1]
	p := &w.properties[len(w.properties)-1]
	p.key, p.values = append(p.key[:0], w.key...), p.values[:0]
	return p
}

func (w *writer) appendName(dst []byte, t rdf.Term) []byte {
	if t.Kind() == rdf.KindBlank {
		w.label = append(append(w.label[:0], "_:"...), t.Value()...)
		return tree.AppendString(dst, w.label)
	}
	return tree.AppendString(dst, t.Value())
}

func appendLiteral(dst []byte, t rdf.Term) []byte {
	dst = tree.AppendString(append(dst, `{"@value": `...), t.Value())
	if !t.IsString() {
		dst = tree.AppendString(append(dst, `, "@type": `...), t.Datatype())
	}
	if language := t.Language(); len(language) > 0 {
		dst = tree.AppendString(append(dst, `, "@language": `...), language)
	}
	if dir := t.Direction(); dir != rdf.NoDirection {
		dst = tree.AppendString(append(dst, `, "@direction": `...), dir.String())
	}
	return append(dst, '}')
}

// startObject opens the next element of the open array, and returns the start of its lines.
func (w *writer) startObject(id rdf.Term) (indent string) {
	indent = "\n  "
	if len(w.graph) > 0 {
		indent = "\n      "
	}
	b := w.out.Buf
	if w.started {
		b = append(b, ',')
	}
	b = append(append(append(b, indent...), '{'), indent...)
	w.out.Buf, w.started = w.appendName(append(b, `  "@id": `...), id), true
	return indent
}

func (w *writer) endNode() {
	if len(w.properties) == 0 {
		return
	}
	indent := w.startObject(w.subject)
	b := w.out.Buf
	for _, p := range w.properties {
		b = append(append(append(append(b, ','), indent...), "  "...), p.key...)
		b = append(append(append(b, ": ["...), p.values...), ']')
	}
	w.out.Buf, w.properties, w.nodeBytes = append(append(b, indent...), '}'), w.properties[:0], 0
}

func (w *writer) enterGraph(graph rdf.Term) {
	if graph.Equal(w.graph) {
		return
	}
	if len(w.graph) > 0 {
		w.out.Buf, w.graph = append(w.out.Buf, "\n    ]\n  }"...), w.graph[:0]
	}
	if len(graph) > 0 {
		w.startObject(graph)
		w.out.Buf, w.graph, w.started = append(w.out.Buf, ",\n    \"@graph\": ["...), append(w.graph, graph...), false
	}
}

func (w *writer) Close() error {
	w.endNode()
	w.enterGraph(nil)
	w.out.Buf = append(w.out.Buf, "\n]\n"...)
	return w.out.Flush()
}
