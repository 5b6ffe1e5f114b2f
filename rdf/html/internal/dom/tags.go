package dom

import (
	"bytes"

	"golang.org/x/net/html/atom"
)

// A tag is the place of a tag in a page's source. Everything between tags is text, or a comment.
type tag struct {
	start, nameEnd, end int
	atom                atom.Atom // 0 for a name that HTML does not have
	isEnd, isComment    bool
	selfClosing         bool
	// verbatim is set if the tag must be copied as it is written.
	verbatim bool
	// mayBeForeign is set if an element that holds no tags may be in SVG or MathML.
	mayBeForeign bool
	// textEnd is where the content ends, for an element such as script whose content holds no tags. It is 0 otherwise.
	textEnd int
	// attributes are those that data or links can depend on.
	attributes []attribute
}

// An attribute has its name in source[start:nameEnd], and ends with its value's closing quote.
type attribute struct {
	role                attributeRole
	start, nameEnd, end int
	value               []byte // with its entities
}

// A tagScanner finds the tags of a page just where the tokenizer of golang.org/x/net/html
// does. It copies nothing, decodes nothing, and skips text and scripts with one search.
type tagScanner struct {
	source     []byte
	at         int
	attributes []attribute // those of all tags
	lower      [24]byte
}

// The classes of byte inside a tag.
const (
	isSpace = 1 << iota
	isSlash
	isClose
	isEquals
)

var byteClass = [256]uint8{' ': isSpace, '\t': isSpace, '\n': isSpace, '\f': isSpace, '\r': isSpace, '/': isSlash, '>': isClose, '=': isEquals}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// until returns the first offset from i on whose byte is of one of some classes, or the end.
func (s *tagScanner) until(i int, classes uint8) int {
	for source := s.source; i < len(source) && byteClass[source[i]]&classes == 0; {
		i++
	}
	return i
}

func (s *tagScanner) skipSpace(i int) int {
	for i < len(s.source) && byteClass[s.source[i]] == isSpace {
		i++
	}
	return i
}

// after returns the offset that follows the next c from i on, or the end.
func (s *tagScanner) after(i int, c byte) int {
	if n := bytes.IndexByte(s.source[i:], c); n >= 0 {
		return i + n + 1
	}
	return len(s.source)
}

// lowered returns a name in lower case, or nil if it is longer than any that matters. It is valid until the next call.
func (s *tagScanner) lowered(name []byte) []byte {
	if len(name) > len(s.lower) {
		return nil
	}
	for i, c := range name {
		if c-'A' < 26 {
			c |= 0x20
		}
		s.lower[i] = c
	}
	return s.lower[:len(name)]
}

// next reads the next tag, comment or doctype. It reports false at the end, and for a tag that the end cuts off.
func (s *tagScanner) next(t *tag) bool {
	for {
		s.at = s.after(s.at, '<')
		rest := s.source[s.at:]
		switch *t = (tag{start: s.at - 1}); {
		case len(rest) == 0 || len(rest) == 1 && rest[0] == '/':
			return false
		case isLetter(rest[0]):
			return s.element(t, s.at)
		case rest[0] == '/' && isLetter(rest[1]):
			t.isEnd = true
			return s.element(t, s.at+1)
		case bytes.HasPrefix(rest, []byte("!--")):
			s.at, t.isComment = s.commentEnd(s.at+len("!--")), true
		case rest[0] == '!' || rest[0] == '?' || rest[0] == '/':
			s.at, t.isComment, t.verbatim = s.after(s.at, '>'), true, true
		default:
			continue
		}
		t.end = s.at
		return true
	}
}

func (s *tagScanner) commentEnd(start int) int {
	for i := start; i < len(s.source); {
		i = s.after(i, '>')
		text := s.source[start:i]
		if string(text) == ">" || string(text) == "->" || bytes.HasSuffix(text, []byte("-->")) || bytes.HasSuffix(text, []byte("--!>")) {
			return i
		}
	}
	return len(s.source)
}

