package pages

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/search"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

type browsePage struct {
	frame
	Text    string
	Problem string // with the search
	Found   []match
	Pager   pager
	Classes []bar
	Recent  []rdfstore.StoredVersion
}

type match struct {
	Label, Name, Href string
	Classes           []string
	Snippet           []fulltext.Piece // unless it is the label
}

func (s *Site) browse(w http.ResponseWriter, r *http.Request) error {
	const size, ranked = 20, 12
	page := browsePage{frame: s.frame("browse", "Browse"), Text: strings.TrimSpace(r.FormValue("q"))}
	if isWeb(page.Text) || strings.HasPrefix(page.Text, "file:/") || strings.HasPrefix(page.Text, "urn:") {
		http.Redirect(w, r, link("/resource", "iri", page.Text), http.StatusSeeOther)
		return nil
	}
	if page.Text == "" {
		summary, freshness := s.views.Summary.Get(r.Context())
		if !freshness.Current {
			page.Live = 2
		}
		page.Classes, page.Recent = s.namer("").classRanking(summary, ranked), summary.Recent[:min(len(summary.Recent), ranked)]
		return render(w, http.StatusOK, "browse", page)
	}
	skip, names, snapshot := intParam(r, "skip"), s.namer(""), s.Archive.Store.Now()
	results, err := search.Find(r.Context(), s.Queries, snapshot, search.Request{Text: page.Text, Prefixes: true, Offset: skip, Limit: size + 1})
	if api.HasStatus(err, http.StatusBadRequest) {
		page.Problem = err.Error()
	} else if err != nil {
		return err
	}
	page.Pager = pagerFor(r, "skip", size, len(results.Resources) > size)
	for _, found := range results.Resources[:min(size, len(results.Resources))] {
		m := match{Label: truncate(results.Match(found).Label, 300), Name: truncate(nameOf(found.Subject), 300), Href: names.pageLink(found.Subject)}
		if text := string(found.Literal.Value()); found.Label != "" && found.Label != text {
			m.Snippet = results.Query.Snippet(text)
		}
		if m.Classes, err = names.classesOf(r.Context(), snapshot, found.Subject); err != nil {
			return err
		}
		page.Found = append(page.Found, m)
	}
	return render(w, http.StatusOK, "browse", page)
}

// classesOf names the first few classes of a resource.
func (n *namer) classesOf(ctx context.Context, snapshot *rdfstore.Snapshot, subject rdf.Term) (classes []string, err error) {
	const maxClasses, maxFacts = 3, 10
	seen := 0
	err = snapshot.Facts(ctx, rdf.Quad{Subject: subject, Predicate: rdf.IRI(rdf.NS + "type")}, func(f rdfstore.Fact) error {
		if name := n.term(f.Quad.Object).Text; f.Holds() && f.Quad.Object.Kind() == rdf.KindIRI && !slices.Contains(classes, name) {
			classes = append(classes, name)
		}
		seen++
		if seen == maxFacts || len(classes) == maxClasses {
			return errStop
		}
		return nil
	})
	return classes, ignoreStop(err)
}
