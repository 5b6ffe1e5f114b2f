// Package rdfio picks the reader or writer for a syntax, and the syntax for a
// name, a media type or a file name.
package rdfio

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html"
	"github.com/lodestone/lodestone/rdf/jsonld"
	"github.com/lodestone/lodestone/rdf/nquads"
	"github.com/lodestone/lodestone/rdf/ntriples"
	"github.com/lodestone/lodestone/rdf/rdfxml"
	"github.com/lodestone/lodestone/rdf/trig"
	"github.com/lodestone/lodestone/rdf/turtle"
)

type format struct {
	syntax     rdf.Syntax
	extensions []string // these serve as names too
	mediaTypes []string // those in use beside the registered one
	read       func(io.Reader, rdf.ReadOptions, rdf.Handler) error
	newWriter  func(io.Writer) rdf.Writer
}

var formats = []format{
	{
		syntax: rdf.NTriples, extensions: []string{"nt", "ntriples"},
		mediaTypes: []string{"application/ntriples", "application/x-ntriples", "text/n-triples", "text/ntriples"},
		read:       ntriples.Read, newWriter: ntriples.NewWriter,
	},
	{
		syntax: rdf.NQuads, extensions: []string{"nq", "nquads"},
		mediaTypes: []string{"application/nquads", "application/x-nquads", "text/n-quads", "text/nquads", "text/x-nquads"},
		read:       nquads.Read, newWriter: nquads.NewWriter,
	},
	{
		// Nearly all that is published as Notation3 is Turtle.
		syntax: rdf.Turtle, extensions: []string{"ttl", "turtle", "n3"},
		mediaTypes: []string{
			"application/turtle", "application/x-turtle", "application/rdf+turtle", "text/rdf+turtle",
			"text/n3", "text/rdf+n3", "application/n3", "application/rdf+n3",
		},
		read: turtle.Read,
	},
	{
		syntax: rdf.TriG, extensions: []string{"trig"},
		mediaTypes: []string{"application/x-trig", "text/trig"},
		read:       trig.Read,
	},
	{
		syntax: rdf.RDFXML, extensions: []string{"rdf", "owl", "rdfs", "rdfxml", "xml"},
		mediaTypes: []string{"text/rdf", "text/rdf+xml", "application/rdf"},
		read:       rdfxml.Read, newWriter: rdfxml.NewWriter,
	},
	{
		syntax: rdf.JSONLD, extensions: []string{"jsonld", "json"},
		mediaTypes: []string{"application/json+ld", "application/x-json+ld"},
		read:       jsonld.Read, newWriter: jsonld.NewWriter,
	},
	{
		syntax: rdf.HTML, extensions: []string{"html", "htm", "xhtml"},
		mediaTypes: []string{"application/xhtml+xml"},
		read:       html.Read,
	},
}

func find(match func(format) bool) (format, bool) {
	if i := slices.IndexFunc(formats, match); i >= 0 {
		return formats[i], true
	}
	return format{}, false
}

// Read passes each statement of a document in the given syntax to emit.
func Read(syntax rdf.Syntax, r io.Reader, opts rdf.ReadOptions, emit rdf.Handler) error {
	f, _ := find(func(f format) bool { return f.syntax == syntax })
	if f.read == nil {
		return fmt.Errorf("there is no reader for the syntax %q", syntax)
	}
	return f.read(r, opts, emit)
}

// NewWriter returns a writer of the given syntax. Turtle and TriG use the prefixes besides the common ones.
func NewWriter(syntax rdf.Syntax, w io.Writer, prefixes ...rdf.Prefix) (rdf.Writer, error) {
	switch syntax {
	case rdf.Turtle:
		return turtle.NewWriterWithPrefixes(w, prefixes), nil
	case rdf.TriG:
		return trig.NewWriterWithPrefixes(w, prefixes), nil
	}
	f, _ := find(func(f format) bool { return f.syntax == syntax })
	if f.newWriter == nil {
		return nil, fmt.Errorf("there is no writer for the syntax %q", syntax)
	}
	return f.newWriter(w), nil
}

// ParseSyntax returns the syntax that a user means by a name such as "turtle",
// "N-Triples", "nq" or "text/turtle".
func ParseSyntax(name string) (rdf.Syntax, error) {
	if syntax, ok := ByMediaType(name); ok {
		return syntax, nil
	}
	if syntax, ok := ByExtension("." + strings.NewReplacer("-", "", "/", "", "_", "", " ", "").Replace(name)); ok {
		return syntax, nil
	}
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = string(f.syntax)
	}
	return "", fmt.Errorf("unknown RDF syntax %q: choose from %s", name, strings.Join(names, ", "))
}

// ByMediaType returns the syntax that a Content-Type names, whatever its
// parameters. Types that say too little, such as text/plain, name none.
func ByMediaType(contentType string) (rdf.Syntax, bool) {
	name, _, _ := strings.Cut(contentType, ";")
	name = strings.ToLower(strings.TrimSpace(name))
	f, ok := find(func(f format) bool { return name == f.syntax.MediaType() || slices.Contains(f.mediaTypes, name) })
	return f.syntax, ok
}

// ByExtension returns the syntax that a file name or URL path suggests. It
// looks past the extension of a compressor, as in "dump.nt.gz".
func ByExtension(name string) (rdf.Syntax, bool) {
	name = strings.ToLower(name)
	for slices.Contains([]string{".gz", ".bz2", ".xz", ".zst"}, path.Ext(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	extension := strings.TrimPrefix(path.Ext(name), ".")
	f, ok := find(func(f format) bool { return slices.Contains(f.extensions, extension) })
	return f.syntax, ok
}
