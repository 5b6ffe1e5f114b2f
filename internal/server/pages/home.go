package pages

import (
	"cmp"
	"net/http"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/summary"
)

type homePage struct {
	frame
	Summary                    *summary.Summary
	Freshness                  summary.Freshness
	Growth                     *chart
	Hosts, Classes, Predicates []bar
	Jobs                       []crawl.Status
	Form                       crawlForm
}

func (s *Site) home(w http.ResponseWriter, r *http.Request) (err error) {
	const ranked, jobsShown = 8, 3
	page := homePage{frame: s.frame("home", "Overview"), Form: s.blankForm()}
	page.Summary, page.Freshness = s.views.Summary.Get(r.Context())
	if page.Jobs, _, err = s.latestJobs(r.Context(), 0, jobsShown); err != nil {
		return err
	}
	if !page.Freshness.Current || anyRunning(page.Jobs) {
		page.Live = 2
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
