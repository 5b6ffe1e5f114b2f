package sniff

import (
	"cmp"
	"path"
	"strings"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/rdf"
)

// A Hint is what a file's name and media type claim.
type Hint struct {
	MediaType string // without parameters
	Extension string // with its dot; those of compression are left out
	Charset   string
	Syntax    rdf.Syntax
	Member    bool // the file is in an archive, among files of any sort
}

// NewHint reads a URL or file name and a Content-Type, however untidy.
func NewHint(name, contentType string, member bool) Hint {
	mediaType, parameters, _ := strings.Cut(strings.ToLower(contentType), ";")
	mediaType, _, _ = strings.Cut(mediaType, ",")
	h := Hint{MediaType: strings.TrimSpace(mediaType), Extension: extension(name), Charset: valueAfter(parameters, "charset"), Member: member}
	switch h.MediaType {
	case "text/html", "application/xhtml+xml":
		h.Syntax = rdf.HTML
	case "", "text/plain", "text/xml", "application/xml", "application/json": // these are used for anything
	default:
		h.Syntax, _ = rdfio.ByMediaType(h.MediaType)
	}
	if h.Syntax == "" {
		switch h.Extension {
		case ".html", ".htm", ".xhtml":
			h.Syntax = rdf.HTML
		case ".jsonld":
			h.Syntax = rdf.JSONLD
		case "", ".xml", ".json", ".txt":
		default:
			h.Syntax, _ = rdfio.ByExtension(h.Extension)
		}
	}
	return h
}

func extension(name string) string {
	if _, rest, ok := strings.Cut(name, "://"); ok {
		rest, _, _ = strings.Cut(rest, "#")
		rest, _, _ = strings.Cut(rest, "?")
		_, name, _ = strings.Cut(rest, "/")
	}
	for {
		ext := path.Ext(name)
		switch lower := strings.ToLower(ext); lower {
		case ".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd":
			name = strings.TrimSuffix(name, ext)
		default:
			return lower
		}
	}
}

// valueAfter returns the word that follows key and "=" in s, without quotes.
func valueAfter(s, key string) string {
	_, rest, _ := strings.Cut(s, key)
	rest, ok := strings.CutPrefix(strings.TrimLeft(rest, space), "=")
	if !ok {
		return ""
	}
	rest = strings.TrimLeft(rest, space+`"'`)
	if end := strings.IndexAny(rest, space+`"';,/>?`); end >= 0 {
		rest = rest[:end]
	}
	return rest
}

// TurtleFamily reports whether the hint names N-Triples, N-Quads, Turtle or TriG.
func (h Hint) TurtleFamily() bool {
	return h.Syntax == rdf.NTriples || h.Syntax == rdf.NQuads || h.Syntax == rdf.Turtle || h.Syntax == rdf.TriG
}

// String returns what was declared, for the record.
func (h Hint) String() string { return cmp.Or(h.MediaType, h.Extension, "undeclared") }
