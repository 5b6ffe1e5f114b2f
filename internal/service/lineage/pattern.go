package lineage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Pattern picks quads.
type Pattern struct {
	terms [4]rdf.Term
	// same holds the pairs of places that share a variable.
	same [][2]int
}

// ParsePattern reads a subject, a predicate, an object and a graph. Each is a
// term as in Turtle, an IRI without its brackets, a variable, or empty.
func ParsePattern(places [4]string) (p Pattern, err error) {
	for i, text := range places {
		if !strings.HasPrefix(text, "?") && text != "" {
			if p.terms[i], err = parseTerm(strings.TrimSpace(text)); err != nil {
				return p, err
			}
		} else if first := slices.Index(places[:], text); len(text) > 1 && first < i {
			p.same = append(p.same, [2]int{first, i})
		}
	}
	return p, nil
}

func parseTerm(text string) (rdf.Term, error) {
	name, rest, _ := strings.Cut(text, ":")
	var document strings.Builder
	for _, prefix := range rdf.CommonPrefixes() {
		if prefix.Name == name && !strings.HasPrefix(rest, "//") {
			return rdf.IRI(prefix.Namespace + rest), nil
		}
		fmt.Fprintf(&document, "PREFIX %s: <%s>\n", prefix.Name, prefix.Namespace)
	}
	switch {
	case text == "a":
		return rdf.IRI(rdf.NS + "type"), nil
	case name == "_" && rest != "":
		return rdf.Blank(rest), nil
	case rdf.IsAbsolute(text) && !strings.Contains(text, " "):
		return rdf.IRI(text), nil
	}
	var terms []rdf.Term
	fmt.Fprintf(&document, "<urn:s> <urn:p> %s\n.", text)
	err := rdfio.Read(rdf.Turtle, strings.NewReader(document.String()), rdf.ReadOptions{Strict: true}, func(q rdf.Quad) error {
		terms = append(terms, q.Object.Clone())
		return nil
	})
	if err != nil || len(terms) != 1 {
		return nil, fmt.Errorf(`%q is not a term: write an IRI, a name such as rdfs:label, "text" in its quotes, a number, or ? for any`, text)
	}
	return terms[0], nil
}

// Facts visits each quad that has matched a pattern, once for each document that stated it.
func (t *Tracer) Facts(ctx context.Context, p Pattern, visit func(api.Fact) error) error {
	pattern := rdf.Quad{Subject: p.terms[0], Predicate: p.terms[1], Object: p.terms[2], Graph: p.terms[3]}
	return t.snapshot.Facts(ctx, pattern, func(f rdfstore.Fact) error {
		terms := [4]rdf.Term{f.Quad.Subject, f.Quad.Predicate, f.Quad.Object, f.Quad.Graph}
		if slices.ContainsFunc(p.same, func(pair [2]int) bool { return !terms[pair[0]].Equal(terms[pair[1]]) }) {
			return nil
		}
		fact := api.Fact{Quad: f.Quad.String(), Document: f.Document, Holds: f.Holds(), LastSeen: f.Latest.Time}
		for _, interval := range f.Intervals {
			fact.Intervals = append(fact.Intervals, api.Interval(interval))
		}
		return visit(fact)
	})
}
