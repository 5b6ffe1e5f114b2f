// Package lines reads and writes the syntaxes that have one statement to a
// line: N-Triples and N-Quads.
package lines

import (
	"bytes"
	"io"
	"regexp"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/internal/terse"
)

// lineSlack is how much longer than the longest term a line may be.
const lineSlack = 64 << 10

type reader struct {
	in     *scan.Input // Pos stays at the start of the line
	emit   rdf.Handler
	graphs bool
	base   []byte // nil unless the user gave one

	line       []byte
	at         int    // the place in line
	isLastLine bool   // no line end follows line
	truncated  bool   // the statement failed for want of more text
	terms      []byte // those terms of the statement that are not slices of line
	text       []byte

	// A statement that lacks its dot waits here: it is repaired if it is the last, and otherwise rejected.
	undotted      rdf.Quad
	undottedFault *scan.Fault
}

// Read reads N-Quads, or N-Triples if graphs is false.
func Read(source io.Reader, opts rdf.ReadOptions, graphs bool, emit rdf.Handler) error {
	r := reader{in: scan.NewInput(source, opts), emit: emit, graphs: graphs}
	if opts.BaseIsExplicit && !opts.Strict {
		r.base = scan.Base(opts.Base)
	}
	if graphs && !opts.Strict && r.startsWithDirective() {
		r.in.Report(rdf.Problem{Position: r.in.Position(0), Repair: scan.RepairDirective, Reason: "N-Quads has no directives"})
		return terse.ReadQuads(r.in, opts.Base, emit)
	}
	for {
		if err := r.readCompleteLines(); err != nil {
			return err
		}
		if len(r.in.Rest()) > r.in.Limits.TermBytes+lineSlack {
			if err := r.skipLongLine(); err != nil {
				return err
			}
		} else if !r.in.More() {
			return r.finish()
		}
	}
}

var leadingDirective = regexp.MustCompile(`^(?:\s|#.*)*(?i:@?prefix\s+[^\s:]*:|@?base)\s*<`)

func (r *reader) startsWithDirective() bool {
	const headBytes = 4096
	if head := r.in.Need(1); len(head) == 0 || head[0] == '<' || head[0] == '_' {
		return false
	}
	head := r.in.Need(headBytes)
	return leadingDirective.Match(head[:min(len(head), headBytes)])
}

// readCompleteLines reads every line whose end is in the window.
func (r *reader) readCompleteLines() error {
	in := r.in
	lf, cr := -1, -1 // where the next of each is in Buf
	next := func(c byte) int {
		if i := bytes.IndexByte(in.Rest(), c); i >= 0 {
			return in.Pos + i
		}
		return len(in.Buf)
	}
	for {
		if lf < in.Pos {
			lf = next('\n')
		}
		if cr < in.Pos {
			cr = next('\r')
		}
		end := min(lf, cr)
		if end == len(in.Buf) || end-in.Pos > in.Limits.TermBytes+lineSlack {
			return nil
		}
		if err := r.readLine(in.Buf[in.Pos:end]); err != nil {
			return err
		}
		in.Pos = end + 1
	}
}

func (r *reader) skipLongLine() error {
	r.rejectUndotted()
	if err := r.in.Reject(r.in.TooLong(0)); err != nil {
		return err
	}
	if !r.in.SkipLine() {
		return r.in.CutOff("a line that passes the term length limit")
	}
	return nil
}

func (r *reader) finish() error {
	if r.in.Failed() {
		return r.in.Err()
	}
	r.isLastLine = true
	if err := r.readLine(r.in.Rest()); err != nil {
		return err
	}
	if fault := r.undottedFault; fault != nil {
		r.in.Report(rdf.Problem{Position: fault.Position, Repair: scan.RepairDot, Reason: fault.Reason})
		if err := r.emit(r.undotted); err != nil {
			return err
		}
	}
	return r.in.Err()
}

func (r *reader) readLine(line []byte) error {
	r.line, r.at, r.terms, r.truncated = line, 0, r.terms[:0], false
	if !r.in.Strict && bytes.HasPrefix(line, []byte(scan.BOM)) {
		r.in.ReportInnerBOM()
		r.at = len(scan.BOM)
	}
	first := r.peek()
	if first == endOfLine {
		return nil
	}
	r.rejectUndotted()
	var quad rdf.Quad
	fault := r.statement(&quad)
	switch {
	case fault != nil:
	case r.peek() == '.':
		r.at++
		if r.peek() == endOfLine {
			return r.emit(quad)
		}
		fault = r.expected("the end of the line")
	case r.peek() == endOfLine && !r.in.Strict && (r.at == len(line) || scan.IsSpace(line[r.at-1])): // a "#" may be inside a broken term
		r.undotted, r.undottedFault = quad.Clone(), r.expected(`"."`)
		return nil
	default:
		fault = r.expected(`"."`)
	}
	if r.isLastLine && (r.truncated || (first == '<' || first == '_') && !bytes.HasSuffix(scan.TrimSpace(line), []byte{'.'})) {
		return r.in.CutOff("a statement")
	}
	return r.in.Reject(fault)
}

func (r *reader) rejectUndotted() {
	if fault := r.undottedFault; fault != nil {
		r.in.Report(rdf.Problem{Position: fault.Position, Reason: fault.Reason})
		r.undottedFault = nil
	}
}
