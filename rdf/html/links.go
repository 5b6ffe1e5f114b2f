package html

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/html/internal/dom"
)

// A Link is a reference from a page to another document.
type Link struct {
	// URL is resolved against the page's base, and may have any scheme and a fragment.
	URL string
	// Element is "a", "area", "link", "frame", "iframe", or "meta" for a refresh.
	Element string
	// Rel holds the words of the rel attribute, in lower case, one space apart.
	// It is "refresh" for a meta refresh that does not wait.
	Rel string
	// Type is the media type that the page expects there, if it says.
	Type string
	// NoFollow is set by rel="nofollow", or for the whole page by a robots meta element.
	NoFollow bool
}

// HasRel reports whether Rel holds the given word.
func (l Link) HasRel(word string) bool { return slices.Contains(strings.Fields(l.Rel), word) }

func links(root *html.Node, base string, found func(Link)) {
	noFollow := forbidsFollowing(root)
	for n := range dom.Elements(root) {
		var target string
		switch n.DataAtom {
		case atom.A, atom.Area, atom.Link:
			target = dom.Attribute(n, "href")
		case atom.Frame, atom.Iframe:
			target = dom.Attribute(n, "src")
		case atom.Meta:
			target = refreshTarget(n)
		}
		target = dom.URL(target)
		if target == "" {
			continue
		}
		link := Link{
			URL:     rdf.Resolve(base, target),
			Element: n.Data,
			Rel:     strings.Join(strings.Fields(strings.ToLower(dom.Attribute(n, "rel"))), " "),
			Type:    mediaType(dom.Attribute(n, "type")),
		}
		if n.DataAtom == atom.Meta && isImmediate(dom.Attribute(n, "content")) {
			link.Rel = "refresh"
		}
		link.NoFollow = noFollow || link.HasRel("nofollow")
		found(link)
	}
}

func forbidsFollowing(root *html.Node) bool {
	for n := range dom.Elements(root) {
		if n.DataAtom != atom.Meta || !strings.EqualFold(dom.Attribute(n, "name"), "robots") {
			continue
		}
		for rule := range strings.SplitSeq(strings.ToLower(dom.Attribute(n, "content")), ",") {
			if words := strings.Fields(rule); slices.Contains(words, "nofollow") || slices.Equal(words, []string{"none"}) {
				return true
			}
		}
	}
	return false
}

// refreshTarget returns the URL of <meta http-equiv="refresh" content="0; url=...">.
func refreshTarget(n *html.Node) string {
	if !strings.EqualFold(dom.Attribute(n, "http-equiv"), "refresh") {
		return ""
	}
	target := strings.TrimLeft(dom.Attribute(n, "content"), "0123456789.;,"+dom.Space)
	if key, value, ok := strings.Cut(target, "="); ok && strings.EqualFold(strings.TrimSpace(key), "url") {
		target = value
	}
	return strings.Trim(target, `"'`+dom.Space)
}

// isImmediate reports whether a refresh waits for less than a second, which browsers take as no time.
func isImmediate(content string) bool {
	rest := strings.TrimLeft(strings.TrimLeft(content, dom.Space), "0")
	return rest == "" || rest[0] < '1' || rest[0] > '9'
}

// mediaType returns a type attribute without its parameters, in lower case.
func mediaType(value string) string {
	value, _, _ = strings.Cut(value, ";")
	return strings.ToLower(strings.Trim(value, dom.Space))
}

// baseOf applies the page's first base element to its address.
func baseOf(root *html.Node, address string) string {
	for n := range dom.Elements(root) {
		if n.DataAtom != atom.Base {
			continue
		}
		if href, ok := dom.Lookup(n, "href"); ok {
			return rdf.Resolve(address, dom.URL(href))
		}
	}
	return address
}
