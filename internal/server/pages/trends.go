package pages

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
	"github.com/lodestone/lodestone/rdfstore"
)

var trendWindows = []string{"1m", "1h", "1d", "7d"}

// trendViews keeps the trends of each window, since counting them first reads the whole history.
func trendViews(config Config) map[string]*summary.View[api.Trends] {
	const maxAge = time.Minute // findings also appear as the watermark moves
	store, views := config.Archive.Store, make(map[string]*summary.View[api.Trends])
	for _, window := range trendWindows {
		length, _ := units.ParseDuration(window) // each of trendWindows parses
		views[window] = summary.NewView(store, func(ctx context.Context, _ *rdfstore.Snapshot) (*api.Trends, error) {
			report, err := config.Queries.Trends(ctx, api.TrendRequest{Window: length, Top: 3})
			return &report, err
		}, func(at rdfstore.Epoch, taken time.Time) bool {
			return at == store.Now().Epoch() && time.Since(taken) < maxAge
		})
	}
	return views
}

type trendsPage struct {
	frame
	Window      string
	Windows     []string
	Freshness   summary.Freshness
	From, Until time.Time
	// Findings have the latest first, and within a window the largest.
	Findings []trend.Finding
	Pager    pager
	Series   []series
}

type series struct {
	trend.Series
	Name  term
	Href  string
	Chart *chart
}

func (s *Site) showTrends(w http.ResponseWriter, r *http.Request) error {
	const findingsShown = 12
	page := trendsPage{frame: s.frame("trends", "Trends"), Window: cmp.Or(r.FormValue("window"), "1h"), Windows: trendWindows}
	view, known := s.trends[page.Window]
	if !known {
		return api.Errorf(http.StatusBadRequest, "this page has windows of %v: the command trends takes any", trendWindows)
	}
	report, freshness := view.Get(r.Context())
	page.Live, page.Freshness = 3, freshness
	page.From, page.Until = report.From, report.To
	findings := slices.Clone(report.Findings)
	slices.SortStableFunc(findings, func(a, b trend.Finding) int {
		return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(departure(b), departure(a)))
	})
	page.Findings, page.Pager = pageOf(r, findings, findingsShown)
	names := s.namer("")
	for _, one := range report.Series {
		href := subjectLink(one.Subject, time.Duration(report.Window), chartStart(report, one), report.To)
		page.Series = append(page.Series, series{one, names.subjectName(one.Subject), href, seriesChart(report, one)})
	}
	return render(w, http.StatusOK, "trends", page)
}

func departure(f trend.Finding) int64 { return max(f.Value-f.Expected, f.Expected-f.Value) }

func (n *namer) subjectName(subject trend.Subject) term {
	if subject.By == trend.Host {
		return term{Text: brief(subject.Key)}
	}
	return n.iri(subject.Key)
}

// chartStart returns the start of a subject's first window with changes, or an earlier one if that would make too few.
func chartStart(report *api.Trends, one trend.Series) time.Time {
	const fewest = 24
	from := report.To.Add(-fewest * time.Duration(report.Window))
	if len(one.Points) > 0 && one.Points[0].Start.Before(from) {
		return one.Points[0].Start
	}
	if from.Before(report.From) { // the report has no counts of those
		return report.From
	}
	return from
}

// seriesChart draws a subject's changes in each window.
func seriesChart(report *api.Trends, one trend.Series) *chart {
	from, window := chartStart(report, one), time.Duration(report.Window)
	values := make([]float64, report.To.Sub(from)/window)
	for _, point := range one.Points {
		values[point.Start.Sub(from)/window] = float64(point.Added + point.Removed)
	}
	c := columnChart("Changes in each window", "changes", from, window, values)
	c.markFindings(report, one.Subject, from)
	return c
}

// markFindings marks the windows that have a finding, in a chart with a column for each from a time on. It drops the empty ones.
func (c *chart) markFindings(report *api.Trends, subject trend.Subject, from time.Time) {
	for _, f := range report.Findings {
		if i := int(f.Start.Sub(from) / time.Duration(report.Window)); f.Subject == subject && i >= 0 && i < len(c.Columns) {
			c.Columns[i].mark()
			c.Columns[i].Href = findingLink(f)
		}
	}
	c.Columns = slices.DeleteFunc(c.Columns, func(one column) bool { return one.Height == 0 })
}
