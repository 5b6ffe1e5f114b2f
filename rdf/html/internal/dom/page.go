package dom

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/lenient"
)

// A Page is a parsed page, and the means of making terms from it.
type Page struct {
	rdf.ReadOptions        // Base is the page's own, after any base element
	Address         string // the base that the caller gave
	Root            *html.Node
	XHTML           bool
	Terms           *lenient.Terms
	// SourceText is the source text being made into a term. A problem with that term is located by searching for it.
	SourceText string

	source   []byte
	offset   int // of the last place that was located
	position rdf.Position
	searched int // bytes searched in vain, which bounds the cost of Locate
}

// Needs say how much of a page its tree must have.
type Needs struct {
	// XHTML reads the page by the rules of XML, if its tags match.
	XHTML bool
	// Links asks for the page's links besides its data, and Everything for all of it.
	Links, Everything bool
}

// NewPage parses source, whose lines end in LF. opts has its Report set.
func NewPage(source []byte, needs Needs, opts rdf.ReadOptions) *Page {
	p := &Page{ReadOptions: opts, Address: opts.Base, source: source, position: rdf.Position{Line: 1 + opts.LinesBefore, Column: 1}}
	if !needs.Everything && !needs.XHTML && !opts.Strict {
		p.Root = parseOutline(source, needs.Links)
	}
	if p.Root == nil {
		p.Root, p.XHTML = parse(source, needs.XHTML)
	}
	p.Terms = lenient.New(opts.Strict, opts.Limits, func(repair, reason string) {
		p.Report(rdf.Problem{Position: p.Locate(p.SourceText), Repair: repair, Reason: reason})
	})
	return p
}

// Locate returns the next place where the source has the given text, or else the
// first: the parser keeps no positions. Failing that, it returns the last place again.
func (p *Page) Locate(text string) rdf.Position {
	const maxPasses = 64
	if p.searched > maxPasses*len(p.source) {
		return p.position
	}
	if i := strings.IndexByte(text, '&'); i > 0 { // the source may spell it otherwise
		text = text[:i]
	}
	from := min(p.offset+1, len(p.source))
	at := bytes.Index(p.source[from:], []byte(text))
	if at >= 0 {
		at += from
	} else {
		p.searched += len(p.source)
		at = bytes.Index(p.source, []byte(text))
		if at < 0 {
			return p.position
		}
		p.offset, p.position = 0, rdf.Position{Line: 1 + p.LinesBefore, Column: 1}
	}
	p.position, p.offset = Advance(p.position, p.source[p.offset:at]), at
	return p.position
}

// Advance returns the position after text.
func Advance(at rdf.Position, text []byte) rdf.Position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		at = rdf.Position{Line: at.Line + bytes.Count(text, []byte("\n")), Column: 1}
		text = text[last+1:]
	}
	at.Column += utf8.RuneCount(text)
	return at
}

// IRI returns the term for a reference in an attribute, or nil if it is rejected.
func (p *Page) IRI(base, reference string) rdf.Term {
	p.SourceText = reference
	return p.Terms.IRI(rdf.Resolve(base, URL(reference)))
}

// Vocabulary returns a namespace or a class as it is written, unless it misspells schema.org.
func (p *Page) Vocabulary(iri string) string {
	right, misspelt := lenient.RespellSchema(iri)
	if !misspelt || p.Strict {
		return iri
	}
	p.Report(rdf.Problem{Position: p.Locate(iri), Repair: lenient.RepairSchema, Reason: strconv.Quote(iri) + " is read as " + right})
	return right
}

// String returns a string with its language, if it has one.
func (p *Page) String(text, language string) rdf.Term {
	p.SourceText = language
	return p.Terms.String(text, language, rdf.NoDirection)
}

// OwnLanguage returns the language that an element sets, if it does.
func OwnLanguage(n *html.Node) (language string, ok bool) {
	for _, a := range n.Attr {
		if a.Key == "xml:lang" || a.Key == "lang" && a.Namespace == "xml" {
			return a.Val, true
		}
		if a.Key == "lang" {
			language, ok = a.Val, true
		}
	}
	return language, ok
}

// Words splits an attribute's value at white space.
func Words(value string) []string {
	if value == "" {
		return nil
	}
	return strings.FieldsFunc(value, func(r rune) bool { return r <= ' ' })
}
