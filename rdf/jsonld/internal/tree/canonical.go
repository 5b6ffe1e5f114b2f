package tree

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/lodestone/lodestone/rdf"
)

// AppendCanonical appends v as RFC 8785 writes it.
func (v *Value) AppendCanonical(dst []byte) []byte {
	switch v.Kind {
	case Null:
		return append(dst, "null"...)
	case Bool:
		return append(dst, v.Text...)
	case Number:
		return appendNumber(dst, v.Text)
	case String:
		return AppendString(dst, v.Text)
	}
	items, brackets := v.Items, "[]"
	if v.Kind == Object {
		items, brackets = sortedMembers(items), "{}"
	}
	dst = append(dst, brackets[0])
	for i := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.Kind == Object {
			dst = append(AppendString(dst, items[i].Key), ':')
		}
		dst = items[i].AppendCanonical(dst)
	}
	return append(dst, brackets[1])
}

// sortedMembers orders members by the UTF-16 of their names, and keeps the last of each name.
func sortedMembers(members []Value) []Value {
	members = slices.Clone(members)
	slices.Reverse(members)
	slices.SortStableFunc(members, func(a, b Value) int {
		return slices.Compare(utf16.Encode([]rune(a.Key)), utf16.Encode([]rune(b.Key)))
	})
	return slices.CompactFunc(members, func(a, b Value) bool { return a.Key == b.Key })
}

// appendNumber writes a number as ECMAScript does.
func appendNumber(dst []byte, text string) []byte {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil { // too large for a double
		return append(dst, text...)
	}
	if f == 0 { // also -0
		return append(dst, '0')
	}
	number, _ := json.Marshal(f) // only infinities and NaN fail
	return append(dst, number...)
}

// AppendString appends text as a JSON string, with the fewest escapes.
func AppendString[T rdf.Text](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, start = append(dst, text[start:i]...), i+1
		if short := strings.IndexByte("\"\\\b\f\n\r\t", c); short >= 0 {
			dst = append(dst, '\\', `"\bfnrt`[short])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, text[start:]...), '"')
}
