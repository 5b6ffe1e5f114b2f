// Package rdf holds the RDF 1.2 data model: terms, quads and IRIs, and what the
// readers and writers of every syntax have in common. It is the lowest layer;
// each syntax has a package of its own below this one.
package rdf

import (
	"bytes"
	"encoding/binary"
)

// A Term is an IRI, a blank node, a literal or a triple term, packed into bytes
// so that it can be built in a reused buffer, compared and hashed as it is.
// Two terms are the same term exactly when their bytes are equal, so
// string(t) makes a map key. The empty Term is "no term": the default graph,
// or an unbound variable.
//
// Build terms with the functions of this package; docs/formats/terms.md
// describes the bytes.
type Term []byte

// Kind says which sort of term a Term is.
type Kind uint8

// The kinds of term. KindNone is that of the empty Term.
const (
	KindNone Kind = iota
	KindIRI
	KindBlank
	KindLiteral
	KindTriple
)

// Direction is the base direction of a language-tagged string.
type Direction uint8

// The base directions.
const (
	NoDirection Direction = iota
	LeftToRight
	RightToLeft
)

// String returns "ltr", "rtl" or "".
func (d Direction) String() string {
	switch d {
	case LeftToRight:
		return "ltr"
	case RightToLeft:
		return "rtl"
	default:
		return ""
	}
}

// The first byte of a term. These are part of the stored format.
const (
	markIRI    = '<'
	markBlank  = '_'
	markString = '"'
	markLang   = '@'
	markLTR    = '>'
	markRTL    = '}'
	markTyped  = '^'
	markTriple = '('
)

// Text is a string or its bytes.
type Text interface{ ~string | ~[]byte }

// IRI returns the term for an absolute IRI.
func IRI(iri string) Term { return AppendIRI(make([]byte, 0, 1+len(iri)), iri) }

// Blank returns the blank node with the given label, which has no "_:".
func Blank(label string) Term { return AppendBlank(make([]byte, 0, 1+len(label)), label) }

// String returns an xsd:string literal.
func String(text string) Term { return AppendString(make([]byte, 0, 1+len(text)), text) }

// Typed returns a literal with the given lexical form, unaltered, and datatype IRI.
func Typed(lexical, datatype string) Term {
	return AppendTyped(make([]byte, 0, 3+len(lexical)+len(datatype)), lexical, datatype)
}

// LangString returns a language-tagged string; see AppendLangString.
func LangString(text, language string, dir Direction) Term {
	return AppendLangString(make([]byte, 0, 2+len(text)+len(language)), text, language, dir)
}

// Triple returns the triple term <<( s p o )>>.
func Triple(s, p, o Term) Term {
	return AppendTriple(make([]byte, 0, 5+len(s)+len(p)+len(o)), s, p, o)
}

// AppendIRI appends the term for an IRI to dst.
func AppendIRI[T Text](dst []byte, iri T) []byte { return append(append(dst, markIRI), iri...) }

// AppendBlank appends a blank node to dst.
func AppendBlank[T Text](dst []byte, label T) []byte { return append(append(dst, markBlank), label...) }

// AppendString appends an xsd:string literal to dst.
func AppendString[T Text](dst []byte, text T) []byte { return append(append(dst, markString), text...) }

// AppendTyped appends a typed literal to dst.
func AppendTyped[T, U Text](dst []byte, lexical T, datatype U) []byte {
	if string(datatype) == xsdString {
		return AppendString(dst, lexical)
	}
	return append(appendField(append(dst, markTyped), datatype), lexical...)
}

// AppendLangString appends a language-tagged string to dst. Tags that differ
// only in case are one tag, so it is given the conventional case of BCP 47:
// en, en-GB, zh-Hant.
func AppendLangString[T, U Text](dst []byte, text T, language U, dir Direction) []byte {
	mark := [...]byte{NoDirection: markLang, LeftToRight: markLTR, RightToLeft: markRTL}[dir]
	dst = appendField(append(dst, mark), language)
	conventionalCase(dst[len(dst)-len(language):])
	return append(dst, text...)
}

