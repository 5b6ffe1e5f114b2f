package pages

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/internal/service/summary"
)

type sourcesPage struct {
	frame
	Text    string
	Health  sources.Health
	Total   int64
	Healths []summary.Count
	Sources []sourceRow
	Pager   pager
}

type sourceRow struct {
	sources.Status
	// Trend has its documents after each of its last runs, and Gain is how many the last one added.
	Trend *chart
	Gain  int64
}

// urgency orders sources by their health, those that need someone first.
var urgency = []sources.Health{sources.Held, sources.Down, sources.Degraded, sources.OK, sources.NeverRun, sources.Paused, sources.Retired}

func (s *Site) sourceList(w http.ResponseWriter, r *http.Request) error {
	const size, trendRuns = 40, 12
	page := sourcesPage{frame: s.liveFrame("sources", "Sources"), Text: formField(r, "q"), Health: sources.Health(formField(r, "health"))}
	all, err := s.Sources.List(r.Context())
	if err != nil {
		return err
	}
	page.Total = int64(len(all))
	slices.SortStableFunc(all, func(a, b sources.Status) int {
		return slices.Index(urgency, a.Health) - slices.Index(urgency, b.Health)
	})
	for _, source := range all {
		if n := len(page.Healths); n == 0 || page.Healths[n-1].Name != string(source.Health) {
			page.Healths = append(page.Healths, summary.Count{Name: string(source.Health)})
		}
		page.Healths[len(page.Healths)-1].N++
	}
	all = slices.DeleteFunc(all, func(source sources.Status) bool {
		return cmp.Or(page.Health, source.Health) != source.Health || !strings.Contains(strings.ToLower(source.Name), strings.ToLower(page.Text))
	})
	all, page.Pager = pageOf(r, all, size)
	for _, source := range all {
		runs, err := s.Sources.Runs(r.Context(), source.Name, trendRuns)
		if err != nil {
			return err
		}
		row := sourceRow{Status: source, Trend: runChart("Documents after each run", "documents", runs, trendRuns, documentsOf)}
		if len(runs) > 1 {
			row.Gain = runs[0].Documents - runs[1].Documents
		}
		page.Sources = append(page.Sources, row)
	}
	return render(w, http.StatusOK, "sources", page)
}

func documentsOf(run sources.Run) int64 { return run.Documents }

func invalidOf(run sources.Run) int64 {
	if run.Validation == nil {
		return 0
	}
	return run.Validation.Invalid
}

// runChart draws a figure for each of some runs, which come latest first, in so many places. It marks the runs that were held or down.
func runChart(label, unit string, runs []sources.Run, places int, figure func(sources.Run) int64) *chart {
	if len(runs) == 0 {
		return nil
	}
	places = max(places, len(runs))
	values, times := make([]float64, places), make([]time.Time, places)
	for i, run := range runs {
		values[len(runs)-1-i], times[len(runs)-1-i] = float64(figure(run)), run.Ended
	}
	c := newChart(label, times[0], runs[0].Ended, slices.Max(values))
	c.addColumns(unit, values, times)
	c.Columns = c.Columns[:len(runs)]
	for i, run := range runs {
		if run.Health == sources.Held || run.Health == sources.Down {
			c.Columns[len(runs)-1-i].mark()
		}
	}
	return c
}

type sourcePage struct {
	frame
	// Report lacks its problems and findings while a run is under way. Unfinished says why else it does.
	Report           sources.Report
	Unfinished       string
	Causes           []bar
	Cause            string
	Problems         []sources.Problem
	Pager            pager
	Documents        *chart
	InvalidDocuments *chart
	Findings         findings
}

func (s *Site) source(w http.ResponseWriter, r *http.Request) (err error) {
	const problemsShown, fewestPlaces = 25, 4
	name := r.PathValue("name")
	page := &sourcePage{frame: s.frame("sources", "Source "+name), Cause: formField(r, "cause")}
	if page.Report, err = s.Sources.Outline(r.Context(), name); err != nil {
		return err
	}
	if report := &page.Report; report.Running != 0 || report.Health == sources.NeverRun && !report.NextRun.IsZero() {
		page.Live = 1
	} else if err := s.Queries.Limit(r.Context(), query.Limits{}, func(ctx context.Context) error { return s.Sources.Complete(ctx, report) }); err != nil {
		page.Unfinished = err.Error()
	}
	if page.Findings, err = s.namer("").findings(r.Context(), s.Archive.Store.Now(), page.Report.Constraints); err != nil {
		return err
	}
	page.Documents = runChart("Documents after each run", "documents", page.Report.Runs, fewestPlaces, documentsOf)
	if slices.ContainsFunc(page.Report.Runs, func(run sources.Run) bool { return invalidOf(run) > 0 }) {
		page.InvalidDocuments = runChart("Invalid documents after each run", "invalid", page.Report.Runs, fewestPlaces, invalidOf)
	}
	page.Causes = causeRanking(name, page.Report.Figures)
	problems := slices.DeleteFunc(page.Report.Problems, func(p sources.Problem) bool { return cmp.Or(page.Cause, p.Cause) != p.Cause })
	page.Problems, page.Pager = pageOf(r, problems, problemsShown)
	return render(w, http.StatusOK, "source", page)
}

// causeRanking lists what went wrong in a run, the commonest first. Each cause leads to its URLs.
func causeRanking(source string, run sources.Figures) []bar {
	var counts []summary.Count
	for _, cause := range slices.Sorted(maps.Keys(run.Causes)) {
		counts = append(counts, summary.Count{Name: cause, N: run.Causes[cause]})
	}
	if run.Rejected > 0 {
		counts = append(counts, summary.Count{Name: sources.RejectedStatement, N: run.Rejected})
	}
	slices.SortStableFunc(counts, func(a, b summary.Count) int { return cmp.Compare(b.N, a.N) })
	return ranking(counts, len(counts), func(cause string) (term, string) {
		href := link(sourcePath(source), "cause", cause) + "#problems"
		return term{Text: cause, Href: href}, href
	})
}

func (s *Site) steerSource(w http.ResponseWriter, r *http.Request) (err error) {
	ctx, name := r.Context(), r.PathValue("name")
	switch action := r.PostFormValue("do"); action {
	case "run":
		_, err = s.Sources.Start(ctx, name)
	case "pause", "resume":
		_, err = s.Sources.SetPaused(ctx, name, action == "pause")
	case "accept":
		_, err = s.Sources.Accept(ctx, name)
	case "retire":
		_, err = s.Sources.Retire(ctx, name)
	default:
		err = api.Errorf(http.StatusBadRequest, "a source can be told to run, pause, resume, accept or retire, not to %q", action)
	}
	if err != nil {
		return err
	}
	return redirect(w, r, sourcePath(name))
}
