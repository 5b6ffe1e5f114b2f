// Package html reads the data in an HTML page (JSON-LD scripts, Microdata and
// RDFa 1.1) and its links, from one parse. docs/reading.md gives the details.
package html

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html/internal/dom"
	"github.com/lodestone/lodestone/rdf/html/internal/microdata"
	"github.com/lodestone/lodestone/rdf/html/internal/rdfa"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// Read passes each statement of an HTML page in UTF-8 to emit, offline.
func Read(r io.Reader, opts rdf.ReadOptions, emit rdf.Handler) error {
	return Reader{}.Read(context.Background(), r, opts, emit)
}

// A Reader reads pages. The zero value works offline. Goroutines may share one.
type Reader struct {
	// Scripts reads the page's JSON-LD. All scripts share one budget of remote contexts.
	Scripts jsonld.Reader
	// XHTML reads the page by the rules of XML, if its tags match.
	XHTML bool
	// Link, if set, receives the page's links before its data is read.
	Link func(Link)

	wholeTree bool // for tests, which hold the outline of a page to it
}

// Read passes each statement of a page in UTF-8 to emit. No two scripts share a
// blank node. When strict, a fragment in the base IRI selects one script by its
// id, as JSON-LD specifies.
func (r Reader) Read(ctx context.Context, source io.Reader, opts rdf.ReadOptions, emit rdf.Handler) error {
	opts = scan.WithDefaults(opts)
	buffer := buffers.Get().(*bytes.Buffer)
	defer release(buffer)
	text, err := readText(buffer, source, opts)
	if err != nil {
		return err
	}
	page := dom.NewPage(text, dom.Needs{XHTML: r.XHTML, Links: r.Link != nil, Everything: r.wholeTree}, opts)
	page.Base = baseOf(page.Root, opts.Base)
	if r.Link != nil {
		links(page.Root, page.Base, r.Link)
	}
	scripts := newScripts(ctx, r.Scripts, page, emit)
	if _, id, _ := strings.Cut(opts.Base, "#"); id != "" && opts.Strict {
		return scripts.readOne(id)
	}
	if err := scripts.readAll(); err != nil {
		return err
	}
	emitIfComplete := func(q rdf.Quad) error {
		if q.Subject == nil || q.Predicate == nil || q.Object == nil { // its rejection has been reported
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return emit(q)
	}
	if err := microdata.Read(page, emitIfComplete); err != nil {
		return err
	}
	return rdfa.Read(page, emitIfComplete)
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func release(buffer *bytes.Buffer) {
	const largestKept = 8 << 20
	if buffer.Cap() <= largestKept {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// withLineFeeds makes every line end LF, in place.
func withLineFeeds(text []byte) []byte {
	out := text[:0]
	for {
		line, rest, found := bytes.Cut(text, []byte("\r"))
		if !found && len(out) == 0 {
			return text
		}
		out = append(out, line...)
		if !found {
			return out
		}
		out, text = append(out, '\n'), bytes.TrimPrefix(rest, []byte("\n"))
	}
}

// readText reads a page into a buffer, and returns it as valid UTF-8 whose lines end in LF.
func readText(buffer *bytes.Buffer, source io.Reader, opts rdf.ReadOptions) ([]byte, error) {
	if _, err := buffer.ReadFrom(io.LimitReader(source, int64(opts.Limits.TreeBytes)+1)); err != nil {
		return nil, err
	}
	text := buffer.Bytes()
	if len(text) > opts.Limits.TreeBytes {
		return nil, &rdf.SyntaxError{Reason: fmt.Sprintf("the page is larger than the tree size limit of %d bytes", opts.Limits.TreeBytes)}
	}
	if !utf8.Valid(text) {
		in := scan.NewInput(bytes.NewReader(text), opts)
		text = in.Need(3*len(text) + 1)
		if err := in.Err(); err != nil {
			return nil, err
		}
	}
	return bytes.TrimPrefix(withLineFeeds(text), []byte(scan.BOM)), nil
}
