// Package jsonld reads and writes JSON-LD 1.1. It opens no file and no
// connection for a document: remote contexts come from the caller's Loader, and
// schema.org's is built in. docs/reading.md lists its repairs and limits.
package jsonld

import (
	"cmp"
	"context"
	"io"
	"strconv"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/lenient"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/contexts"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/expand"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/quads"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

// Read passes each statement of a document in UTF-8 to emit, offline.
func Read(r io.Reader, opts rdf.ReadOptions, emit rdf.Handler) error {
	return Reader{}.Read(context.Background(), r, opts, emit)
}

// A Reader reads JSON-LD. The zero value works offline. Goroutines may share one.
type Reader struct {
	// Loader fetches remote contexts. If it is nil, only schema.org's is known.
	Loader Loader
	// Used, if set, is called once for each remote context that a document uses.
	Used func(ContextUse)
	// Context is the URL of a context to apply before the document's own.
	Context string
	// TempDir is where arrays of several megabytes wait for the end of the object
	// that holds them. The default is the system's folder.
	TempDir string
}

// Read passes each statement of a document in UTF-8 to emit. Unless strict, it
// also reads documents that follow each other, as in newline-delimited JSON-LD.
func (r Reader) Read(ctx context.Context, document io.Reader, opts rdf.ReadOptions, emit rdf.Handler) error {
	opts = scan.WithDefaults(opts)
	expander := expand.Expander{Processor: r.processor(ctx, opts)}
	active := contexts.Initial
	if r.Context != "" {
		var err error
		if active, err = expander.Embedded(active, &tree.Value{Kind: tree.String, Text: r.Context}); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	emitter := quads.New(opts)
	emitter.Emit = emit
	parser := tree.NewParser(document, opts)
	parser.Spills, parser.TempDir = true, r.TempDir
	scope := 0
	err := parser.Each(func(v *tree.Value, text int, element bool) error {
		if text != scope {
			scope, emitter.Emit = text, lenient.Scoped("0x-_d"+strconv.Itoa(text)+"_", emit)
		}
		items, err := expander.Top(active, v)
		if err != nil {
			return err
		}
		if !element && len(items) == 1 && items[0].IsBareGraph() {
			items = items[0].Graph
		}
		return emitter.Graph(items, nil)
	})
	return cmp.Or(ctx.Err(), err)
}

func (r Reader) processor(ctx context.Context, opts rdf.ReadOptions) *contexts.Processor {
	p := &contexts.Processor{ReadOptions: opts, Stopped: ctx.Err}
	if r.Loader != nil {
		p.Fetch = func(url string) (string, []byte, error) { return r.Loader.fetch(ctx, url) }
	}
	if r.Used != nil {
		p.Used = func(url string, d *contexts.Document) {
			r.Used(ContextUse{URL: url, Source: d.Source, Digest: d.Digest})
		}
	}
	return p
}
