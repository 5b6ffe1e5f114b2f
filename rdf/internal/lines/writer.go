package lines

import (
	"bytes"
	"io"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/output"
)

// A Style says what a writer puts on each line.
type Style struct {
	Graphs    bool // graph names
	Canonical bool // language tags in lower case
}

type writer struct {
	Style
	out output.Buffer
}

// NewWriter returns a writer of one statement to a line.
func NewWriter(w io.Writer, style Style) rdf.Writer {
	return &writer{Style: style, out: output.Buffer{To: w}}
}

func (w *writer) Write(q rdf.Quad) error {
	if !w.Graphs {
		q.Graph = nil
	}
	if err := output.Prepare(&q); err != nil {
		return err
	}
	w.out.Buf = append(q.AppendNQuads(w.out.Buf), '\n')
	if w.Canonical {
		lowerLanguage(w.out.Buf, q.Object)
	}
	return w.out.FlushIfFull()
}

// lowerLanguage lowers the tag of the object just written. A statement has at
// most one literal, so the last quote in the text closes it.
func lowerLanguage(text []byte, object rdf.Term) {
	for object.Kind() == rdf.KindTriple {
		_, _, object = object.Triple()
	}
	if tag := object.Language(); len(tag) > 0 {
		copy(text[bytes.LastIndexByte(text, '"')+len(`"@`):], bytes.ToLower(tag))
	}
}

func (w *writer) Close() error { return w.out.Flush() }
