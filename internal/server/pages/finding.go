package pages

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
)

// A findingPage is about one host, class or predicate in one stretch of time, which is a window if it has a Finding.
type findingPage struct {
	frame
	Subject     trend.Subject
	Name        term
	From, Until time.Time
	Finding     *trend.Finding
	// Findings are all of the subject's that the charts show.
	Findings      []trend.Finding
	Changes, Size *chart
	// Causes are the documents that changed. For a lull, they are those that did in the windows before it, Since then.
	Causes []cause
	Total  int64
	Since  time.Time
	Pager  pager
}

type cause struct {
	trend.Cause
	Href string
}

func findingLink(f trend.Finding) string {
	return subjectLink(f.Subject, f.End.Sub(f.Start), f.Start, f.End)
}

func subjectLink(subject trend.Subject, window time.Duration, from, until time.Time) string {
	return link("/trends/subject", "by", string(subject.By), "key", subject.Key, "window", window.String(), "from", stamp(from), "to", stamp(until))
}

func (s *Site) finding(w http.ResponseWriter, r *http.Request) error {
	const windowsBefore, windowsAfter, maxWindows = 48, 12, 1000
	page := &findingPage{frame: s.frame("trends", "")}
	by, byErr := trend.ParseDimension(r.FormValue("by"))
	window, windowErr := units.ParseDuration(r.FormValue("window"))
	from, fromErr := units.ParseTime(r.FormValue("from"), time.Now())
	until, untilErr := units.ParseTime(r.FormValue("to"), time.Now())
	page.Subject, page.From, page.Until, page.Since = trend.Subject{By: by, Key: r.FormValue("key")}, from, until, from
	if byErr != nil || windowErr != nil || fromErr != nil || untilErr != nil || by == "" || page.Subject.Key == "" ||
		window < time.Millisecond || window > 366*24*time.Hour || !until.After(from) || until.Sub(from)/window > maxWindows {
		return api.Errorf(http.StatusBadRequest, "this page takes by, key, window, from and to, as the links of the page Trends give them")
	}
	page.Name = s.namer("").subjectName(page.Subject)
	page.Title = page.Name.Text
	shown := trend.Selection{Subject: page.Subject, From: from, To: until}
	if until.Sub(from) == window {
		shown.From, shown.To = from.Add(-windowsBefore*window), until.Add(min(windowsAfter*window, max(0, time.Since(until))))
	}
	report, err := s.Queries.Trends(r.Context(), api.TrendRequest{Selection: shown, Window: window, Top: 1})
	if err != nil {
		return err
	}
	page.Findings = report.Findings
	if i := slices.IndexFunc(report.Findings, func(f trend.Finding) bool { return f.Start.Equal(from) && f.End.Equal(until) }); i >= 0 {
		page.Finding = &report.Findings[i]
		if page.Finding.Name() == string(trend.Dip) {
			page.Since = shown.From
		}
	}
	if len(report.Series) > 0 {
		page.Changes, page.Size = seriesChart(&report, report.Series[0]), sizeChart(&report, report.Series[0])
	}
	if err := s.Queries.Limit(r.Context(), query.Limits{}, func(ctx context.Context) error { return s.listCauses(r.WithContext(ctx), page) }); err != nil {
		return err
	}
	return render(w, http.StatusOK, "finding", page)
}

func (s *Site) listCauses(r *http.Request, page *findingPage) error {
	const size = 25
	all, err := trend.Causes(r.Context(), s.Archive.Store.Now(), page.Subject, page.Since, page.Until)
	page.Total = int64(len(all))
	all, page.Pager = pageOf(r, all, size)
	for _, c := range all {
		page.Causes = append(page.Causes, cause{c, diffLink(c.Document, stamp(page.Since.Add(-time.Microsecond)), page.Until.Add(-time.Microsecond))})
	}
	return err
}

// sizeChart draws how many statements a subject had at the end of each window.
func sizeChart(report *api.Trends, one trend.Series) *chart {
	from, window := chartStart(report, one), time.Duration(report.Window)
	values := make([]float64, report.To.Sub(from)/window)
	first := one.Points[0]
	size, points := first.Size-first.Added+first.Removed, one.Points
	for i := range values {
		if len(points) > 0 && !points[0].Start.After(from.Add(time.Duration(i)*window)) {
			size, points = points[0].Size, points[1:]
		}
		values[i] = float64(size)
	}
	c := columnChart("Quads at the end of each window", "quads", from, window, values)
	c.markFindings(report, one.Subject, from)
	return c
}
