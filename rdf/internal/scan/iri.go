package scan

import (
	"bytes"
	"net/netip"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf"
)

// IsPlainIRI sums these weights over an IRI's bytes, which needs no branch. A plain
// IRI has one colon, at most one hash, and no special character (one that is invalid,
// or valid only in some places), so its sum is colonWeight, with or without hashWeight.
const (
	colonWeight   = 1
	specialWeight = 2
	hashWeight    = 1 << 40
)

var iriWeights = func() (table [256]uint64) {
	for c := range table {
		if !IsLetter(byte(c)) && !IsDigit(byte(c)) {
			table[c] = specialWeight
		}
	}
	for _, c := range "-._~!$&'()*+,;=/?" {
		table[c] = 0
	}
	table[':'], table['#'] = colonWeight, hashWeight
	return table
}()

// IsPlainIRI is a quick test that most IRIs pass: ASCII, absolute and valid,
// with no escapes. One that fails it may still be valid.
func IsPlainIRI(iri []byte) bool {
	var sum uint64
	w, b := &iriWeights, iri
	for ; len(b) >= 8; b = b[8:] {
		sum += w[b[0]] + w[b[1]] + w[b[2]] + w[b[3]] + w[b[4]] + w[b[5]] + w[b[6]] + w[b[7]]
	}
	for _, c := range b {
		sum += w[c]
	}
	if sum&^hashWeight != colonWeight {
		return false
	}
	return len(iri) > 5 && string(iri[:4]) == "http" && (iri[4] == ':' || string(iri[4:6]) == "s:") || rdf.IsAbsolute(iri)
}

// AppendIRI appends the term for an IRI reference, resolved against base.
func (in *Input) AppendIRI(dst, ref, base []byte, at int) ([]byte, *Fault) {
	if IsPlainIRI(ref) {
		return rdf.AppendIRI(dst, ref), nil
	}
	start, trimmed := len(dst), TrimSpace(ref)
	if len(base) == 0 && !rdf.IsAbsolute(trimmed) {
		return dst, in.Faultf(at, "the IRI %s is relative, and no base IRI applies", Quote(ref))
	}
	dst = rdf.AppendResolved(rdf.AppendIRI(dst, ""), base, trimmed)
	if len(trimmed) < len(ref) {
		if fault := in.Repair(at, RepairIRI, "the IRI "+Quote(ref)+" has space around it"); fault != nil {
			return dst, fault
		}
	}
	return in.ValidateIRI(dst, start, at)
}

// ValidateIRI checks the IRI term that dst[start:] holds against RFC 3987, and
// percent-encodes each character that may not stand where it does.
func (in *Input) ValidateIRI(dst []byte, start, at int) ([]byte, *Fault) {
	iri := dst[start+1:]
	if IsPlainIRI(iri) {
		return dst, nil
	}
	if !rdf.IsAbsolute(iri) {
		return dst, in.Faultf(at, "the IRI %s is relative, and no base IRI applies", Quote(iri))
	}
	in.scratch = AppendValidIRI(in.scratch[:0], iri)
	if len(in.scratch) == len(iri) {
		return dst, nil
	}
	same := 0
	for same < len(iri)-1 && iri[same] == in.scratch[same] {
		same++
	}
	culprit := QuoteFirst(iri[same:])
	if i := bytes.LastIndexByte(iri[:same], '%'); i >= 0 && !isPercentEscape(iri[i:]) {
		culprit = `"%"`
	}
	fault := in.Repair(at, RepairIRI, "the IRI "+Quote(iri)+" may not hold "+culprit+" there")
	return append(dst[:start+1], in.scratch...), fault
}

// AppendValidIRI appends an absolute IRI, with each character that RFC 3987
// forbids at its place percent-encoded.
func AppendValidIRI(dst, iri []byte) []byte {
	i := bytes.IndexByte(iri, ':') + 1
	dst, iri = append(dst, iri[:i]...), iri[i:]
	if bytes.HasPrefix(iri, []byte("//")) {
		end := 2
		for end < len(iri) && iri[end] != '/' && iri[end] != '?' && iri[end] != '#' {
			end++
		}
		dst, iri = appendAuthority(append(dst, "//"...), iri[2:end]), iri[end:]
	}
	iri, fragment, hasFragment := bytes.Cut(iri, []byte{'#'})
	path, query, hasQuery := bytes.Cut(iri, []byte{'?'})
	dst = appendPart(dst, path, inPath)
	if hasQuery {
		dst = appendPart(append(dst, '?'), query, inQuery)
	}
	if hasFragment {
		dst = appendPart(append(dst, '#'), fragment, inPath)
	}
	return dst
}

// A part of an IRI allows all that the parts before it do, and more.
type part uint8

const (
	inHost  part = iota
	inUser       // allows ":"
	inPath       // allows "@"; a fragment has the same rules
	inQuery      // allows private-use characters
)

func appendAuthority(dst, authority []byte) []byte {
	if i := bytes.LastIndexByte(authority, '@'); i >= 0 {
		dst, authority = append(appendPart(dst, authority[:i], inUser), '@'), authority[i+1:]
	}
	host := authority
	if rest := bytes.TrimRight(authority, "0123456789"); bytes.HasSuffix(rest, []byte{':'}) {
		host = rest[:len(rest)-1]
	}
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		if address, err := netip.ParseAddr(string(host[1 : len(host)-1])); err == nil && address.Is6() && address.Zone() == "" {
			return append(dst, authority...)
		}
	}
	return append(appendPart(dst, host, inHost), authority[len(host):]...)
}

func appendPart(dst, text []byte, where part) []byte {
	start := 0
	for i := 0; i < len(text); {
		c, size, allowed := text[i], 1, false
		switch {
		case iriWeights[c] == 0:
			allowed = true
		case c == ':':
			allowed = where >= inUser
		case c == '@':
			allowed = where >= inPath
		case c == '%':
			allowed = isPercentEscape(text[i:])
		case c >= utf8.RuneSelf:
			var r rune
			r, size = utf8.DecodeRune(text[i:])
			allowed = isUCSChar(r) || where == inQuery && isPrivateUse(r)
		}
		if !allowed {
			dst, start = append(dst, text[start:i]...), i+size
			for _, c := range text[i:start] {
				dst = appendHex(append(dst, '%'), c)
			}
		}
		i += size
	}
	return append(dst, text[start:]...)
}

func isPercentEscape(b []byte) bool { return len(b) > 2 && IsHex(b[1]) && IsHex(b[2]) }

func isUCSChar(r rune) bool {
	return 0xA0 <= r && r <= 0xD7FF || 0xF900 <= r && r <= 0xFDCF || 0xFDF0 <= r && r <= 0xFFEF ||
		0x10000 <= r && r <= 0xEFFFD && r&0xFFFF <= 0xFFFD
}

func isPrivateUse(r rune) bool {
	return 0xE000 <= r && r <= 0xF8FF || r >= 0xF0000 && r&0xFFFF <= 0xFFFD
}

// Base returns the base IRI that a reader was given, made valid, or nil if it
// is not absolute.
func Base(base string) []byte {
	if !rdf.IsAbsolute(base) {
		return nil
	}
	return AppendValidIRI(nil, []byte(base))
}
