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

// MediaType returns the syntax's registered media type, or "" for an unknown syntax.
func (s Syntax) MediaType() string {
	switch s {
	case NTriples:
		return "application/n-triples"
	case NQuads:
		return "application/n-quads"
	case Turtle:
		return "text/turtle"
	case TriG:
		return "application/trig"
	case RDFXML:
		return "application/rdf+xml"
	case JSONLD:
		return "application/ld+json"
	case HTML:
		return "text/html"
	default:
		return ""
	}
}

// HoldsGraphs reports whether the syntax can say which graph a triple is in.
func (s Syntax) HoldsGraphs() bool { return s == NQuads || s == TriG || s == JSONLD }
