package rdf

// String returns t as N-Triples writes it.
func (t Term) String() string { return string(t.AppendNTriples(nil)) }

// AppendNTriples appends t to dst as N-Triples writes it. Characters that an
// IRI cannot hold are percent-encoded, so the result always parses.
func (t Term) AppendNTriples(dst []byte) []byte {
	switch t.Kind() {
	case KindIRI:
		return appendIRIRef(dst, t[1:])
	case KindBlank:
		return append(append(dst, "_:"...), t[1:]...)
	case KindLiteral:
		return t.appendLiteral(dst)
	case KindTriple:
		s, p, o := t.Triple()
		dst = s.AppendNTriples(append(dst, "<<( "...))
		dst = p.AppendNTriples(append(dst, ' '))
		dst = o.AppendNTriples(append(dst, ' '))
		return append(dst, " )>>"...)
	default:
		return dst
	}
}

// String returns q as a line of N-Quads, without the line end.
func (q Quad) String() string { return string(q.AppendNQuads(nil)) }

// AppendNQuads appends q to dst as a line of N-Quads, without the line end.
func (q Quad) AppendNQuads(dst []byte) []byte {
	dst = append(q.Subject.AppendNTriples(dst), ' ')
	dst = append(q.Predicate.AppendNTriples(dst), ' ')
	dst = append(q.Object.AppendNTriples(dst), ' ')
	if len(q.Graph) > 0 {
		dst = append(q.Graph.AppendNTriples(dst), ' ')
	}
	return append(dst, '.')
}

func (t Term) appendLiteral(dst []byte) []byte {
	dst = appendQuoted(dst, t.Value())
	if !t.IsString() {
		return appendIRIRef(append(dst, "^^"...), t.Datatype())
	}
	if language := t.Language(); len(language) > 0 {
		dst = append(append(dst, '@'), language...)
	}
	if dir := t.Direction(); dir != NoDirection {
		dst = append(append(dst, "--"...), dir.String()...)
	}
	return dst
}

const upperHex = "0123456789ABCDEF"

// notInIRI marks the bytes that the IRIREF production excludes.
var notInIRI = func() (table [256]byte) {
	for c := range 0x21 {
		table[c] = 1
	}
	for _, c := range `<>"{}|^\` + "`" {
		table[c] = 1
	}
	return table
}()

// cutUnmarked splits off the start of b that has no marked byte, to the nearest
// eight, since testing eight at once is much quicker.
func cutUnmarked(b []byte, marks *[256]byte) (unmarked, rest []byte) {
	m, r := marks, b
	for len(r) >= 8 && m[r[0]]|m[r[1]]|m[r[2]]|m[r[3]]|m[r[4]]|m[r[5]]|m[r[6]]|m[r[7]] == 0 {
		r = r[8:]
	}
	return b[:len(b)-len(r)], r
}

func appendIRIRef(dst, iri []byte) []byte {
	plain, iri := cutUnmarked(iri, &notInIRI)
	dst = append(append(dst, '<'), plain...)
	start := 0
	for i, c := range iri {
		if notInIRI[c] != 0 {
			dst = append(append(dst, iri[start:i]...), '%', upperHex[c>>4], upperHex[c&15])
			start = i + 1
		}
	}
	return append(append(dst, iri[start:]...), '>')
}

// escapes gives the letter that follows the backslash for each byte that
// canonical N-Triples escapes. 0xEF begins U+FFFE and U+FFFF, among others.
var escapes = func() (table [256]byte) {
	for c := range 0x20 {
		table[c] = 'u'
	}
	table[0x7F], table[0xEF] = 'u', 'u'
	table['\b'], table['\t'], table['\n'], table['\f'], table['\r'] = 'b', 't', 'n', 'f', 'r'
	table['"'], table['\\'] = '"', '\\'
	return table
}()

func appendQuoted(dst, text []byte) []byte {
	plain, text := cutUnmarked(text, &escapes)
	dst = append(append(dst, '"'), plain...)
	start := 0
	for i, c := range text {
		switch letter := escapes[c]; {
		case letter == 0:
		case c == 0xEF:
			if i+2 < len(text) && text[i+1] == 0xBF && text[i+2] >= 0xBE {
				dst = append(append(dst, text[start:i]...), '\\', 'u', 'F', 'F', 'F', 'E'+text[i+2]&1)
				start = i + 3
			}
		default:
			dst = append(append(dst, text[start:i]...), '\\', letter)
			if letter == 'u' {
				dst = append(dst, '0', '0', upperHex[c>>4], upperHex[c&15])
			}
			start = i + 1
		}
	}
	return append(append(dst, text[start:]...), '"')
}
