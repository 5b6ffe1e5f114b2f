package pages

import (
	"cmp"
	"context"
	"net/http"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/internal/service/summary"
)

type homePage struct {
	frame
	Summary                    *summary.Summary
	Freshness                  summary.Freshness
	Growth                     *chart
	Hosts, Classes, Predicates []bar
	Jobs                       []crawl.Status
	// Ailing counts the sources that need someone.
	Ailing int64
	Form   crawlForm
}

func (s *Site) home(w http.ResponseWriter, r *http.Request) (err error) {
	const ranked, jobsShown = 8, 3
	page := homePage{frame: s.liveFrame("home", "Overview"), Form: s.blankForm()}
	page.Summary, page.Freshness = s.views.Summary.Get(r.Context())
	if page.Jobs, _, err = s.latestJobs(r.Context(), 0, jobsShown); err != nil {
		return err
	}
	if page.Ailing, err = s.ailingSources(r.Context()); err != nil {
		return err
	}
	names := s.namer("")
	page.Growth = growthChart(page.Summary.Growth)
	page.Hosts = ranking(page.Summary.Hosts, ranked, func(host string) (term, string) {
		return term{Text: cmp.Or(host, "files and other sources")}, ""
	})
	page.Classes = names.classRanking(page.Summary, ranked)
	page.Predicates = ranking(page.Summary.Predicates, ranked, func(iri string) (term, string) {
		return names.iri(iri), queryLink(names.usesQuery(iri))
	})
	return render(w, http.StatusOK, "home", page)
}

func (n *namer) classRanking(summary *summary.Summary, size int) []bar {
	return ranking(summary.Classes, size, func(iri string) (term, string) { return n.iri(iri), queryLink(n.membersQuery(iri)) })
}

func (s *Site) ailingSources(ctx context.Context) (n int64, err error) {
	all, err := s.Sources.List(ctx)
	for _, source := range all {
		if source.Health == sources.Held || source.Health == sources.Down {
			n++
		}
	}
	return n, err
}
