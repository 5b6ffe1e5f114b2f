package xmlscan

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// All expansions together may yield freeExpansions times the limit for one
// entity, and beyond that maxAmplification times the text read so far.
const (
	freeExpansions   = 8
	maxAmplification = 100
)

// A dtd is what a document's internal subset declares.
type dtd struct {
	entities      map[string]*entity // a parameter entity's key starts with "%"
	defaults      map[string][]Attr  // by element
	declaredBytes int
	expandedBytes int64
}

type entity struct {
	text     []byte
	external bool
	// expanded is text with each declared internal entity replaced, in depth.
	expanded  []byte
	expanding bool
}

// countExpansion counts n bytes that the DTD adds to the document against the expansion limit.
func (t *Tokenizer) countExpansion(n int) error {
	t.expandedBytes += int64(n)
	if t.expandedBytes-maxAmplification*t.in.Offset() > freeExpansions*int64(t.in.Limits.EntityBytes) {
		return t.in.Faultf(0, "entities make the document over %d times as long, which passes the entity expansion limit", maxAmplification)
	}
	return nil
}

// beginExpansion marks an entity as being expanded.
func (t *Tokenizer) beginExpansion(name []byte, e *entity, depth int) error {
	switch {
	case e.expanding:
		return t.in.Faultf(0, "the entity %s is defined through itself", scan.Quote(name))
	case depth > t.in.Limits.Nesting:
		return t.in.TooDeep(0)
	}
	e.expanding = true
	return nil
}

func (t *Tokenizer) expand(name []byte, e *entity, depth int) error {
	if e.expanded != nil {
		return nil
	}
	if err := t.beginExpansion(name, e, depth); err != nil {
		return err
	}
	expanded := []byte{}
	for rest := e.text; len(rest) > 0; {
		n := 1 + bytes.IndexByte(rest[1:], '&')
		if n == 0 {
			n = len(rest)
		}
		piece := rest[:n]
		if innerName := entityName(rest); rest[0] == '&' && innerName != nil {
			if inner := t.entities[string(innerName)]; inner != nil && !inner.external {
				if err := t.expand(innerName, inner, depth+1); err != nil {
					return err
				}
				piece, n = inner.expanded, len(innerName)+len("&;")
			}
		}
		if len(expanded)+len(piece) > t.in.Limits.EntityBytes {
			return t.in.Faultf(0, "the entity %s passes the entity expansion limit of %d bytes", scan.Quote(name), t.in.Limits.EntityBytes)
		}
		if err := t.countExpansion(len(piece)); err != nil {
			return err
		}
		expanded, rest = append(expanded, piece...), rest[n:]
	}
	e.expanded, e.expanding = expanded, false
	return t.countDeclaration(len(expanded))
}

// countDeclaration counts n bytes of declarations, which stay in memory to the end, against the memory limit.
func (t *Tokenizer) countDeclaration(n int) error {
	t.declaredBytes += n + entryOverhead
	return t.in.CheckMemory(0, t.declaredBytes)
}

// addDefaults gives the present tag the attributes that the DTD gives it.
func (t *Tokenizer) addDefaults() error {
	if len(t.defaults) == 0 {
		return nil
	}
	for _, d := range t.defaults[string(t.Name.Qualified)] {
		if err := t.countExpansion(len(d.Qualified) + len(d.Value) + len(t.Attrs)); err != nil {
			return err
		}
		if !slices.ContainsFunc(t.Attrs, func(a Attr) bool { return bytes.Equal(a.Qualified, d.Qualified) }) {
			t.Attrs = append(t.Attrs, d)
		}
	}
	return nil
}

