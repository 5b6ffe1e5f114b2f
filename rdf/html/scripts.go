package html

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html/internal/dom"
	"github.com/lodestone/lodestone/rdf/internal/lenient"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// The repairs of a script's text.
const (
	repairWrapper  = "script-wrapper"
	repairEntities = "script-entities"
)

// maxLoads is how many URLs the scripts of one page may have fetched.
const maxLoads = 64

// scripts reads the JSON-LD of one page.
type scripts struct {
	ctx    context.Context
	reader jsonld.Reader
	page   *dom.Page
	emit   rdf.Handler
	count  int
}

func newScripts(ctx context.Context, reader jsonld.Reader, page *dom.Page, emit rdf.Handler) *scripts {
	reader.InPage = true
	if reader.Loader != nil {
		reader.Loader = memoize(reader.Loader)
	}
	if used := reader.Used; used != nil {
		reported := map[jsonld.ContextUse]bool{}
		reader.Used = func(use jsonld.ContextUse) {
			if !reported[use] {
				reported[use] = true
				used(use)
			}
		}
	}
	return &scripts{ctx: ctx, reader: reader, page: page, emit: emit}
}

// memoize returns a loader that calls load once for each URL, and for at most maxLoads URLs.
func memoize(load jsonld.Loader) jsonld.Loader {
	type answer struct {
		remote jsonld.Remote
		err    error
	}
	answers := map[string]answer{}
	return func(ctx context.Context, url string) (jsonld.Remote, error) {
		a, known := answers[url]
		if !known {
			if len(answers) >= maxLoads {
				return a.remote, fmt.Errorf("the page uses more than %d remote contexts", maxLoads)
			}
			a.remote, a.err = load(ctx, url)
			answers[url] = a
		}
		return a.remote, a.err
	}
}

func isJSONLD(n *html.Node) bool {
	return n.DataAtom == atom.Script && mediaType(dom.Attribute(n, "type")) == rdf.JSONLD.MediaType()
}

func (s *scripts) readOne(id string) error {
	for n := range dom.Elements(s.page.Root) {
		if isJSONLD(n) && dom.Attribute(n, "id") == id {
			return s.read(dom.Text(n))
		}
	}
	return &rdf.SyntaxError{Reason: fmt.Sprintf("loading document failed: the base IRI selects the JSON-LD script with the id %q, and the page has none", id)}
}

func (s *scripts) readAll() error {
	for n := range dom.Elements(s.page.Root) {
		if isJSONLD(n) {
			if err := s.read(dom.Text(n)); err != nil {
				return err
			}
		}
	}
	return nil
}

// The comments and CDATA marks that hide a script from old browsers and from XML parsers.
var (
	opening = regexp.MustCompile(`^(?:\s|//|/\*|\*/|<!--|-->|<!\[CDATA\[|>)*(?:<!--|<!\[CDATA\[)(?:\s|//|/\*|\*/|<!--|>)*`)
	closing = regexp.MustCompile(`(?:\s|//|/\*|<!--|-->|<!)*(?:\]\]>|-->)(?:\s|//|\*/|-->)*$`)
)

// unwrap returns the JSON in a script's text, and how many bytes came before it.
func unwrap(text string) (json string, skipped int) {
	const maxWrapperBytes = 256
	if start := strings.TrimLeft(text, dom.Space); start != "" && start[0] != '{' && start[0] != '[' {
		skipped = len(opening.FindString(text[:min(len(text), len(text)-len(start)+maxWrapperBytes)]))
	}
	json = text[skipped:]
	if end := strings.TrimRight(json, dom.Space); end != "" && end[len(end)-1] != '}' && end[len(end)-1] != ']' {
		json = json[:len(json)-len(closing.FindString(json[max(0, len(end)-maxWrapperBytes):]))]
	}
	return json, skipped
}

func (s *scripts) read(text string) error {
	if strings.Trim(text, dom.Space) == "" && !s.page.Strict {
		return nil
	}
	start := s.page.Locate(text)
	if !s.page.Strict {
		if json, skipped := unwrap(text); len(json) < len(text) {
			s.page.Report(rdf.Problem{Position: start, Repair: repairWrapper, Reason: "the script's JSON is inside a comment or a CDATA section"})
			start, text = dom.Advance(start, []byte(text[:skipped])), json
		}
		if rest := strings.TrimLeft(text, "{["+dom.Space); strings.HasPrefix(rest, "&quot;") || strings.HasPrefix(rest, "&#34;") {
			s.page.Report(rdf.Problem{Position: start, Repair: repairEntities, Reason: "the script's JSON is escaped as HTML"})
			text = html.UnescapeString(text)
		}
	}
	inPage := func(at rdf.Position) rdf.Position {
		if at.Line <= 1 {
			return rdf.Position{Line: start.Line, Column: start.Column + max(at.Column-1, 0)}
		}
		return rdf.Position{Line: start.Line + at.Line - 1, Column: at.Column}
	}
	opts := s.page.ReadOptions
	opts.LinesBefore = 0
	opts.Report = func(p rdf.Problem) {
		p.Position = inPage(p.Position)
		s.page.Report(p)
	}
	s.count++
	var emitErr error
	err := s.reader.Read(s.ctx, strings.NewReader(text), opts, lenient.Scoped("script"+strconv.Itoa(s.count)+"_", func(q rdf.Quad) error {
		emitErr = s.emit(q)
		return emitErr
	}))
	fault, isFault := errors.AsType[*rdf.SyntaxError](err)
	if emitErr != nil || !isFault {
		return err
	}
	if opts.Strict {
		return &rdf.SyntaxError{Position: inPage(fault.Position), Reason: "invalid script element: " + fault.Reason}
	}
	opts.Report(rdf.Problem{Position: fault.Position, Reason: "in a JSON-LD script: " + fault.Reason})
	return nil
}
