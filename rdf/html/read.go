// Package html reads the data and the links of an HTML page from one parse.
package html

import (
	"context"
	"fmt"
	"io"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html/internal/dom"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// A Reader reads pages. The zero value works offline.
type Reader struct {
	// Scripts reads the page's JSON-LD.
	Scripts jsonld.Reader
	// XHTML reads the page by the rules of XML, if its tags match.
	XHTML bool
	// Link, if set, receives the page's links before its data is read.
	Link func(Link)
}

// Read reads one page in UTF-8.
func (r Reader) Read(_ context.Context, page io.Reader, opts rdf.ReadOptions, _ rdf.Handler) error {
	limit := opts.Limits.WithDefaults().TreeBytes
	source, err := io.ReadAll(io.LimitReader(page, int64(limit)+1))
	if err != nil {
		return err
	}
	if len(source) > limit {
		return &rdf.SyntaxError{Reason: fmt.Sprintf("the page is larger than the limit of %d bytes", limit)}
	}
	root := dom.Parse(source, r.XHTML)
	if r.Link != nil {
		links(root, baseOf(root, opts.Base), r.Link)
	}
	return nil
}
