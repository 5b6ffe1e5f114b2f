package pages

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/search"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

type browsePage struct {
	frame
	Scope       scope
	Text, Class string
	// ClassChoices have the IRI of each class as their Full name.
	ClassChoices []term
	Problem      string // with the search
	Found        []match
	Pager        pager
	Classes      []bar
	Recent       []rdfstore.StoredVersion
}

type match struct {
	Label, Name, Href string
	// Classes link to the same search within each.
	Classes []term
	// Snippet is the text that matched, unless that is the label, and Predicate says what that text is.
	Snippet   []fulltext.Piece
	Predicate string
}

func (s *Site) browse(w http.ResponseWriter, r *http.Request) (err error) {
	const ranked = 12
	page := &browsePage{frame: s.frame("browse", "Browse"), Text: formField(r, "q"), Class: formField(r, "class")}
	if page.Scope, err = s.scope(r); err != nil {
		return err
	}
	totals, freshness := s.views.Summary.Get(r.Context())
	names := s.namer(page.Scope.AsOf)
	page.ClassChoices = names.classChoices(totals, page.Class)
	if members := names.membersQuery(page.Class); page.Text == "" && members != "" {
		return redirect(w, r, link("/query", "query", members, "as-of", page.Scope.AsOf, "source", page.Scope.Source))
	}
	if page.Text == "" {
		if !freshness.Current {
			page.Live = 2
		}
		page.Classes, page.Recent = names.classRanking(totals, ranked), totals.Recent[:min(len(totals.Recent), ranked)]
		return render(w, http.StatusOK, "browse", page)
	}
	snapshot, r, err := s.snapshot(r)
	if err == nil {
		var iri string
		if iri, err = names.resourceNamed(r.Context(), snapshot, page.Text); iri != "" {
			return redirect(w, r, link("/resource", "iri", iri, "as-of", page.Scope.AsOf))
		}
	}
	if err == nil {
		err = s.search(r, snapshot, page)
	}
	if api.HasStatus(err, http.StatusBadRequest) {
		page.Problem = err.Error()
	} else if err != nil {
		return err
	}
	return render(w, http.StatusOK, "browse", page)
}

// classChoices lists the commonest classes by name, and the chosen one.
func (n *namer) classChoices(totals *summary.Summary, chosen string) (choices []term) {
	const offered = 200
	for _, class := range totals.Classes[:min(offered, len(totals.Classes))] {
		choices = append(choices, term{Text: truncate(n.short(class.Name), 80), Full: class.Name})
	}
	if chosen != "" && !slices.ContainsFunc(choices, func(t term) bool { return t.Full == chosen }) {
		choices = append(choices, term{Text: truncate(n.short(chosen), 80), Full: chosen})
	}
	slices.SortFunc(choices, func(a, b term) int { return strings.Compare(a.Text, b.Text) })
	return choices
}

var (
	iriLike     = regexp.MustCompile(`^(?:[A-Za-z][\w+.-]*|_):\S+$`)
	plainlyIRIs = regexp.MustCompile(`^(?i:urn|doi|file|mailto|tag|info|ark|did):|^[^:]*://`)
)

// resourceNamed returns the resource that a search names, or "" if the search is one for words.
func (n *namer) resourceNamed(ctx context.Context, snapshot *rdfstore.Snapshot, text string) (string, error) {
	if len(text) > 2 && text[0] == '<' && text[len(text)-1] == '>' {
		text = text[1 : len(text)-1]
	}
	if !iriLike.MatchString(text) && !isWeb(text) {
		return "", nil
	}
	for _, name := range []string{text, n.prefixes.Expand(text)} {
		resource := resourceOf(name)
		for _, pattern := range []rdf.Quad{{Subject: resource}, {Object: resource}, {Predicate: resource}} {
			if err := snapshot.Facts(ctx, pattern, func(rdfstore.Fact) error { return errStop }); err != nil {
				if err = ignoreStop(err); err != nil {
					return "", err
				}
				return name, nil
			}
		}
	}
	if plainlyIRIs.MatchString(text) {
		return text, nil
	}
	return "", nil
}

func (s *Site) search(r *http.Request, snapshot *rdfstore.Snapshot, page *browsePage) error {
	const size = 20
	request := search.Request{Text: page.Text, Prefixes: true, Offset: intParam(r, "skip"), Limit: size + 1}
	if page.Class != "" {
		request.Classes = []string{"<" + s.namer("").prefixes.Expand(page.Class) + ">"}
	}
	results, err := search.Find(r.Context(), s.Queries, snapshot, request)
	if err != nil {
		return err
	}
	names := s.namer(formField(r, "as-of"))
	page.Pager = pagerFor(r, "skip", size, len(results.Resources) > size)
	for _, found := range results.Resources[:min(size, len(results.Resources))] {
		m := match{Label: truncate(found.Label, 300), Name: truncate(nameOf(found.Subject), 300), Href: names.pageLink(found.Subject)}
		if text := string(found.Literal.Value()); found.Label != text {
			m.Snippet, m.Predicate = results.Query.Snippet(text), names.term(found.Predicate).Text
		}
		classes, err := classesOf(r.Context(), snapshot, found.Subject)
		if err != nil {
			return err
		}
		for _, class := range classes {
			m.Classes = append(m.Classes, term{Text: names.short(class), Href: withParams(r, "class", class, "skip", "").URL.RequestURI()})
		}
		page.Found = append(page.Found, m)
	}
	return nil
}

// classesOf returns the first few classes of a resource.
func classesOf(ctx context.Context, snapshot *rdfstore.Snapshot, subject rdf.Term) (classes []string, err error) {
	const maxClasses, maxFacts = 3, 10
	seen := 0
	err = snapshot.Facts(ctx, rdf.Quad{Subject: subject, Predicate: rdf.IRI(rdf.NS + "type")}, func(f rdfstore.Fact) error {
		if iri := string(f.Quad.Object.Value()); f.Holds() && f.Quad.Object.Kind() == rdf.KindIRI && !slices.Contains(classes, iri) {
			classes = append(classes, iri)
		}
		seen++
		if seen == maxFacts || len(classes) == maxClasses {
			return errStop
		}
		return nil
	})
	return classes, ignoreStop(err)
}
