// Package jsonld reads and writes JSON-LD 1.1. It opens no file and no
// connection for a document: remote contexts come from the caller's Loader, and
// schema.org's is built in. docs/reading.md lists its repairs and limits.
package jsonld

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"sync"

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
	// Local, if set, gives the text of a context that is at hand, by its URL. It is asked
	// first, and about URLs of any scheme.
	Local func(url string) ([]byte, bool)
	// Default is the text of a context document, for JSON that has no context.
	Default []byte
	// PlainJSON, if set, is called for JSON that lenient reading leaves out, since
	// it has no context and its keys mean nothing without one.
	PlainJSON func()
	// InPage says that the text is a script of an HTML page, which has repairs of its own.
	InPage bool
	// TempDir is where arrays of several megabytes wait for the end of the object
	// that holds them. The default is the system's folder.
	TempDir string
}

// Read passes each statement of a document in UTF-8 to emit. Unless strict, it
// also reads documents that follow each other, as in newline-delimited JSON-LD.
func (r Reader) Read(ctx context.Context, text io.Reader, opts rdf.ReadOptions, emit rdf.Handler) error {
	opts = scan.WithDefaults(opts)
	d := &document{Reader: r, processor: r.newProcessor(ctx, opts)}
	d.defaultContext = sync.OnceValues(func() (*contexts.Context, error) { return d.processor.Given(r.Default) })
	expander := expand.Expander{Processor: d.processor}
	active := contexts.Initial
	if r.Context != "" {
		var err error
		if active, err = expander.Embedded(active, &tree.Value{Kind: tree.String, Text: r.Context}); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	emitter := quads.New(opts)
	emitter.Emit = emit
	parser := tree.NewParser(text, opts)
	parser.Spills, parser.TempDir = true, r.TempDir
	if r.InPage && !opts.Strict {
		parser.EditString = d.tidyEntities
	}
	scope := 0
	err := parser.Each(func(v *tree.Value, text int, element bool) error {
		if text != scope {
			scope, emitter.Emit = text, lenient.Scoped("0x-_d"+strconv.Itoa(text)+"_", emit)
		}
		active, err := d.contextFor(v, active)
		if active == nil {
			return err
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

// A document is the state of one call of Read.
type document struct {
	Reader
	processor      *contexts.Processor
	defaultContext func() (*contexts.Context, error)
}

// contextFor returns the context in which a top-level value is read, or nil if it is left out.
func (d *document) contextFor(v *tree.Value, linked *contexts.Context) (*contexts.Context, error) {
	if d.Context != "" || !lacksContext(v) {
		return linked, nil
	}
	active, err := d.supplyContext(v)
	if active == nil && err == nil && d.PlainJSON != nil {
		d.PlainJSON()
	}
	return active, err
}

func (r Reader) newProcessor(ctx context.Context, opts rdf.ReadOptions) *contexts.Processor {
	p := &contexts.Processor{ReadOptions: opts, Stopped: ctx.Err, Local: r.Local}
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
