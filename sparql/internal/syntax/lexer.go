package syntax

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd      tokenKind = iota
	tokenSymbol             // punctuation or an operator
	tokenWord               // a keyword or a function's name, in upper case; or "a"
	tokenIRI                // without its brackets, unresolved
	tokenName               // a prefixed name, with its colon
	tokenBlank              // a label
	tokenVariable           // a name
	tokenString             // unescaped
	tokenLanguage           // a tag, with its direction if it has one
	tokenInteger
	tokenDecimal
	tokenDouble
)

type token struct {
	kind       tokenKind
	text       string
	start, end int
}

// symbols are ordered so that none comes after its own prefix.
var symbols = strings.Fields(`<<( )>> << >> {| |} ^^ || && != <= >= { } ( ) [ ] . , ; = < > ! + - * / | ^ ? ~`)

// scan reads the token that starts at or after an offset.
func (p *parser) scan(at int) token {
	at = skipSpace(p.text, at)
	rest := p.text[at:]
	found := func(kind tokenKind, text string, size int) token { return token{kind, text, at, at + size} }
	if rest == "" {
		return found(tokenEnd, "", 0)
	}
	switch c := rest[0]; c {
	case '<':
		if n := strings.IndexFunc(rest[1:], endsIRI); n >= 0 && rest[1+n] == '>' {
			iri := p.unescape(at+1, at+1+n, false)
			if strings.ContainsFunc(iri, func(r rune) bool { return r == '\\' || endsIRI(r) }) {
				p.failAt(at, "this IRI has an escape for a character that no IRI may hold")
			}
			return found(tokenIRI, iri, n+2)
		}
	case '"', '\'':
		return p.scanString(at)
	case '?', '$':
		if n := prefixLength(rest[1:], startsLabel, func(r rune) bool { return r != '-' && inName(r) }); n > 0 {
			return found(tokenVariable, rest[1:1+n], 1+n)
		}
	case '@':
		n := prefixLength(rest[1:], isLetter, func(r rune) bool { return isLetter(r) || isDigit(r) || r == '-' })
		return found(tokenLanguage, rest[1:1+n], 1+n)
	case '_':
		if label, ok := strings.CutPrefix(rest, "_:"); ok {
			if n := dottedName(label, startsLabel); n > 0 {
				return found(tokenBlank, label[:n], 2+n)
			}
		}
	}
	if kind, n := scanNumber(rest); n > 0 {
		return found(kind, rest[:n], n)
	}
	if n := dottedName(rest, startsName); strings.HasPrefix(rest[n:], ":") {
		local, size := scanLocalName(rest[n+1:])
		return found(tokenName, rest[:n+1]+local, n+1+size)
	}
	if n := prefixLength(rest, isLetter, func(r rune) bool { return isLetter(r) || isDigit(r) || r == '_' }); n > 0 {
		if rest[:n] == "a" {
			return found(tokenWord, "a", 1)
		}
		return found(tokenWord, strings.ToUpper(rest[:n]), n)
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			return found(tokenSymbol, symbol, len(symbol))
		}
	}
	r, _ := utf8.DecodeRuneInString(rest)
	p.failAt(at, "the character %q has no meaning here", r)
	return token{}
}

func skipSpace(text string, at int) int {
	for comment := false; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\n' || c == '\r':
			comment = false
		case c == '#':
			comment = true
		case !comment && c != ' ' && c != '\t':
			return at
		}
	}
	return at
}

func (p *parser) scanString(start int) token {
	quote := p.text[start : start+1]
	if long := strings.Repeat(quote, 3); strings.HasPrefix(p.text[start:], long) {
		quote = long
	}
	for at := start + len(quote); at < len(p.text); at++ {
		c := p.text[at]
		if len(quote) == 1 && (c == '\n' || c == '\r') {
			break
		}
		if c == '\\' {
			at++
		} else if strings.HasPrefix(p.text[at:], quote) {
			return token{tokenString, p.unescape(start+len(quote), at, true), start, at + len(quote)}
		}
	}
	p.failAt(start, "expected %s to close this string", quote)
	return token{}
}

