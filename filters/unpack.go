package filters

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/lodestone/lodestone/filters/internal/charset"
	"github.com/lodestone/lodestone/filters/internal/sniff"
	"github.com/lodestone/lodestone/filters/internal/unpack"
	"github.com/lodestone/lodestone/rdf"
)

// A Kind is the broad sort of a file.
type Kind string

// The kinds. Turtle and its relatives are KindText, and XHTML is KindHTML.
const (
	KindBinary Kind = Kind(sniff.Binary)
	KindText   Kind = Kind(sniff.Text)
	KindJSON   Kind = Kind(sniff.JSON)
	KindXML    Kind = Kind(sniff.XML)
	KindHTML   Kind = Kind(sniff.HTML)
	KindWARC   Kind = Kind(sniff.WARC)
)

// A File is an unpacked input, or one member of it, and what its first bytes suggest.
type File struct {
	// Member is the file's name in its archive, or "".
	Member string
	// Body is valid during the call. Text is UTF-8 with no byte order mark,
	// whatever an XML declaration in it says.
	Body io.Reader
	// LinesBefore counts the lines that were left out before Body, such as a server's warning before XML.
	LinesBefore int
	Kind        Kind
	// Root is the local name of an XML document's root element, such as "urlset".
	Root string
	// Syntax is "" if the file is not RDF. Turtle stands for N-Triples, N-Quads
	// and TriG too, which only reading tells apart.
	Syntax rdf.Syntax
	// Reason says what the file was taken for, in words.
	Reason string
}

// Unpack undoes the packing and the charset of an input, as Read does, and calls
// each for every file in it. A caller that only wants to know what a file is need
// not read its Body. Of opts, it uses Unpacking and TempDir.
func Unpack(ctx context.Context, in Input, opts Options, each func(File) error) error {
	return unpack.Walk(ctx, in.Body, opts.unpacking(in, nil), func(f unpack.File) error {
		hint := sniff.NewHint(in.Name, in.MediaType, false)
		if f.Member != "" {
			hint = sniff.NewHint(f.Member, "", true)
		}
		text := charset.Unicode(f.Body, func(charset.Choice) {})
		if text != f.Body {
			defer text.Release()
		}
		found, preamble := skipPreamble(text, sniff.Stream(text, hint), hint)
		if err := text.Err(); err != nil {
			return err
		}
		file := File{Member: f.Member, Body: text, Kind: Kind(found.Kind), Root: found.Root, Syntax: found.Syntax, Reason: found.Reason}
		file.LinesBefore = bytes.Count(preamble, []byte("\n"))
		if text == f.Body && file.Kind != KindBinary && file.Kind != KindWARC {
			file.Body = charset.Legacy(text, hint.Charset, found.Charset, false, func(charset.Choice) {})
		}
		err := each(file)
		return cmp.Or(text.Err(), err)
	})
}
