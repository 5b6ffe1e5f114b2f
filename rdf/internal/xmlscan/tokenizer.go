// Package xmlscan is a streaming, namespace-aware XML tokenizer. Unlike
// encoding/xml it allocates nothing for a token, expands the entities of an
// internal DTD, and can read on after a fault. It never loads anything external.
package xmlscan

import (
	"bytes"

	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// Kind says which sort of token the tokenizer is at.
type Kind uint8

// The kinds of token. Every Start has its End, even in a broken document.
const (
	EndOfDocument Kind = iota
	Start
	End
	Text
	Comment
	Instruction
)

// A Name is the name of an element or attribute. Space is its namespace.
type Name struct{ Qualified, Prefix, Local, Space []byte }

// An Attr is an attribute other than a namespace declaration.
type Attr struct {
	Name
	Value []byte
	at    int // where Value starts in the tag
}

// A Tokenizer reads a document. Its exported fields describe the present token,
// which is at offset 0 of the input, and hold until the next call of Next.
type Tokenizer struct {
	Kind  Kind
	Name  Name   // of a Start
	Attrs []Attr // of a Start
	Text  []byte // of a Text, Comment or Instruction
	// Fault, in lenient mode, says that the token cannot be trusted.
	Fault *scan.Fault

	in          *scan.Input
	size        int    // of the present token
	entity      []byte // what is left of an entity that holds markup; it is read before in
	textEnd     int64  // where the latest text ends, so that entities in it cause no second search
	selfClosing bool   // the present Start is its own End
	rootSeen    bool
	xml11       bool
	decoded     []byte

	open  []element
	names []byte // a stack of the open elements' names and namespaces
	namespaces
	dtd
}

type element struct {
	name            []byte
	names, bindings int // the heights of those stacks before it
	hasChild        bool
}

// New returns a tokenizer that stands before the first token.
func New(in *scan.Input) *Tokenizer {
	bindings := map[string]*binding{"xml": {"xml", []byte(XMLNamespace)}}
	return &Tokenizer{in: in, namespaces: namespaces{bindings: bindings}}
}

// Depth returns the number of open elements.
func (t *Tokenizer) Depth() int { return len(t.open) }

// TextOffset returns the offset at which the present token stops being white space.
func (t *Tokenizer) TextOffset() int { return t.inputOffset(skipSpace(t.rest()[:t.size], 0)) }

// Next moves to the next token. An error ends the document.
func (t *Tokenizer) Next() error {
	for {
		if len(t.entity) > 0 {
			t.entity = t.entity[t.size:]
		} else {
			t.in.Pos += t.size
		}
		t.size, t.Fault = 0, nil
		found, err := t.token()
		switch {
		case err != nil:
			return err
		case t.Fault != nil && t.in.Strict:
			return t.Fault
		case found:
			return nil
		}
	}
}

// token reads one piece of the document, and reports whether it is a token.
func (t *Tokenizer) token() (bool, error) {
	if t.selfClosing {
		t.selfClosing = false
		t.pop()
		return true, nil
	}
	rest := t.rest()
	if len(rest) < len("<![CDATA[") && len(t.entity) == 0 {
		rest = t.in.Need(len("<![CDATA["))
	}
	switch {
	case len(rest) == 0 && len(t.open) > 0:
		return false, t.in.CutOff("the element " + scan.Quote(t.open[len(t.open)-1].name))
	case len(rest) == 0:
		t.Kind = EndOfDocument
		return true, t.in.Err()
	case rest[0] != '<':
		return t.text()
	case len(rest) == 1:
		return false, t.cutOff("a tag")
	case rest[1] == '/':
		return t.endTag()
	case rest[1] == '?':
		return t.instruction()
	case rest[1] != '!' && scan.StartsName(rest[1:]):
		return true, t.startTag()
	case hasPrefix(rest, "<!--"):
		return true, t.comment()
	case hasPrefix(rest, "<![CDATA[") && len(t.open) > 0:
		t.Kind = Text
		return true, t.delimited("<![CDATA[", "]]>", "a CDATA section")
	case len(rest) >= len("<!DOCTYPE") && bytes.EqualFold(rest[:len("<!DOCTYPE")], []byte("<!DOCTYPE")) && len(t.open) == 0:
		return false, t.doctype()
	default:
		t.Kind, t.Text, t.size = Text, rest[:1], 1
		t.repair(0, `a "<" starts no tag and is not escaped`)
		return len(t.open) > 0, nil
	}
}

func (t *Tokenizer) rest() []byte {
	if len(t.entity) > 0 {
		return t.entity
	}
	return t.in.Rest()
}

// more reads more input because a token is unfinished. Errors call the token by the given name.
func (t *Tokenizer) more(token string) error {
	if len(t.rest()) > t.maxTokenBytes() {
		return t.in.TooLong(0)
	}
	if len(t.entity) > 0 || !t.in.More() {
		return t.cutOff(token)
	}
	return nil
}

// maxTokenBytes leaves a tag room for its markup beside the longest term.
func (t *Tokenizer) maxTokenBytes() int { return t.in.Limits.TermBytes + 64<<10 }

func (t *Tokenizer) cutOff(token string) error {
	if len(t.entity) > 0 {
		return t.in.Faultf(0, "an entity ends in the middle of %s", token)
	}
	return t.in.CutOff(token)
}

// find returns the offset of the first delimiter at or after from.
func (t *Tokenizer) find(from int, delimiter, token string) (int, error) {
	for {
		switch i := bytes.Index(t.rest()[from:], []byte(delimiter)); {
		case from+i > t.maxTokenBytes():
			return 0, t.in.TooLong(0)
		case i >= 0:
			return from + i, nil
		}
		if err := t.more(token); err != nil {
			return 0, err
		}
	}
}

// inputOffset turns an offset in the present token into one in the input.
func (t *Tokenizer) inputOffset(at int) int {
	if len(t.entity) > 0 {
		return 0
	}
	return at
}

// setFault gives the present token a fault, unless it has one.
func (t *Tokenizer) setFault(at int, format string, args ...any) {
	if t.Fault == nil {
		t.Fault = t.in.Faultf(t.inputOffset(at), format, args...)
	}
}

// repair reports XML that is not well-formed but has a clear meaning. In strict mode it is a fault.
func (t *Tokenizer) repair(at int, reason string) {
	if t.Fault == nil {
		t.Fault = t.in.Repair(t.inputOffset(at), scan.RepairXML, reason)
	}
}

// delimited reads a token that runs from opener to closer, and sets Text to what lies between.
func (t *Tokenizer) delimited(opener, closer, token string) error {
	end, err := t.find(len(opener), closer, token)
	if err != nil {
		return err
	}
	t.size, t.decoded = end+len(closer), t.decoded[:0]
	t.Text, _, err = t.decode(t.rest()[len(opener):end], len(opener), verbatim)
	return err
}

func (t *Tokenizer) comment() error {
	t.Kind = Comment
	err := t.delimited("<!--", "-->", "a comment")
	if err == nil && (bytes.Contains(t.Text, []byte("--")) || bytes.HasSuffix(t.Text, []byte("-"))) {
		t.repair(0, `a comment holds "--"`)
	}
	return err
}

func (t *Tokenizer) instruction() (bool, error) {
	t.Kind = Instruction
	if err := t.delimited("<?", "?>", "a processing instruction"); err != nil {
		return false, err
	}
	target := t.Text[:scan.NameChars(t.Text)]
	if !scan.StartsName(target) || len(target) < len(t.Text) && !scan.IsSpace(t.Text[len(target)]) {
		t.repair(0, "a processing instruction has no valid target")
		return false, nil
	}
	if !bytes.EqualFold(target, []byte("xml")) {
		return true, nil
	}
	if t.in.Offset() > 0 || string(target) != "xml" || !hasPrefix(scan.TrimSpace(t.Text[len(target):]), "version") {
		t.repair(0, "the XML declaration is malformed, or is not at the very start")
	}
	t.xml11 = bytes.Contains(t.Text, []byte(`"1.1"`)) || bytes.Contains(t.Text, []byte(`'1.1'`))
	return false, nil
}

func (t *Tokenizer) text() (bool, error) {
	end := int(t.textEnd - t.in.Offset())
	if end <= 0 || len(t.entity) > 0 {
		end = bytes.IndexByte(t.rest(), '<')
	}
	for end < 0 && len(t.entity) == 0 && len(t.rest()) <= t.maxTokenBytes() && t.in.More() {
		end = bytes.IndexByte(t.rest(), '<')
	}
	if end < 0 {
		end = len(t.rest())
		if len(t.entity) == 0 && end <= t.maxTokenBytes() && len(t.open) > 0 {
			t.size = end // the document is cut off, as the next token will find
			return false, nil
		}
	}
	if end > t.maxTokenBytes() {
		return false, t.in.TooLong(0)
	}
	if len(t.entity) == 0 {
		t.textEnd = t.in.Offset() + int64(end)
	}
	raw := t.rest()[:end]
	if len(t.open) == 0 {
		t.size = end
		if len(scan.TrimSpace(raw)) > 0 {
			t.repair(0, "there is text outside the root element: "+scan.Quote(scan.TrimSpace(raw)))
		}
		return false, nil
	}
	var err error
	t.Kind, t.decoded = Text, t.decoded[:0]
	t.Text, t.size, err = t.decode(raw, 0, content)
	if err != nil || t.size > 0 {
		return true, err
	}
	// The text starts with an entity that holds markup.
	name := raw[1:bytes.IndexByte(raw, ';')]
	t.in.Pos += len(name) + len("&;")
	t.entity = t.entities[string(name)].expanded
	return false, t.countExpansion(len(t.entity))
}

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}
