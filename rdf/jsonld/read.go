// Package jsonld reads and writes JSON-LD 1.1.
package jsonld

import (
	"context"
	"errors"
	"io"

	"github.com/lodestone/lodestone/rdf"
)

// A Reader reads JSON-LD. The zero value works offline.
type Reader struct {
	// Loader fetches remote contexts. If it is nil, only schema.org's is known.
	Loader Loader
	// Used, if set, hears once of each remote context that a document uses.
	Used func(ContextUse)
	// Context is the URL of a context to apply before the document's own.
	Context string
}

// Read reads one document.
func (Reader) Read(context.Context, io.Reader, rdf.ReadOptions, rdf.Handler) error {
	return errors.New("reading JSON-LD is not supported yet")
}
