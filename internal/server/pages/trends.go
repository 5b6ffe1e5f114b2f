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
	Window    string
	Windows   []string
	Freshness summary.Freshness
	// Findings are the latest, and Older counts the rest.
	Findings []trend.Finding
	Older    int64
	Series   []series
}

type series struct {
	trend.Series
	Name  term
	Chart *chart
}

func (s *Site) showTrends(w http.ResponseWriter, r *http.Request) error {
	const findingsShown = 30
	page := trendsPage{frame: s.frame("trends", "Trends"), Window: cmp.Or(r.FormValue("window"), "1h"), Windows: trendWindows}
	view, known := s.trends[page.Window]
	if !known {
		return api.Errorf(http.StatusBadRequest, "this page has windows of %v: the command trends takes any", trendWindows)
	}
	report, freshness := view.Get(r.Context())
	page.Live, page.Freshness = 3, freshness
	page.Older = int64(max(0, len(report.Findings)-findingsShown))
	page.Findings = slices.Clone(report.Findings[page.Older:])
	slices.Reverse(page.Findings)
	names := s.namer("")
	for _, one := range report.Series {
		name := term{Text: brief(one.Key)}
		if one.By != trend.Host {
			name = names.iri(one.Key)
		}
		page.Series = append(page.Series, series{one, name, seriesChart(report, one)})
	}
	return render(w, http.StatusOK, "trends", page)
}

// seriesChart draws a subject's changes in each window from its first, and marks those that have a finding.
func seriesChart(report *api.Trends, one trend.Series) *chart {
	const fewest = 24
	window := time.Duration(report.Window)
	from := report.To.Add(-fewest * window)
	if len(one.Points) > 0 && one.Points[0].Start.Before(from) {
		from = one.Points[0].Start
	}
	values := make([]float64, report.To.Sub(from)/window)
	for _, point := range one.Points {
		values[point.Start.Sub(from)/window] = float64(point.Added + point.Removed)
	}
	c := columnChart("Changes in each window", "changes", from, window, values)
	for _, finding := range report.Findings {
		if i := int(finding.Start.Sub(from) / window); finding.Subject == one.Subject && i >= 0 && i < len(values) {
			column := &c.Columns[i]
			column.Marked, column.Height = true, max(column.Height, 3) // a dip to nothing still shows
			column.Y = 100 - column.Height
		}
	}
	c.dropEmptyColumns()
	return c
}
