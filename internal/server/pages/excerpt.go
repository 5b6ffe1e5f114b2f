package pages

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/rdf"
)

const (
	// The start of a body is shown up to so many lines and characters.
	shownLines, shownCharacters = 200, 20_000
	// An excerpt has up to so many characters before its problem's place, and from it on.
	excerptBefore, excerptAfter = 160, 240
	// maxScanned is how many characters are read in search of problems.
	maxScanned = 64 << 20
)

// A body is the start of a capture's text or, if it is an archive, of its first Member that is text.
type body struct {
	Member      string
	FirstLine   int
	Lines       []line
	Cut, Binary bool
}

type line struct {
	Text   string
	Faulty bool
}

// A problem comes with the text of its line: Before its place, the character At it, and After. It has none if that is out of reach.
type problem struct {
	capturedb.Problem
	Before, At, After string
}

// An excerptReader finds the text that a page shows in the files of one capture.
type excerptReader struct {
	body     *body
	problems []*problem // whose files have not come yet
	scanned  int
	started  bool
}

func (x *excerptReader) read(f filters.File) error {
	var own []*problem
	x.problems = slices.DeleteFunc(x.problems, func(p *problem) bool {
		if p.Member == f.Member && p.Line > 0 {
			own = append(own, p)
		}
		return p.Member == f.Member || p.Line == 0
	})
	if f.Kind == filters.KindBinary {
		x.body.Binary = !x.started
		return nil
	}
	text := textScanner{in: bufio.NewReader(f.Body), at: rdf.Position{Line: 1 + f.LinesBefore, Column: 1}, problems: own}
	if !x.started {
		x.started, *x.body, text.body = true, body{Member: f.Member, FirstLine: text.at.Line}, x.body
	}
	for ; x.scanned < maxScanned && !text.isDone(); x.scanned++ {
		if err := text.next(); err != nil {
			return err
		}
	}
	if len(x.problems) == 0 || x.scanned == maxScanned {
		return errStop
	}
	return nil
}

// A textScanner goes through a text by characters, so that a line may be of any length. Lines end in LF, CR LF or CR.
type textScanner struct {
	in       *bufio.Reader
	at       rdf.Position // of the next character
	line     []rune       // the end of the line so far
	ended    bool
	body     *body // nil once it has all that is shown
	shown    int
	problems []*problem // that lack their text
	onLine   []*problem // those of them that are on this line
}

func (t *textScanner) isDone() bool {
	return t.ended || t.body == nil && len(t.problems)+len(t.onLine) == 0
}

func (t *textScanner) next() error {
	if t.at.Column == 1 {
		t.beginLine()
	}
	c, _, err := t.in.ReadRune()
	t.ended = errors.Is(err, io.EOF)
	if err != nil && !t.ended {
		return err
	}
	if ahead, _ := t.in.Peek(1); c == '\r' && string(ahead) == "\n" { // the next read meets any error again
		c, _, _ = t.in.ReadRune()
	}
	endsLine := t.ended || c == '\n' || c == '\r'
	if !endsLine {
		t.line, t.shown = append(t.line, c), t.shown+1
		t.at.Column++
	}
	if t.body != nil && (endsLine || t.shown >= shownCharacters) {
		t.showLine(endsLine)
	}
	t.onLine = slices.DeleteFunc(t.onLine, func(p *problem) bool {
		isWhole := endsLine || t.at.Column > p.Column+excerptAfter
		if isWhole {
			t.cutExcerpt(p, endsLine)
		}
		return isWhole
	})
	const needed = excerptBefore + excerptAfter + 2
	if endsLine {
		t.at, t.line = rdf.Position{Line: t.at.Line + 1, Column: 1}, t.line[:0]
	} else if t.body == nil && len(t.line) > 8*needed {
		t.line = append(t.line[:0], t.line[len(t.line)-needed:]...)
	}
	return nil
}

func (t *textScanner) beginLine() {
	t.problems = slices.DeleteFunc(t.problems, func(p *problem) bool {
		if p.Line == t.at.Line {
			t.onLine = append(t.onLine, p)
		}
		return p.Line <= t.at.Line
	})
	if t.body != nil {
		t.body.Lines = append(t.body.Lines, line{Faulty: len(t.onLine) > 0})
	}
}

func (t *textScanner) showLine(isWhole bool) {
	b := t.body
	b.Lines[len(b.Lines)-1].Text = string(t.line)
	if t.ended && len(t.line) == 0 {
		b.Lines = b.Lines[:len(b.Lines)-1]
	}
	if !isWhole || len(b.Lines) == shownLines {
		_, err := t.in.Peek(1)
		b.Cut, t.body = err == nil, nil
	}
}

// cutExcerpt gives a problem the text around its place, which has just been read.
func (t *textScanner) cutExcerpt(p *problem, lineEnded bool) {
	dropped := t.at.Column - 1 - len(t.line)
	place := min(max(0, p.Column-1-dropped), len(t.line))
	from, after := max(0, place-excerptBefore), place
	if p.Column > 0 {
		after = min(place+1, len(t.line))
	}
	p.Before, p.At, p.After = string(t.line[from:place]), string(t.line[place:after]), string(t.line[after:])
	if from+dropped > 0 {
		p.Before = "…" + p.Before
	}
	if !lineEnded {
		p.After += "…"
	}
}
