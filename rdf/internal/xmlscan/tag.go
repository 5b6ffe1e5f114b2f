package xmlscan

import (
	"bytes"
	"slices"

	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// maxAttributes bounds the memory that one tag takes.
const maxAttributes = 100_000

// A tagStatus is the outcome of splitting a start tag into its parts.
type tagStatus uint8

const (
	tagWhole tagStatus = iota
	tagUnfinished
	tagMalformed
)

func (t *Tokenizer) startTag() error {
	n, status := t.splitTag()
	for ; status == tagUnfinished && len(t.Attrs) <= maxAttributes; n, status = t.splitTag() {
		if err := t.more("a tag"); err != nil {
			return err
		}
	}
	switch {
	case len(t.Attrs) > maxAttributes:
		return t.in.Faultf(0, "a tag passes the limit of %d attributes", maxAttributes)
	case len(t.open) == t.in.Limits.Nesting:
		return t.in.TooDeep(0)
	case len(t.open) > 0:
		t.open[len(t.open)-1].hasChild = true
	case t.rootSeen:
		t.repair(0, "there is more than one root element")
	}
	if status == tagMalformed {
		end, err := t.tagEnd(n)
		if err != nil {
			return err
		}
		t.setFault(n, `expected name="value" or ">" in the tag %s`, scan.Quote(t.rest()[:end]))
		t.Name, _ = splitName(t.rest()[1:])
		n, t.Attrs = end, t.Attrs[:0]
	}
	inside := tagInside(t.rest()[:n])
	t.Kind, t.size, t.selfClosing, t.rootSeen = Start, n, inside[len(inside)-1] == '/', true
	t.open = append(t.open, element{names: len(t.names), bindings: len(t.shadowed)})
	t.open[len(t.open)-1].name = t.pushName(t.Name.Qualified)
	if err := t.addDefaults(); err != nil {
		return err
	}
	t.decoded = t.decoded[:0]
	for i := range t.Attrs {
		a := &t.Attrs[i]
		var err error
		if a.Value, _, err = t.decode(a.Value, a.at, attribute); err != nil {
			return err
		}
	}
	t.bindAndResolve()
	return t.in.CheckMemory(0, len(t.names)+len(t.shadowed)*entryOverhead)
}

// pushName copies text to where it lasts until the innermost element ends.
func (t *Tokenizer) pushName(text []byte) []byte {
	t.names = append(t.names, text...)
	return t.names[len(t.names)-len(text):]
}

// splitTag sets Name and Attrs, still undecoded, and returns the tag's length.
// For a malformed tag it returns the offset of the part that is at fault.
func (t *Tokenizer) splitTag() (int, tagStatus) {
	b := t.rest()
	b = b[:min(len(b), t.maxTokenBytes())]
	var i int
	t.Name, i = splitName(b[1:])
	t.Attrs = t.Attrs[:0]
	for i++; len(t.Attrs) <= maxAttributes; {
		start := skipSpace(b, i)
		switch {
		case start == len(b) || b[start] == '/' && start+1 == len(b):
			return 0, tagUnfinished
		case b[start] == '>':
			return start + 1, tagWhole
		case b[start] == '/' && b[start+1] == '>':
			return start + 2, tagWhole
		case start == i && len(t.Attrs) > 0:
			return t.Attrs[len(t.Attrs)-1].at, tagMalformed // a quote is missing, most likely
		case start == i || !scan.StartsName(b[start:]):
			return start, tagMalformed
		}
		name, n := splitName(b[start:])
		i = skipSpace(b, start+n)
		if i < len(b) && b[i] != '=' {
			return start, tagMalformed
		}
		i = skipSpace(b, i+1)
		if i >= len(b) {
			return 0, tagUnfinished
		}
		if b[i] != '"' && b[i] != '\'' {
			return start, tagMalformed
		}
		n = bytes.IndexByte(b[i+1:], b[i])
		if n < 0 {
			return 0, tagUnfinished
		}
		t.Attrs = append(t.Attrs, Attr{Name: name, Value: b[i+1 : i+1+n], at: i + 1})
		i += n + 2
	}
	return 0, tagUnfinished
}

// splitName returns the qualified name that starts b, and its length.
func splitName(b []byte) (Name, int) {
	n := scan.NameChars(b)
	if n == len(b) || b[n] != ':' {
		return Name{Qualified: b[:n], Local: b[:n]}, n
	}
	end := n + 1 + scan.NameChars(b[n+1:])
	return Name{Qualified: b[:end], Prefix: b[:n], Local: b[n+1 : end]}, end
}

func skipSpace(b []byte, i int) int {
	for i < len(b) && scan.IsSpace(b[i]) {
		i++
	}
	return i
}

// tagEnd returns the length of a tag that has no quoted value after from. One
// that lacks its ">" ends where the next begins.
func (t *Tokenizer) tagEnd(from int) (int, error) {
	for {
		switch i := bytes.IndexAny(t.rest()[from:], "<>"); {
		case from+i > t.maxTokenBytes():
			return 0, t.in.TooLong(0)
		case i >= 0 && t.rest()[from+i] == '>':
			return from + i + 1, nil
		case i >= 0:
			return from + i, nil
		}
		if err := t.more("a tag"); err != nil {
			return 0, err
		}
	}
}

// tagInside returns a tag without its angle brackets, and the space at its end.
func tagInside(tag []byte) []byte { return scan.TrimSpace(bytes.TrimSuffix(tag[1:], []byte(">"))) }

func (t *Tokenizer) endTag() (bool, error) {
	end, err := t.tagEnd(len("</"))
	if err != nil {
		return false, err
	}
	name := tagInside(t.rest()[:end])[1:]
	t.size = end
	if t.rest()[end-1] != '>' {
		t.repair(0, `an end tag lacks its ">"`)
	}
	if len(t.open) == 0 {
		t.repair(0, "the end tag "+scan.Quote(name)+" closes nothing")
		return false, nil
	}
	switch inner := &t.open[len(t.open)-1]; {
	case bytes.Equal(name, inner.name):
	case slices.ContainsFunc(t.open, func(e element) bool { return bytes.Equal(name, e.name) }):
		t.setFault(0, "the element %s is not closed", scan.Quote(inner.name))
		t.size = 0 // the tag is read again, for the element that it does close
	case inner.hasChild && !bytes.EqualFold(name, inner.name):
		t.Kind, t.Text = Text, nil
		t.setFault(0, "the end tag %s closes nothing", scan.Quote(name))
		return true, nil
	default:
		t.setFault(0, "the element %s is closed by %s", scan.Quote(inner.name), scan.Quote(name))
	}
	t.pop()
	return true, nil
}

func (t *Tokenizer) pop() {
	inner := &t.open[len(t.open)-1]
	t.unbind(inner.bindings)
	t.Kind, t.names, t.open = End, t.names[:inner.names], t.open[:len(t.open)-1]
}