func (t *Tokenizer) doctype() error {
	subset, n := splitDoctype(t.rest())
	for ; n < 0; subset, n = splitDoctype(t.rest()) {
		if err := t.more("the DOCTYPE"); err != nil {
			return err
		}
	}
	if n > t.maxTokenBytes() {
		return t.in.TooLong(0)
	}
	if t.rootSeen || t.entities != nil || !hasPrefix(t.rest(), "<!DOCTYPE") {
		t.repair(0, "the DOCTYPE is misspelt or out of place")
	}
	t.size, t.entities, t.defaults = n, map[string]*entity{}, map[string][]Attr{}
	subset = bytes.ReplaceAll(bytes.ReplaceAll(subset, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	return t.declare(subset, 0)
}

// splitDoctype returns the internal subset of the DOCTYPE that starts b, and the
// DOCTYPE's length, or -1 if b ends first.
func splitDoctype(b []byte) (subset []byte, n int) {
	start := indexUnquoted(b, "[>") + 1
	if start == 0 {
		return nil, -1
	}
	if b[start-1] == '>' {
		return nil, start
	}
	for i := start; i < len(b); i += n {
		if b[i] == ']' {
			if end := bytes.IndexByte(b[i:], '>'); end >= 0 {
				return b[start:i], i + end + 1
			}
			break
		}
		n = pieceLength(b[i:])
		if n == 0 {
			break
		}
	}
	return nil, -1
}

// pieceLength returns the length of the declaration, comment or instruction that
// starts b: 0 if it is unfinished, and 1 if there is none.
func pieceLength(b []byte) int {
	through := func(opener, closer string) int {
		if i := bytes.Index(b[len(opener):], []byte(closer)); i >= 0 {
			return len(opener) + i + len(closer)
		}
		return 0
	}
	switch {
	case b[0] != '<':
		return 1
	case hasPrefix(b, "<!--"):
		return through("<!--", "-->")
	case hasPrefix(b, "<?"):
		return through("<?", "?>")
	default:
		return indexUnquoted(b, ">") + 1
	}
}

func indexUnquoted(b []byte, anyOf string) int {
	var quote byte
	for i, c := range b {
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case bytes.IndexByte([]byte(anyOf), c) >= 0:
			return i
		}
	}
	return -1
}

// declare reads an internal subset, or a parameter entity that one refers to.
func (t *Tokenizer) declare(subset []byte, depth int) error {
	for subset = scan.TrimSpace(subset); len(subset) > 0; {
		var err error
		n := pieceLength(subset)
		switch piece := subset[:n]; {
		case hasPrefix(piece, "<!ENTITY"):
			err = t.declareEntity(piece)
		case hasPrefix(piece, "<!ATTLIST"):
			err = t.declareDefaults(piece)
		case hasPrefix(piece, "<!") || hasPrefix(piece, "<?"):
		case subset[0] == '%' && entityName(subset) != nil:
			n = len(entityName(subset)) + len("%;")
			err = t.include(subset[:n-1], depth)
		default:
			t.repair(0, "the DOCTYPE holds text that is no declaration: "+scan.Quote(subset))
			if subset[0] != '<' {
				n = bytes.IndexByte(subset, '<')
			}
			if n <= 0 {
				n = len(subset)
			}
		}
		if err != nil {
			return err
		}
		subset = subset[skipSpace(subset, n):]
	}
	return nil
}

func (t *Tokenizer) include(name []byte, depth int) error {
	e := t.entities[string(name)]
	if e == nil || e.external {
		return nil
	}
	if err := t.beginExpansion(name, e, depth); err != nil {
		return err
	}
	if err := t.countExpansion(len(e.text)); err != nil {
		return err
	}
	err := t.declare(e.text, depth+1)
	e.expanding = false
	return err
}

// nextField cuts a word or a quoted value off the body of a declaration.
func nextField(b []byte) (field, rest []byte) {
	b = b[skipSpace(b, 0):]
	n := indexUnquoted(b, " \t\n\r")
	if n < 0 {
		n = len(b)
	}
	return b[:n], b[n:]
}

func unquote(field []byte) ([]byte, bool) {
	if len(field) < 2 || field[0] != '"' && field[0] != '\'' || field[len(field)-1] != field[0] {
		return nil, false
	}
	return field[1 : len(field)-1], true
}

func (t *Tokenizer) declareEntity(declaration []byte) error {
	name, rest := nextField(declaration[len("<!ENTITY") : len(declaration)-1])
	key := string(name)
	if key == "%" {
		name, rest = nextField(rest)
		key += string(name)
	}
	field, _ := nextField(rest)
	value, internal := unquote(field)
	if !internal && string(field) != "SYSTEM" && string(field) != "PUBLIC" {
		t.repair(0, "the declaration "+scan.Quote(declaration)+" is malformed")
		return nil
	}
	if _, ok := predefined[key]; ok || t.entities[key] != nil {
		return nil // the first declaration binds
	}
	e := &entity{external: !internal}
	for len(value) > 0 {
		if r, size := characterReference(value); size > 0 && IsChar(r) {
			e.text, value = utf8.AppendRune(e.text, r), value[size:]
		} else {
			e.text, value = append(e.text, value[0]), value[1:]
		}
	}
	t.entities[key] = e
	return t.countDeclaration(len(declaration))
}

// declareDefaults reads an ATTLIST for its default values; types play no part.
func (t *Tokenizer) declareDefaults(declaration []byte) error {
	owner, rest := nextField(declaration[len("<!ATTLIST") : len(declaration)-1])
	var name, field []byte
	for len(rest) > 0 {
		field, rest = nextField(rest)
		switch value, quoted := unquote(field); {
		case name == nil:
			name = field
		case quoted:
			if split, n := splitName(name); n == len(name) && scan.StartsName(name) {
				t.defaults[string(owner)] = append(t.defaults[string(owner)], Attr{Name: split, Value: value})
			}
			if err := t.countDeclaration(len(name) + len(value) + entryOverhead); err != nil {
				return err
			}
			name = nil
		case string(field) == "#REQUIRED" || string(field) == "#IMPLIED":
			name = nil
		}
	}
	return nil
}
