package filters

import (
	"cmp"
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

// document reads one unpacked file.
func (r *readState) document(body *peek.Reader) (fileResult, error) {
	if sniff.IsWARC(body.Head()) {
		return r.warc(body)
	}
	hint := r.hint()
	text := charset.Unicode(body, r.recordCharset)
	if text != body {
		defer text.Release()
	}
	found := sniff.Stream(text, hint)
	if err := text.Err(); err != nil {
		return fileResult{}, err
	}
	forced := r.opts.Syntax != "" && (r.member == "" || found.Syntax != "" || hint.Syntax != "")
	if forced {
		found.Syntax, found.Reason = r.opts.Syntax, "the syntax was given"
	}
	if found.Syntax == "" {
		if r.member == "" {
			r.recordDecision("syntax", hint.String(), string(NotRDF), found.Reason)
		}
		return fileResult{outcome: NotRDF, reason: found.Reason}, nil
	}
	if r.member != "" {
		r.rewriter.enter(r.member)
		if r.sink.Member != nil {
			r.sink.Member(r.member)
		}
	}
	var utf8 io.Reader = text
	if text == body {
		utf8 = charset.Legacy(text, hint.Charset, found.Charset, r.opts.Strict, r.recordCharset)
	}

	before := r.sum.Quads
	syntax, err := r.parse(utf8, found, hint, forced)
	if err = cmp.Or(text.Err(), err); err != nil {
		return fileResult{syntax: syntax}, err
	}
	r.recordDecision("syntax", hint.String(), string(syntax), found.Reason)
	return r.classify(syntax, r.sum.Quads-before), nil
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
func (r *readState) parse(text io.Reader, found sniff.Result, hint sniff.Hint, forced bool) (rdf.Syntax, error) {
	opts := r.opts.ReadOptions
	opts.Report = r.problem
	scripts := jsonld.Reader{Loader: r.opts.Contexts, TempDir: r.opts.TempDir}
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
	case forced || found.Syntax == rdf.RDFXML:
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
	if c.Source == "" {
		reason = "the built-in schema.org context"
	}
	r.recordDecision("context", c.URL, c.Digest, reason)
}
