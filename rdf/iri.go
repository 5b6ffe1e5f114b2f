package rdf

import "bytes"

// IsAbsolute reports whether an IRI reference starts with a scheme.
func IsAbsolute[T Text](ref T) bool { return schemeLength(ref) > 0 }

// Resolve resolves a reference against a base IRI; see AppendResolved.
func Resolve(base, ref string) string { return string(AppendResolved(nil, base, ref)) }

// AppendResolved appends to dst the IRI that ref names when read against base
// (RFC 3986, section 5.2). Nothing is normalised or escaped, and a reference
// that has a scheme is taken as written, since RDF compares IRIs as text.
// The result is absolute if base is.
func AppendResolved[T, U Text](dst []byte, base T, ref U) []byte {
	if IsAbsolute(ref) {
		return append(dst, ref...)
	}
	b, r := split(base, schemeLength(base)), split(ref, 0)
	var path int // where the path starts in dst
	switch {
	case r.path > 0:
		dst = append(dst, base[:b.authority]...)
		path = len(dst) + r.path
	case r.query == 0 && r.fragment == 0:
		return append(append(dst, base[:b.fragment]...), ref...)
	case r.query == 0:
		return append(append(dst, base[:b.query]...), ref...)
	case ref[0] == '/':
		dst = append(dst, base[:b.path]...)
		path = len(dst)
	default:
		folder := b.query
		for folder > b.path && base[folder-1] != '/' {
			folder--
		}
		path = len(dst) + b.path
		dst = append(dst, base[:folder]...)
		if b.path > b.authority && b.path == b.query {
			dst = append(dst, '/')
		}
	}
	dst = append(dst, ref[:r.query]...)
	dst = dst[:path+removeDotSegments(dst[path:])]
	return append(dst, ref[r.query:]...)
}

// schemeLength returns the length of ref's scheme with its colon, or 0.
func schemeLength[T Text](ref T) int {
	for i := range len(ref) {
		switch c := ref[i]; {
		case 'a' <= c|0x20 && c|0x20 <= 'z':
		case i > 0 && ('0' <= c && c <= '9' || c == '+' || c == '-' || c == '.'):
		case i > 0 && c == ':':
			return i + 1
		default:
			return 0
		}
	}
	return 0
}

// components holds where each part of a reference starts, delimiter included.
// An absent part starts where the next one does.
type components struct{ authority, path, query, fragment int }

func split[T Text](ref T, scheme int) components {
	c := components{authority: scheme, path: scheme}
	if len(ref) >= scheme+2 && ref[scheme] == '/' && ref[scheme+1] == '/' {
		c.path += 2
		for c.path < len(ref) && ref[c.path] != '/' && ref[c.path] != '?' && ref[c.path] != '#' {
			c.path++
		}
	}
	c.query = c.path
	for c.query < len(ref) && ref[c.query] != '?' && ref[c.query] != '#' {
		c.query++
	}
	c.fragment = c.query
	for c.fragment < len(ref) && ref[c.fragment] != '#' {
		c.fragment++
	}
	return c
}

// removeDotSegments rewrites path in place (section 5.2.4) and returns its new length.
func removeDotSegments(path []byte) int {
	if bytes.IndexByte(path, '.') < 0 {
		return len(path)
	}
	in, out := path, path[:0]
	pop := func() { out = out[:max(0, bytes.LastIndexByte(out, '/'))] }
	for len(in) > 0 {
		end := len(in)
		if i := bytes.IndexByte(in[1:], '/'); i >= 0 {
			end = i + 1
		}
		segment, last := in[:end], end == len(in)
		switch string(segment) {
		case ".", "..":
			end = min(end+1, len(in))
		case "/..":
			pop()
			fallthrough
		case "/.":
			if last {
				out = append(out, '/')
			}
		default:
			out = append(out, segment...)
		}
		in = in[end:]
	}
	return len(out)
}
