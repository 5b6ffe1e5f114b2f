// Package sniff tells from the start of a file whether it is RDF, and of which family of syntaxes.
package sniff

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/lodestone/lodestone/filters/internal/peek"
	"github.com/lodestone/lodestone/rdf"
)

// A Kind is the broad sort of a file.
type Kind string

// The kinds.
const (
	Binary Kind = "binary"
	Text   Kind = "text"
	JSON   Kind = "json"
	XML    Kind = "xml"
	HTML   Kind = "html"
	WARC   Kind = "warc"
)

// A Result is what a file was taken for.
type Result struct {
	Kind      Kind
	Syntax    rdf.Syntax // "" if it is not RDF; Turtle for all of its family
	Reason    string
	Root      string // the local name of the root element
	Charset   string // as the document declares it
	XHTML     bool
	needsMore bool // more bytes could change the answer
}

const (
	space = " \t\r\n"
	// maxHeadBytes is how far comments, a DOCTYPE or JSON with no keyword are followed.
	maxHeadBytes = 16 << 20
)

// PlainJSON is the reason why JSON whose keys mean nothing is not RDF.
const PlainJSON = "JSON with no JSON-LD context; --context gives it one"

// Stream sniffs text in an ASCII-compatible charset, without consuming any.
func Stream(r *peek.Reader, hint Hint) Result {
	for {
		found := sniff(r.Head(), r.Whole(), hint)
		if !found.needsMore || r.Whole() || r.Size() >= maxHeadBytes {
			return found
		}
		r.Grow()
	}
}

// IsWARC reports whether head starts a WARC file, or a file of ARC, the format before it.
func IsWARC(head []byte) bool {
	return bytes.HasPrefix(head, []byte("WARC/1.")) || bytes.HasPrefix(head, []byte("WARC/0.")) || bytes.HasPrefix(head, []byte("filedesc://"))
}

func sniff(head []byte, whole bool, hint Hint) Result {
	if IsWARC(head) {
		return Result{Kind: WARC, Reason: "a WARC file"}
	}
	text := bytes.TrimLeft(head, space)
	if what := binaryType(text); what != "" {
		return Result{Kind: Binary, Reason: "binary data (" + what + ")"}
	}
	switch {
	case isMarkup(text, hint):
		return markup(text, hint)
	case isJSON(text, hint):
		return json(text, hint)
	default:
		return plainText(text, whole, hint)
	}
}

// binaryType names the type of bytes that are not text, or returns "".
func binaryType(head []byte) string {
	head = head[:min(len(head), 1024)]
	for _, known := range [...][2]string{
		{"%PDF-", "application/pdf"},
		{"7z\xbc\xaf", "a 7z archive: unpack it first"},
		{"Rar!\x1a", "a RAR archive: unpack it first"},
		{"\x04\x22\x4d\x18", "an LZ4 stream: unpack it first"},
		{"$HDT", "HDT, which is not supported"},
	} {
		if bytes.HasPrefix(head, []byte(known[0])) {
			return known[1]
		}
	}
	controls := 0
	for _, c := range head {
		if c < '\t' || c > '\r' && c < 0x1a {
			controls++
		}
	}
	// Literals may hold any character, so text that starts like RDF is never taken for binary.
	if controls < 2 || controls*50 < len(head) || startsStatement(head) || isDirective(head) {
		return ""
	}
	mediaType, _, _ := strings.Cut(http.DetectContentType(head), ";")
	return mediaType
}

// isJSON tells JSON from TriG's "{ <s>" and Turtle's "[ <p>".
func isJSON(text []byte, hint Hint) bool {
	if len(text) == 0 {
		return false
	}
	rest := bytes.TrimLeft(text[1:], space)
	switch {
	case text[0] == '/' || text[0] == 0x1e: // a comment, or a JSON text sequence
		return hint.Syntax == rdf.JSONLD || bytes.Contains(text[:min(len(text), 4096)], []byte(`"@context"`))
	case text[0] != '{' && text[0] != '[':
		return false
	case len(rest) == 0:
		return !hint.TurtleFamily()
	case rest[0] == '}' || rest[0] == ']':
		return len(bytes.TrimLeft(rest[1:], space)) == 0 && !hint.TurtleFamily()
	case rest[0] == '"' || rest[0] == '\'' || rest[0] == '/':
		return true
	default:
		return text[0] == '[' && strings.IndexByte("{[-0123456789", rest[0]) >= 0
	}
}

func json(text []byte, hint Hint) Result {
	for _, keyword := range [...]string{`"@context"`, `"@id"`, `"@graph"`} {
		if bytes.Contains(text, []byte(keyword)) {
			return Result{Kind: JSON, Syntax: rdf.JSONLD, Reason: "JSON with the keyword " + keyword}
		}
	}
	if hint.Syntax == rdf.JSONLD {
		return Result{Kind: JSON, Syntax: rdf.JSONLD, Reason: "JSON that is declared to be JSON-LD"}
	}
	if bytes.Contains(text, []byte(`"@value"`)) || bytes.Contains(text, []byte(`"@type"`)) && bytes.Contains(text, []byte(`"http`)) && text[0] == '[' {
		return Result{Kind: JSON, Syntax: rdf.JSONLD, Reason: "JSON in the shape of expanded JSON-LD"}
	}
	if bytes.Contains(text, []byte("project-open-data")) || bytes.Contains(text, []byte(`"accessLevel"`)) && bytes.Contains(text, []byte(`"identifier"`)) {
		return Result{Kind: JSON, Syntax: rdf.JSONLD, Reason: "JSON with the fields of a DCAT-US data.json"}
	}
	return Result{Kind: JSON, Reason: PlainJSON, needsMore: true}
}
