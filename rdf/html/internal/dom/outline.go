package dom

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Most of a real page is scripts, styles and attributes that no data depends on, and the
// parser is slow. So it is given an outline: a shorter page with the same data and links.
//
// The outline of most pages is flat. It has the head, and of the body only the JSON-LD and the links.
// If there is Microdata, or RDFa in the body, it has every element and all text.
type outline struct {
	survey
	wantsLinks bool
	text       []byte
	// held has the content of scripts and styles, which is put back after parsing.
	held [][]byte
}

// heldAttribute is the attribute by which an outline's element names its content in held.
const heldAttribute = "held"

var outlines = sync.Pool{New: func() any { return new(outline) }}

// parseOutline returns a tree with the data of a page for lenient reading, or nil if the whole page must be parsed.
func parseOutline(source []byte, wantsLinks bool) *html.Node {
	o := outlines.Get().(*outline)
	defer outlines.Put(o)
	*o = outline{survey: survey{tagScanner: tagScanner{source: source, attributes: o.attributes[:0]}, tags: o.tags[:0]}, wantsLinks: wantsLinks, text: o.text[:0]}
	if !o.run() {
		return nil
	}
	if o.hasMicrodata || o.rdfaInBody() || o.oddStructure || o.bases > 1 {
		o.writeAll()
	} else {
		o.writeFlat()
	}
	root, err := html.ParseWithOptions(bytes.NewReader(o.text), html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil
	}
	o.putBack(root)
	return root
}

func (o *outline) rdfaInBody() bool { return o.hasResources || o.statementsInBody }

// writeAll writes every tag, and the text between.
func (o *outline) writeAll() {
	at := 0
	for i := range o.tags {
		t := &o.tags[i]
		o.text = append(o.text, o.source[at:t.start]...)
		at = o.write(t, i < o.headTags)
	}
	o.text = append(o.text, o.source[at:]...)
}

// writeFlat writes the head, and the elements of the body that matter, side by side.
func (o *outline) writeFlat() {
	for i := range o.tags {
		t := &o.tags[i]
		if i == o.headTags {
			o.text = append(o.text, "<body>"...)
		}
		if t.isEnd || t.isComment {
			continue
		}
		switch isHead := i < o.headTags; t.atom {
		case atom.Html, atom.Head:
			if isHead {
				o.write(t, true)
			}
		case atom.Meta, atom.Link, atom.Base:
			if isHead || o.wantsLinks || t.atom == atom.Base {
				o.write(t, isHead)
			}
		case atom.Script:
			if o.mayBeJSONLD(t) {
				o.write(t, isHead)
				o.text = append(o.text, "</script>"...)
			}
		case atom.A, atom.Area, atom.Iframe:
			if o.wantsLinks {
				o.write(t, false)
				o.text = append(append(append(o.text, "</"...), t.atom.String()...), '>')
			}
		}
	}
}

func (o *outline) mayBeJSONLD(t *tag) bool {
	return slices.ContainsFunc(t.attributes, func(a attribute) bool { return a.role == roleType && bytes.ContainsAny(a.value, "+&") })
}

// write writes a tag, and returns the offset from which the source is still to be written.
func (o *outline) write(t *tag, inHead bool) int {
	isHeld := (t.atom == atom.Script || t.atom == atom.Style) && t.textEnd > 0 && !t.mayBeForeign
	switch {
	case t.isComment && !t.verbatim:
		o.text = append(o.text, "<!---->"...)
		return t.end
	case !isHeld && (t.verbatim || t.isEnd || isComparedByParser(t.atom)):
		o.text = append(o.text, o.source[t.start:t.end]...)
		return t.end
	}
	o.text = append(o.text, o.source[t.start:t.nameEnd]...)
	needsTargets := inHead || o.rdfaInBody() || o.wantsLinks && isLink(t.atom) || t.atom == atom.Base ||
		slices.ContainsFunc(t.attributes, func(a attribute) bool { return a.role == roleMicrodata })
	for i := range t.attributes {
		switch a := &t.attributes[i]; {
		case (a.role == roleTarget || a.role == roleRelation) && !needsTargets:
		case a.role == roleAnchor && !o.hasItemref && !o.hasResources:
		default:
			o.text = append(append(o.text, ' '), o.source[a.start:a.end]...)
		}
	}
	switch {
	case isHeld:
		o.text = append(strconv.AppendInt(append(o.text, " "+heldAttribute+"="...), int64(len(o.held)), 10), '>')
		o.held = append(o.held, o.source[t.end:t.textEnd])
		return t.textEnd
	case t.selfClosing:
		o.text = append(o.text, " />"...)
	default:
		o.text = append(o.text, " >"...) // a value may end in a slash
	}
	return t.end
}

func isLink(element atom.Atom) bool {
	return element == atom.A || element == atom.Area || element == atom.Link || element == atom.Iframe
}

// isComparedByParser reports whether the parser looks at all of an element's attributes,
// as it does when it reopens formatting elements. It never has two a elements to compare.
func isComparedByParser(element atom.Atom) bool {
	switch element {
	case atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		return true
	default:
		return false
	}
}

// putBack gives scripts and styles their content, where it can be part of some data.
func (o *outline) putBack(root *html.Node) {
	for n := range Elements(root) {
		if n.DataAtom != atom.Script && n.DataAtom != atom.Style || len(n.Attr) == 0 || n.FirstChild != nil {
			continue
		}
		i, err := strconv.Atoi(Attribute(n, heldAttribute))
		if err == nil && i >= 0 && i < len(o.held) && len(o.held[i]) > 0 && mayBeData(n) {
			n.AppendChild(&html.Node{Type: html.TextNode, Data: string(o.held[i])})
		}
	}
}

// mayBeData reports whether a script is JSON-LD, or an element is or lies in a property.
func mayBeData(n *html.Node) bool {
	if strings.Contains(Attribute(n, "type"), "+") {
		return true
	}
	for ; n != nil; n = n.Parent {
		if slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "property" || strings.HasPrefix(a.Key, "itemprop") }) {
			return true
		}
	}
	return false
}
