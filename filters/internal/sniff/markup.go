package sniff

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/rdfxml"
)

// isMarkup tells a tag from an IRI in angle brackets.
func isMarkup(text []byte, hint Hint) bool {
	if len(text) < 2 || text[0] != '<' {
		return false
	}
	if text[1] == '?' || text[1] == '!' {
		return text[1] == '!' || bytes.HasPrefix(text, []byte("<?xml")) || !startsStatement(text)
	}
	name := tagName(text[1:])
	rest := text[1+len(name):]
	switch {
	case len(name) == 0 || len(rest) == 0:
		return false
	case bytes.HasPrefix(rest, []byte("/>")):
		return !startsStatement(text)
	case rest[0] == '>':
		if bytes.Contains(text, []byte("</"+string(name)+">")) || bytes.EqualFold(name, []byte("html")) {
			return true
		}
		line := bytes.TrimRight(text[:len(text)-len(afterLine(text))], space)
		punctuated := len(line) > 0 && strings.IndexByte(".;,{[(", line[len(line)-1]) >= 0
		return !hint.TurtleFamily() && (!startsStatement(text) || !punctuated && bytes.Contains(text, []byte("</")))
	default:
		return strings.IndexByte(space, rest[0]) >= 0
	}
}

func tagName(text []byte) []byte {
	for i, c := range text {
		letter := 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80
		if !letter && (i == 0 || c != ':' && c != '-' && c != '.' && (c < '0' || c > '9')) {
			return text[:i]
		}
	}
	return text
}

// markup judges XML and HTML by the root element.
func markup(text []byte, hint Hint) Result {
	var charset string
	declared := bytes.HasPrefix(text, []byte("<?xml"))
	if declared {
		declaration, _, _ := bytes.Cut(window(text), []byte(">"))
		charset = valueAfter(string(declaration), "encoding")
	}
	rest, htmlDoctype := skipProlog(text)
	root, complete := readTag(rest)
	xhtml := hint.MediaType == "application/xhtml+xml" || hint.Extension == ".xhtml" || declared ||
		hint.MediaType != "text/html" && root.attribute("xmlns") == "http://www.w3.org/1999/xhtml"
	found := Result{Kind: XML, Root: root.local(), Charset: charset, needsMore: !complete}
	switch {
	case root.isRDF(text[:len(text)-len(rest)], rest, hint):
		found.Syntax, found.Reason = rdf.RDFXML, "XML with the root element <"+root.name+">"
	case rdfxml.IsEnvelope(root.local()) && (bytes.Contains(rest, []byte(":RDF")) || bytes.Contains(rest, []byte(":about="))) && bytes.Contains(text, []byte(rdf.NS)):
		found.Syntax, found.Reason = rdf.RDFXML, "RDF/XML inside the element <"+root.name+">"
	case htmlDoctype, strings.EqualFold(root.name, "html"):
		return htmlPage(text, charset, xhtml)
	case !declared && root.attribute("xmlns") == "" && (isHTMLElement(root.name) || hint.Syntax == rdf.HTML && !strings.Contains(root.name, ":") && !isFeed(root.name)):
		found := htmlPage(text, charset, false)
		found.needsMore = !complete
		return found
	case root.name == "" && hint.Syntax == rdf.RDFXML:
		found.Syntax, found.Reason = rdf.RDFXML, "XML that is declared to be RDF/XML"
	case root.name == "":
		found.Reason = "XML with no root element"
	default:
		found.Reason = "XML with the root element <" + root.name + ">"
	}
	return found
}

func isFeed(name string) bool {
	return name == "urlset" || name == "sitemapindex" || name == "rss" || name == "feed"
}

// htmlRoots are the elements that mark a fragment with no html element as HTML.
var htmlRoots = []atom.Atom{
	atom.Head, atom.Body, atom.Title, atom.Meta, atom.Link, atom.Base, atom.Script, atom.Style, atom.Div, atom.Span, atom.P, atom.A,
	atom.H1, atom.H2, atom.H3, atom.Ul, atom.Ol, atom.Dl, atom.Table, atom.Section, atom.Article, atom.Main, atom.Nav,
	atom.Header, atom.Footer, atom.Br, atom.B, atom.Pre, atom.Img, atom.Center, atom.Font, atom.Form, atom.Iframe,
}

func isHTMLElement(name string) bool {
	return slices.Contains(htmlRoots, atom.Lookup([]byte(strings.ToLower(name))))
}

func htmlPage(text []byte, charset string, xhtml bool) Result {
	if charset == "" {
		charset = metaCharset(text)
	}
	return Result{Kind: HTML, Syntax: rdf.HTML, Reason: "an HTML page", Root: "html", Charset: charset, XHTML: xhtml}
}

