package rdfxml

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/internal/xmlscan"
)

// A canonicalizer writes an element's content as Exclusive XML Canonicalization
// with comments does, which is the lexical form of an rdf:XMLLiteral.
type canonicalizer struct {
	in       *scan.Input
	xml      *xmlscan.Tokenizer
	out      []byte
	rendered map[string]string // the namespaces that out has in scope, by prefix
	fault    *scan.Fault
}

func (r *reader) xmlLiteral() (term, error) {
	c := canonicalizer{in: r.in, xml: r.xml, out: r.text[:0], rendered: map[string]string{"xml": xmlscan.XMLNamespace}}
	err := c.content()
	start := len(r.terms)
	r.text, r.terms = c.out, rdf.AppendTyped(r.terms, c.out, rdf.NS+"XMLLiteral")
	return r.finishTerm(start, c.fault), err
}

func (c *canonicalizer) content() error {
	for {
		if err := c.xml.Next(); err != nil {
			return err
		}
		c.fault = cmp.Or(c.fault, c.xml.Fault)
		if len(c.out) > c.in.Limits.TermBytes {
			return c.in.TooLong(0)
		}
		switch text := c.xml.Text; c.xml.Kind {
		case xmlscan.Start:
			if err := c.element(); err != nil {
				return err
			}
		case xmlscan.Text:
			c.out = appendEscaped(c.out, text, &textEscapes)
		case xmlscan.Comment:
			c.out = append(append(append(c.out, "<!--"...), text...), "-->"...)
		case xmlscan.Instruction:
			n := scan.NameChars(text)
			c.out = append(append(c.out, "<?"...), text[:n]...)
			if data := bytes.TrimLeft(text[n:], " \t\r\n"); len(data) > 0 {
				c.out = append(append(c.out, ' '), data...)
			}
			c.out = append(c.out, "?>"...)
		default:
			return nil
		}
	}
}

func (c *canonicalizer) element() error {
	tag, attrs := string(c.xml.Name.Qualified), c.xml.Attrs
	c.out = append(append(c.out, '<'), tag...)
	used := []xmlscan.Name{c.xml.Name}
	for _, a := range attrs {
		if len(a.Prefix) > 0 {
			used = append(used, a.Name)
		}
	}
	slices.SortFunc(used, func(a, b xmlscan.Name) int { return bytes.Compare(a.Prefix, b.Prefix) })
	var shadowed []rdf.Prefix
	for _, n := range used {
		if prefix := string(n.Prefix); c.rendered[prefix] != string(n.Space) && len(c.out) <= c.in.Limits.TermBytes {
			shadowed = append(shadowed, rdf.Prefix{Name: prefix, Namespace: c.rendered[prefix]})
			c.rendered[prefix] = string(n.Space)
			if prefix != "" {
				prefix = ":" + prefix
			}
			c.out = appendAttribute(c.out, "xmlns"+prefix, n.Space)
		}
	}
	slices.SortFunc(attrs, func(a, b xmlscan.Attr) int {
		return cmp.Or(bytes.Compare(a.Space, b.Space), bytes.Compare(a.Local, b.Local))
	})
	for _, a := range attrs {
		c.out = appendAttribute(c.out, a.Qualified, a.Value)
	}
	c.out = append(c.out, '>')
	err := c.content()
	c.out = append(append(append(c.out, "</"...), tag...), '>')
	for _, prefix := range shadowed {
		c.rendered[prefix.Name] = prefix.Namespace
	}
	return err
}

// The escapes of canonical XML, which the writer uses too.
var (
	textEscapes      = [256]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#xD;"}
	attributeEscapes = [256]string{'&': "&amp;", '<': "&lt;", '"': "&quot;", '\t': "&#x9;", '\n': "&#xA;", '\r': "&#xD;"}
)

func appendEscaped(dst, text []byte, escapes *[256]string) []byte {
	start := 0
	for i, c := range text {
		if escapes[c] != "" {
			dst, start = append(append(dst, text[start:i]...), escapes[c]...), i+1
		}
	}
	return append(dst, text[start:]...)
}

func appendAttribute[T rdf.Text](dst []byte, name T, value []byte) []byte {
	dst = append(append(append(dst, ' '), name...), `="`...)
	return append(appendEscaped(dst, value, &attributeEscapes), '"')
}
