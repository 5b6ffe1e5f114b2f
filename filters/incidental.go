package filters

import (
	"bytes"

	"github.com/lodestone/lodestone/rdf"
)

// incidentalNamespaces are given without their scheme or "www.".
var incidentalNamespaces = []string{
	"ogp.me/", "opengraphprotocol.org/", "opengraph.org/", "facebook.com/", "developers.facebook.com/", "graph.facebook.com/",
	"api.w.org/", "w3.org/1999/xhtml/vocab#", "w3.org/ns/rdfa#",
}

// IsIncidental reports whether a predicate is one that site software puts on every
// page, whatever the page holds: Open Graph, XHTML's link types, and names such as
// twitter:card, whose prefix is not declared.
func IsIncidental(predicate rdf.Term) bool {
	scheme, rest, _ := bytes.Cut(predicate.Value(), []byte(":"))
	rest, hasHost := bytes.CutPrefix(rest, []byte("//"))
	if !hasHost {
		return string(scheme) != "urn" && string(scheme) != "tag"
	}
	rest = bytes.TrimPrefix(rest, []byte("www."))
	for _, namespace := range incidentalNamespaces {
		if bytes.HasPrefix(rest, []byte(namespace)) {
			return true
		}
	}
	return false
}
