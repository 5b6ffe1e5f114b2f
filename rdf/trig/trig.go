// Package trig reads and writes TriG, as RDF 1.2 defines it.
package trig

import (
	"io"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/terse"
)

// Read passes each statement of a document to emit. An error from r or emit is
// returned as it is.
func Read(r io.Reader, opts rdf.ReadOptions, emit rdf.Handler) error {
	return terse.Read(r, opts, true, emit)
}

// NewWriter returns a writer of TriG. It abbreviates with rdf.CommonPrefixes, and
// groups neighbouring statements by graph, subject and predicate.
func NewWriter(w io.Writer) rdf.Writer { return terse.NewWriter(w, true, nil) }

// NewWriterWithPrefixes is NewWriter with further prefixes, each of which must pass
// rdf.Prefix.Validate. Either writer declares only the prefixes that it uses.
func NewWriterWithPrefixes(w io.Writer, prefixes []rdf.Prefix) rdf.Writer {
	return terse.NewWriter(w, true, prefixes)
}
