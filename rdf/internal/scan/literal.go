package scan

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf"
)

var escaped = [256]byte{'t': '\t', 'b': '\b', 'n': '\n', 'r': '\r', 'f': '\f', '"': '"', '\'': '\'', '\\': '\\'}

// AppendUnescaped appends the body of a string or an IRI, which lies at the
// given offset, with its escapes undone. An IRI has only numeric escapes: any
// other backslash stays, for ValidateIRI to find.
func (in *Input) AppendUnescaped(dst, text []byte, at int, isIRI bool) ([]byte, *Fault) {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...), nil
		}
		dst, text, at = append(dst, text[:i]...), text[i:], at+i
		r, size := numericEscape(text)
		switch {
		case size == 0 && len(text) > 1 && text[1]|0x20 == 'u':
			return dst, in.Faultf(at, `the escape \%c lacks its hexadecimal digits, or names no character`, text[1])
		case size == 0 && isIRI:
			r, size = '\\', 1
		case size == 0 && len(text) > 1 && escaped[text[1]] != 0:
			r, size = rune(escaped[text[1]]), 2
		case size == 0:
			return dst, in.Faultf(at, "unknown escape: a backslash before %s", QuoteFirst(text[1:]))
		case utf16.IsSurrogate(r):
			low, lowSize := numericEscape(text[size:])
			r = utf16.DecodeRune(r, low)
			if r == utf8.RuneError {
				return dst, in.Faultf(at, "the escape %s is half of a UTF-16 surrogate pair", text[:size])
			}
			size += lowSize
			if fault := in.Repair(at, RepairSurrogates, "a character is escaped as a UTF-16 surrogate pair"); fault != nil {
				return dst, fault
			}
		}
		dst, text, at = utf8.AppendRune(dst, r), text[size:], at+size
	}
}

// numericEscape reads the UCHAR that starts b. Its size is 0 if there is none.
func numericEscape(b []byte) (r rune, size int) {
	switch {
	case len(b) >= 6 && string(b[:2]) == `\u`:
		size = 6
	case len(b) >= 10 && string(b[:4]) == `\U00`:
		size = 10
	default:
		return 0, 0
	}
	for _, c := range b[2:size] {
		if !IsHex(c) {
			return 0, 0
		}
		r = r<<4 | rune(c&15+9*(c>>6))
	}
	if r > utf8.MaxRune {
		return 0, 0
	}
	return r, size
}

// AppendTyped appends a typed literal. The lexical form is never judged.
func (in *Input) AppendTyped(dst, text, datatype []byte, at int) ([]byte, *Fault) {
	if string(datatype) == rdf.NS+"langString" || string(datatype) == rdf.NS+"dirLangString" {
		reason := "a literal of type rdf:" + string(datatype[len(rdf.NS):]) + " has no language tag"
		return rdf.AppendString(dst, text), in.Repair(at, RepairLangString, reason)
	}
	return rdf.AppendTyped(dst, text, datatype), nil
}

// TagLength returns the length of what was meant as a language tag and base
// direction at the start of b, valid or not.
func TagLength(b []byte) int {
	for i, c := range b {
		if c == '.' || c < utf8.RuneSelf && !asciiNameChars[c] || c == '_' && i+1 < len(b) && b[i+1] == ':' {
			return i
		}
	}
	return len(b)
}

// AppendTagged appends a string with the LANG_DIR that followed its "@".
func (in *Input) AppendTagged(dst, text, tag []byte, at int) ([]byte, *Fault) {
	dir := rdf.NoDirection
	if i := bytes.Index(tag, []byte("--")); i >= 0 {
		dir = ParseDirection(tag[i+2:])
		if dir == rdf.NoDirection {
			return dst, in.Faultf(at, "the base direction %s is neither ltr nor rtl", Quote(tag[i+2:]))
		}
		tag = tag[:i]
	}
	return in.AppendLangString(dst, text, tag, dir, at)
}

// ParseDirection returns the base direction of the given name, if there is one.
func ParseDirection(name []byte) rdf.Direction {
	switch string(name) {
	case "ltr":
		return rdf.LeftToRight
	case "rtl":
		return rdf.RightToLeft
	default:
		return rdf.NoDirection
	}
}

// maxFirstSubtag is the most letters that BCP 47 allows in a first subtag.
const maxFirstSubtag = 8

// AppendLangString appends a language-tagged string. It repairs a bad tag whose
// meaning is clear, such as en_US, and drops any other.
func (in *Input) AppendLangString(dst, text, tag []byte, dir rdf.Direction, at int) ([]byte, *Fault) {
	first := languageLength(tag)
	if 0 < first && first <= maxFirstSubtag {
		return rdf.AppendLangString(dst, text, tag, dir), nil
	}
	reason := Quote(tag) + " is not a language tag"
	in.tag = append(in.tag[:0], "x-"...)
	in.tag = append(in.tag, bytes.ReplaceAll(TrimSpace(tag), []byte{'_'}, []byte{'-'})...)
	repaired := in.tag
	first = languageLength(repaired[2:])
	switch {
	case first == 0:
		return rdf.AppendString(dst, text), in.Repair(at, RepairLanguageDropped, reason)
	case first <= maxFirstSubtag:
		repaired = repaired[2:]
	}
	return rdf.AppendLangString(dst, text, repaired, dir), in.Repair(at, RepairLanguage, reason)
}

// languageLength returns the length of the first subtag, or 0 if tag is not one
// by Turtle's grammar.
func languageLength(tag []byte) int {
	first := 0
	for first < len(tag) && IsLetter(tag[first]) {
		first++
	}
	for i := first; i < len(tag); i++ {
		switch c := tag[i]; {
		case c == '-' && i+1 < len(tag) && tag[i+1] != '-':
		case i > first && (IsLetter(c) || IsDigit(c)):
		default:
			return 0
		}
	}
	return first
}

// ClosingQuote returns the index of the first quote in b that no backslash
// escapes, or -1.
func ClosingQuote(b []byte, quote byte) int {
	for i := 0; ; i++ {
		n := bytes.IndexByte(b[i:], quote)
		if n < 0 {
			return -1
		}
		i += n
		slashes := 0
		for slashes < i && b[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i
		}
	}
}