// unescape decodes the inside of a string or of an IRI.
func (p *parser) unescape(start, end int, inString bool) string {
	text := p.text[start:end]
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' {
			out.WriteByte(text[i])
			continue
		}
		escape := text[i+1:]
		if escape != "" && inString {
			if k := strings.IndexByte(`tbnrf"'\`, escape[0]); k >= 0 {
				out.WriteByte("\t\b\n\r\f\"'\\"[k])
				i++
				continue
			}
		}
		digits := 4
		if strings.HasPrefix(escape, "U") {
			digits = 8
		} else if !strings.HasPrefix(escape, "u") {
			p.failAt(start+i, `expected an escape such as \u00E9 after the backslash; a backslash in a string is written \\`)
		}
		code, err := strconv.ParseUint(escape[1:min(1+digits, len(escape))], 16, 31)
		if err != nil || len(escape) <= digits || !utf8.ValidRune(rune(code)) {
			p.failAt(start+i, "expected %d hexadecimal digits that name a Unicode character", digits)
		}
		out.WriteRune(rune(code))
		i += 1 + digits
	}
	return out.String()
}

func scanNumber(text string) (kind tokenKind, size int) {
	digits := func(at int) int { return prefixLength(text[at:], isDigit, isDigit) }
	exponent := func(at int) int {
		if at >= len(text) || text[at]|0x20 != 'e' {
			return 0
		}
		sign := signLength(text[at+1:])
		if n := digits(at + 1 + sign); n > 0 {
			return 1 + sign + n
		}
		return 0
	}
	kind, size = tokenInteger, signLength(text)
	count := digits(size)
	size += count
	if strings.HasPrefix(text[size:], ".") {
		if n := digits(size + 1); n > 0 || count > 0 && exponent(size+1) > 0 {
			kind, size, count = tokenDecimal, size+1+n, count+n
		}
	}
	if count == 0 {
		return kind, 0
	}
	if n := exponent(size); n > 0 {
		return tokenDouble, size + n
	}
	return kind, size
}

func signLength(text string) int {
	if text != "" && (text[0] == '+' || text[0] == '-') {
		return 1
	}
	return 0
}

// scanLocalName reads PN_LOCAL, and returns it without its backslashes.
func scanLocalName(text string) (name string, size int) {
	const hex = "0123456789abcdefABCDEF"
	for at := 0; at < len(text); {
		r, n := utf8.DecodeRuneInString(text[at:])
		switch {
		case r == '\\' && at+1 < len(text) && strings.IndexByte(`_~.-!$&'()*+,;=/?#@%`, text[at+1]) >= 0:
			n = 2
		case r == '%' && at+2 < len(text) && strings.Trim(text[at+1:at+3], hex) == "":
			n = 3
		case r == ':' || startsLabel(r) || at > 0 && (inName(r) || r == '.'):
		default:
			return strings.ReplaceAll(text[:size], `\`, ""), size
		}
		at += n
		if r != '.' {
			size = at
		}
	}
	return strings.ReplaceAll(text[:size], `\`, ""), size
}

// prefixLength returns the length of the longest prefix whose first character passes first, and whose others pass rest.
func prefixLength(text string, first, rest func(rune) bool) int {
	for i, r := range text {
		if i == 0 && !first(r) || i > 0 && !rest(r) {
			return i
		}
	}
	return len(text)
}

// dottedName returns the length of a name that may hold dots but not end with one.
func dottedName(text string, first func(rune) bool) int {
	n := prefixLength(text, first, func(r rune) bool { return r == '.' || inName(r) })
	return len(strings.TrimRight(text[:n], "."))
}

func endsIRI(r rune) bool     { return r <= ' ' || strings.ContainsRune("<>\"{}|^`", r) }
func isLetter(r rune) bool    { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
func isDigit(r rune) bool     { return '0' <= r && r <= '9' }
func startsLabel(r rune) bool { return startsName(r) || r == '_' || isDigit(r) }

// startsName is PN_CHARS_BASE.
func startsName(r rune) bool {
	if r < 0xC0 {
		return isLetter(r)
	}
	return r <= 0x2FF && r != 0xD7 && r != 0xF7 || 0x370 <= r && r <= 0x1FFF && r != 0x37E ||
		r == 0x200C || r == 0x200D || 0x2070 <= r && r <= 0x218F || 0x2C00 <= r && r <= 0x2FEF ||
		0x3001 <= r && r <= 0xD7FF || 0xF900 <= r && r <= 0xFDCF || 0xFDF0 <= r && r <= 0xFFFD ||
		0x10000 <= r && r <= 0xEFFFF
}

// inName is PN_CHARS.
func inName(r rune) bool {
	return startsLabel(r) || r == '-' || r == 0xB7 || 0x300 <= r && r <= 0x36F || r == 0x203F || r == 0x2040
}
