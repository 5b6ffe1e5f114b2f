// Package filters is the one reading path: it takes bytes as they were fetched,
// loaded or pushed, unpacks them layer by layer, turns them into UTF-8, tells
// whether they are RDF and in which syntax, and reads them. Bytes decide;
// names and media types are hints. docs/reading.md gives the rules.
package filters

import (
	"io"

	"github.com/lodestone/lodestone/filters/internal/unpack"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// An Input is some bytes and what is claimed about them.
type Input struct {
	Body io.Reader
	// Name is a URL or a file name. Its extension is a hint.
	Name string
	// MediaType is a Content-Type, parameters and all. It is a hint.
	MediaType string
	// Encoding is a Content-Encoding. Only br and deflate need it, since they have no signature.
	Encoding string
	// Context is the URL of a JSON-LD context that a Link header attached to plain JSON.
	Context string
}

// Options configure Read. The zero value is lenient and offline.
type Options struct {
	rdf.ReadOptions
	// Syntax, if set, is used in place of the syntax that the bytes suggest.
	Syntax rdf.Syntax
	// Contexts fetches remote JSON-LD contexts. If it is nil, only the built-in
	// schema.org context is known.
	Contexts jsonld.Loader
	// Context is the text of a JSON-LD context document, for JSON that has no context.
	Context []byte
	// ContextFor holds the text of context documents by their URLs. They are used in place of any other.
	ContextFor map[string][]byte
	// FoldSchema gives all schema.org IRIs one spelling: http://schema.org/, or
	// https://schema.org/ if FoldToHTTPS is set too.
	FoldSchema, FoldToHTTPS bool
	// Unpacking bounds what packed input may grow to.
	Unpacking UnpackLimits
	// TempDir is where a large zip archive is kept while it is read, unless Body
	// is a file. The default is the system's folder.
	TempDir string
}

// UnpackLimits bound what packed input may grow to. A zero field takes its default.
type UnpackLimits struct {
	// Bytes is the unpacked size, summed over all layers and members: 8 TiB.
	Bytes int64
	// Ratio is unpacked size over packed size, once past 64 MiB: 1,000.
	Ratio int64
	// Members is the number of files in archives: 1,000,000.
	Members int
	// Layers is how deep compression and archives may nest: 8.
	Layers int
}

// The failures that callers may want to tell apart, with errors.Is. A fault in
// the text of a document is an *rdf.SyntaxError.
var (
	// ErrCutOff says that the bytes ended in the middle of a stream.
	ErrCutOff = unpack.ErrCutOff
	// ErrLimit says that one of the UnpackLimits was passed.
	ErrLimit = unpack.ErrLimit
)

// A Sink receives what Read finds, on the goroutine that called Read. Any field may be nil.
type Sink struct {
	// Member announces the file of an archive that the following quads come from.
	// The name of a file in a nested archive is "outer/inner".
	Member func(name string)
	// Quad receives each statement. Blank nodes of different members never share a label.
	Quad rdf.Handler
	// Link receives the links of an HTML page, whether or not it holds data.
	Link func(Link)
	// Problem receives each rejection and repair, as Options.Report does.
	Problem func(Problem)
	// Decision receives what was decided about the bytes, and why.
	Decision func(Decision)
	// WARC receives the unpacked stream when the bytes, or a member, are a WARC
	// file. If it is nil, WARC is not RDF.
	WARC func(io.Reader) error
	// GzipMember hears of the end of each member of an input that is gzip, once its checksum has been checked.
	GzipMember func(GzipMember)
}

// A GzipMember is one of the joined streams of a gzip file: where it lies in the
// file, and where its bytes lie among the unpacked ones.
type GzipMember struct{ PackedStart, PackedEnd, Start, End int64 }

// A Link is a link of an HTML page.
type Link = html.Link

// A Problem is a rejection or a repair, and the archive member that it is in, if any.
type Problem struct {
	rdf.Problem
	Member string `json:"member,omitempty"`
}

// A Decision is one step of a document's lineage.
type Decision struct {
	// Operator is "unpack", "charset", "syntax", "skip", "context" or "fold".
	Operator string `json:"operator"`
	Input    string `json:"input"`
	Output   string `json:"output"`
	Reason   string `json:"reason"`
}

// An Outcome says what an input turned out to be.
type Outcome string

// The outcomes. An archive takes that of its best member.
const (
	// RDF was read, perhaps with rejections, perhaps with no statement in it.
	RDF Outcome = "rdf"
	// NotRDF is anything else that is whole: a page with no data, an image, prose.
	NotRDF Outcome = "not-rdf"
	// Unreadable is RDF from which no statement could be recovered.
	Unreadable Outcome = "unreadable"
	// WARC was handed to Sink.WARC.
	WARC Outcome = "warc"
)

// A Summary is the account of one input.
type Summary struct {
	// Outcome is empty if Read failed.
	Outcome Outcome
	// Reason explains NotRDF and Unreadable.
	Reason string
	// Syntax is the syntax that was read; for an archive, that of its first RDF member.
	Syntax rdf.Syntax
	// Quads counts the statements delivered, repeats included.
	Quads int64
	// Incidental is set for an HTML page that has statements, all of which are incidental; see IsIncidental.
	Incidental bool
	// Rejected and Repaired count the problems.
	Rejected, Repaired int64
	// Untidy counts the repairs that were not made because the option Tidy is off.
	Untidy int64
	// Members counts the files in archives, and Skipped those that were not RDF.
	Members, Skipped int
}
