package filters

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/lodestone/lodestone/filters/internal/charset"
	"github.com/lodestone/lodestone/filters/internal/lines"
	"github.com/lodestone/lodestone/filters/internal/peek"
	"github.com/lodestone/lodestone/filters/internal/sniff"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// A sniffed is a file's text, and what its start suggests.
type sniffed struct {
	text       *peek.Reader
	transcoded bool // it was UTF-16 or UTF-32, or had a byte order mark
	hint       sniff.Hint
	found      sniff.Result
	forced     bool // the user gave the syntax
	preamble   []byte
}

func (r *readState) sniff(text *peek.Reader, transcoded bool) sniffed {
	s := sniffed{text: text, transcoded: transcoded, hint: r.hint()}
	s.found = sniff.Stream(text, s.hint)
	if !r.opts.Strict {
		s.found, s.preamble = skipPreamble(text, s.found, s.hint)
	}
	if s.found.Kind == sniff.JSON && s.found.Syntax == "" && len(r.opts.Context) > 0 {
		s.found.Syntax, s.found.Reason = rdf.JSONLD, "JSON, for which a context was given"
	}
	s.forced = r.opts.Syntax != "" && (r.member == "" || s.found.Syntax != "" || s.hint.Syntax != "")
	if s.forced {
		s.found.Syntax, s.found.Reason = r.opts.Syntax, "the syntax was given"
	}
	return s
}

// skipPreamble moves past what stands before an XML document by mistake, and sniffs again.
func skipPreamble(text *peek.Reader, found sniff.Result, hint sniff.Hint) (_ sniff.Result, preamble []byte) {
	n := sniff.Preamble(text.Head(), found)
	if n == 0 {
		return found, nil
	}
	preamble = bytes.Clone(text.Head()[:n])
	_, _ = text.Discard(n) // it is buffered
	return sniff.Stream(text, hint), preamble
}

// readText reads a file whose syntax is known.
func (r *readState) readText(s sniffed) (fileResult, error) {
	var utf8 io.Reader = s.text
	if !s.transcoded {
		utf8 = charset.Legacy(s.text, s.hint.Charset, s.found.Charset, r.opts.Strict, r.recordCharset)
	}
	opts := r.opts.ReadOptions
	opts.Base, opts.Report, opts.Untidy = r.base(), r.problem, r.countUntidy
	if s.preamble != nil {
		reason := fmt.Sprintf("%.80q stands before the XML, and is left out", bytes.TrimSpace(s.preamble))
		r.problem(rdf.Problem{Position: rdf.Position{Line: 1, Column: 1}, Repair: "preamble", Reason: reason})
		opts.LinesBefore += bytes.Count(s.preamble, []byte("\n"))
	}
	before := r.sum.Quads
	syntax, err := r.parse(utf8, s, opts)
	if err = cmp.Or(s.text.Err(), err); err != nil {
		return fileResult{syntax: syntax}, err
	}
	r.recordDecision("syntax", s.hint.String(), string(syntax), s.found.Reason)
	return r.classify(syntax, r.sum.Quads-before), nil
}

func (r *readState) countUntidy() {
	r.sum.Untidy++
	if r.opts.Untidy != nil {
		r.opts.Untidy()
	}
}

func (r *readState) notePlainJSON() {
	if !r.plainJSON {
		r.plainJSON = true
		r.recordDecision("skip", "JSON", string(NotRDF), sniff.PlainJSON)
	}
}

func (r *readState) hint() sniff.Hint {
	if r.member != "" {
		return sniff.NewHint(r.member, "", true)
	}
	hint := sniff.NewHint(r.in.Name, r.in.MediaType, false)
	if r.in.Context != "" {
		hint.Syntax = rdf.JSONLD
	}
	return hint
}

func (r *readState) warc(body *peek.Reader) (fileResult, error) {
	if r.sink.WARC == nil {
		return fileResult{outcome: NotRDF, reason: "a WARC file"}, nil
	}
	r.recordDecision("syntax", r.hint().String(), string(WARC), "the bytes start with a WARC record")
	err := r.sink.WARC(body)
	return fileResult{outcome: WARC}, cmp.Or(body.Err(), err)
}

// parse reads UTF-8 text, and returns the syntax that it proved to be in.
func (r *readState) parse(text io.Reader, s sniffed, opts rdf.ReadOptions) (rdf.Syntax, error) {
	found, hint := s.found, s.hint
	scripts := jsonld.Reader{Loader: r.opts.Contexts, Local: r.localContext, Default: r.opts.Context, PlainJSON: r.notePlainJSON, TempDir: r.opts.TempDir}
	if r.sink.Decision != nil {
		scripts.Used = r.recordContext
	}
	switch {
	case found.Syntax == rdf.HTML:
		page := html.Reader{Scripts: scripts, XHTML: found.XHTML}
		if r.member == "" {
			page.Link = r.sink.Link
		}
		return rdf.HTML, page.Read(r.ctx, text, opts, r.quad)
	case found.Syntax == rdf.JSONLD:
		if r.member == "" {
			scripts.Context = r.in.Context
		}
		return rdf.JSONLD, scripts.Read(r.ctx, text, opts, r.quad)
	case s.forced || found.Syntax == rdf.RDFXML:
		return found.Syntax, rdfio.Read(found.Syntax, text, opts, r.quad)
	case opts.Strict && hint.TurtleFamily():
		return hint.Syntax, rdfio.Read(hint.Syntax, text, opts, r.quad)
	}
	usedTriG, err := lines.Read(text, hint.Syntax, opts, r.quad)
	switch {
	case r.namedGraphs && usedTriG:
		return rdf.TriG, err
	case r.namedGraphs:
		return rdf.NQuads, err
	case hint.Syntax == rdf.Turtle || hint.Syntax == rdf.TriG || hint.Syntax == rdf.NQuads && !usedTriG:
		return hint.Syntax, err
	case usedTriG:
		return rdf.Turtle, err
	default:
		return rdf.NTriples, err
	}
}

func (r *readState) recordCharset(c charset.Choice) {
	r.recordDecision("charset", c.Name, "utf-8", c.Reason)
	if c.Guessed {
		r.problem(rdf.Problem{Position: rdf.Position{Line: 1}, Repair: "charset-guess", Reason: "read as " + c.Name + ": " + c.Reason})
	}
}

func (r *readState) recordContext(c jsonld.ContextUse) {
	reason := "a remote JSON-LD context, fetched from " + c.Source
	switch _, isLocal := r.localContext(c.URL); {
	case c.URL == "":
		reason = "the context that was given for JSON that has none"
	case isLocal:
		reason = "a context that was given, or that came with the document"
	case c.Source == "":
		reason = "the built-in context"
	}
	r.recordDecision("context", c.URL, c.Digest, reason)
}
