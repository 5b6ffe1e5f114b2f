package lines

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/rdf"
)

// A choice says how to go on from a line that is not strict N-Quads.
type choice uint8

const (
	sampleAsNQuads choice = iota // the line is broken: read the sample as N-Quads
	sampleAsTriG                 // a few statements are Turtle: read only the sample as TriG
	restAsTriG                   // the document is Turtle: read all the rest as TriG
)

// A score is how well a syntax did on a sample.
type score struct {
	quads, named, rejected, repaired int
	open                             bool // the sample ends inside a statement or a graph
}

func (r *reader) declaredLineBased() bool {
	return r.declared == rdf.NTriples || r.declared == rdf.NQuads
}

func (r *reader) try(syntax rdf.Syntax, sample []byte) (s score) {
	opts := rdf.ReadOptions{Base: r.opts.Base, Limits: r.opts.Limits}
	switch {
	case !r.declaredLineBased():
	case r.opts.BaseIsExplicit:
		opts.BaseIsExplicit = true
	default:
		opts.Base = "" // there a relative IRI is a mistake, not a sign of Turtle
	}
	opts.Report = func(p rdf.Problem) {
		if p.Rejected() {
			s.rejected++
		} else {
			s.repaired++
		}
	}
	err := rdfio.Read(syntax, bytes.NewReader(sample), opts, func(q rdf.Quad) error {
		s.quads++
		s.named += min(len(q.Graph), 1)
		return nil
	})
	fault, isFault := errors.AsType[*rdf.SyntaxError](err)
	s.open = isFault && fault.Line >= countLines(sample) && !r.isLast(sample)
	if err != nil && !s.open {
		s.rejected++
	}
	return s
}

func (r *reader) isLast(sample []byte) bool { return r.ended && len(sample) == len(r.rest) }

var anyDirective = regexp.MustCompile(`(?i)(?:prefix\s+[^\s:]*:|base)\s*<`)

func (r *reader) choose(sample []byte) choice {
	if r.sawGraph {
		return sampleAsNQuads
	}
	asNQuads := r.try(rdf.NQuads, sample)
	switch {
	case asNQuads.rejected == 0 && !asNQuads.open || asNQuads.named > asNQuads.rejected:
		return sampleAsNQuads
	case asNQuads.named == 0 && (r.declared == rdf.Turtle || r.declared == rdf.TriG || hasDirective(sample)):
		return restAsTriG
	}
	asTriG := r.try(rdf.TriG, sample)
	switch clean := asTriG.rejected == 0 && asTriG.quads >= asNQuads.quads; {
	case clean && !asTriG.open && asNQuads.quads > 8*asNQuads.rejected && !anyDirective.Match(sample):
		return sampleAsTriG
	case clean && (asTriG.repaired <= asNQuads.repaired || asNQuads.quads == 0), asTriG.quads > asNQuads.quads && asTriG.rejected < asNQuads.rejected:
		return restAsTriG
	default:
		return sampleAsNQuads
	}
}

func startsWithDirective(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\r\n")
	return slices.ContainsFunc([]string{"@prefix", "@base", "prefix ", "prefix\t", "prefix:", "base ", "base\t", "base<"}, func(word string) bool {
		return len(text) >= len(word) && bytes.EqualFold(text[:len(word)], []byte(word))
	})
}

var fourTerms = regexp.MustCompile(`^(?:[^\s"]*[^\s",;.]\s+){2}(?:"(?:[^"\\]|\\.)*"\S*|[^\s"]*[^\s",;.])\s+(?:<[^\s<>]*>|[\w-]*:[^\s,;]*[^\s,;.])\s*\.\s*$`)

// hasPrefixedQuads reports whether text that starts with directives goes on with N-Quads.
func (r *reader) hasPrefixedQuads(text []byte) bool {
	if r.opts.Strict || r.declared == rdf.Turtle || r.declared == rdf.TriG {
		return false
	}
	for line := range bytes.FieldsFuncSeq(text[:min(len(text), sampleBytes)], func(c rune) bool { return c == '\r' || c == '\n' }) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' && !startsWithDirective(line) {
			return r.declared == rdf.NQuads && !bytes.ContainsRune(line, '{') || fourTerms.Match(line)
		}
	}
	return false
}

func hasDirective(text []byte) bool {
	for line := range bytes.Lines(text) {
		if startsWithDirective(line) {
			return true
		}
	}
	return false
}
