// Package nquads reads and writes N-Quads, as RDF 1.2 defines it.
package nquads

import (
	"io"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/lines"
)

// Read passes each statement of a document to emit. The syntax has no relative
// IRIs, so opts.Base plays no part unless it is explicit.
// An error from r or emit is returned as it is.
func Read(r io.Reader, opts rdf.ReadOptions, emit rdf.Handler) error {
	return lines.Read(r, opts, true, emit)
}

// NewWriter returns a writer of N-Quads.
func NewWriter(w io.Writer) rdf.Writer { return lines.NewWriter(w, lines.Style{Graphs: true}) }

// NewCanonicalWriter returns a writer of canonical N-Quads, which differs from
// what NewWriter gives only in having language tags in lower case.
func NewCanonicalWriter(w io.Writer) rdf.Writer {
	return lines.NewWriter(w, lines.Style{Graphs: true, Canonical: true})
}
