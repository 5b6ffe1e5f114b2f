package dom

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// repairText names the repair of a value that is an element's text.
const repairText = "element-text"

// Value returns the text below n as the value of a property. With the option Tidy,
// it is what a reader of the page sees: blocks are kept apart, and code is left out.
func (p *Page) Value(n *html.Node) string {
	text := Text(n)
	if p.Strict || n.FirstChild == n.LastChild && (n.FirstChild == nil || n.FirstChild.Type == html.TextNode) {
		return text
	}
	var visible visibleText
	visible.add(n)
	problem := func() rdf.Problem {
		name := Attribute(n, "itemprop") + Attribute(n, "property")
		return rdf.Problem{Position: p.Locate(name), Repair: repairText, Reason: "the text of " + scan.Quote(name) + " holds code, or blocks that run together"}
	}
	if visible.String() != text && scan.Tidy(&p.ReadOptions, problem) {
		return visible.String()
	}
	return text
}

type visibleText struct {
	strings.Builder
	atBoundary bool // a block has begun or ended since the last text
}

func (v *visibleText) add(parent *html.Node) {
	for n := range parent.ChildNodes() {
		switch {
		case n.Type == html.TextNode && n.Data != "":
			if before := v.String(); v.atBoundary && before != "" && before[len(before)-1] > ' ' && n.Data[0] > ' ' {
				v.WriteByte('\n')
			}
			v.WriteString(n.Data)
			v.atBoundary = false
		case n.Type == html.ElementNode && n.DataAtom != atom.Script && n.DataAtom != atom.Style && n.DataAtom != atom.Template:
			v.atBoundary = v.atBoundary || isBlock(n.DataAtom)
			v.add(n)
			v.atBoundary = v.atBoundary || isBlock(n.DataAtom)
		}
	}
}

// isBlock reports whether browsers set an element apart from the text around it.
func isBlock(a atom.Atom) bool {
	switch a {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Br, atom.Caption, atom.Dd, atom.Details, atom.Div, atom.Dl, atom.Dt,
		atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6,
		atom.Header, atom.Hr, atom.Legend, atom.Li, atom.Main, atom.Nav, atom.Ol, atom.Option, atom.P, atom.Pre, atom.Section,
		atom.Summary, atom.Table, atom.Td, atom.Th, atom.Tr, atom.Ul:
		return true
	default:
		return false
	}
}
