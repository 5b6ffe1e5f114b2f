package rdf

// A Syntax is a way of writing RDF down, by the name that users give it.
type Syntax string

// The syntaxes. HTML, with its JSON-LD scripts, Microdata and RDFa, is only read.
const (
	NTriples Syntax = "ntriples"
	NQuads   Syntax = "nquads"
	Turtle   Syntax = "turtle"
	TriG     Syntax = "trig"
	RDFXML   Syntax = "rdfxml"
	JSONLD   Syntax = "jsonld"
	HTML     Syntax = "html"
)

var mediaTypes = map[Syntax]string{
	NTriples: "application/n-triples",
	NQuads:   "application/n-quads",
	Turtle:   "text/turtle",
	TriG:     "application/trig",
	RDFXML:   "application/rdf+xml",
	JSONLD:   "application/ld+json",
	HTML:     "text/html",
}

// MediaType returns the syntax's registered media type, or "" for an unknown syntax.
func (s Syntax) MediaType() string { return mediaTypes[s] }

// HoldsGraphs reports whether the syntax can say which graph a triple is in.
func (s Syntax) HoldsGraphs() bool { return s == NQuads || s == TriG || s == JSONLD }
