// Package ingest takes captures into the store: the filter, batch and store
// stages that crawls, loads and pushes share. It records in the catalog what
// it decided about each capture, and why.
package ingest

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Pipeline joins the three places where an archive keeps things. It owns none
// of them, and is safe for concurrent use.
type Pipeline struct {
	Store    *rdfstore.Store
	Catalog  *catalog.Catalog
	Captures *warc.Files
	// TempDir is where large bodies wait. The default is the system's folder.
	TempDir string
}

// ParseOptions say how bytes are read.
type ParseOptions struct {
	// Syntax, if set, is used in place of the one that the bytes suggest.
	Syntax rdf.Syntax
	// Strict stores nothing of a document that has a fault.
	Strict bool
	// KeepGraphs keeps declared graph names. Otherwise every statement goes into the document's graph.
	KeepGraphs bool
	// FoldSchema rewrites https://schema.org/ as http://schema.org/.
	FoldSchema bool
	// Contexts, if set, loads remote JSON-LD contexts; see Pipeline.Contexts.
	Contexts  jsonld.Loader
	Limits    rdf.Limits
	Unpacking filters.UnpackLimits

	// Recipe, if set, is applied to what is read, and may call the Models.
	Recipe *recipe.Recipe
	Models *recipe.Models
	// AroundRecipe, if set, is called before the recipe, which may have to wait, and what it returns after.
	AroundRecipe func() (back func())
	// Destinations has Read keep a copy of the statements, for Item.Deliver.
	Destinations Destinations
}

// readerVersion must go up with any change that makes the same bytes give other
// quads, so that unchanged documents are read again.
const readerVersion = 1

// fingerprint fingerprints a way of reading: the options in the upper half, and the
// declared media type in the lower.
func (o ParseOptions) fingerprint(mediaType string) int64 {
	options := fmt.Append(nil, readerVersion, o.Syntax, o.Strict, o.KeepGraphs, o.FoldSchema, o.Limits, o.Unpacking, o.Recipe.Version(), o.Destinations.Key)
	return int64((xxh3.Hash(options)|1)<<32 | xxh3.HashString(mediaType)>>32)
}

// Repeats reports whether reading a document's last body again is sure to give
// the content that stands. A new reply's header, if any, must declare the same type.
func (o ParseOptions) Repeats(d catalog.Document, reply http.Header) bool {
	m := o.fingerprint(reply.Get("Content-Type"))
	return d.CurrentDigest != nil && !o.Recipe.Volatile() && (m == d.ParseFingerprint || reply == nil && m>>32 == d.ParseFingerprint>>32)
}

// Original opens the WARC record that holds a capture's bytes as they were
// received; for an unchanged refetch, that of the capture it repeats. It needs
// no Store. The caller closes the record.
func (p *Pipeline) Original(ctx context.Context, c catalog.Capture) (*warc.Record, error) {
	if c.Original != 0 {
		var err error
		if c, err = p.Catalog.Capture(ctx, c.Original); err != nil {
			return nil, err
		}
	}
	if c.File == "" {
		return nil, fmt.Errorf("the bytes of capture %d were not kept: %w", c.ID, catalog.ErrNotFound)
	}
	return p.Captures.Open(warc.Place{File: c.File, Offset: c.Offset})
}

// Keep writes a capture to WARC, and returns its entry for the catalog. The
// entry may be recorded once Captures has been synced.
func (p *Pipeline) Keep(kind catalog.CaptureKind, c *warc.Capture) (catalog.Capture, error) {
	place, err := p.Captures.Append(c)
	return catalog.Capture{
		Kind: kind, Document: c.URL, Time: eventTime(c.Time), Status: c.Status, MediaType: c.Header.Get("Content-Type"),
		Size: c.Body.Size(), Digest: c.Body.Digest(), File: place.File, Offset: place.Offset,
	}, err
}

// Reply returns the input for the body of an HTTP reply.
func Reply(url string, header http.Header, body io.Reader) filters.Input {
	return filters.Input{Body: body, Name: url, MediaType: header.Get("Content-Type"), Context: linkedContext(url, header)}
}
