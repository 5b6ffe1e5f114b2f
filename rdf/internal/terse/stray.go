package terse

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// A role is the place of a term in the grammar.
type role struct {
	name string // for messages
	// followers are the characters that may come straight after a name there, apart from space and a comment.
	followers string
}

var (
	asSubject   = role{"a subject", ""}
	asGraphName = role{"a graph name", "."}
	asPredicate = role{"a predicate", `(['+-.`}
	asObject    = role{"an object", ",;.~)]"}
	asReifier   = role{"a reifier", ",;.~]"}
	asItem      = role{`an item or ")"`, `(['+-.)`}
	asDatatype  = role{"a datatype IRI", `,;.~)](['+-@`}
)

// wholeName lengthens the prefixed name or label of n bytes at Pos by the characters that Turtle
// does not allow in it, such as the brackets of dbr:Mercury_(planet). It takes only what
// the grammar could make nothing else of, so a valid document reads as it must.
func (p *parser) wholeName(n int, at role) int {
	if rest := p.in.Rest(); n < len(rest) && scan.IsSpace(rest[n]) {
		return n
	}
	text := p.in.Need(n + lookahead)
	if startsWithAny(text[n:], ":") { // a name may follow a label at once
		return n
	}
	text = text[:min(len(text), n+lookahead)]
	// Most of what is in sight is kept for what follows the name.
	for open, limit := 0, min(len(text), n+lookahead/4); n < limit; {
		c, size := utf8.DecodeRune(text[n:])
		switch {
		case c <= ' ' || unicode.IsSpace(c) || c == '\\' || c == '#':
			return n
		case open > 0 && (c == ')' || c == ']'):
			open--
		case !isInsideWord(text[n:]) && (strings.ContainsRune(`<>"{}|`, c) || open == 0 && p.endsName(text[n:], at)):
			return n
		case c == '(' || c == '[':
			open++
		}
		n += size
		for n < len(text) && text[n] == ':' {
			n++
		}
		n += len(bytes.TrimRight(text[n:n+scan.NameChars(text[n:])], "."))
	}
	return n
}

// isInsideWord reports whether text starts with a bracket or a quote that cannot be one,
// because a bare word follows it, and nothing closes the quote.
func isInsideWord(text []byte) bool {
	c, rest := text[0], text[1:]
	if !scan.StartsName(rest) || startsName(rest) || startsWord(rest, "a", "is", "has", "true", "false", "prefix", "base", "version", "graph") {
		return false
	}
	if end := bytes.IndexAny(rest, "\r\n"); end >= 0 {
		rest = rest[:end]
	} else if len(rest) > lookahead/2 { // it may be closed out of sight
		return strings.IndexByte("()[]{}|>", c) >= 0
	}
	switch c {
	case '"', '\'':
		return bytes.IndexByte(rest, c) < 0
	case '<':
		return bytes.IndexByte(rest, '>') < 0
	default:
		return strings.IndexByte("()[]{}|>", c) >= 0
	}
}

// endsName reports whether text, which comes straight after a name, is the next token.
func (p *parser) endsName(text []byte, at role) bool {
	c, rest := text[0], text[1:]
	if c == '!' || c == '^' { // a path of Notation3, which is not read
		return startsName(rest) || c == '^'
	}
	if strings.IndexByte(at.followers, c) < 0 {
		return false
	}
	spaced := bytes.TrimLeft(rest, " \t")
	switch c {
	case ')', ']':
		return p.depth > 0
	case '(':
		// What follows (2010) in e:area(2010) 5 is an object, so the brackets are no list.
		inside, after, closed := bytes.Cut(rest, []byte(")"))
		return at != asPredicate || !closed || bytes.ContainsAny(inside, " \t\r\n(\"'<#") || !startsTerm(bytes.TrimLeft(after, " \t"))
	case '.':
		if at == asPredicate || at == asItem {
			return true
		}
		return !startsWithAny(spaced, ".,;") && (len(spaced) < len(rest) || startsStatement(rest))
	case ',':
		return !startsWithAny(spaced, ".,;") && (isBreak(rest) || startsTerm(rest))
	case ';':
		return isBreak(rest) || startsWithAny(rest, "<.;]}|") || startsName(rest) || startsWord(rest, "a")
	case '+', '-':
		return startsTerm(text)
	case '~':
		return isBreak(rest) || startsWithAny(rest, ",;.]}{|~>") || startsTerm(rest)
	default:
		return true
	}
}

// atTerm reports whether the next token may start a term.
func (p *parser) atTerm() bool {
	if p.nextForm() != formIRI || p.peek() == '<' {
		return true
	}
	n, err := p.measure(nameLength)
	return n > 0 || err != nil // reading the term reports the error
}

func startsWithAny(text []byte, chars string) bool {
	return len(text) > 0 && strings.IndexByte(chars, text[0]) >= 0
}

// isBreak reports whether text is empty, or starts with space or a comment.
func isBreak(text []byte) bool { return len(text) == 0 || startsWithAny(text, " \t\r\n#") }

func startsName(text []byte) bool {
	n, _ := nameLength(text)
	return n > 0 || bytes.HasPrefix(text, []byte("_:"))
}

func startsWord(text []byte, words ...string) bool {
	n, _ := wordLength(text)
	for _, word := range words {
		if strings.EqualFold(string(text[:n]), word) {
			return true
		}
	}
	return false
}

func startsTerm(text []byte) bool {
	if n, _ := number(text); n > 0 {
		return !scan.StartsName(text[n:])
	}
	return startsWithAny(text, `<"'[(`) || startsName(text) || startsWord(text, "true", "false")
}

// startsStatement reports whether text may come straight after the dot that ends a statement.
func startsStatement(text []byte) bool {
	return isBreak(text) || startsWithAny(text, "<[({}@") || startsName(text) ||
		startsWord(text, "prefix", "base", "version", "graph") || bytes.HasPrefix(text, []byte(scan.BOM))
}