// element reads a start or an end tag, from its name on.
func (s *tagScanner) element(t *tag, name int) bool {
	source, first := s.source, len(s.attributes)
	t.nameEnd = s.until(name, isSpace|isSlash|isClose)
	t.atom = atom.Lookup(s.lowered(source[name:t.nameEnd]))
	i, valueEnd := s.skipSpace(t.nameEnd), 0
	for ; i < len(source) && source[i] != '>'; i = s.skipSpace(i) {
		if source[i] == '/' {
			i++
			continue
		}
		a := attribute{start: i, nameEnd: s.until(i+1, isSpace|isSlash|isClose|isEquals)}
		a.end, i = a.nameEnd, s.skipSpace(a.nameEnd)
		if i < len(source) && source[i] == '=' {
			switch i = s.skipSpace(i + 1); {
			case i == len(source) || source[i] == '>':
			case source[i] == '"' || source[i] == '\'':
				a.end = s.after(i+1, source[i])
				a.value, i = source[i+1:max(i+1, a.end-1)], a.end
			default:
				a.end = s.until(i, isSpace|isClose)
				a.value, i, valueEnd = source[i:a.end], a.end, a.end
			}
		}
		if a.role = s.roleOf(source[a.start:a.nameEnd]); a.role != 0 && !t.isEnd {
			s.attributes = append(s.attributes, a)
		}
	}
	if i == len(source) {
		return false
	}
	s.at, t.end, t.attributes = i+1, i+1, s.attributes[first:]
	if source[i-1] == '/' { // the slash may belong to a value
		t.selfClosing, t.verbatim = valueEnd != i, valueEnd == i
	}
	return true
}

// skipText moves past the content of an element that holds no tags, up to its end tag.
func (s *tagScanner) skipText(t *tag) []byte {
	name := s.source[t.start+1 : t.nameEnd]
	for t.textEnd = len(s.source); s.at < len(s.source); {
		s.at = s.after(s.at, '<')
		rest := s.source[s.at:]
		if n := 1 + len(name); len(rest) > n && rest[0] == '/' && byteClass[rest[n]]&^isEquals != 0 && atom.Lookup(s.lowered(rest[1:n])) == t.atom {
			s.at--
			t.textEnd = s.at
			break
		}
	}
	return s.source[t.end:t.textEnd]
}

// An attributeRole says what can depend on an attribute. It is 0 if nothing can.
type attributeRole uint8

const (
	roleOther     attributeRole = 1 + iota // values, languages, prefixes, and what the parser looks at
	roleTarget                             // href and src
	roleRelation                           // rel and rev
	roleType                               // of a script, a link or an input
	roleAnchor                             // id and role
	roleProperty                           // of RDFa
	roleResource                           // the rest of RDFa
	roleMicrodata                          // other than itemref
	roleItemref
	roleRare // it makes more of the page matter than an outline keeps
)

func (s *tagScanner) roleOf(name []byte) attributeRole {
	const xmlns = "xmlns:"
	if len(name) > len(xmlns) && name[len(xmlns)-1] == ':' && string(s.lowered(name[:len(xmlns)])) == xmlns {
		return roleOther
	}
	if len(name) > 4 && name[4] == '-' && name[0] == 'd' { // data-
		return 0
	}
	switch string(s.lowered(name)) {
	case "content", "lang", "xml:lang", "prefix", "datetime", "value", "data", "name", "http-equiv", "encoding", "itemtype", "itemid":
		return roleOther
	case "href", "src":
		return roleTarget
	case "rel", "rev":
		return roleRelation
	case "type":
		return roleType
	case "id", "role":
		return roleAnchor
	case "property":
		return roleProperty
	case "about", "resource", "inlist", "vocab", "typeof":
		return roleResource
	case "itemscope", "itemprop", "itemprop-reverse":
		return roleMicrodata
	case "itemref":
		return roleItemref
	case "datatype":
		return roleRare
	default:
		return 0
	}
}
