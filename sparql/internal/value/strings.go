package value

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"hash"
	"math"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// withText returns a string with v's language and direction.
func (v Value) withText(text []byte) Value {
	v.text = text
	return v
}

func onText(f func(Value) Value) Function {
	return unary(func(v Value) Value {
		if !v.isText() {
			return Value{}
		}
		return f(v)
	})
}

func sameLanguage(a, b *Value) bool {
	return a.kind == b.kind && a.direction == b.direction && bytes.Equal(a.tag, b.tag)
}

// compatible applies the rules for the arguments of a search in a string.
func compatible(text, sought *Value) bool {
	return text.isText() && (sought.kind == String || sameLanguage(text, sought))
}

func textTest(f func(text, sought []byte) bool) Function {
	return Function{2, 2, func(_ *Context, args []Value) Value {
		if !compatible(&args[0], &args[1]) {
			return Value{}
		}
		return NewBoolean(f(args[0].text, args[1].text))
	}}
}

func textPart(wantBefore bool) Function {
	return binary(func(text, sought Value) Value {
		if !compatible(&text, &sought) {
			return Value{}
		}
		switch before, after, found := bytes.Cut(text.text, sought.text); {
		case !found:
			return NewString(nil)
		case wantBefore:
			return text.withText(before)
		default:
			return text.withText(after)
		}
	})
}

func isASCII(text []byte) bool {
	for _, c := range text {
		if c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func upperCase(text []byte) []byte {
	if isASCII(text) {
		return bytes.ToUpper(text)
	}
	return cases.Upper(language.Und).Bytes(text)
}

func lowerCase(text []byte) []byte {
	if isASCII(text) {
		return bytes.ToLower(text)
	}
	return cases.Lower(language.Und).Bytes(text)
}

func substr(_ *Context, args []Value) Value {
	if !args[0].isText() || !args[1].IsNumeric() || !args[len(args)-1].IsNumeric() {
		return Value{}
	}
	first, end := math.Floor(args[1].Float()+0.5), math.Inf(1)
	if len(args) == 3 {
		end = first + math.Floor(args[2].Float()+0.5)
	}
	text := args[0].text
	from, to := 0, 0
	for position := 1.0; to < len(text) && position < end; position++ {
		_, size := utf8.DecodeRune(text[to:])
		to += size
		if position < first || math.IsNaN(first) {
			from = to
		}
	}
	return args[0].withText(text[from:to])
}

func concat(c *Context, args []Value) Value {
	joined, size := NewString(nil), 0
	for i, arg := range args {
		switch {
		case !arg.isText():
			return Value{}
		case i == 0:
			joined = arg
		case !sameLanguage(&joined, &arg):
			joined = NewString(nil)
		}
		size += len(arg.text)
	}
	if size > maxText {
		c.Err = errTooLong
		return Value{}
	}
	joined.text = make([]byte, 0, size)
	for _, arg := range args {
		joined.text = append(joined.text, arg.text...)
	}
	return joined
}

func encodeForURI(v Value) Value {
	var encoded []byte
	for _, c := range v.text {
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.' || c == '~' {
			encoded = append(encoded, c)
		} else {
			encoded = fmt.Appendf(encoded, "%%%02X", c)
		}
	}
	return NewString(encoded)
}

// langMatches is the basic filtering of RFC 4647.
func langMatches(tag, wanted Value) Value {
	if tag.kind != String || wanted.kind != String {
		return Value{}
	}
	if string(wanted.text) == "*" {
		return NewBoolean(len(tag.text) > 0)
	}
	n := len(wanted.text)
	return NewBoolean((len(tag.text) == n || len(tag.text) > n && tag.text[n] == '-') && bytes.EqualFold(tag.text[:n], wanted.text))
}

func digest(newHash func() hash.Hash) Function {
	return unary(func(v Value) Value {
		if v.kind != String {
			return Value{}
		}
		h := newHash()
		h.Write(v.text)
		return NewString(hex.AppendEncode(nil, h.Sum(nil)))
	})
}
