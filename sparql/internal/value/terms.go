package value

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"regexp"

	"github.com/lodestone/lodestone/rdf"
)

// Str is the function STR.
func Str(v Value) Value {
	if v.kind != IRI && !v.isLiteral() {
		return Value{}
	}
	return NewString(v.Lexical())
}

func lang(v Value) Value {
	switch {
	case v.kind == LangString:
		return NewString(v.tag)
	case v.isLiteral():
		return NewString(nil)
	}
	return Value{}
}

func langDir(v Value) Value {
	if !v.isLiteral() {
		return Value{}
	}
	return NewString([]byte(v.direction.String()))
}

func datatype(v Value) Value {
	if !v.isLiteral() {
		return Value{}
	}
	return Value{kind: IRI, text: v.datatype()}
}

func iri(c *Context, args []Value) Value {
	if args[0].kind != String && args[0].kind != IRI {
		return Value{}
	}
	text := args[0].text
	if c.Base != "" {
		text = rdf.AppendResolved(nil, c.Base, text)
	}
	forbidden := func(r rune) bool { return r <= ' ' || bytes.ContainsRune([]byte("<>\"{}|^`\\"), r) }
	if args[0].kind == String && (!rdf.IsAbsolute(text) || bytes.ContainsFunc(text, forbidden)) {
		return Value{}
	}
	return Value{kind: IRI, text: text}
}

func strDT(lexical, datatype Value) Value {
	if lexical.kind != String || datatype.kind != IRI ||
		string(datatype.text) == rdf.NS+"langString" || string(datatype.text) == rdf.NS+"dirLangString" {
		return Value{}
	}
	return typed(lexical.text, datatype.text)
}

var languageTag = regexp.MustCompile(`^[a-zA-Z]+(-[a-zA-Z0-9]+)*$`)

// strLang is STRLANG, and with a third argument STRLANGDIR.
func strLang(_ *Context, args []Value) Value {
	if !allStrings(args) || !languageTag.Match(args[1].text) {
		return Value{}
	}
	direction := rdf.NoDirection
	if len(args) == 3 {
		switch string(args[2].text) {
		case "ltr":
			direction = rdf.LeftToRight
		case "rtl":
			direction = rdf.RightToLeft
		default:
			return Value{}
		}
	}
	return Of(rdf.AppendLangString(nil, args[0].text, args[1].text, direction))
}

func allStrings(args []Value) bool {
	for i := range args {
		if args[i].kind != String {
			return false
		}
	}
	return true
}

func appendUUID(dst []byte) []byte {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Appendf(dst, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func triple(_ *Context, args []Value) Value {
	s, p, o := args[0], args[1], args[2]
	if s.kind != IRI && s.kind != Blank || p.kind != IRI {
		return Value{}
	}
	return Of(rdf.Triple(s.AppendTerm(nil), p.AppendTerm(nil), o.AppendTerm(nil)))
}

func triplePart(position int) Function {
	return unary(func(v Value) Value {
		if v.kind != Triple {
			return Value{}
		}
		s, p, o := rdf.Term(v.text).Triple()
		return Of([...]rdf.Term{s, p, o}[position])
	})
}
