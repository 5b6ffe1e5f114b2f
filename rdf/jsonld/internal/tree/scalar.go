package tree

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf/internal/scan"
)

const stringChunk = 2 << 10

// newString returns text as a string. Short strings share an allocation.
func (p *Parser) newString(text []byte) string {
	p.held += len(text)
	if len(text) > stringChunk/4 {
		return string(text)
	}
	if p.strings.Cap()-p.strings.Len() < len(text) {
		p.strings = strings.Builder{}
		p.strings.Grow(stringChunk)
	}
	p.strings.Write(text)
	return p.strings.String()[p.strings.Len()-len(text):]
}

func (p *Parser) string() (string, error) {
	in := p.in
	quote := in.Buf[in.Pos]
	if quote == '\'' {
		if in.Strict {
			return "", p.expected("a string in double quotes")
		}
		p.repair("a string is in single quotes")
	}
	in.Pos++
	p.scratch = p.scratch[:0]
	for repaired := false; ; {
		rest, n := in.Rest(), 0
		for n < len(rest) && rest[n] != quote && rest[n] != '\\' && rest[n] >= ' ' {
			n++
		}
		if len(p.scratch)+n > in.Limits.TermBytes {
			return "", in.TooLong(0)
		}
		in.Pos += n
		if n < len(rest) && rest[n] == quote && len(p.scratch) == 0 {
			in.Pos++
			return p.newString(rest[:n]), nil
		}
		p.scratch = append(p.scratch, rest[:n]...)
		if n == len(rest) {
			if !in.More() {
				return "", in.CutOff("a JSON string")
			}
			continue
		}
		if rest[n] == quote {
			in.Pos++
			return p.newString(p.scratch), nil
		}
		size, flaw := p.unescape()
		if size == 0 {
			return "", errNextLine
		}
		if flaw != "" && in.Strict {
			return "", in.Faultf(0, "invalid JSON: %s", flaw)
		}
		if flaw != "" && !repaired {
			repaired = true
			p.repair(flaw)
		}
		in.Pos += size
	}
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape takes an escape or a control character into scratch. It returns its
// size, or 0 if the string runs into the next text, and what was wrong with it.
func (p *Parser) unescape() (size int, flaw string) {
	rest := p.in.Need(12)
	switch {
	case rest[0] != '\\':
		if !p.in.Strict && bytes.HasPrefix(bytes.TrimPrefix(rest, []byte("\r")), []byte("\n{\"")) && p.in.Position(0).Line == p.topLine {
			return 0, ""
		}
		if !bytes.HasPrefix(rest, []byte("\r\n")) {
			p.scratch = append(p.scratch, rest[0])
		}
		return 1, "a string holds a raw line break or control character"
	case len(rest) > 1 && escapes[rest[1]] != 0:
		p.scratch = append(p.scratch, escapes[rest[1]])
		return 2, ""
	case len(rest) > 1 && rest[1] == '\'':
		p.scratch = append(p.scratch, '\'')
		return 2, "a string escapes an apostrophe"
	}
	r, ok := codeUnit(rest)
	if !ok {
		p.scratch = append(p.scratch, '\\')
		return 1, "a string holds a backslash that escapes nothing"
	}
	size = 6
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(rest[6:])
		r = utf16.DecodeRune(r, low)
		if r == utf8.RuneError {
			flaw = "a string holds half of a UTF-16 surrogate pair"
		} else {
			size = 12
		}
	}
	p.scratch = utf8.AppendRune(p.scratch, r)
	return size, flaw
}

func codeUnit(b []byte) (rune, bool) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(b[2:6]), 16, 16)
	return rune(n), err == nil
}

// word reads a number, true, false or null.
func (p *Parser) word(v *Value) error {
	n := 0
	for {
		rest := p.in.Need(n + 1)
		if n == len(rest) {
			return p.in.CutOff("a JSON value")
		}
		if c := rest[n]; !scan.IsLetter(c) && !scan.IsDigit(c) && c != '-' && c != '+' && c != '.' {
			break
		}
		n++
		if n > p.in.Limits.TermBytes {
			return p.in.TooLong(0)
		}
	}
	switch word := p.in.Rest()[:n]; {
	case n == 0:
		return p.unexpected("a value")
	case string(word) == "null":
	case string(word) == "true" || string(word) == "false":
		v.Kind, v.Text = Bool, p.newString(word)
	case json.Valid(word): // only a number is left
		v.Kind, v.Text = Number, p.newString(word)
	default:
		return itemError{p.in.Faultf(0, "invalid JSON: %s is not a value", scan.Quote(word))}
	}
	p.in.Pos += n
	return nil
}
