package dom

import (
	"bytes"

	"golang.org/x/net/html/atom"
)

// A survey is one pass over a page's tags, which finds how much of the page its data depends on.
type survey struct {
	tagScanner
	tags []tag
	// headTags counts the first tags, which surely have no ancestors but html and head.
	headTags int

	hasMicrodata, hasItemref bool
	hasRDFa                  bool // some attribute may make the page count as RDFa
	hasResources             bool // it has more of RDFa than properties and relations
	statementsInBody         bool // RDFa may make a statement that depends on its ancestors
	oddStructure             bool // what the parser does with some tag depends on where it is
	bases                    int

	// The tokenizer reads scripts and styles another way in SVG and MathML. These count what may be open.
	svg, math, templates int
	mayStayForeign       bool
}

// run reports false for a page that only the parser itself can take apart.
func (s *survey) run() bool {
	if bytes.IndexByte(s.source, 0) >= 0 {
		return false
	}
	inHead, textStart := true, 0
	for t := (tag{}); s.next(&t); textStart = s.at {
		inHead = inHead && s.skipSpace(textStart) == t.start && belongsToHead(&t)
		if !s.note(&t, inHead) {
			return false
		}
		s.tags = append(s.tags, t)
		if inHead {
			s.headTags++
		}
	}
	return true
}

func belongsToHead(t *tag) bool {
	switch t.atom {
	case atom.Html, atom.Head:
		return !t.isEnd
	case atom.Meta, atom.Link, atom.Base, atom.Title, atom.Script, atom.Style:
		return true
	default:
		return t.isComment
	}
}

func (s *survey) mayBeForeign() bool { return s.svg > 0 || s.math > 0 || s.mayStayForeign }

func (s *survey) note(t *tag, inHead bool) bool {
	switch written := s.source[t.start:t.end]; {
	case t.isComment:
		return !t.verbatim || !bytes.Contains(written, []byte("RDFa")) && (!s.mayBeForeign() || !bytes.HasPrefix(written, []byte("<![CDATA[")))
	case t.isEnd:
		s.count(t.atom, -1)
		return true
	}
	if !s.noteAttributes(t, inHead) {
		return false
	}
	switch t.atom {
	case atom.Frameset, atom.Frame, atom.Plaintext:
		return false
	case atom.Col: // in a template, it has the parser drop what follows
		return s.templates == 0
	case atom.Template:
		s.templates++
		return !s.mayBeForeign()
	case atom.Svg, atom.Math:
		if !t.selfClosing {
			s.count(t.atom, 1)
		}
	case atom.Html:
		s.oddStructure = s.oddStructure || !inHead && len(t.attributes) > 0
		return !bytes.Contains(s.source[t.start:t.end], []byte("RDFa"))
	case atom.Base:
		s.bases++
	case atom.Script, atom.Style, atom.Title, atom.Textarea, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp:
		return s.noteText(t)
	}
	// HTML inside SVG or MathML can keep their end tags from closing them.
	if s.mayBeForeign() && (t.atom == atom.Foreignobject || s.math > 0 && t.atom != atom.Math || len(s.tags) > 0 && s.isOpen(atom.Desc)) {
		s.mayStayForeign = true
	}
	return true
}

// isOpen reports whether the last tag was the start tag of an element.
func (s *survey) isOpen(element atom.Atom) bool {
	last := &s.tags[len(s.tags)-1]
	return last.atom == element && !last.isEnd
}

func (s *survey) count(element atom.Atom, step int) {
	switch element {
	case atom.Svg:
		s.svg = max(0, s.svg+step)
	case atom.Math:
		s.math = max(0, s.math+step)
	case atom.Template:
		s.templates = max(0, s.templates+step)
	}
}

// noteText skips the content of an element that, in HTML, holds no tags.
func (s *survey) noteText(t *tag) bool {
	text := s.skipText(t)
	if s.mayBeForeign() { // with no "<" in it, the content ends at the same place either way
		t.mayBeForeign, t.verbatim, s.oddStructure = true, true, s.oddStructure || t.atom == atom.Script
		return bytes.IndexByte(text, '<') < 0
	}
	// After "<!--" and "<script", the next end tag does not end a script.
	_, escaped, _ := bytes.Cut(text, []byte("<!--"))
	return t.atom != atom.Script || len(escaped) == 0 || !bytes.Contains(bytes.ToLower(escaped), []byte("<script"))
}

func (s *survey) noteAttributes(t *tag, inHead bool) bool {
	hasNoContext := inHead && (t.atom == atom.Meta || t.atom == atom.Link)
	for i := range t.attributes {
		switch a := &t.attributes[i]; a.role {
		case roleRare:
			return false
		case roleItemref:
			s.hasItemref = true
		case roleMicrodata:
			s.hasMicrodata = true
		case roleResource:
			s.hasRDFa, s.hasResources = true, true
		case roleProperty:
			s.hasRDFa, s.statementsInBody = true, s.statementsInBody || !hasNoContext
		case roleRelation:
			if mayBePredicate(a.value) {
				s.hasRDFa, s.statementsInBody = true, s.statementsInBody || !hasNoContext
			}
		}
	}
	return true
}

// mayBePredicate reports whether RDFa, with no vocabulary, can make a predicate of a rel attribute.
func mayBePredicate(rel []byte) bool {
	switch string(rel) {
	case "nofollow", "noopener", "stylesheet", "noopener noreferrer":
		return false
	}
	rel = bytes.ToLower(rel)
	return bytes.ContainsAny(rel, ":&") || bytes.Contains(rel, []byte("license")) || bytes.Contains(rel, []byte("role")) || bytes.Contains(rel, []byte("describedby"))
}
