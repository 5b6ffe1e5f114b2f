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
	flatSample  choice = iota // the line is broken: read the sample as N-Quads
	terseSample               // a few statements are Turtle: read only the sample as TriG
	terseToEnd
)

// A score is how well a syntax did on a sample.
type score struct {
	quads, named, rejected, repaired int
	open                             bool // the sample ends inside a statement or a graph
}

func (r *reader) declaredFlat() bool { return r.declared == rdf.NTriples || r.declared == rdf.NQuads }

func (r *reader) try(syntax rdf.Syntax, sample []byte) (s score) {
	opts := rdf.ReadOptions{Base: r.opts.Base, Limits: r.opts.Limits}
	if r.declaredFlat() {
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
	var fault *rdf.SyntaxError
	if s.open = errors.As(err, &fault) && fault.Line >= countLines(sample) && !r.isLast(sample); err != nil && !s.open {
		s.rejected++
	}
	return s
}

func (r *reader) isLast(sample []byte) bool { return r.ended && len(sample) == len(r.rest) }

var anyDirective = regexp.MustCompile(`(?i)(?:prefix\s+[^\s:]*:|base)\s*<`)

func (r *reader) choose(sample []byte) choice {
	if r.graphs {
		return flatSample
	}
	flat := r.try(rdf.NQuads, sample)
	switch {
	case flat.rejected == 0 && !flat.open || flat.named > flat.rejected:
		return flatSample
	case flat.named == 0 && (r.declared == rdf.Turtle || r.declared == rdf.TriG || hasDirective(sample)):
		return terseToEnd
	}
	terse := r.try(rdf.TriG, sample)
	switch sound := terse.rejected == 0 && terse.quads >= flat.quads; {
	case sound && !terse.open && flat.quads > 8*flat.rejected && !anyDirective.Match(sample):
		return terseSample
	case sound && (terse.repaired <= flat.repaired || flat.quads == 0), terse.quads > flat.quads && terse.rejected < flat.rejected:
		return terseToEnd
	default:
		return flatSample
	}
}

func startsWithDirective(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\r\n")
	return slices.ContainsFunc([]string{"@prefix", "@base", "prefix ", "base "}, func(word string) bool {
		return len(text) >= len(word) && bytes.EqualFold(text[:len(word)], []byte(word))
	})
}

func hasDirective(text []byte) bool {
	for line := range bytes.Lines(text) {
		if startsWithDirective(line) {
			return true
		}
	}
	return false
}
