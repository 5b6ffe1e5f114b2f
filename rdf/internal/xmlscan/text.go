package xmlscan

import (
	"bytes"
	"encoding/xml"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// A textKind is a kind of text, as a bit in the table of special bytes.
type textKind uint8

const (
	verbatim textKind = 1 << iota // comments, CDATA and instructions
	content
	attribute
)

// special gives, for each byte, the kinds of text in which it needs decoding or checking.
var special = func() (table [256]textKind) {
	for c := range ' ' {
		table[c] = verbatim | content | attribute
	}
	table[0xEF] = verbatim | content | attribute // it begins U+FFFE and U+FFFF
	table['\t'], table['\n'], table['<'] = attribute, attribute, attribute
	table['&'], table[']'] = content|attribute, content
	return table
}()

// plainLength returns the length of the run of ordinary bytes that starts b.
func plainLength(b []byte, where textKind) int {
	s, rest := &special, b
	for len(rest) >= 8 && (s[rest[0]]|s[rest[1]]|s[rest[2]]|s[rest[3]]|s[rest[4]]|s[rest[5]]|s[rest[6]]|s[rest[7]])&where == 0 {
		rest = rest[8:]
	}
	for len(rest) > 0 && s[rest[0]]&where == 0 {
		rest = rest[1:]
	}
	return len(b) - len(rest)
}

// decode returns raw with its references expanded and its line ends normalised.
// In content it stops before an entity that holds markup; n says how far it got.
func (t *Tokenizer) decode(raw []byte, at int, where textKind) (text []byte, n int, err error) {
	if plainLength(raw, where) == len(raw) {
		return raw, len(raw), nil
	}
	start := len(t.decoded)
	n, err = t.appendDecoded(raw, at, where, false)
	return t.decoded[start:], n, err
}

// appendDecoded decodes text of the document, or the expansion of an entity
// whose reference is at the given offset.
func (t *Tokenizer) appendDecoded(raw []byte, start int, where textKind, inEntity bool) (int, error) {
	for i := 0; ; {
		n := plainLength(raw[i:], where)
		t.decoded = append(t.decoded, raw[i:i+n]...)
		i += n
		if i == len(raw) {
			return i, nil
		}
		c, rest, at := raw[i], raw[i:], start
		if !inEntity {
			at += i
		}
		switch {
		case c == '&':
			n, err := t.reference(rest, at, where, inEntity)
			i += n
			if n == 0 || err != nil {
				return i, err
			}
			continue
		case c == '\r' && !inEntity && len(t.entity) == 0:
			c = '\n'
			if hasPrefix(rest, "\r\n") {
				i++
			}
		case c == '<':
			t.repair(at, `an attribute holds a "<" that is not escaped`)
		case hasPrefix(rest, "]]>"):
			t.repair(at, `text holds a "]]>" that is not escaped`)
		case c < ' ' && !scan.IsSpace(c) || hasPrefix(rest, "\uFFFE") || hasPrefix(rest, "\uFFFF"):
			t.repair(at, "XML does not allow the character "+scan.QuoteFirst(rest))
		}
		if where == attribute && scan.IsSpace(c) {
			c = ' '
		}
		t.decoded = append(t.decoded, c)
		i++
	}
}

var predefined = map[string]byte{"lt": '<', "gt": '>', "amp": '&', "quot": '"', "apos": '\''}

// entityName returns the name in the entity reference that starts b, or nil.
func entityName(b []byte) []byte {
	if name, n := splitName(b[1:]); scan.StartsName(b[1:]) && hasPrefix(b[1+n:], ";") {
		return name.Qualified
	}
	return nil
}

// characterReference reads the one that starts b. Its size is 0 if there is none.
func characterReference(b []byte) (r rune, size int) {
	if !hasPrefix(b, "&#") {
		return 0, 0
	}
	start, base := 2, 10
	if hasPrefix(b, "&#x") {
		start, base = 3, 16
	}
	end := start
	for end < len(b) && scan.IsHex(b[end]) {
		end++
	}
	code, err := strconv.ParseInt(string(b[start:end]), base, 32)
	if err != nil || !hasPrefix(b[end:], ";") {
		return 0, 0
	}
	return rune(code), end + 1
}

// IsChar reports whether XML 1.0 can hold a character.
func IsChar(r rune) bool {
	return r >= ' ' && r != 0xFFFE && r != 0xFFFF && utf8.ValidRune(r) || r == '\t' || r == '\n' || r == '\r'
}

// reference appends what the reference at the start of b stands for, and returns
// its length: 0 for an entity that brings markup into content.
func (t *Tokenizer) reference(b []byte, at int, where textKind, inEntity bool) (int, error) {
	if r, size := characterReference(b); size > 0 {
		low, lowSize := characterReference(b[size:])
		switch pair := utf16.DecodeRune(r, low); {
		case IsChar(r) || t.xml11 && 0 < r && r < ' ':
		case pair != utf8.RuneError && t.Fault == nil:
			t.Fault = t.in.Repair(t.inputOffset(at), scan.RepairSurrogates, "a character is escaped as a UTF-16 surrogate pair")
			r, size = pair, size+lowSize
		case utf8.ValidRune(r):
			t.repair(at, "XML does not allow the character "+scan.Quote(b[:size]))
		default:
			t.setFault(at, "%s names no character", scan.Quote(b[:size]))
		}
		t.decoded = utf8.AppendRune(t.decoded, r)
		return size, nil
	}
	name := entityName(b)
	size := len(name) + len("&;")
	if name == nil {
		t.repair(at, `an "&" starts no reference and is not escaped`)
		t.decoded = append(t.decoded, '&')
		return 1, nil
	}
	if c, ok := predefined[string(name)]; ok {
		t.decoded = append(t.decoded, c)
		return size, nil
	}
	switch e := t.entities[string(name)]; {
	case e == nil && xml.HTMLEntity[string(name)] != "":
		t.repair(at, "the entity "+scan.Quote(name)+" is HTML's, and is not declared")
		t.decoded = append(t.decoded, xml.HTMLEntity[string(name)]...)
	case e == nil:
		t.setFault(at, "the entity %s is not declared", scan.Quote(name))
	case e.external:
		t.setFault(at, "the entity %s is external, and such entities are never loaded", scan.Quote(name))
	case inEntity:
		t.setFault(at, "a reference to the entity %s is pieced together from other entities", scan.Quote(name))
	default:
		if err := t.expand(name, e, 0); err != nil {
			return 0, err
		}
		if where == content && len(t.entity) == 0 && bytes.IndexByte(e.expanded, '<') >= 0 {
			return 0, nil
		}
		if err := t.countExpansion(len(e.expanded)); err != nil {
			return 0, err
		}
		if len(t.decoded) > t.maxTokenBytes() {
			return 0, t.in.TooLong(0)
		}
		_, err := t.appendDecoded(e.expanded, at, where, true)
		return size, err
	}
	return size, nil
}
