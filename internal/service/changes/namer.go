package changes

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
)

// A namer writes terms as Turtle: with prefixes if it has them, and so that no difference is invisible.
type namer struct{ prefixes summary.Prefixes }

// Turtle writes a term as a comparison does.
func Turtle(t rdf.Term, prefixes summary.Prefixes) string { return (&namer{prefixes}).term(t) }

func (n *namer) term(t rdf.Term) string {
	if n.prefixes != nil && t.Kind() == rdf.KindIRI {
		if name, ok := n.prefixes.Shorten(string(t.Value())); ok {
			return name
		}
	}
	if t.Kind() == rdf.KindLiteral && !t.IsString() {
		return visible(rdf.String(string(t.Value())).String()) + "^^" + n.term(rdf.IRI(string(t.Datatype())))
	}
	return visible(t.String())
}

// name writes a subject, predicate or class. Without prefixes, an IRI is written as it is.
func (n *namer) name(t rdf.Term) string {
	if n.prefixes == nil {
		return api.TermText(t)
	}
	return n.term(t)
}

func (n *namer) predicate(iri string) string {
	if iri == rdfType {
		return "a"
	}
	return n.term(rdf.IRI(iri))
}

// visible escapes the characters that print as nothing or as a space, such as a no-break space.
func visible(text string) string {
	var b strings.Builder
	for _, c := range text {
		switch {
		case unicode.IsPrint(c):
			b.WriteRune(c)
		case c > 0xFFFF:
			fmt.Fprintf(&b, `\U%08X`, c)
		default:
			fmt.Fprintf(&b, `\u%04X`, c)
		}
	}
	return b.String()
}
