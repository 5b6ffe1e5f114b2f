package terse

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// A recoverableError is a fault after which the parser must skip ahead to find its
// place in the grammar again. It arises only in lenient mode, and never leaves the package.
type recoverableError struct {
	fault *scan.Fault
	// sameSubject is false if a new subject may have begun at the fault. The whole
	// statement is then skipped, or that subject's properties would go to the last one.
	sameSubject bool
}

func (d *recoverableError) Error() string { return d.fault.Error() }

// lookahead is how far along a line recovery looks.
const lookahead = 4096

// ahead returns the next lookahead bytes.
func (p *parser) ahead() []byte {
	rest := p.in.Need(lookahead)
	return rest[:min(len(rest), lookahead)]
}

// restOfLine returns the text up to the next line end, and whether it found one.
func (p *parser) restOfLine() ([]byte, bool) {
	rest := p.ahead()
	if i := bytes.IndexAny(rest, "\r\n"); i >= 0 {
		return rest[:i], true
	}
	return rest, false
}

func (p *parser) expected(what string) error {
	return p.unexpectedToken(what, !p.nextKeyword("a", lowerCase))
}

func (p *parser) unexpectedToken(expected string, local bool) error {
	if p.peek() == endOfInput {
		return p.in.CutOff("a statement")
	}
	line, _ := p.restOfLine()
	return p.grammarError(p.in.Faultf(0, "expected %s, found %s", expected, scan.Quote(line)), local)
}

func (p *parser) unclosed(reason string) error {
	return p.grammarError(p.in.Faultf(0, "%s", reason), true)
}

// grammarError returns the error for a fault in the grammar, which is recoverable only in lenient mode.
func (p *parser) grammarError(fault *scan.Fault, local bool) error {
	if !p.in.Strict {
		return &recoverableError{fault, local}
	}
	if _, ended := p.restOfLine(); !ended && len(p.in.Rest()) < lookahead && p.in.Failed() {
		return p.in.Err() // the token is short only because the input is
	}
	return fault
}

// skipLine tries to recover from err by rejecting one object or property, and
// reports whether it did. That is safe if the line ends in the list's separator,
// ends no larger construct, and has balanced brackets.
func (p *parser) skipLine(err error, separator string) bool {
	recoverable, ok := errors.AsType[*recoverableError](err)
	if !ok || !recoverable.sameSubject {
		return false
	}
	line, ended := p.restOfLine()
	line = bytes.TrimRight(line, " \t")
	count := func(text string) int { return bytes.Count(line, []byte(text)) }
	if !ended || !bytes.HasSuffix(line, []byte(separator)) || separator == "," && count(";") > 0 ||
		count(". ")+count(".\t")+count(`"""`)+count(`'''`) > 0 ||
		count("[") != count("]") || count("(") != count(")") || count("{") != count("}") {
		recoverable.sameSubject = separator == "," // a property may yet be skipped, but never one of an outer subject
		return false
	}
	p.in.Report(rdf.Problem{Position: recoverable.fault.Position, Reason: recoverable.fault.Reason})
	p.in.Pos += len(line) - 1
	return true
}

// skipStatement rejects what is left of a statement, and says how far that went.
func (p *parser) skipStatement(fault *scan.Fault) error {
	if err := p.findStatement(fault); err != nil {
		return err
	}
	return p.in.RejectSkipped(fault)
}

// findStatement moves to where the next statement is likely to start: after a
// dot, at a subject in the first column, or at a graph's brace.
func (p *parser) findStatement(fault *scan.Fault) error {
	for previous, braces := 0, 0; ; {
		c := p.peek()
		spaced := p.afterSpace == p.in.Offset()
		if braces == 0 && previous != ';' && previous != ',' && previous != '[' && previous != '(' && p.atNewStatement() {
			return nil
		}
		previous = c
		switch {
		case c == endOfInput:
			return p.in.CutOff(fmt.Sprintf("a faulty statement (%s)", fault))
		case c == '"' || c == '\'':
			if dotted, err := p.skipString(); err != nil || dotted && braces == 0 {
				return err
			}
		case c == '<':
			n, err := p.measureIRI()
			if err != nil {
				return err
			}
			p.in.Pos += max(n, 1)
			if n == 0 {
				p.skipWord()
			}
		case p.accept("{|") || p.accept("|}"):
		case c == '{' && p.inGraph:
			p.in.Pos++
			braces++
		case c == '{' && (p.trig || spaced):
			// What the braces hold is not in the default graph.
			return p.openGraph(term{fault: &scan.Fault{Position: fault.Position, Reason: "a triple is in a rejected graph: " + fault.Reason}})
		case c == '}' && braces > 0:
			p.in.Pos++
			braces--
		case c == '}' && p.inGraph:
			return nil
		case c == '.':
			p.in.Pos++
			if rest := p.in.Need(1); braces == 0 && (len(rest) == 0 || scan.IsSpace(rest[0]) || rest[0] == '<' || rest[0] == '#') {
				return nil
			}
		default:
			p.in.Pos++
			p.skipWord()
		}
	}
}

// skipWord moves past the rest of a broken name, in which "#" starts no comment.
func (p *parser) skipWord() {
	for {
		rest := p.in.Need(2)
		switch {
		case len(rest) == 0 || scan.IsSpace(rest[0]) || bytes.IndexByte([]byte(`"'<{|};,[(`), rest[0]) >= 0:
			return
		case rest[0] == '.' && (len(rest) == 1 || scan.IsSpace(rest[1]) || rest[1] == '<'):
			return
		}
		p.in.Pos++
	}
}

// skipString moves past a string. One that is not closed takes the rest of its
// line, and dotted says whether that seemed to end the statement.
func (p *parser) skipString() (dotted bool, err error) {
	n, _, err := p.measureString()
	if n > 0 || err != nil {
		p.in.Pos += n
		return false, err
	}
	n = bytes.IndexAny(p.in.Rest(), "\r\n")
	line := scan.TrimSpace(p.in.Rest()[:n])
	if last := line[len(line)-1]; last == ';' || last == ',' || last == '}' {
		n = len(line) - 1
	}
	p.in.Pos += n
	return line[len(line)-1] == '.', nil
}

// atNewStatement reports whether the next token is in the first column and
// looks like the start of a statement other than the present one.
func (p *parser) atNewStatement() bool {
	if p.in.Offset() != p.lineStart || p.lineStart == p.statementStart {
		return false
	}
	if c := p.peek(); c == '<' || c == '@' || p.next("_:") || p.nextKeyword("prefix", anyCase) {
		return true
	}
	n, _ := p.measure(nameLength)
	return n > 0
}
