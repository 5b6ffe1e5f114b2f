package lenient

import (
	"regexp"
	"strings"
)

// RepairSchema names the repair of a misspelt schema.org namespace.
const RepairSchema = "schema-namespace"

var schemaSpelling = regexp.MustCompile(`^\s*(?i:(https?)?:?/*(?:www\.)?schema\.org)(?:/+|/?#|\s*$)(\w*)\s*$`)

// RespellSchema mends schema.org's namespace, or a name in it, that is written with no
// slash, no scheme or "www.". It reports false for any other text, and for one that is right.
func RespellSchema(iri string) (string, bool) {
	if len(iri) > 100 || !strings.Contains(iri, "chema.") {
		return iri, false
	}
	for _, right := range [...]string{"http://schema.org/", "https://schema.org/"} {
		if name, ok := strings.CutPrefix(iri, right); ok && !strings.ContainsAny(name, "/#") {
			return iri, false
		}
	}
	match := schemaSpelling.FindStringSubmatch(iri)
	switch {
	case match == nil:
		return iri, false
	case strings.EqualFold(match[1], "https"):
		return "https://schema.org/" + match[2], true
	default:
		return "http://schema.org/" + match[2], true
	}
}
