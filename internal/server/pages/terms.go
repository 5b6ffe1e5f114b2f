package pages

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/changes"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// maxText is how many bytes of a term or a line are shown.
const maxText = 2000

// errStop ends a visit that has all that a page shows.
var errStop = errors.New("enough")

func ignoreStop(err error) error {
	if errors.Is(err, errStop) {
		return nil
	}
	return err
}

// A term is an RDF term as a page shows it.
type term struct {
	Text string
	// Full is the whole name of a resource, or a datatype that is not shown. Href is a resource's page.
	Full, Href string
	// Note is a literal's language or other datatype.
	Note    string
	Literal bool
}

// implicitDatatypes lists the datatypes that are not shown beside a literal.
var implicitDatatypes = []string{rdf.XSD + "integer", rdf.XSD + "decimal", rdf.XSD + "double", rdf.XSD + "boolean"}

// misleading matches a string that, without quotes, would pass for a number, a boolean or nothing.
var misleading = regexp.MustCompile(`^(?:[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?|true|false|\s*)$`)

// A namer turns terms into what is shown of them.
type namer struct {
	prefixes summary.Prefixes
	labels   map[string]string // by the bytes of a term
	asOf     string            // handed on in links
}

func (s *Site) namer(asOf string) *namer {
	return &namer{prefixes: s.views.Summary.Latest().Prefixes, asOf: asOf}
}

func isWeb(iri string) bool {
	scheme, _, ok := strings.Cut(iri[:min(len(iri), len("https://"))], "://")
	return ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// truncate cuts a text that is longer than limit bytes, and says so.
func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "… (" + units.Bytes(int64(len(text)-limit)) + " more)"
}

// brief shortens a document's name: without its scheme, and a file without its folders.
func brief(name string) string {
	if isWeb(name) {
		_, name, _ = strings.Cut(name, "://")
		if strings.Count(name, "/") == 1 {
			name = strings.TrimSuffix(name, "/")
		}
	} else if parts := strings.Split(name, "/"); parts[0] == "file:" && len(parts) > 5 {
		name = "…/" + strings.Join(parts[len(parts)-2:], "/")
	}
	return truncate(name, 300)
}

func (n *namer) short(iri string) string {
	if name, ok := n.prefixes.Shorten(iri); ok {
		return name
	}
	return truncate(iri, maxText)
}

// shortName writes an IRI with a common prefix if it has one, and else briefly.
func shortName(iri string) string {
	if name, ok := summary.Prefixes(nil).Shorten(iri); ok {
		return name
	}
	return brief(iri)
}

// nameOf writes a resource as the page /resource takes it.
func nameOf(t rdf.Term) string {
	if t.Kind() == rdf.KindBlank {
		return "_:" + string(t.Value())
	}
	return string(t.Value())
}

func (n *namer) pageLink(t rdf.Term) string {
	return link("/resource", "iri", nameOf(t), "as-of", n.asOf)
}

func (n *namer) iri(iri string) term { return n.term(rdf.IRI(iri)) }

func (n *namer) term(t rdf.Term) term {
	switch {
	case len(t) == 0:
		return term{}
	case t.Kind() == rdf.KindTriple:
		return term{Text: truncate(t.String(), maxText)}
	case t.Kind() == rdf.KindLiteral:
		shown := term{Text: truncate(string(t.Value()), maxText), Literal: true}
		if language := t.Language(); len(language) > 0 {
			shown.Note = "@" + string(language)
		} else if datatype := string(t.Datatype()); slices.Contains(implicitDatatypes, datatype) {
			shown.Full = datatype
		} else if !t.IsString() {
			shown.Note = n.short(datatype)
		} else if misleading.MatchString(shown.Text) {
			shown.Text = `"` + shown.Text + `"`
		}
		return shown
	}
	name := nameOf(t)
	shown := term{Text: n.labels[string(t)], Full: truncate(name, maxText)}
	if shown.Text == "" {
		shown.Text = n.short(name)
	}
	shown.Href = n.pageLink(t)
	return shown
}

// exactTerm is term for a list of changes, in which no two literals may look the same.
func (n *namer) exactTerm(t rdf.Term) term {
	if t.Kind() != rdf.KindLiteral {
		return n.term(t)
	}
	prefixes := n.prefixes
	if prefixes == nil {
		prefixes = summary.Prefixes{} // which stands for the common ones
	}
	return term{Text: truncate(changes.Turtle(t, prefixes), maxText), Literal: true}
}

// A statement is a triple as a page shows it.
type statement struct {
	Subject, Predicate, Object term
	// NewSubject is set unless the statement before it has the same subject.
	NewSubject bool
}

func (n *namer) statement(q rdf.Quad) statement {
	return statement{n.term(q.Subject), n.term(q.Predicate), n.term(q.Object), true}
}

func (n *namer) appendStatement(list []statement, q rdf.Quad) []statement {
	next := n.statement(q)
	next.NewSubject = len(list) == 0 || list[len(list)-1].Subject != next.Subject
	return append(list, next)
}

// labelRank orders the statements that could name a thing, the best lowest. It is negative for any other.
func labelRank(predicate, object rdf.Term) int {
	rank := slices.IndexFunc(fulltext.LabelPredicates, predicate.Is)
	if rank < 0 || object.Kind() != rdf.KindLiteral || len(object.Value()) == 0 {
		return -1
	}
	if language, _, _ := strings.Cut(string(object.Language()), "-"); language != "" && language != "en" && language != fulltext.AnyLanguage {
		rank += len(fulltext.LabelPredicates)
	}
	return rank
}

// loadLabels looks up the labels of some resources. A page can do without them, so the search is bounded.
func (n *namer) loadLabels(ctx context.Context, snapshot *rdfstore.Snapshot, resources []rdf.Term) error {
	const maxBlanks, maxFacts, maxRows = 20, 50, "50000" // some resources have labels in hundreds of languages
	n.labels = make(map[string]string)
	ranks := make(map[string]int)
	consider := func(subject, predicate, object rdf.Term) {
		rank := labelRank(predicate, object)
		if best, known := ranks[string(subject)]; rank >= 0 && (!known || rank < best) {
			ranks[string(subject)], n.labels[string(subject)] = rank, truncate(string(object.Value()), 200)
		}
	}
	var iris, blanks []rdf.Term
	for _, t := range resources {
		if t.Kind() == rdf.KindIRI && summary.Quotable(string(t.Value())) && !slices.ContainsFunc(iris, t.Equal) {
			iris = append(iris, t)
		} else if t.Kind() == rdf.KindBlank && len(blanks) < maxBlanks {
			blanks = append(blanks, t)
		}
	}
	for _, blank := range blanks { // which a query cannot name
		seen := 0
		err := snapshot.Facts(ctx, rdf.Quad{Subject: blank}, func(f rdfstore.Fact) error {
			if f.Holds() {
				consider(blank, f.Quad.Predicate, f.Quad.Object)
			}
			seen++
			if seen == maxFacts {
				return errStop
			}
			return nil
		})
		if ignoreStop(err) != nil {
			return err
		}
	}
	if len(iris) == 0 {
		return nil
	}
	text := []byte("SELECT ?s ?p ?label { VALUES ?s { ")
	for _, iri := range iris {
		text = iri.AppendNTriples(text)
	}
	text = append(text, "} VALUES ?p { <"+strings.Join(fulltext.LabelPredicates, "> <")+"> } ?s ?p ?label } LIMIT "+maxRows...)
	return query.Select(ctx, snapshot, string(text), summary.QueryMemory, func(row []rdf.Term) bool {
		consider(row[0], row[1], row[2])
		return true
	})
}
