package rdfa

import (
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/lodestone/lodestone/rdf/html/internal/dom"
)

// An attribute is the value of one that an element may lack. It is zero only if absent.
type attribute struct {
	text string
	set  bool
}

type attributes struct {
	about, resourceValue, href, src     attribute
	rel, rev, property, typeof          attribute
	content, datetime, datatype, inlist attribute
	vocab                               attribute
}

func readAttributes(n *html.Node) (all attributes) {
	for _, a := range n.Attr {
		if field := all.field(a.Key); field != nil && !field.set && a.Namespace == "" {
			*field = attribute{a.Val, true}
		}
	}
	return all
}

func (a *attributes) field(name string) *attribute {
	switch name {
	case "about":
		return &a.about
	case "resource":
		return &a.resourceValue
	case "href":
		return &a.href
	case "src":
		return &a.src
	case "rel":
		return &a.rel
	case "rev":
		return &a.rev
	case "property":
		return &a.property
	case "typeof":
		return &a.typeof
	case "content":
		return &a.content
	case "datetime":
		return &a.datetime
	case "datatype":
		return &a.datatype
	case "inlist":
		return &a.inlist
	case "vocab":
		return &a.vocab
	default:
		return nil
	}
}

// withoutTerms keeps only the CURIEs and IRIs of a list, and is unset if there are none.
func (a attribute) withoutTerms() attribute {
	kept := slices.DeleteFunc(dom.Words(a.text), func(word string) bool { return !strings.Contains(word, ":") })
	return attribute{strings.Join(kept, " "), len(kept) > 0}
}