// metaCharset finds the charset that a meta element declares, in either of its forms.
func metaCharset(text []byte) string {
	for {
		open := bytes.IndexByte(text, '<')
		if open < 0 || len(text) < open+5 {
			return ""
		}
		text = text[open+1:]
		switch {
		case bytes.HasPrefix(text, []byte("!--")):
			_, text, _ = bytes.Cut(text, []byte("-->"))
		case bytes.EqualFold(text[:4], []byte("body")):
			return ""
		case bytes.EqualFold(text[:4], []byte("meta")):
			meta, _, _ := bytes.Cut(window(text), []byte(">"))
			if charset := valueAfter(strings.ToLower(string(meta)), "charset"); charset != "" {
				return charset
			}
		}
	}
}

// skipProlog passes declarations, comments and a DOCTYPE with its internal subset.
func skipProlog(text []byte) (rest []byte, htmlDoctype bool) {
	for {
		text = bytes.TrimLeft(text, space+"]>")
		switch {
		case bytes.HasPrefix(text, []byte("<!--")):
			_, text, _ = bytes.Cut(text[2:], []byte("-->"))
		case bytes.HasPrefix(text, []byte("<?")):
			_, text, _ = bytes.Cut(text, []byte(">"))
		case bytes.HasPrefix(text, []byte("%")):
			_, text, _ = bytes.Cut(text, []byte(";"))
		case bytes.HasPrefix(text, []byte("<!")):
			if words := bytes.Fields(bytes.ToLower(text[:min(len(text), 32)])); len(words) > 1 && string(words[0]) == "<!doctype" {
				htmlDoctype = string(tagName(words[1])) == "html"
			}
			text = afterUnquoted(text, "[>")
		default:
			return text, htmlDoctype
		}
	}
}

// afterUnquoted returns what follows the first of the given bytes that is outside quotes.
func afterUnquoted(text []byte, ends string) []byte {
	for {
		i := bytes.IndexAny(text, ends+`"'`)
		if i < 0 {
			return nil
		}
		if text[i] != '"' && text[i] != '\'' {
			return text[i+1:]
		}
		_, text, _ = bytes.Cut(text[i+1:], text[i:i+1])
	}
}

type attribute struct{ name, value string }

type tag struct {
	name       string
	attributes []attribute
}

// readTag reads the start tag at the head of text, and reports whether text held all of it.
func readTag(text []byte) (t tag, complete bool) {
	if len(text) == 0 || text[0] != '<' {
		return t, len(text) > 0
	}
	rest := afterUnquoted(text, ">")
	s := string(text[1 : len(text)-len(rest)])
	t.name = s[:len(tagName(text[1:len(s)+1]))]
	for s = s[len(t.name):]; ; {
		name, value, ok := strings.Cut(s, "=")
		value = strings.TrimLeft(value, space)
		if !ok || value == "" || value[0] != '"' && value[0] != '\'' {
			return t, rest != nil
		}
		value, s, _ = strings.Cut(value[1:], value[:1])
		t.attributes = append(t.attributes, attribute{strings.Trim(name, space), value})
	}
}

func (t tag) local() string { return t.name[strings.IndexByte(t.name, ':')+1:] }

func (t tag) attribute(name string) string {
	if i := slices.IndexFunc(t.attributes, func(a attribute) bool { return a.name == name }); i >= 0 {
		return t.attributes[i].value
	}
	return ""
}

// isRDF reports whether t is rdf:RDF, or plainly a node element that stands in for it.
func (t tag) isRDF(prolog, body []byte, hint Hint) bool {
	if t.name == "rdf:RDF" {
		return true
	}
	prefix, bound, unqualified := "", false, false
	for _, a := range t.attributes {
		name, declares := strings.CutPrefix(a.name, "xmlns")
		byEntity := strings.HasPrefix(a.value, "&rdf;") && bytes.Contains(prolog, []byte(rdf.NS))
		switch {
		case declares && (a.value == rdf.NS || byEntity) && prefix == "":
			prefix, bound = strings.TrimPrefix(name+":", ":"), true
		case !declares && !strings.Contains(name, ":"):
			unqualified = true
		}
	}
	switch {
	case t.name == "" || strings.EqualFold(t.name, "html"):
		return false
	case !bound: // with no RDF namespace, it must be declared as RDF/XML and named like a class
		namespaced := strings.Contains(t.name, ":") || t.attribute("xmlns") != ""
		return hint.Syntax == rdf.RDFXML && namespaced && !unqualified && t.local() != "Ontology" && strings.IndexFunc(t.local(), unicode.IsUpper) == 0
	case t.local() == "RDF" || t.local() == "Description":
		return true
	case !strings.Contains(t.name, ":") && t.attribute("xmlns") == "", bytes.Contains(body, []byte("<"+prefix+"RDF")):
		return false
	case slices.ContainsFunc(t.attributes, func(a attribute) bool {
		return a.name == prefix+"about" || a.name == prefix+"ID" || a.name == prefix+"nodeID"
	}):
		return true
	case unqualified: // as on the roots of SVG, XSLT and OWL/XML
		return false
	default:
		return hint.Syntax == rdf.RDFXML && t.local() != "Ontology" || slices.ContainsFunc([]string{"resource=", "datatype=", "parseType="}, func(name string) bool {
			return bytes.Contains(window(body), []byte(" "+prefix+name))
		})
	}
}
