package value

import (
	"bytes"
	"regexp/syntax"
)

// A needle is text that every match of a pattern holds. Looking for it is many times
// faster than running the pattern, most of all when that ignores case.
type needle struct {
	text     []byte // in lower case, and ASCII, if caseless
	caseless bool
	anchored bool // a match starts the text with it
	whole    bool // the pattern is nothing more
}

// needleOf returns the longest literal among the parts of a valid pattern of package regexp.
func needleOf(pattern string) (longest needle) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return needle{}
	}
	parts, anchored := []*syntax.Regexp{tree}, false
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	if parts[0].Op == syntax.OpBeginText {
		parts, anchored = parts[1:], true
	}
	for i, part := range parts {
		n := needle{[]byte(string(part.Rune)), part.Flags&syntax.FoldCase != 0, anchored && i == 0, len(parts) == 1}
		if part.Op != syntax.OpLiteral || len(n.text) <= len(longest.text) || n.caseless && !isASCII(n.text) {
			continue
		}
		if n.caseless {
			n.text = bytes.ToLower(n.text)
		}
		longest = n
	}
	return longest
}

// search reports whether a text may match the pattern, and if so whether it surely does.
func (n *needle) search(text []byte) (found, certain bool) {
	switch {
	case !n.caseless && n.anchored:
		return bytes.HasPrefix(text, n.text), n.whole
	case !n.caseless:
		return bytes.Contains(text, n.text), n.whole
	}
	first, size := n.text[0]|0x20, len(n.text)
	for i := 0; i+size <= len(text) && (i == 0 || !n.anchored); i++ {
		if text[i]|0x20 == first && (size == 1 || text[i+1]|0x20 == n.text[1]|0x20) && bytes.EqualFold(text[i:i+size], n.text) {
			return true, n.whole
		}
	}
	// The Kelvin sign and the long s are the only other characters that match ASCII letters.
	return bytes.Contains(text, []byte("\u212A")) || bytes.Contains(text, []byte("\u017F")), false
}
