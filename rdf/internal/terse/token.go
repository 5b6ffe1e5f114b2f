package terse

import (
	"bytes"
	"strings"

	"github.com/lodestone/lodestone/rdf/internal/scan"
)

const endOfInput = -1

// peek skips white space and comments, and returns the next byte.
func (p *parser) peek() int {
	if in := p.in; in.Pos < len(in.Buf) && in.Buf[in.Pos] > '#' {
		return int(in.Buf[in.Pos])
	}
	return p.skipSpace()
}

func (p *parser) skipSpace() int {
	in := p.in
	for comment := false; ; {
		for ; in.Pos < len(in.Buf); in.Pos++ {
			switch c := in.Buf[in.Pos]; {
			case c == '\n' || c == '\r':
				comment = false
				p.lineStart = in.Offset() + 1
			case c == '#':
				comment = true
			case c != ' ' && c != '\t' && !comment:
				return int(c)
			}
			p.afterSpace = in.Offset() + 1
		}
		if !in.More() {
			return endOfInput
		}
	}
}

// next reports whether the next token starts with the given text.
func (p *parser) next(text string) bool {
	if p.peek() != int(text[0]) {
		return false
	}
	rest := p.in.Need(len(text))
	return len(rest) >= len(text) && string(rest[:len(text)]) == text
}

func (p *parser) accept(token string) bool {
	found := p.next(token)
	if found {
		p.in.Pos += len(token)
	}
	return found
}

type letterCase bool

const (
	lowerCase letterCase = false
	anyCase   letterCase = true
)

// nextKeyword reports whether the next token is the given word, and not a name
// that starts with it.
func (p *parser) nextKeyword(word string, spelling letterCase) bool {
	if p.peek()|0x20 != int(word[0]) {
		return false
	}
	n, err := p.measure(wordLength)
	rest := p.in.Rest()
	if err != nil || n != len(word) || n < len(rest) && rest[n] == ':' {
		return false
	}
	return string(rest[:n]) == word || spelling == anyCase && bytes.EqualFold(rest[:n], []byte(word))
}

func (p *parser) acceptKeyword(word string, spelling letterCase) bool {
	found := p.nextKeyword(word, spelling)
	if found {
		p.in.Pos += len(word)
	}
	return found
}

// A lengthFunc returns the length of the token that starts b. It is sure if more
// text after b could not change that length.
type lengthFunc func(b []byte) (n int, sure bool)

// maxDelimiterBytes is how much longer than its term a token can be: a long string has six quotes.
const maxDelimiterBytes = 6

// measure brings the whole of the next token into the window, and returns its length.
func (p *parser) measure(length lengthFunc) (int, error) {
	for {
		// The result must not depend on how far beyond the limit the window reaches.
		rest, limit := p.in.Rest(), p.in.Limits.TermBytes
		beyond := len(rest)-2*maxDelimiterBytes > limit
		if beyond {
			rest = rest[:limit+2*maxDelimiterBytes]
		}
		n, sure := length(rest)
		if n-maxDelimiterBytes > limit || !sure && beyond {
			return 0, p.in.TooLong(0)
		}
		if sure || !p.in.More() {
			return n, nil
		}
	}
}

// wordLength measures a keyword, or the prefix of a name.
func wordLength(b []byte) (int, bool) {
	if !scan.StartsName(b) || b[0] == '_' {
		return 0, true
	}
	n := scan.NameChars(b)
	return len(bytes.TrimRight(b[:n], ".")), n < len(b)
}

// nameLength measures a prefixed name; it gives 0 for a word with no colon.
func nameLength(b []byte) (int, bool) {
	i, sure := wordLength(b)
	if i == len(b) || b[i] != ':' {
		return 0, sure
	}
	i++
	if i < len(b) && scan.LabelLength(b[i:]) == 0 && scan.NameChars(b[i:]) > 0 {
		return i, true // a character that may go on a name, but not start it
	}
	for {
		start := i
		i += scan.NameChars(b[i:])
		switch {
		case i < len(b) && b[i] == ':':
			i++
		case i+1 < len(b) && b[i] == '\\' && strings.IndexByte(`_~.-!$&'()*+,;=/?#@%`, b[i+1]) >= 0:
			i += 2
		case i+2 < len(b) && b[i] == '%' && scan.IsHex(b[i+1]) && scan.IsHex(b[i+2]):
			i += 3
		default:
			sure = i+2 < len(b)
			for i > start && b[i-1] == '.' {
				i--
			}
			return i, sure
		}
	}
}

// blankLength measures "_:" and a label.
func blankLength(b []byte) (int, bool) {
	return 2 + scan.LabelLength(b[2:]), 2+scan.NameChars(b[2:]) < len(b)
}

// tagLength measures "@" and a language tag.
func tagLength(b []byte) (int, bool) {
	n := 1 + scan.TagLength(b[1:])
	return n, n < len(b)
}

// iriLength measures an IRIREF; it gives 0 if it is not closed on its line.
func iriLength(b []byte) (int, bool) {
	const step = 256 // so that an unclosed IRI costs no search of the whole window
	for i := 1; i < len(b); i += step {
		body := b[i:min(i+step, len(b))]
		end := bytes.IndexByte(body, '>')
		if end >= 0 {
			body = body[:end]
		}
		if hasLineEnd(body) || bytes.IndexByte(body, '<') >= 0 {
			return 0, true
		}
		if end >= 0 {
			return i + end + 1, true
		}
	}
	return 0, false
}

// shortStringLength measures a string; it gives 0 if it is not closed on its line.
func shortStringLength(b []byte) (int, bool) {
	end := scan.ClosingQuote(b[1:], b[0])
	if end < 0 {
		return 0, hasLineEnd(b)
	}
	if hasLineEnd(b[:end+1]) {
		return 0, true
	}
	return end + 2, true
}

// longStringLength measures a string in triple quotes; it gives 0 if it is not closed.
func longStringLength(b []byte) (int, bool) {
	for i := 3; ; i++ {
		n := scan.ClosingQuote(b[i:], b[0])
		i += n
		if n < 0 || i+2 >= len(b) {
			return 0, false
		}
		if b[i+1] == b[0] && b[i+2] == b[0] {
			return i + 3, true
		}
	}
}

func hasLineEnd(b []byte) bool { return bytes.IndexByte(b, '\n') >= 0 || bytes.IndexByte(b, '\r') >= 0 }

func numberLength(b []byte) (int, bool) {
	n, _ := number(b)
	return n, n+len(".e+") < len(b)
}

// number returns the length and datatype of the number that starts b.
func number(b []byte) (int, string) {
	digits := func(i int) int {
		for i < len(b) && scan.IsDigit(b[i]) {
			i++
		}
		return i
	}
	sign := func(i int) int {
		if i < len(b) && (b[i] == '+' || b[i] == '-') {
			i++
		}
		return i
	}
	n, datatype := 0, ""
	i := digits(sign(0))
	if i > sign(0) {
		n, datatype = i, xsdInteger
	}
	if i < len(b) && b[i] == '.' {
		point := i
		i = digits(point + 1)
		if i > point+1 {
			n, datatype = i, xsdDecimal
		}
	}
	if n > 0 && i < len(b) && b[i]|0x20 == 'e' {
		if end := digits(sign(i + 1)); end > sign(i+1) {
			n, datatype = end, xsdDouble
		}
	}
	return n, datatype
}
