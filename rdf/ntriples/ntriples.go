// Package ntriples reads and writes N-Triples, as RDF 1.2 defines it.
package ntriples

import (
	"io"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/lines"
)

// Read passes each statement of a document to emit. The syntax has no relative
// IRIs, so opts.Base plays no part unless it is explicit.
// An error from r or emit is returned as it is.
func Read(r io.Reader, opts rdf.ReadOptions, emit rdf.Handler) error {
	return lines.Read(r, opts, false, emit)
}

// NewWriter returns a writer of N-Triples. It drops graph names.
func NewWriter(w io.Writer) rdf.Writer { return lines.NewWriter(w, lines.Style{}) }

// NewCanonicalWriter returns a writer of canonical N-Triples, which differs from
// what NewWriter gives only in having language tags in lower case.
func NewCanonicalWriter(w io.Writer) rdf.Writer {
	return lines.NewWriter(w, lines.Style{Canonical: true})
}
