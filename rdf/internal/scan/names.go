package scan

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf"
)

// IsLetter reports whether c is an ASCII letter.
func IsLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return c-'0' < 10 }

// IsHex reports whether c is a hexadecimal digit.
func IsHex(c byte) bool { return IsDigit(c) || (c|0x20)-'a' < 6 }

// IsSpace reports whether c is white space, on which Turtle and XML agree.
func IsSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// TrimSpace returns b without the white space around it.
func TrimSpace(b []byte) []byte {
	for len(b) > 0 && IsSpace(b[0]) {
		b = b[1:]
	}
	for len(b) > 0 && IsSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}

func appendHex(dst []byte, c byte) []byte {
	const digits = "0123456789ABCDEF"
	return append(dst, digits[c>>4], digits[c&15])
}

// IsNameStart reports whether r may begin a name: PN_CHARS_U in Turtle, and
// NameStartChar but for the colon in XML.
func IsNameStart(r rune) bool {
	if r < utf8.RuneSelf {
		return IsLetter(byte(r)) || r == '_'
	}
	return 0xC0 <= r && r <= 0x2FF && r != 0xD7 && r != 0xF7 || 0x370 <= r && r <= 0x1FFF && r != 0x37E ||
		r == 0x200C || r == 0x200D || 0x2070 <= r && r <= 0x218F || 0x2C00 <= r && r <= 0x2FEF ||
		0x3001 <= r && r <= 0xD7FF || 0xF900 <= r && r <= 0xFDCF || 0xFDF0 <= r && r <= 0xFFFD ||
		0x10000 <= r && r <= 0xEFFFF
}

// IsNameChar reports whether r may stand inside a name: PN_CHARS or a dot in
// Turtle, and NameChar but for the colon in XML.
func IsNameChar(r rune) bool {
	if r < utf8.RuneSelf {
		return asciiNameChars[byte(r)]
	}
	return IsNameStart(r) || r == 0xB7 || 0x300 <= r && r <= 0x36F || r == 0x203F || r == 0x2040
}

var asciiNameChars = func() (table [256]bool) {
	for c := range byte(utf8.RuneSelf) {
		table[c] = IsLetter(c) || IsDigit(c) || c == '_' || c == '-' || c == '.'
	}
	return table
}()

// NameChars returns the length of the run of name characters that starts b.
func NameChars(b []byte) int {
	i := 0
	for {
		for i < len(b) && asciiNameChars[b[i]] {
			i++
		}
		if i == len(b) || b[i] < utf8.RuneSelf {
			return i
		}
		r, size := utf8.DecodeRune(b[i:])
		if !IsNameChar(r) {
			return i
		}
		i += size
	}
}

// StartsName reports whether b begins with a character that may begin a name.
func StartsName(b []byte) bool {
	r, size := utf8.DecodeRune(b)
	return size > 0 && IsNameStart(r)
}

// IsNCName reports whether b is an XML name without a colon.
func IsNCName(b []byte) bool { return StartsName(b) && NameChars(b) == len(b) }

// LabelLength returns the length of the blank node label that starts b, or 0.
func LabelLength(b []byte) int {
	if len(b) == 0 || !IsDigit(b[0]) && !StartsName(b) {
		return 0
	}
	n := NameChars(b)
	for b[n-1] == '.' {
		n--
	}
	return n
}

// A reader emits three disjoint sets of labels: those it generates, those it
// escapes, and the rest of the document's own, which it leaves as they are.
const (
	generatedPrefix = "anon"
	escapedPrefix   = "0x-"
)

// AppendNewBlank appends a blank node that differs from all others in the document.
func (in *Input) AppendNewBlank(dst []byte) []byte {
	in.blankCount++
	return strconv.AppendUint(rdf.AppendBlank(dst, generatedPrefix), in.blankCount, 10)
}

// AppendBlank appends the blank node that a document calls label, which may be
// any text. A reader that also calls AppendNewBlank sets generates, so that labels never collide.
func AppendBlank(dst, label []byte, generates bool) []byte {
	number, looksGenerated := bytes.CutPrefix(label, []byte(generatedPrefix))
	looksGenerated = generates && looksGenerated && len(number) > 0 && IsDigit(number[0])
	if !looksGenerated && len(label) > 0 && LabelLength(label) == len(label) && !bytes.HasPrefix(label, []byte(escapedPrefix)) {
		return rdf.AppendBlank(dst, label)
	}
	dst = rdf.AppendBlank(dst, escapedPrefix)
	for _, c := range label {
		if IsLetter(c) || IsDigit(c) || c == '-' {
			dst = append(dst, c)
		} else {
			dst = appendHex(append(dst, '_'), c)
		}
	}
	return dst
}
