// Package dom parses HTML and XHTML into one kind of tree, and has what the
// extractors of data need from it.
package dom

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Space is white space in HTML.
const Space = " \t\n\f\r"

// maxDepth is how far elements nest. Deeper ones become siblings, as in browsers.
const maxDepth = 512

// parse returns the document node of any text, and whether it was read as XHTML,
// which it is not if its tags do not match.
func parse(source []byte, xhtml bool) (*html.Node, bool) {
	if xhtml {
		if root, matched := parseAsWritten(source, true); matched {
			return root, true
		}
	}
	root, err := html.ParseWithOptions(bytes.NewReader(source), html.ParseOptionEnableScripting(false))
	if err != nil { // the parser refuses deep nesting, which unclosed tags bring about
		root, _ = parseAsWritten(source, false)
	}
	return root, false
}

// parseAsWritten builds a tree from the tags as they are written, and reports whether they all matched.
func parseAsWritten(source []byte, xml bool) (root *html.Node, matched bool) {
	root = &html.Node{Type: html.DocumentNode}
	open := []*html.Node{root}
	tokens := html.NewTokenizer(bytes.NewReader(source))
	tokens.AllowCDATA(xml)
	for tokens.Next() != html.ErrorToken {
		token, parent := tokens.Token(), open[len(open)-1]
		switch token.Type {
		case html.TextToken:
			parent.AppendChild(&html.Node{Type: html.TextNode, Data: token.Data})
		case html.DoctypeToken:
			parent.AppendChild(&html.Node{Type: html.DoctypeNode, Data: token.Data})
		case html.StartTagToken, html.SelfClosingTagToken:
			if xml {
				tokens.NextIsNotRawText()
			}
			element := &html.Node{Type: html.ElementNode, Data: token.Data, DataAtom: token.DataAtom, Attr: token.Attr}
			if len(open) > maxDepth {
				open = open[:maxDepth]
				parent = open[maxDepth-1]
			}
			parent.AppendChild(element)
			if token.Type == html.StartTagToken && (xml || !slices.Contains(voidElements, token.DataAtom)) {
				open = append(open, element)
			}
		case html.EndTagToken:
			if xml && parent.Data != token.Data {
				return root, false
			}
			for i := len(open) - 1; i > 0; i-- {
				if open[i].Data == token.Data {
					open = open[:i]
					break
				}
			}
		}
	}
	return root, len(open) == 1
}

// voidElements have no end tag in HTML.
var voidElements = []atom.Atom{
	atom.Area, atom.Base, atom.Br, atom.Col, atom.Embed, atom.Hr, atom.Img, atom.Input, atom.Link, atom.Meta, atom.Param, atom.Source, atom.Track, atom.Wbr,
}

// Elements yields the elements below n in document order.
func Elements(n *html.Node) iter.Seq[*html.Node] {
	return func(yield func(*html.Node) bool) {
		for d := range n.Descendants() {
			if d.Type == html.ElementNode && !yield(d) {
				return
			}
		}
	}
}

// Lookup returns an attribute's value, and whether the element has it.
func Lookup(n *html.Node, name string) (string, bool) {
	for i := range n.Attr {
		if a := &n.Attr[i]; a.Key == name && a.Namespace == "" {
			return a.Val, true
		}
	}
	return "", false
}

// Attribute returns an attribute's value, or "".
func Attribute(n *html.Node, name string) string {
	value, _ := Lookup(n, name)
	return value
}

// Text returns the text below n.
func Text(n *html.Node) string {
	if c := n.FirstChild; c != nil && c == n.LastChild && c.Type == html.TextNode {
		return c.Data
	}
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return text.String()
}

// URL returns an attribute's value as browsers take a URL: without space around
// it, or tabs and line ends in it.
func URL(value string) string { return dropTabsAndLineEnds.Replace(strings.Trim(value, Space)) }

var dropTabsAndLineEnds = strings.NewReplacer("\t", "", "\n", "", "\r", "")
