package pages

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

type browsePage struct {
	frame
	Text      string
	Labels    *summary.Labels
	Freshness summary.Freshness
	Found     []match
	More      bool
	Pager     pager
	Classes   []bar
	Recent    []rdfstore.StoredVersion
}

type match struct {
	Label, Name, Href string
	Classes           []string
}

func (s *Site) browse(w http.ResponseWriter, r *http.Request) error {
	const size, ranked = 20, 12
	page := browsePage{frame: s.frame("browse", "Browse"), Text: strings.TrimSpace(r.FormValue("q"))}
	if isWeb(page.Text) || strings.HasPrefix(page.Text, "file:/") || strings.HasPrefix(page.Text, "urn:") {
		http.Redirect(w, r, link("/resource", "iri", page.Text), http.StatusSeeOther)
		return nil
	}
	page.Labels, page.Freshness = s.views.Labels.Get(r.Context())
	if !page.Freshness.Current {
		page.Live = 2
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
	found, more := page.Labels.Search(truncate(page.Text, 500), skip+size)
	page.Pager = pagerFor(r, "skip", size, more && len(found) == skip+size)
	page.More = more && page.Pager.Next == ""
	for _, label := range found[min(skip, len(found)):] {
		classes, err := names.classesOf(r.Context(), snapshot, label.Subject())
		if err != nil {
			return err
		}
		page.Found = append(page.Found, match{label.Text, truncate(nameOf(label.Subject()), 300), names.pageLink(label.Subject()), classes})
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
