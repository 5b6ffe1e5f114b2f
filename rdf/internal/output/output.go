// Package output holds what the streaming writers share: a buffer to append to,
// and the check that a quad is one that RDF allows.
package output

import (
	"fmt"
	"io"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

const flushSize = 64 << 10

// A Buffer collects text for a stream. Once a write has failed, all do.
type Buffer struct {
	Buf []byte
	To  io.Writer
	err error
}

// Spill writes the buffer out if it is full.
func (b *Buffer) Spill() error {
	if len(b.Buf) < flushSize {
		return b.err
	}
	return b.Flush()
}

// Flush writes the buffer out.
func (b *Buffer) Flush() error {
	if b.err == nil && len(b.Buf) > 0 {
		_, b.err = b.To.Write(b.Buf)
	}
	b.Buf = b.Buf[:0]
	return b.err
}

// Check returns an error if a term of q is of a kind that may not stand where it does.
func Check(q rdf.Quad) error {
	switch {
	case !isNode(q.Subject):
		return misplaced(q.Subject, "subject")
	case q.Predicate.Kind() != rdf.KindIRI:
		return misplaced(q.Predicate, "predicate")
	case len(q.Object) == 0:
		return misplaced(q.Object, "object")
	case len(q.Graph) > 0 && !isNode(q.Graph):
		return misplaced(q.Graph, "graph name")
	case q.Object.Kind() == rdf.KindTriple:
		s, p, o := q.Object.Triple()
		return Check(rdf.Quad{Subject: s, Predicate: p, Object: o})
	default:
		return nil
	}
}

func isNode(t rdf.Term) bool { return t.Kind() == rdf.KindIRI || t.Kind() == rdf.KindBlank }

func misplaced(t rdf.Term, role string) error {
	return fmt.Errorf("cannot write a statement whose %s is %s: RDF does not allow it", role, scan.Quote(t.String()))
}
