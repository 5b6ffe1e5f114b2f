package rdfa

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

var (
	escapeText      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	escapeAttribute = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;")
)

func htmlLiteral(n *html.Node) string {
	var out strings.Builder
	for child := range n.ChildNodes() {
		if html.Render(&out, child) != nil { // a void element with content, which XHTML can have
			writeXML(&out, child, nil)
		}
	}
	return out.String()
}

// xmlLiteral returns an element's content as XML. Its top elements declare the namespaces in scope.
// It stops once past the limit, at which the term is rejected.
func xmlLiteral(n *html.Node, inScope *prefixes, limit int) string {
	namespaces := map[string]string{"xmlns": "http://www.w3.org/1999/xhtml"}
	for p := inScope; p != nil; p = p.outer {
		for name, iri := range p.own {
			if _, hidden := namespaces["xmlns:"+name]; !hidden {
				namespaces["xmlns:"+name] = iri
			}
		}
	}
	var out strings.Builder
	for child := n.FirstChild; child != nil && out.Len() <= limit; child = child.NextSibling {
		writeXML(&out, child, namespaces)
	}
	return out.String()
}

func writeXML(out *strings.Builder, n *html.Node, namespaces map[string]string) {
	if n.Type == html.TextNode {
		out.WriteString(escapeText.Replace(n.Data))
	}
	if n.Type != html.ElementNode {
		return
	}
	out.WriteString("<" + n.Data)
	namespaces = maps.Clone(namespaces)
	for _, a := range n.Attr {
		name := strings.TrimPrefix(a.Namespace+":"+a.Key, ":")
		delete(namespaces, name)
		out.WriteString(" " + name + `="` + escapeAttribute.Replace(a.Val) + `"`)
	}
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		out.WriteString(" " + name + `="` + escapeAttribute.Replace(namespaces[name]) + `"`)
	}
	out.WriteString(">")
	for child := range n.ChildNodes() {
		writeXML(out, child, nil)
	}
	out.WriteString("</" + n.Data + ">")
}
