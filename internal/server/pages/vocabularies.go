package pages

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
)

type vocabulariesPage struct {
	frame
	Text         string
	Freshness    summary.Freshness
	Total        int64
	Vocabularies []vocabularyRow
	Pager        pager
}

type vocabularyRow struct {
	summary.Vocabulary
	// Name is the IRI whose history it has: the one that was asked for, if that redirects to the document.
	Name    string
	Title   string
	Release string
	Checked api.Sighting
	Changed time.Time
	// Diff links to its last change, unless it has had only one version.
	Diff string
}

func (s *Site) vocabularies(w http.ResponseWriter, r *http.Request) error {
	const size = 25
	page := &vocabulariesPage{frame: s.frame("browse", "Vocabularies"), Text: formField(r, "q")}
	known, freshness := s.views.Vocabularies.Get(r.Context())
	page.Freshness, page.Total = freshness, int64(len(*known))
	if !freshness.Current {
		page.Live = 2
	}
	matching := slices.DeleteFunc(slices.Clone(*known), func(v summary.Vocabulary) bool {
		return !strings.Contains(strings.ToLower(v.IRI+" "+v.Document), strings.ToLower(page.Text))
	})
	matching, page.Pager = pageOf(r, matching, size)
	err := s.Queries.Limit(r.Context(), query.Limits{}, func(ctx context.Context) error {
		now, names := s.Archive.Store.Now(), s.namer("")
		var iris []rdf.Term
		for _, v := range matching {
			iris = append(iris, rdf.IRI(v.IRI))
		}
		err := names.loadLabels(ctx, now, iris)
		for i := 0; err == nil && i < len(matching); i++ {
			row := vocabularyRow{Vocabulary: matching[i], Title: cmp.Or(names.labels[string(iris[i])], brief(matching[i].IRI), brief(matching[i].Document))}
			err = row.trace(ctx, lineage.New(s.Archive, now))
			page.Vocabularies = append(page.Vocabularies, row)
		}
		return err
	})
	if err != nil {
		return err
	}
	return render(w, http.StatusOK, "vocabularies", page)
}

// trace finds when a vocabulary was last checked, and when it last changed, through the redirects that lead to it.
func (v *vocabularyRow) trace(ctx context.Context, tracer *lineage.Tracer) error {
	account, err := tracer.Explain(ctx, v.Document)
	if err != nil {
		return err
	}
	v.Name = v.Document
	for i := len(account.Links) - 1; i > 0 && account.Links[i].Link == frontierdb.ByRedirect.String(); i-- {
		v.Name = account.Links[i-1].URL
	}
	name, err := tracer.Name(ctx, v.Name)
	if err == nil && name.At(time.Time{}).Document != v.Document { // it has moved on to another
		v.Name = v.Document
		name, err = tracer.Name(ctx, v.Name)
	}
	if err != nil {
		return catalog.IgnoreNotFound(err)
	}
	if changes := summary.Changes(name.Versions); len(changes) > 0 {
		v.Changed = changes[len(changes)-1].Time
		if len(changes) > 1 {
			v.Diff = diffLink(v.Name, stamp(changes[len(changes)-2].Time), v.Changed)
		}
	}
	if v.Checked, err = tracer.LastCheck(ctx, name); err != nil {
		return err
	}
	v.Release, err = tracer.Release(ctx, name.At(time.Time{}))
	return err
}
