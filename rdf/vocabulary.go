package rdf

import (
	"fmt"
	"regexp"
	"strings"
)

// The namespaces that the data model itself uses.
const (
	NS  = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
	XSD = "http://www.w3.org/2001/XMLSchema#"
)

const xsdString = XSD + "string"

var (
	stringType        = []byte(xsdString)
	langStringType    = []byte(NS + "langString")
	dirLangStringType = []byte(NS + "dirLangString")
)

// A Prefix is a short name for a namespace.
type Prefix struct{ Name, Namespace string }

var prefixName = regexp.MustCompile(`^(?:[A-Za-z](?:[\w.-]*[\w-])?)?$`)

// Validate returns an error unless the prefix can be declared in Turtle and SPARQL.
func (p Prefix) Validate() error {
	switch {
	case !prefixName.MatchString(p.Name):
		return fmt.Errorf("a prefix is a word such as ex, not %q", p.Name)
	case !IsAbsolute(p.Namespace) || strings.ContainsFunc(p.Namespace, func(r rune) bool { return r <= ' ' || strings.ContainsRune("<>\"{}|^`\\", r) }):
		return fmt.Errorf("the prefix %s: needs an absolute IRI, not %q", p.Name, p.Namespace)
	default:
		return nil
	}
}

// CommonPrefixes returns the prefixes that queries may use without declaring
// them, and that writers abbreviate with.
func CommonPrefixes() []Prefix {
	return []Prefix{
		{"rdf", NS},
		{"rdfs", "http://www.w3.org/2000/01/rdf-schema#"},
		{"owl", "http://www.w3.org/2002/07/owl#"},
		{"xsd", XSD},
		{"skos", "http://www.w3.org/2004/02/skos/core#"},
		{"dcterms", "http://purl.org/dc/terms/"},
		{"foaf", "http://xmlns.com/foaf/0.1/"},
		{"schema", "http://schema.org/"},
		{"dcat", "http://www.w3.org/ns/dcat#"},
		{"prov", "http://www.w3.org/ns/prov#"},
	}
}
