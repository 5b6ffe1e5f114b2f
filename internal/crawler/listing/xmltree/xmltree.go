// Package xmltree reads a service's XML reply into a tree, and turns the metadata in it into records.
package xmltree

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/crawler/listing"
)

const maxDepth = 256

// An Element is part of a tree. Its methods go by local names, and work on nil as on an empty element.
type Element struct {
	xml.StartElement
	Children []*Element

	parent *Element
	text   []byte
	offset int    // how much of its parent's text comes before it
	source []byte // from its start tag to its end tag
}

// Read returns the root of a reply. If the request failed and the body is not XML, the error is that failure.
func Read(r listing.Reply) (*Element, error) {
	if r.Kind != filters.KindXML {
		return nil, cmp.Or(r.Failure, fmt.Errorf("the reply is not XML, but %s", cmp.Or(string(r.Kind), "empty")))
	}
	text, err := r.Bytes()
	if err != nil {
		return nil, err
	}
	root, err := Parse(text)
	if err != nil {
		return nil, cmp.Or(r.Failure, fmt.Errorf("the reply breaks off, or is not well formed: %w", err))
	}
	return root, nil
}

// Parse reads a document in UTF-8. Control characters, which records pasted from other programs often have, become spaces.
func Parse(text []byte) (*Element, error) {
	for i, c := range text {
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' {
			text[i] = ' '
		}
	}
	d := xml.NewDecoder(bytes.NewReader(text))
	d.Strict, d.Entity = false, xml.HTMLEntity
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	var open *Element
	var starts []int64
	for {
		at := d.InputOffset()
		token, err := d.Token()
		if err != nil {
			return nil, err
		}
		switch t := token.(type) {
		case xml.StartElement:
			if len(starts) == maxDepth {
				return nil, errors.New("its elements nest too deep")
			}
			e := &Element{StartElement: t, parent: open}
			if open != nil {
				open.Children, e.offset = append(open.Children, e), len(open.text)
			}
			open, starts = e, append(starts, at)
		case xml.CharData:
			if open != nil {
				open.text = append(open.text, t...)
			}
		case xml.EndElement:
			open.source = text[starts[len(starts)-1]:d.InputOffset()]
			if open.parent == nil {
				return open, nil
			}
			open, starts = open.parent, starts[:len(starts)-1]
		}
	}
}

// All returns the children that have a name.
func (e *Element) All(name string) []*Element {
	if e == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.Children), func(c *Element) bool { return c.Name.Local != name })
}

// Child returns the first child that has a name, or nil.
func (e *Element) Child(name string) *Element {
	if all := e.All(name); len(all) > 0 {
		return all[0]
	}
	return nil
}

// Find returns the least deep element that matches, at or below e, or nil.
func (e *Element) Find(matches func(*Element) bool) *Element {
	for todo := []*Element{e}; e != nil && len(todo) > 0; todo = append(todo[1:], todo[0].Children...) {
		if matches(todo[0]) {
			return todo[0]
		}
	}
	return nil
}

// Text returns the element's own text, trimmed.
func (e *Element) Text() string {
	if e == nil {
		return ""
	}
	return string(bytes.TrimSpace(e.text))
}

// wholeText returns the element's text with that of the elements in it, trimmed. Two of those that touch get a space between them.
func (e *Element) wholeText() string { return string(bytes.TrimSpace(e.appendText(nil))) }

func (e *Element) appendText(text []byte) []byte {
	done := 0
	for i, c := range e.Children {
		if i > 0 && c.offset == done {
			text = append(text, ' ')
		}
		text, done = c.appendText(append(text, e.text[done:c.offset]...)), c.offset
	}
	return append(text, e.text[done:]...)
}

// Attribute returns the value of an attribute, trimmed.
func (e *Element) Attribute(name string) string {
	for i := 0; e != nil && i < len(e.Attr); i++ {
		if a := e.Attr[i]; a.Name.Local == name && a.Name.Space != "xmlns" {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}

// Source returns the element as it was written.
func (e *Element) Source() []byte { return e.source }
