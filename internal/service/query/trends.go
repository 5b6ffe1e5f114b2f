package query

import (
	"cmp"
	"context"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

// defaultWindows is how far back trends go unless the request says: a week of hours.
const defaultWindows = 168

// Trends counts the archive's changes in windows of time, and finds the spikes and dips.
// The archive's first request for a size of window reads the whole history.
func (s *Service) Trends(ctx context.Context, q api.TrendRequest) (api.Trends, error) {
	if err := s.Reads.Enter(ctx); err != nil {
		return api.Trends{}, err
	}
	defer s.Reads.Leave()
	a := s.config.Archive
	marks, err := watermark.Read(ctx, a.Catalog, time.Now())
	if err = cmp.Or(err, a.Store.Sync(ctx)); err != nil {
		return api.Trends{}, err
	}
	s.trendsMu.Lock()
	defer s.trendsMu.Unlock()
	c := s.trends
	if c == nil || c.Window != q.Window {
		c = trend.NewCounter(q.Window)
		s.trends = c
	}
	now, err := c.Refresh(ctx, a)
	if err != nil {
		return api.Trends{}, err
	}
	q.To = c.Floor(cmp.Or(q.To, c.Latest(), marks.Store).Add(time.Microsecond))
	q.From = c.Floor(cmp.Or(q.From, q.To.Add(-min(q.Window, 24*365*time.Hour)*defaultWindows)))
	report := api.Trends{Epoch: now.Epoch(), Window: crawl.Duration(q.Window), From: q.From, To: q.To, Series: c.Busiest(q.Selection, q.Top)}
	q.To = watermark.Earlier(q.To, marks.Store)
	report.Findings = c.Findings(q.Selection)
	return report, nil
}