// AppendTriple appends a triple term to dst.
func AppendTriple(dst []byte, s, p, o Term) []byte {
	return append(appendField(appendField(append(dst, markTriple), s), p), o...)
}

func appendField[T Text](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// cutField splits a length-prefixed field from what follows it.
func cutField(b []byte) (field, rest []byte) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return nil, nil
	}
	end := n + int(size)
	return b[n:end:end], b[end:]
}

// conventionalCase applies RFC 5646, section 2.1.1, in place: lower case, but
// for regions and scripts that come before any single-letter subtag.
func conventionalCase(tag []byte) {
	start, extension := 0, false
	for i := 0; i <= len(tag); i++ {
		if i < len(tag) && tag[i] != '-' {
			if 'A' <= tag[i] && tag[i] <= 'Z' {
				tag[i] += 'a' - 'A'
			}
			continue
		}
		switch subtag := tag[start:i]; {
		case len(subtag) == 1:
			extension = true
		case start == 0 || extension:
		case len(subtag) == 2:
			upperCase(subtag)
		case len(subtag) == 4:
			upperCase(subtag[:1])
		}
		start = i + 1
	}
}

func upperCase(b []byte) {
	for i, c := range b {
		if 'a' <= c && c <= 'z' {
			b[i] -= 'a' - 'A'
		}
	}
}

// Kind returns the sort of term that t is.
func (t Term) Kind() Kind {
	if len(t) == 0 {
		return KindNone
	}
	switch t[0] {
	case markIRI:
		return KindIRI
	case markBlank:
		return KindBlank
	case markTriple:
		return KindTriple
	default:
		return KindLiteral
	}
}

// Value returns an IRI's text, a blank node's label or a literal's lexical
// form, and nil for other terms. It shares t's memory.
func (t Term) Value() []byte {
	if len(t) == 0 {
		return nil
	}
	switch t[0] {
	case markIRI, markBlank, markString:
		return t[1:]
	case markTriple:
		return nil
	default:
		_, lexical := cutField(t[1:])
		return lexical
	}
}

// Datatype returns a literal's datatype IRI, and nil for other terms.
// The caller must not change it.
func (t Term) Datatype() []byte {
	if len(t) == 0 {
		return nil
	}
	switch t[0] {
	case markString:
		return stringType
	case markLang:
		return langStringType
	case markLTR, markRTL:
		return dirLangStringType
	case markTyped:
		datatype, _ := cutField(t[1:])
		return datatype
	default:
		return nil
	}
}

// IsString reports whether t is an xsd:string or a language-tagged string:
// a literal that is written without a datatype.
func (t Term) IsString() bool { return t.Kind() == KindLiteral && t[0] != markTyped }

// Language returns a literal's language tag, or nil.
func (t Term) Language() []byte {
	if len(t) == 0 || t[0] != markLang && t[0] != markLTR && t[0] != markRTL {
		return nil
	}
	language, _ := cutField(t[1:])
	return language
}

// Direction returns a literal's base direction.
func (t Term) Direction() Direction {
	switch {
	case len(t) > 0 && t[0] == markLTR:
		return LeftToRight
	case len(t) > 0 && t[0] == markRTL:
		return RightToLeft
	default:
		return NoDirection
	}
}

// Triple returns the parts of a triple term, and empty terms for any other.
func (t Term) Triple() (s, p, o Term) {
	if t.Kind() != KindTriple {
		return nil, nil, nil
	}
	s, rest := cutField(t[1:])
	p, o = cutField(rest)
	return s, p, o
}

// Is reports whether t is the given IRI.
func (t Term) Is(iri string) bool { return t.Kind() == KindIRI && string(t[1:]) == iri }

// Equal reports whether t and u are the same term.
func (t Term) Equal(u Term) bool { return bytes.Equal(t, u) }

// Clone returns a copy of t that outlives the buffer it was read into.
func (t Term) Clone() Term { return bytes.Clone(t) }
