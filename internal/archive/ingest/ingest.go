// Package ingest parses captures: it runs their bytes through the filters and the
// recipe into a draft of the store, and notes each decision with its reason. The
// result is an archive.Write. A Loader does this for files and pushed graphs.
package ingest

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// ParseOptions say how bytes are read.
type ParseOptions struct {
	// Syntax, if set, is used in place of the one that the bytes suggest.
	Syntax rdf.Syntax
	// Strict stores nothing of a document that has a fault.
	Strict bool
	// KeepGraphs keeps declared graph names. Otherwise every statement goes into the document's graph.
	KeepGraphs bool
	// These are as in filters.Options. Choose sets them from what a user said.
	Tidy, FoldSchema, FoldToHTTPS bool
	Context                       []byte
	ContextFor                    map[string][]byte
	// Contexts, if set, loads remote JSON-LD contexts; see Contexts.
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
const readerVersion = 2

// fingerprint fingerprints a way of reading: the options in the upper half, and the
// declared media type in the lower.
func (o ParseOptions) fingerprint(mediaType string) int64 {
	options := fmt.Append(nil, readerVersion, o.Syntax, o.Strict, o.KeepGraphs, o.Tidy, o.FoldSchema, o.FoldToHTTPS, o.contextsHash(),
		o.Limits, o.Unpacking, o.Recipe.Version(), o.Destinations.Key)
	return int64((xxh3.Hash(options)|1)<<32 | xxh3.HashString(mediaType)>>32)
}

// Repeats reports whether reading a document's last body again is sure to give
// the content that stands. A new reply's header, if any, must declare the same type.
func (o ParseOptions) Repeats(d capturedb.Document, reply http.Header) bool {
	m := o.fingerprint(reply.Get("Content-Type"))
	return d.CurrentDigest != nil && !o.Recipe.Volatile() && (m == d.ParseFingerprint || reply == nil && m>>32 == d.ParseFingerprint>>32)
}

// Reply returns the input for the body of an HTTP reply.
func Reply(url string, header http.Header, body io.Reader) filters.Input {
	return filters.Input{
		Body: body, Name: url, MediaType: header.Get("Content-Type"),
		Encoding: strings.Join(header.Values("Content-Encoding"), ","), Context: linkedContext(url, header),
	}
}

// Filters returns the options for package filters, with a base IRI.
func (o ParseOptions) Filters(base string) filters.Options {
	return filters.Options{
		ReadOptions: rdf.ReadOptions{Base: base, Strict: o.Strict, Tidy: o.Tidy, Limits: o.Limits},
		Syntax:      o.Syntax, Contexts: o.Contexts, Context: o.Context, ContextFor: o.ContextFor,
		FoldSchema: o.FoldSchema, FoldToHTTPS: o.FoldToHTTPS, Unpacking: o.Unpacking,
	}
}
